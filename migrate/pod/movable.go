package pod

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrSystemVIPC means that a pod's IPC namespace, which is not saved, holds something.
var ErrSystemVIPC = errors.New("it uses System V shared memory, semaphores or queues, which cannot move")

// nfsLeftover is the name that an NFS client gives a file that is deleted while open.
var nfsLeftover = regexp.MustCompile(`/\.nfs[0-9a-f]{24}$`)

// CheckMovable finds what CRIU would save without complaint, and then lose or fail to restore.
// A part that holds such a thing had better stay whole where it is.
func (p Pod) CheckMovable(spec Spec, namespaces Namespaces, files Files, luggage Luggage) error {
	usesIPC, err := namespaces.usesSystemVIPC()
	if err != nil {
		return err
	}
	if usesIPC {
		return ErrSystemVIPC
	}
	for _, file := range files {
		mount, onHost := spec.View.mountOf(file.path)
		var stat unix.Stat_t
		switch {
		case !onHost, luggage.holds(file):
		case file.deleted && mount.ReadOnly:
			// A restore brings a deleted file back in its old directory, which it could not write.
			return fmt.Errorf("%s was replaced on this host while the job used it, and is not a file that its owner may read", file.path)
		case file.deleted && unix.Stat(file.link, &stat) == nil && stat.Nlink > 0, nfsLeftover.MatchString(file.path):
			// CRIU would keep it by a new link, which even a restore that is thrown away uses up.
			return fmt.Errorf("it uses %s, which was deleted but has another link or is on NFS", file.path)
		}
	}
	if err := p.checkNotCalling(); err != nil {
		return err
	}
	return p.checkUnconnected(namespaces.Network)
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
