//go:build system

package cluster

import (
	"os/exec"
	"sync"
	"testing"
)

func TestTheLockIsFreeOnceReleasedThoughCommandsAreStarting(t *testing.T) {
	var starting sync.WaitGroup
	t.Cleanup(starting.Wait)
	starting.Go(func() {
		for t.Context().Err() == nil {
			_ = exec.Command("true").Run()
		}
	})
	m := machine{root: t.TempDir()}
	for range 5000 {
		unlock, err := m.lock()
		if err != nil {
			t.Fatal(err)
		}
		_, err = m.lock()
		expectError(t, err, "another init")
		unlock()
	}
}
