package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"lull/model"
)

// readsPerOwner bounds the threads that a dead file server can hold for good.
const readsPerOwner = 4

// A Reader reads users' files for them. The zero one is ready for use.
type Reader struct{ turns sync.Map }

// AsOwner is the function of that name for work that may hang, which ctx gives up on. The work's results count only if there is no error.
func (r *Reader) AsOwner(ctx context.Context, owner model.Owner, work func() error) error {
	stored, _ := r.turns.LoadOrStore(owner.UID, make(chan struct{}, readsPerOwner))
	turns := stored.(chan struct{})
	_, err := Bounded(ctx, func() (none struct{}, err error) {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
			return none, AsOwner(owner, work)
		case <-ctx.Done():
			return none, errors.New("gave up waiting for a file server")
		}
	})
	return err
}

// Read gives up to limit bytes of a regular file from an offset on, with the owner's rights.
func (r *Reader) Read(ctx context.Context, owner model.Owner, path string, offset, limit int64) ([]byte, fs.FileInfo, error) {
	var data []byte
	var info fs.FileInfo
	err := r.AsOwner(ctx, owner, func() error {
		file, err := openRegular(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err = file.Stat(); err == nil {
			data, err = io.ReadAll(io.NewSectionReader(file, offset, max(min(limit, info.Size()-offset), 0)))
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return data, info, nil
}

// openRegular looks before it opens, since opening a device or a FIFO does something. The kernel's
// own files and the links in /proc are refused: they would be read with this process's capabilities.
func openRegular(path string) (*os.File, error) {
	// An NFS client looks for a new name in a directory only on opening that.
	if dir, err := unix.Openat2(unix.AT_FDCWD, filepath.Dir(path), &unix.OpenHow{Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}); err == nil {
		_ = unix.Close(dir)
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var file unix.Stat_t
	var system unix.Statfs_t
	if err := unix.Fstat(fd, &file); err != nil {
		return nil, err
	}
	if err := unix.Fstatfs(fd, &system); err != nil {
		return nil, err
	}
	if file.Mode&unix.S_IFMT != unix.S_IFREG || system.Type == unix.PROC_SUPER_MAGIC || system.Type == unix.SYSFS_MAGIC {
		return nil, errors.New("it is not a regular file")
	}
	opened, err := unix.Open(fmt.Sprintf("/proc/self/fd/%d", fd), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(opened), path), nil
}
