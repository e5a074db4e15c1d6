package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"lull/model"
)

// A usedFile is one that a pod's process has open or mapped.
type usedFile struct {
	// link is the entry in /proc that leads to it.
	link, path string
	deleted    bool
	// writable is set if the process can change the file through this use.
	writable   bool
	executable bool
}

// Files lists a frozen pod's files, each once for every way that it is used. Deleted files may
// share a path, so every use of one is listed. It holds until the pod runs again.
type Files []usedFile

// Files looks at each of the pod's processes.
func (p Pod) Files(ctx context.Context) (Files, error) { return Bounded(ctx, p.usedFiles) }

func (p Pod) usedFiles() (files Files, err error) {
	pids, err := p.Processes()
	seen := map[usedFile]bool{}
	add := func(link, target string, file usedFile) {
		if file.path, file.deleted = cutDeleted(target); strings.HasPrefix(target, "/") && (file.deleted || !seen[file]) {
			seen[file], file.link = true, link
			files = append(files, file)
		}
	}
	for _, pid := range pids {
		// These fail only for a process that has ended, which has no files.
		proc, _ := procfs.NewProc(pid)
		numbers, _ := proc.FileDescriptors()
		mappings, _ := proc.ProcMaps()
		for _, number := range numbers {
			link := fmt.Sprintf("/proc/%d/fd/%d", pid, number)
			target, _ := os.Readlink(link)
			add(link, target, usedFile{writable: openedToWrite(link)})
		}
		for _, m := range mappings {
			link := fmt.Sprintf("/proc/%d/map_files/%x-%x", pid, m.StartAddr, m.EndAddr)
			add(link, m.Pathname, usedFile{writable: m.Perms.Shared && m.Perms.Write, executable: m.Perms.Execute})
		}
	}
	return files, err
}

func cutDeleted(target string) (path string, deleted bool) {
	return strings.CutSuffix(target, " (deleted)")
}

// openedToWrite goes by the link's own mode, which tells how the file was opened.
func openedToWrite(link string) bool {
	info, err := os.Lstat(link)
	return err == nil && info.Mode()&0o200 != 0
}

// Flush flushes a frozen pod's Files.
func (p Pod) Flush(ctx context.Context) error {
	spec, err := p.Spec()
	if err != nil {
		return err
	}
	files, err := p.Files(ctx)
	if err != nil {
		return err
	}
	return files.Flush(ctx, spec)
}

// Flush writes out what the pod has written, and catches up on what other hosts have.
// An NFS client does both late.
func (files Files) Flush(ctx context.Context, spec Spec) error {
	_, err := Bounded(ctx, func() (_ struct{}, err error) {
		for _, file := range files {
			if mount, ok := spec.View.mountOf(file.path); !file.deleted && (file.writable || ok && !mount.ReadOnly) {
				err = errors.Join(err, flush(spec.Owner, file))
			}
		}
		return struct{}{}, err
	})
	return err
}

// flush opens the file anew. The kernel reports a failed write once for each opening, and the
// job must still hear of it.
func flush(owner model.Owner, file usedFile) error {
	handle, err := unix.Open(file.link, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ignoreGone(err)
	}
	defer unix.Close(handle)
	err = AsOwner(owner, func() error {
		var stat unix.Statx_t
		err := unix.Statx(handle, "", unix.AT_EMPTY_PATH|unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, &stat)
		if err != nil || !file.writable || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			return err
		}
		// If the owner may no longer open it so, no restore could either.
		fd, err := unix.Open(fmt.Sprintf("/proc/self/fd/%d", handle), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return unix.Fdatasync(fd)
	})
	// A file in /proc has nothing to sync.
	if err != nil && !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("cannot flush %s: %w", file.path, err)
	}
	return nil
}

// ForgetNames has this host's NFS client drop what it remembers of names and sizes in a view.
// Else a part that comes back could, for a minute, miss a file that it made on another host.
func ForgetNames(ctx context.Context, spec Spec) error {
	_, err := Bounded(ctx, func() (struct{}, error) {
		return struct{}{}, AsOwner(spec.Owner, func() error {
			for _, m := range spec.View.Mounts {
				var fs unix.Statfs_t
				if unix.Statfs(m.Path, &fs) != nil || fs.Type != unix.NFS_SUPER_MAGIC {
					continue
				}
				if err := remount(m.Path); err != nil {
					return fmt.Errorf("cannot clear the NFS cache of %s: %w", m.Path, err)
				}
			}
			return nil
		})
	})
	return err
}

// remount changes no option. It is the one way to make the kernel drop the cached names of a single
// file system.
func remount(dir string) error {
	// Only the top of a mount can be picked.
	tree, err := unix.OpenTree(unix.AT_FDCWD, dir+"/.", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	fs, err := unix.Fspick(tree, "", unix.FSPICK_EMPTY_PATH|unix.FSPICK_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(fs)
	return unix.FsconfigReconfigure(fs)
}

// Deleted lists those in the host's directories that have no name.
func (files Files) Deleted(spec Spec) (paths []string) {
	for _, file := range files {
		if _, ok := spec.View.mountOf(file.path); ok && file.deleted && !slices.Contains(paths, file.path) {
			paths = append(paths, file.path)
		}
	}
	return paths
}

// RemoveGhosts deletes the copies of deleted files that a restore leaves if it is cut short.
// They would fail the next one.
func RemoveGhosts(owner model.Owner, deleted []string) error {
	return AsOwner(owner, func() (err error) {
		for _, path := range deleted {
			entries, _ := os.ReadDir(filepath.Dir(path)) // the directory may have been deleted too
			for _, entry := range entries {
				if strings.HasPrefix(entry.Name(), filepath.Base(path)+".cr.") && strings.HasSuffix(entry.Name(), ".ghost") {
					err = errors.Join(err, os.Remove(filepath.Join(filepath.Dir(path), entry.Name())))
				}
			}
		}
		return err
	})
}

// Bounded gives up on work when ctx ends. A dead file server blocks a system call for good.
func Bounded[T any](ctx context.Context, work func() (T, error)) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := work()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return value, fmt.Errorf("gave up waiting for a file server: %w", context.Cause(ctx))
	}
}

func ignoreGone(err error) error {
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return nil
	}
	return err
}
