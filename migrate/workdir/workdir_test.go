package workdir

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

type files = map[string]string

func TestGoingBack(t *testing.T) {
	for _, story := range []struct {
		name, before, after string
		aside               files
	}{
		{"nothing changes", "printf 1 >a", "", files{}},
		{"rewritten in place", "printf 1 >a", "printf 2 1<>a", files{"a": "2"}},
		{"rewritten with its old time", "printf 1 >a; touch -d @9 a", "printf 2 1<>a; touch -d @9 a", files{"a": "2"}},
		{"appended to", "mkdir d; printf 1 >d/log", "printf 2 >>d/log", files{"d/log": "12"}},
		{"created", "", "mkdir -p d/e; printf 1 >d/e/a; printf 2 >b", files{"d/e/a": "1", "b": "2"}},
		{"deleted", "mkdir -p d/e; printf 1 >d/e/a; : >b", "rm -r d b", files{}},
		{"renamed", "mkdir d; printf 1 >d/a; printf 2 >b", "mv d e; mv b c", files{"e/a": "1", "c": "2"}},
		{"kinds swapped", "mkdir d; printf 1 >a", "rmdir d; mv a d; mkdir a", files{"d": "1"}},
		{"modes changed", "mkdir -m 2750 d; printf 1 >a; chmod 4755 a", "chmod 600 a; chmod 0500 d .", files{"a": "1"}},
		{"read-only directories", "mkdir d; printf 1 >d/a; chmod 555 d", "printf 2 >d/a; mkdir -m 555 e", files{"d/a": "2"}},
		{"directory closed", "mkdir d; printf 1 >d/a", "chmod 0 d", files{"d/a": "1"}},
		{"symlink turned", "ln -s one l", "ln -sf two l", files{"l": "two"}},
		{"hard link broken", "printf 1 >a; ln a b", "rm b; printf 2 >b", files{"a": "1", "b": "2"}},
		{"hard link's directory renamed", "mkdir d; printf 1 >a; ln a d/b", "mv d e", files{"e/b": "1"}},
		{"FIFO replaced", "mkfifo p; printf 1 >a", "rm a; mv p a", files{"a": ""}},
		{"names not in UTF-8", "mkdir \xff; printf 1 >\xff/\xfe; ln -s \xfd l", "printf 2 >\xff/\xfe; rm l", files{"\xff/\xfe": "2"}},
		{"directory now leads outside", "mkdir d; printf 1 >d/a", "rm -r d; ln -s ../store d", files{"d": "../store"}},
	} {
		t.Run(story.name, func(t *testing.T) {
			j := newJob(t)
			j.sh("printf in >input;" + story.before)
			j.age()
			j.save()
			j.sh(story.after)
			top, input := j.stat("."), j.stat("input")
			for range 2 {
				if count := j.goBack(aside); count != len(story.aside) {
					t.Errorf("counted %d files", count)
				}
				same(t, j.files(aside), story.aside)
			}
			if now := j.stat("input"); now.Ino != input.Ino || now.Ctim != input.Ctim || j.stat(".").Ino != top.Ino {
				t.Error("something unchanged was touched")
			}
		})
	}
}

func TestLateWritesMissTheFilesPutBack(t *testing.T) {
	j := newJob(t)
	// Only its change time, and the margin for clocks, show that the job wrote this.
	j.sh("printf 1 >out; touch -d @9 out")
	j.started, j.limits.older = time.Now().Add(time.Minute), 0
	j.save()
	for _, aside := range []string{aside, "lull-aside-41-3"} {
		cutOff, err := os.OpenFile(j.in("out"), os.O_WRONLY, 0)
		must(t, err)
		j.goBack(aside)
		_, err = cutOff.WriteString("late")
		must(t, errors.Join(err, cutOff.Close()))
		same(t, j.picture(), j.saved)
		same(t, j.files(aside), files{"out": "late"})
	}
}

func TestNothingAsideIsOverwritten(t *testing.T) {
	j := newJob(t)
	j.sh("mkdir d; printf 1 >d/a; touch -d @9 d/a")
	j.save()
	for _, change := range []string{"rm -r d; ln -s .. d", "printf 2 >d/a; touch -d @9 d/a", "printf 3 >d/a"} {
		j.sh(change)
		j.goBack(aside)
	}
	same(t, j.files(aside), files{"d": "..", "lull-aside-2/d/a": "2", "lull-aside-3/d/a": "3"})
}

func TestLeftoversAreLeftAlone(t *testing.T) {
	j := newJob(t)
	j.sh("mkdir lull-aside-7-1; touch .nfs000000000001a2b300000004 lull-aside-7-1/a")
	j.save()
	j.sh("rm -r .nfs* lull-aside-7-1/a; touch a.cr.1f.ghost link_remap.3 lull-aside-7-1/b .nfsrc")
	must(t, j.tryBack())
	same(t, j.files("."), files{"a.cr.1f.ghost": "", "link_remap.3": ""})
	same(t, j.files("lull-aside-7-1"), files{"b": ""})
}

func TestOlderFileBeyondTheBudget(t *testing.T) {
	for _, change := range []string{"", "printf x 1<>d/big; touch -d @9 d/big", "rm d/big", "mv d e; ln -s e d"} {
		j := newJob(t)
		j.sh("mkdir d; printf 12345 >d/big; touch -d @9 d/big; printf 12 >d/small; ln d/small d/twin")
		j.age()
		j.limits.older = 6
		j.save()
		j.sh("printf 3 >d/small;" + change)
		if change == "" {
			j.goBack(aside)
		} else if err := j.refuses(`"d/big"`); !errors.Is(err, ErrCannotGoBack) {
			t.Errorf("%v is not final", err)
		}
	}
}

func TestSnapshotRefusals(t *testing.T) {
	for _, c := range []struct{ script, words string }{
		{"seq 9000 >a", "room for"},
		{"touch $(seq -f %0200g 60)", "room for"},
		{"mkdir d; touch $(seq 50) $(seq -f d/%g 50)", "too many files, over 100"},
		{"mkdir -p " + strings.Repeat("d/", maxDepth+1), "levels deep"},
		{"mkdir -p " + strings.Repeat(strings.Repeat("d", 250)+"/", 5), "bytes long"},
		{"touch a; chmod 200 a", `"a" has changed, and the job's owner cannot read it`},
		{"mkdir -m 0 d", `"d" has changed, and the job's owner cannot read it`},
	} {
		j := newJob(t)
		j.limits = limits{entries: 100, room: 10_000}
		j.sh(c.script)
		j.storesNothing(c.words)
	}
}

func TestFileSwappedForAFIFODuringASnapshot(t *testing.T) {
	j := newJob(t)
	j.sh("printf 1 >a; mkfifo p")
	must(t, j.enter(t.Context(), func(dir tree) error {
		listed, err := dir.look("a")
		if err := errors.Join(err, dir.Rename("p", "a")); err != nil {
			return err
		}
		if err := dir.read(&bytes.Buffer{}, listed); err == nil || !strings.Contains(err.Error(), "changed while") {
			t.Errorf("got %v", err)
		}
		return nil
	}))
}

func TestLargeCopyCanBeStopped(t *testing.T) {
	j := newJob(t)
	j.sh("yes | head -c 2000000 >a")
	if _, _, err := j.snapshot(endAfter(20), j.store, j.started, j.limits); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSparseFileStaysSmall(t *testing.T) {
	j := newJob(t)
	j.sh("truncate -s 50G a; printf x >>a; truncate -s 100G a")
	j.limits.room = 1 << 20
	must(t, j.trySave())
	j.sh("rm a")
	must(t, j.tryBack())
	j.sh(`test "$(dd if=a bs=1 skip=50G count=1)" = x`)
	if s := j.stat("a"); s.Size != 100<<30 || s.Blocks > 2048 {
		t.Errorf("it has %d bytes in %d blocks", s.Size, s.Blocks)
	}
}

func TestFailuresThatAnotherHostMayCure(t *testing.T) {
	for words, spoil := range map[string]func(*job){
		"damaged": func(j *job) { must(t, os.WriteFile(filepath.Join(j.store.Path(j.hash), contentName), nil, 0o600)) },
		"not the directory that was saved": func(j *job) {
			j.sh("mkdir other")
			j.path = j.in("other")
		},
		"format 2": func(j *job) {
			var index bytes.Buffer
			scratch, err := j.store.Scratch()
			must(t, errors.Join(err, gob.NewEncoder(&index).Encode(2)))
			must(t, os.WriteFile(filepath.Join(scratch, indexName), index.Bytes(), 0o600))
			j.hash, _, err = j.store.Commit(scratch)
			must(t, err)
		},
	} {
		j := newJob(t)
		j.sh("printf 1 >a")
		j.save()
		spoil(j)
		if err := j.refuses(words); errors.Is(err, ErrCannotGoBack) {
			t.Errorf("%v is final", err)
		}
	}
}

func TestUnusableAside(t *testing.T) {
	j := newJob(t)
	j.sh("mkdir d; printf 1 >a")
	j.save()
	j.sh("ln -s d " + aside)
	for _, name := range []string{aside, "d", "lull-aside-1/../d"} {
		if _, err := j.putBack(t.Context(), j.store, j.hash, name); !errors.Is(err, ErrCannotGoBack) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// An ended context leaves what a kill would, since nothing is tidied up on the way out.
func TestInterruptedAtEveryStep(t *testing.T) {
	for step := 0; ; step++ {
		j := newJob(t)
		must(t, j.as(func() error {
			return errors.Join(os.MkdirAll(j.in("d/e"), 0o755), os.WriteFile(j.in("d/e/a"), []byte("1"), 0o640),
				os.Link(j.in("d/e/a"), j.in("b")), os.Symlink("b", j.in("l")), os.Chmod(j.in("d"), 0o555),
				os.WriteFile(j.in("gone"), bytes.Repeat([]byte("x"), chunkSize+1), 0o644))
		}))
		must(t, j.trySave())
		j.saved = j.picture()
		must(t, j.as(func() error {
			return errors.Join(os.WriteFile(j.in("b"), []byte("2"), 0), os.Remove(j.in("gone")), os.Remove(j.in("l")),
				os.Mkdir(j.in("l"), 0o555), os.Chmod(j.in("d/e"), 0o500), os.WriteFile(j.in("new"), []byte("3"), 0o644))
		}))
		_, err := j.putBack(endAfter(step), j.store, j.hash, aside)
		if err != nil && !errors.Is(err, context.Canceled) {
			t.Fatalf("step %d: %v", step, err)
		}
		j.goBack(aside)
		same(t, j.files(aside), files{"b": "2", "d/e/a": "2", "new": "3"})
		if err == nil {
			if step < 30 {
				t.Errorf("only %d steps could be interrupted", step)
			}
			return
		}
	}
}

// scribble makes random changes, of which many fail and do nothing.
func scribble(t *rapid.T, j *job, tag string) {
	path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "\xff"}), 1, 2), func(names []string) string {
		return j.in(filepath.Join(names...))
	})
	var changes []func() error
	for i := range rapid.IntRange(3, 20).Draw(t, tag) {
		a, b, text := path.Draw(t, "a"), path.Draw(t, "b"), fmt.Sprint(tag, i)
		mode := rapid.SampledFrom([]os.FileMode{0o500, 0o700, 0o755}).Draw(t, "mode")
		write := func(flag int) func() error {
			return func() error {
				file, err := os.OpenFile(a, os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW|flag, 0o644)
				if err == nil {
					_, err = file.WriteString(text)
					file.Close()
				}
				return err
			}
		}
		kinds := []func() error{
			func() error { return os.Mkdir(a, 0o755) }, write(0), write(os.O_APPEND),
			func() error { return os.Rename(a, b) },
			func() error { return os.Link(a, b) },
			func() error { return os.RemoveAll(a) },
			func() error { return os.Symlink(text, a) },
			func() error { return os.Chmod(a, mode) },
		}
		changes = append(changes, kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")])
	}
	must(t, j.as(func() error {
		for _, change := range changes {
			_ = change()
		}
		return nil
	}))
}

func TestAnyChangesAreUndoneAndKept(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		must(t, seed.Set("41"))
	}
	rapid.Check(t, func(t *rapid.T) {
		j := newJob(t)
		scribble(t, j, "old")
		if rapid.Bool().Draw(t, "older") {
			j.age()
		}
		j.save()
		saved := j.files(".")
		scribble(t, j, "new")
		newer := j.files(".")
		if _, err := j.putBack(endAfter(rapid.IntRange(0, 60).Draw(t, "steps")), j.store, j.hash, aside); !errors.Is(err, context.Canceled) {
			must(t, err)
		}
		j.goBack(aside)
		kept := j.files(aside)
		for path, content := range newer {
			if content != saved[path] && content != kept[path] {
				t.Fatalf("%q held %q, but aside are %q", path, content, kept)
			}
		}
	})
}

func FuzzContent(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00abc"), uint32(3))
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x09abc"), uint32(chunkSize-2))
	f.Add([]byte("\xff\x00\x00\x00\x00\x00\x00\x00"), uint32(2*chunkSize))
	f.Fuzz(func(t *testing.T, data []byte, size uint32) {
		size %= 3 * chunkSize
		file, err := os.Create(filepath.Join(t.TempDir(), "file"))
		must(t, err)
		defer file.Close()
		_ = unpack(t.Context(), file, bytes.NewReader(data), int64(size))
		if got, _ := os.ReadFile(file.Name()); len(got) > int(size) {
			t.Fatalf("%d bytes were unpacked in place of %d", len(got), size)
		}

		want := slices.Concat(make([]byte, size), data)
		var packed bytes.Buffer
		must(t, os.WriteFile(file.Name(), want, 0o600))
		must(t, pack(t.Context(), &packed, file, int64(len(want))))
		must(t, file.Truncate(0))
		must(t, unpack(t.Context(), file, &packed, int64(len(want))))
		if got, _ := os.ReadFile(file.Name()); !bytes.Equal(got, want) {
			t.Fatal("the content changed")
		}
	})
}
