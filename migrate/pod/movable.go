package pod

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// ErrSystemVIPC means that a pod's IPC namespace, which is not saved, holds something.
var ErrSystemVIPC = errors.New("it uses System V shared memory, semaphores or queues, which cannot move")

// CheckMovable finds what CRIU would save without complaint, and then lose or fail to restore.
// A part that holds such a thing had better stay whole where it is.
func (p Pod) CheckMovable(spec Spec, namespaces Namespaces) error {
	usesIPC, err := namespaces.usesSystemVIPC()
	if err != nil {
		return err
	}
	if usesIPC {
		return ErrSystemVIPC
	}
	pids, err := p.Processes()
	for _, pid := range pids {
		for _, file := range filesInUse(pid) {
			// A restore brings a deleted file back in its old directory, which it could not write.
			path, deleted := strings.CutSuffix(file, " (deleted)")
			if deleted && spec.View.isReadOnly(path) {
				return fmt.Errorf("%s was replaced on this host while the job used it", path)
			}
		}
	}
	return err
}

// filesInUse lists the files that a frozen process has open or mapped. A zombie has none.
func filesInUse(pid int) []string {
	proc, _ := procfs.NewProc(pid)
	files, _ := proc.FileDescriptorTargets()
	mappings, _ := proc.ProcMaps()
	for _, mapping := range mappings {
		files = append(files, mapping.Pathname)
	}
	return files
}

func (v View) isReadOnly(path string) bool {
	for _, m := range slices.Backward(v.Mounts) {
		if Beneath(path, m.Target()) {
			return m.ReadOnly
		}
	}
	return false
}

// usesSystemVIPC reports whether the IPC namespace holds anything.
func (n Namespaces) usesSystemVIPC() (uses bool, err error) {
	err = OnOwnThread(func() error {
		if err := n.Enter(); err != nil {
			return err
		}
		for _, kind := range []string{"shm", "sem", "msg"} {
			table, err := os.ReadFile("/proc/sysvipc/" + kind)
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
			uses = uses || strings.Count(string(table), "\n") > 1
		}
		return nil
	})
	return uses, err
}
