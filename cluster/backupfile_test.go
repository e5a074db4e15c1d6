package cluster

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestABackupIsReadOnlyIfEveryByteIsRight(t *testing.T) {
	server, path := newServer(t), filepath.Join(t.TempDir(), "backup")
	check(t, os.WriteFile(path, []byte("an older one"), 0o644))
	check(t, backup{
		CA: server.stored.CA, Authority: server.stored.Authority, catalog: []byte("records"), hashes: []string{"kept"},
		revisions: fstest.MapFS{"kept/roles.zip": {Data: []byte("roles")}, "scratch/roles.zip": {}},
	}.write(path))
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("its mode is %s", mode)
	}
	whole, file := must(os.ReadFile(path)), must(os.OpenFile(path, os.O_RDWR, 0))
	defer file.Close()
	b, dir := must(readBackup(file)), t.TempDir()
	check(t, b.copyRevisions(dir))
	if string(b.catalog) != "records" || len(must(os.ReadDir(dir))) != 1 || !holds(filepath.Join(dir, "kept/roles.zip"), []byte("roles")) {
		t.Errorf("read %q and the revisions %v", b.catalog, b.hashes)
	}

	read := func(content []byte) error {
		must(file.WriteAt(content, 0))
		check(t, file.Truncate(int64(len(content))))
		_, err := readBackup(file)
		return err
	}
	expectError(t, read(bytes.Replace(whole, []byte("format 1"), []byte("format 2"), 1)), "install the newer Lull")
	expectError(t, read([]byte("#!/bin/sh\n")), "is not a backup")
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 4
		if !isBadInput(read(flipped)) || !isBadInput(read(whole[:i])) {
			t.Fatalf("a change or a cut at byte %d went unnoticed", i)
		}
	}
}
