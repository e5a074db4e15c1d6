// Package workdir saves a job's working directory along with a checkpoint, and puts it back, on any
// host, when the job returns to that checkpoint. Newer files are set aside and never deleted.
//
// The directory is touched only with its owner's rights, and the store only with the caller's.
package workdir

import (
	"context"
	"fmt"
	"os"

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
	return workdir{path, owner.UID, func(use func() error) error { return pod.AsOwner(owner, use) }}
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
