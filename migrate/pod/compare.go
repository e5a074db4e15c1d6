package pod

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/zeebo/blake3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// A Comparison says which of a pod's carried files this host has too.
type Comparison struct {
	spec  Spec
	files []CarriedFile
	// found has the host's twin of each file, or nil.
	found []os.FileInfo
}

// Compare reads this host's files, with the owner's rights. One that cannot be read is lacking.
func Compare(ctx context.Context, spec Spec, files []CarriedFile) (Comparison, error) {
	return Bounded(ctx, func() (Comparison, error) {
		c := Comparison{spec: spec, files: files, found: make([]os.FileInfo, len(files))}
		var readers errgroup.Group
		for first := range runtime.NumCPU() {
			readers.Go(func() error {
				return AsOwner(spec.Owner, func() error {
					for i := first; i < len(files); i += runtime.NumCPU() {
						c.found[i] = spec.View.findTwin(files[i])
					}
					return nil
				})
			})
		}
		return c, readers.Wait()
	})
}

// Lacking gives the indexes of the files that this host has no twin of.
func (c Comparison) Lacking() (indexes []int) {
	for i, twin := range c.found {
		if twin == nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Confirm fails if a twin has changed since it was read, since a restore may have opened either.
func (c Comparison) Confirm(ctx context.Context) error {
	_, err := Bounded(ctx, func() (struct{}, error) {
		return struct{}{}, AsOwner(c.spec.Owner, func() error {
			for i, twin := range c.found {
				if path := c.files[i].Path; twin != nil && !c.spec.View.stillHas(path, twin) {
					return fmt.Errorf("%s was replaced during the restore", path)
				}
			}
			return nil
		})
	})
	return err
}

func (v View) findTwin(want CarriedFile) os.FileInfo {
	if want.Name != want.Path {
		return nil
	}
	file, info, err := v.open(want.Path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if !info.Mode().IsRegular() || info.Size() != want.Size || want.Runnable && !mayRun(file) {
		return nil
	}
	if _, hash, err := CopyAndHash(io.Discard, file); err != nil || hash != want.Hash {
		return nil
	}
	return info
}

func (v View) stillHas(path string, before os.FileInfo) bool {
	file, now, err := v.open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return os.SameFile(before, now) && before.Sys().(*syscall.Stat_t).Ctim == now.Sys().(*syscall.Stat_t).Ctim
}

// open opens the host's file that a pod would see at path. It takes no link and crosses no mount,
// as either may lead elsewhere in the pod.
func (v View) open(path string) (*os.File, os.FileInfo, error) {
	mount, ok := v.mountOf(path)
	if !ok {
		return nil, nil, os.ErrNotExist
	}
	dir, err := os.OpenFile(mount.Path+"/.", unix.O_PATH, 0)
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	fd, err := unix.Openat2(int(dir.Fd()), "."+strings.TrimPrefix(path, mount.Target()), &unix.OpenHow{
		// It may be a pipe or a terminal by now.
		Flags:   unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// CopyAndHash gives the Size and Hash of a carried file's content, which it writes to w.
func CopyAndHash(w io.Writer, content io.Reader) (size int64, hash string, err error) {
	sum := blake3.New()
	size, err = io.Copy(io.MultiWriter(w, sum), content)
	return size, hex.EncodeToString(sum.Sum(nil)), err
}
