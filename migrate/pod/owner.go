package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"lull/model"
)

// OnOwnThread runs change on a thread that ends afterwards, with whatever change did to it.
func OnOwnThread(change func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- change()
			return
		}
		// The main thread never ends, and speaks for the process in /proc. Keep it out of the way.
		defer runtime.UnlockOSThread()
		result <- OnOwnThread(change)
	}()
	return <-result
}

// AsOwner runs use with the owner's access to files. That follows no link that the owner could
// not follow, and works where root is squashed.
func AsOwner(owner model.Owner, use func() error) error {
	return OnOwnThread(func() error {
		// These calls change one thread, unlike their namesakes in syscall.
		if err := errors.Join(unix.Setgroups(groupIDs(owner)), unix.Setfsgid(int(owner.GID)), unix.Setfsuid(int(owner.UID))); err != nil {
			return err
		}
		return use()
	})
}

func groupIDs(owner model.Owner) []int {
	ids := make([]int, len(owner.Groups))
	for i, id := range owner.Groups {
		ids[i] = int(id)
	}
	return ids
}

// Identify looks at a directory with the owner's rights.
func Identify(ctx context.Context, owner model.Owner, path string) (model.Directory, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	stat, err := Bounded(ctx, func() (stat unix.Statx_t, err error) {
		err = AsOwner(owner, func() error {
			// The final dot demands a directory that the owner can enter.
			return unix.Statx(unix.AT_FDCWD, path+"/.", unix.AT_STATX_FORCE_SYNC, unix.STATX_INO|unix.STATX_CTIME|unix.STATX_BTIME, &stat)
		})
		return stat, err
	})
	if err != nil {
		return model.Directory{}, fmt.Errorf("%s cannot enter %s: %w", owner.Name, path, err)
	}
	dir := model.Directory{Path: path, Inode: stat.Ino, Changed: time.Unix(stat.Ctime.Sec, int64(stat.Ctime.Nsec))}
	if stat.Mask&unix.STATX_BTIME != 0 {
		dir.Born = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
	}
	return dir, nil
}

// Mark advances a directory's change time, which sets it apart from its copies on other hosts.
// It leaves nothing there, and does nothing to a directory that the owner cannot write.
func Mark(owner model.Owner, path string) {
	_ = AsOwner(owner, func() error {
		mark, err := os.CreateTemp(path, ".lull-")
		if err != nil {
			return err
		}
		mark.Close()
		return os.Remove(mark.Name())
	})
}
