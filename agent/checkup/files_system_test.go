//go:build system

package checkup

import (
	"os"
	"testing"
	"time"

	"lull/model"
)

func TestMarkingADirectoryWritesNothingInIt(t *testing.T) {
	path, modified := t.TempDir(), time.Unix(1e9, 0)
	if err := os.Chtimes(path, modified, modified); err != nil {
		t.Fatal(err)
	}
	before, err := look(path, model.Owner{}, false)
	// The kernel's clock for files moves in ticks.
	for marked, deadline := before, time.Now().Add(time.Minute); err == nil && marked.SameAs(before.Directory); marked, err = look(path, model.Owner{}, true) {
		if time.Now().After(deadline) {
			t.Fatal("the mark does not tell it from a copy")
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || !info.ModTime().Equal(modified) {
		t.Errorf("it was written: %+v, %v", info, err)
	}
}
