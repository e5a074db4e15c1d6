package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"lull/model"
)

func TestAFreshSpoolCutsTheFileAndNeverLengthensIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	for before, want := range map[string]string{"": "", "ab": "ab", "abcdef": "abcd"} {
		spool := model.Spool{File: path, Offset: 4, Fresh: true}
		err := errors.Join(os.WriteFile(path, []byte(before), 0o600), writeSpool(&spool))
		if got, _ := os.ReadFile(path); err != nil || string(got) != want || spool.Offset != int64(len(want)) {
			t.Errorf("%q became %q, and ends at %d: %v", before, got, spool.Offset, err)
		}
	}
}

func TestTheOutputFileMayBeALinkToNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	if err := errors.Join(os.Symlink(os.DevNull, path), writeSpool(&model.Spool{File: path, Text: []byte("text")})); err != nil {
		t.Error(err)
	}
}
