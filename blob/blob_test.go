package blob

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"
	"time"
)

type files map[string]string

func small() files { return files{"core.img": "registers", "empty": "", "pages\n1.img": "memory\n"} }

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// opening is a stream's first piece.
func opening(t testing.TB, manifest []byte) []byte {
	var stream bytes.Buffer
	w := newPieceWriter(&stream)
	must(t, errors.Join(w.frame(header{Size: uint32(len(manifest))}, manifestName, manifest), w.out.Flush()))
	return stream.Bytes()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t testing.TB) Store { return Store(filepath.Join(t.TempDir(), "store")) }

func commit(t testing.TB, s Store, content files) string {
	t.Helper()
	scratch, err := s.Scratch()
	must(t, err)
	total := 0
	for name, text := range content {
		must(t, os.WriteFile(filepath.Join(scratch, name), []byte(text), 0o600))
		total += len(text)
	}
	hash, size, err := s.Commit(scratch)
	if must(t, err); size != int64(total) {
		t.Fatalf("the size is %d, not %d", size, total)
	}
	return hash
}

func streamOf(t testing.TB, content files) ([]byte, string) {
	t.Helper()
	var stream bytes.Buffer
	s := newStore(t)
	hash := commit(t, s, content)
	must(t, s.Send(&stream, hash))
	return stream.Bytes(), hash
}

func holds(t testing.TB, s Store, want ...string) {
	t.Helper()
	var got []string
	entries, _ := os.ReadDir(string(s)) // an empty store need not exist
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("the store holds %q, not %q", got, want)
	}
}

func TestABlobArrivesAsItWasCommitted(t *testing.T) {
	content := small()
	content["large"] = noise(forgetEvery + pieceSize + 1)
	for i := range 100 { // for a manifest of more than one buffer
		content[fmt.Sprint("thread-", i)] = fmt.Sprint(i)
	}
	stream, hash := streamOf(t, content)
	s := newStore(t)
	for range 2 {
		must(t, s.Receive(iotest.HalfReader(bytes.NewReader(stream)), hash))
	}
	has(t, s, hash, content)
}

func has(t *testing.T, s Store, hash string, content files) {
	t.Helper()
	must(t, s.Verify(hash))
	holds(t, s, hash)
	for name, want := range content {
		if got, err := os.ReadFile(filepath.Join(s.Path(hash), name)); string(got) != want || err != nil {
			t.Errorf("%s differs: %v", name, err)
		}
	}
}

func TestTheHashFollowsNamesAndContent(t *testing.T) {
	s := newStore(t)
	hashes := []string{commit(t, s, files{"a": "1"}), commit(t, s, files{"a": "2"}), commit(t, s, files{"b": "1"})}
	commit(t, s, files{"a": "1"})
	holds(t, s, hashes...)
}

func TestADamagedStreamIsNeverInstalled(t *testing.T) {
	stream, hash := streamOf(t, small())
	s := newStore(t)
	refused := func(what string, stream []byte, hash string) {
		t.Helper()
		if s.Receive(bytes.NewReader(stream), hash) == nil {
			t.Fatalf("a stream with %s was accepted", what)
		}
		holds(t, s)
	}
	for i := range stream {
		flipped := slices.Clone(stream)
		flipped[i] ^= 1 << (i % 8)
		refused(fmt.Sprint("a flipped bit in byte ", i), flipped, hash)
		refused(fmt.Sprint("only ", i, " bytes"), stream[:i], hash)
	}
	refused("another hash", stream, hashOf(nil))
	refused("an endless manifest", opening(t, make([]byte, maxManifest+1)), hash)
	for _, name := range []string{"../outside", "a/b", "", ".", manifestName} {
		manifest := fmt.Appendf(nil, `[{"name":%q,"size":0,"blake3":%q}]`, name, hashOf(nil))
		refused("the file name "+name, opening(t, manifest), hashOf(manifest))
	}
}

func TestAFailedReceiveLeavesAGoodCopyAlone(t *testing.T) {
	stream, hash := streamOf(t, small())
	s := newStore(t)
	commit(t, s, small())
	if s.Receive(bytes.NewReader(stream[:len(stream)-1]), hash) == nil {
		t.Fatal("a cut stream was accepted")
	}
	must(t, s.Verify(hash))
}

func TestDamageOnDiskIsFoundAndDoesNotSpread(t *testing.T) {
	for _, damage := range []files{{"core.img": "regisTers"}, {"core.img": "reg"}, {manifestName: "[]"}} {
		s := newStore(t)
		hash := commit(t, s, small())
		for name, text := range damage {
			must(t, os.WriteFile(filepath.Join(s.Path(hash), name), []byte(text), 0o600))
		}
		if err := s.Verify(hash); !errors.Is(err, ErrDamaged) {
			t.Errorf("%v: Verify gives %v", damage, err)
		}
		var stream bytes.Buffer
		target := newStore(t)
		if err := errors.Join(s.Send(&stream, hash), target.Receive(&stream, hash)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%v: a copy gives %v", damage, err)
		}
		holds(t, target)
	}
}

func TestSendWritesNothingOfABlobThatItLacks(t *testing.T) {
	s := newStore(t)
	for _, hash := range []string{hashOf(nil), "", "../store/" + commit(t, s, small())} {
		var stream bytes.Buffer
		if err := s.Send(&stream, hash); !errors.Is(err, fs.ErrNotExist) || stream.Len() > 0 {
			t.Errorf("%q gives %v after %d bytes", hash, err, stream.Len())
		}
	}
}

func TestKeepOnly(t *testing.T) {
	s := newStore(t)
	kept := commit(t, s, small())
	commit(t, s, files{"spent": "image"})
	_, err := s.Scratch()
	must(t, err)
	must(t, s.KeepOnly([]string{kept, hashOf(nil)}))
	holds(t, s, kept)
	must(t, s.Verify(kept))
	for range 2 {
		must(t, s.KeepOnly(nil))
	}
	if _, err := os.Stat(string(s)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the empty store remains: %v", err)
	}
}

// A draft's hash is that of whatever manifest comes, so any input can get past that.
func FuzzReceive(f *testing.F) {
	stream, _ := streamOf(f, small())
	f.Add(stream)
	f.Add(opening(f, []byte("[]")))
	f.Add(append(opening(f, []byte(`[{"name":"a","size":9223372036854775807}]`)), "short"...))
	var packed bytes.Buffer
	w := newPieceWriter(&packed)
	w.wait = time.Hour
	must(f, errors.Join(w.write("a", bytes.Repeat([]byte("tide"), 2000)), w.out.Flush()))
	f.Add(append(packed.Bytes(), stream...))
	f.Fuzz(func(t *testing.T, stream []byte) {
		s := newStore(t)
		hash, err := s.ReceiveDraft(bytes.NewReader(stream), 4*pieceSize)
		if err != nil {
			holds(t, s)
			return
		}
		holds(t, s, hash)
		must(t, s.Verify(hash))
	})
}
