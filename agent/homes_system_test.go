//go:build system

package agent

import (
	"fmt"
	"os/exec"
	"testing"

	"lull/api"
	"lull/model"
)

func TestAPathTellsNothingOfAnothersProcess(t *testing.T) {
	roots := exec.CommandContext(t.Context(), "sleep", "600")
	roots.Dir = "/usr/share"
	if err := roots.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = roots.Wait() })
	for path, open := range map[string]bool{roots.Dir: true, fmt.Sprintf("/proc/%d/cwd", roots.Process.Pid): false} {
		answer, err := new(homes).Resolve(t.Context(), model.Owner{UID: 1, GID: 1}, api.PathQuestion{Use: api.AsDirectory, Path: path})
		if err != nil || answer.Path != path || (answer.Obstacle == "") != open {
			t.Errorf("%s: got %+v, %v", path, answer, err)
		}
	}
}
