package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t testing.TB, batches ...[]string) (text []byte, sizes []int64) {
	path := filepath.Join(t.TempDir(), "journal")
	j, err := Create(path)
	must(t, err)
	for _, batch := range batches {
		for _, line := range batch {
			j.Append([]byte(line))
		}
		must(t, j.Seal())
		sizes = append(sizes, j.Size())
	}
	must(t, j.Close())
	text, err = os.ReadFile(path)
	must(t, err)
	return text, sizes
}

// linesOf also checks that each line is where its Ref says.
func linesOf(t testing.TB, path string) (all []string) {
	j, err := Open(path)
	must(t, err)
	defer j.Close()
	must(t, j.Replay(func(line []byte, ref Ref) error {
		again, err := j.Read(ref)
		if all = append(all, string(line)); string(again) != string(line) {
			return fmt.Errorf("%q reads back as %q", line, again)
		}
		return err
	}))
	return all
}

func TestAPowerCutAtAnyByteLeavesWholeBatchesAndTheJournalGoesOn(t *testing.T) {
	batches := [][]string{{"a\n", "bb\n"}, {"c\n"}, {"d\n", "e\n", "f\n"}}
	text, sizes := written(t, batches...)
	path := filepath.Join(t.TempDir(), "journal")
	for cut := len(header); cut <= len(text); cut++ {
		// The disk may have kept later blocks, and not this one.
		for _, rest := range [][]byte{nil, append([]byte{0}, text[min(cut+1, len(text)):]...)} {
			must(t, os.WriteFile(path, slices.Concat(text[:cut], rest), 0o600))
			var want []string
			for i, size := range sizes {
				if size <= int64(cut) {
					want = append(want, batches[i]...)
				}
			}
			j, err := Open(path)
			must(t, err)
			must(t, j.DropTail())
			j.Append([]byte("c\n"))
			must(t, j.Seal())
			must(t, j.Close())
			if got := linesOf(t, path); !slices.Equal(got, append(want, "c\n")) {
				t.Fatalf("cut at %d: got %q, want %q and the new line", cut, got, want)
			}
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	must(t, os.WriteFile(path, []byte("lull-journal 2\n"), 0o600))
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "lull-journal 2") || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func FuzzWhateverFollowsABatchLeavesItWhole(f *testing.F) {
	text, _ := written(f, []string{"a\n"})
	f.Add([]byte("b\n#00000000\n"))
	f.Add([]byte("\n\n#"))
	f.Fuzz(func(t *testing.T, tail []byte) {
		path := filepath.Join(t.TempDir(), "journal")
		must(t, os.WriteFile(path, slices.Concat(text, tail), 0o600))
		if got := linesOf(t, path); len(got) == 0 || got[0] != "a\n" {
			t.Errorf("got %q", got)
		}
	})
}
