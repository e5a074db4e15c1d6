// Package workdir saves a job's working directory along with a checkpoint, and puts it back, on any
// host, when the job returns to that checkpoint. Newer files are set aside and never deleted.
//
// The directory is touched only with its owner's rights, and the store only with the caller's.
package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"lull/migrate/pod"
	"lull/model"
)

// A workdir is a directory, and the rights with which to use it.
type workdir struct {
	path string
	uid  uint32
	as   func(use func() error) error
}

func ownedBy(owner model.Owner, path string) workdir {
	return workdir{path, owner.UID, func(use func() error) error { return asOwner(owner, use) }}
}

func asOwner(owner model.Owner, use func() error) error {
	groups := make([]int, len(owner.Groups))
	for i, id := range owner.Groups {
		groups[i] = int(id)
	}
	return pod.OnOwnThread(func() error {
		// These calls change one thread, unlike their namesakes in syscall.
		if err := errors.Join(unix.Setgroups(groups), unix.Setfsgid(int(owner.GID)), unix.Setfsuid(int(owner.UID))); err != nil {
			return err
		}
		return use()
	})
}

// enter runs use with the owner's rights, which a goroutine that it started would not share.
func (w workdir) enter(ctx context.Context, use func(tree) error) error {
	return w.as(func() error {
		// The final dot keeps a FIFO of that name from being opened.
		root, err := os.OpenRoot(w.path + "/.")
		if err != nil {
			return fmt.Errorf("%w; check that it is mounted and that its owner can read it", err)
		}
		defer root.Close()
		return use(tree{root, ctx, w.uid})
	})
}
