package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	asidePrefix = "lull-aside-"
	maxDepth    = 64
	maxPath     = 1024
)

var errTooMany = errors.New("it holds too many files")

// leftover matches the names that NFS and CRIU give to deleted files that are still open.
var leftover = regexp.MustCompile(`^\.nfs[0-9a-f]{8,}$|\.cr\.[0-9a-f]+\.ghost$|^link_remap\.[0-9]+$`)

// A status is what every NFS client sees alike of a file.
type status struct {
	Inode             uint64
	Mode, UID, GID    uint32
	Size              int64
	Modified, Changed unix.Timespec
	// Target is a symbolic link's.
	Target string
}

func (s status) kind() uint32 { return s.Mode & unix.S_IFMT }

// An entry is one name in the directory.
type entry struct {
	Path   string
	Status status
	// Mount marks another file system, and Closed a directory that the owner cannot list.
	Mount, Closed bool
	// Busy marks a file that the job may have been writing.
	Busy bool
	// Saved is set if the snapshot can make the entry anew.
	Saved   bool
	Content section

	device    uint64
	allocated int64
}

func (e entry) isFile() bool    { return e.Status.kind() == unix.S_IFREG && !e.Mount }
func (e entry) isDir() bool     { return e.Status.kind() == unix.S_IFDIR }
func (e entry) isOpenDir() bool { return e.isDir() && !e.Mount && !e.Closed }

// A tree is a directory that has been entered for the length of one call.
type tree struct {
	*os.Root
	ctx context.Context
	uid uint32
}

// list returns top and what lies beneath it, parents first, entering the directories that enter
// accepts. With an error it returns what it had found.
func (t tree) list(top string, limit int, enter func(entry) bool) ([]entry, error) {
	first, err := t.look(top)
	if err != nil {
		return nil, err
	}
	first.Mount = false
	entries := []entry{first}
	for i := 0; i < len(entries); i++ {
		if !entries[i].isOpenDir() || !enter(entries[i]) {
			continue
		}
		children, err := t.children(entries[i], limit-(len(entries)-1))
		if err != nil {
			return entries, err
		}
		entries = append(entries, children...)
	}
	return entries, nil
}

func (t tree) children(parent entry, limit int) ([]entry, error) {
	dir, err := t.openDir(parent.Path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(limit + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(names) > limit {
		return nil, errTooMany
	}
	slices.Sort(names)
	var children []entry
	for _, name := range names {
		if leftover.MatchString(name) || parent.Path == "." && strings.HasPrefix(name, asidePrefix) {
			continue
		}
		if err := t.ctx.Err(); err != nil {
			return nil, err
		}
		child, err := describe(int(dir.Fd()), name, filepath.Join(parent.Path, name))
		if err != nil {
			return nil, err
		}
		// A btrfs subvolume is not a mount, but has inode numbers of its own.
		child.Mount = child.Mount || child.isDir() && child.device != parent.device
		children = append(children, child)
	}
	return children, nil
}

func (t tree) look(path string) (e entry, err error) {
	err = t.at(path, func(dir int, name string) error {
		e, err = describe(dir, name, path)
		return err
	})
	return e, err
}

// describe asks the file server, since the client's cache may be a minute behind other hosts.
func describe(dir int, name, path string) (entry, error) {
	const flags = unix.AT_EMPTY_PATH | unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_STATX_FORCE_SYNC
	var s unix.Statx_t
	if err := unix.Statx(dir, name, flags, unix.STATX_BASIC_STATS, &s); err != nil {
		return entry{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	e := entry{
		Path: path,
		Status: status{
			Inode: s.Ino, Mode: uint32(s.Mode), UID: s.Uid, GID: s.Gid, Size: int64(s.Size),
			Modified: unix.Timespec{Sec: s.Mtime.Sec, Nsec: int64(s.Mtime.Nsec)},
			Changed:  unix.Timespec{Sec: s.Ctime.Sec, Nsec: int64(s.Ctime.Nsec)},
		},
		Mount:     s.Attributes&(unix.STATX_ATTR_MOUNT_ROOT|unix.STATX_ATTR_AUTOMOUNT) != 0,
		device:    unix.Mkdev(s.Dev_major, s.Dev_minor),
		allocated: int64(min(s.Size, s.Blocks*512)),
	}
	switch e.Status.kind() {
	case unix.S_IFDIR:
		e.Closed = errors.Is(unix.Faccessat(dir, name, unix.R_OK|unix.X_OK, unix.AT_EACCESS), fs.ErrPermission)
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, name, target)
		if err != nil {
			return entry{}, &fs.PathError{Op: "readlink", Path: path, Err: err}
		}
		e.Status.Target = string(target[:n])
	}
	return e, nil
}

func (t tree) openDir(path string) (*os.File, error) {
	return t.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
}

// at makes a system call that os.Root lacks.
func (t tree) at(path string, call func(dir int, name string) error) error {
	dir, err := t.openDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return call(int(dir.Fd()), filepath.Base(path))
}

// denies reports whether the owner is refused some kind of access.
func (t tree) denies(path string, access uint32) bool {
	return errors.Is(t.at(path, func(dir int, name string) error {
		return unix.Faccessat(dir, name, access, unix.AT_EACCESS)
	}), fs.ErrPermission)
}

// mayChange reports whether the owner can write to e, if need be after a chmod.
func (t tree) mayChange(e entry) bool {
	return e.Status.UID == t.uid || !t.denies(e.Path, unix.W_OK)
}

// read packs a listed file into w, if it is still as it was listed.
func (t tree) read(w io.Writer, e entry) error {
	// O_PATH opens nothing, so a FIFO or device that has taken the file's place is safe.
	handle, err := t.OpenFile(e.Path, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer handle.Close()
	unchanged := func() error {
		now, err := describe(int(handle.Fd()), "", e.Path)
		if err == nil && now.Status != e.Status {
			return fmt.Errorf("%q changed while it was read; let only the job write in its directory", e.Path)
		}
		return err
	}
	if err := unchanged(); err != nil {
		return err
	}
	file, err := os.Open(fmt.Sprintf("/proc/self/fd/%d", handle.Fd()))
	if err == nil {
		defer file.Close()
		err = pack(t.ctx, w, file, e.Status.Size)
	}
	if err := unchanged(); err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("copying %q: %w", e.Path, err)
	}
	return nil
}
