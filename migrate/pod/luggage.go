package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// largestDataFile keeps a data set under /opt from being copied at every save. Code has no limit.
const largestDataFile = 256 << 20

// A CarriedFile is one of the host's files that a pod only reads, and that an upgrade or a rebuild
// may replace. Its content is kept beside the pod's image.
type CarriedFile struct {
	// Name stands for the file in CRIU's image. It is Path, unless no host's file at Path may serve.
	Name string `json:"name"`
	Path string `json:"path"`
	Size int64  `json:"size"`
	Hash string `json:"blake3"`
	// Runnable is set if the owner may execute it. A process is restored only from such a program.
	Runnable bool `json:"runnable,omitempty"`
}

// A PackedFile is a file to be carried, open with its owner's rights. It has no Hash yet.
type PackedFile struct {
	CarriedFile
	Content *os.File
	// ID is CRIU's name for the file on this host.
	ID string
	// links are the pod's uses of it.
	links []string
}

// Luggage is the files that a pod takes with it.
type Luggage []PackedFile

// Close closes every file.
func (l Luggage) Close() {
	for _, file := range l {
		file.Content.Close()
	}
}

func (l Luggage) holds(use usedFile) bool {
	return slices.ContainsFunc(l, func(file PackedFile) bool { return slices.Contains(file.links, use.link) })
}

// A heldFile is one inode in the host's directories, and all that a pod does with it.
type heldFile struct {
	// handle can be opened, but not read.
	handle                       *os.File
	id                           string
	links                        []string
	deleted, executable, written bool
	// shared is set if it lies in a directory that the pod may write.
	shared bool
}

// OpenLuggage opens a frozen pod's programs and libraries, the files that it holds in its
// read-only directories, and other users' deleted files. It leaves out any that the owner may not read.
func (files Files) OpenLuggage(ctx context.Context, spec Spec) (Luggage, error) {
	return Bounded(ctx, func() (luggage Luggage, err error) {
		held, err := files.held(spec)
		defer func() {
			for _, file := range held {
				file.handle.Close()
			}
		}()
		if err == nil {
			err = AsOwner(spec.Owner, func() (err error) {
				for _, file := range held {
					err = errors.Join(err, luggage.pack(file, spec.Owner.UID))
				}
				return err
			})
		}
		if err != nil {
			luggage.Close()
			return nil, err
		}
		return luggage, nil
	})
}

// held goes by what the processes hold and never by a path, which may lead elsewhere by now.
func (files Files) held(spec Spec) (held []*heldFile, err error) {
	for _, use := range files {
		mount, onHost := spec.View.mountOf(use.path)
		if !onHost {
			continue
		}
		file, err := hold(use.link)
		if err != nil {
			return held, fmt.Errorf("cannot look at %s: %w", use.path, err)
		}
		if i := slices.IndexFunc(held, func(other *heldFile) bool { return other.id == file.id }); i >= 0 {
			file.handle.Close()
			file = held[i]
		} else {
			held = append(held, file)
		}
		file.links, file.shared = append(file.links, use.link), !mount.ReadOnly
		file.deleted = file.deleted || use.deleted
		file.executable = file.executable || use.executable
		// Even a private mapping is restored through a descriptor like the one that made it.
		file.written = file.written || openedToWrite(use.link)
	}
	return held, nil
}

func hold(link string) (*heldFile, error) {
	handle, err := os.OpenFile(link, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Statx_t
	// A file server may refuse root.
	err = unix.Statx(int(handle.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_INO|unix.STATX_MNT_ID, &stat)
	if err != nil {
		handle.Close()
		return nil, err
	}
	return &heldFile{handle: handle, id: fmt.Sprintf("file[%x:%x]", stat.Mnt_id, stat.Ino)}, nil
}

// mayRun answers for the calling thread's rights.
func mayRun(file *os.File) bool {
	return unix.Faccessat2(int(file.Fd()), "", unix.X_OK, unix.AT_EMPTY_PATH|unix.AT_EACCESS) == nil
}

// pack adds the file, if it is one that travels. The caller has the owner's rights.
func (l *Luggage) pack(file *heldFile, owner uint32) error {
	link := fmt.Sprintf("/proc/self/fd/%d", file.handle.Fd())
	target, targetErr := os.Readlink(link)
	path, _ := cutDeleted(target)
	info, infoErr := file.handle.Stat()
	var mount unix.Statfs_t
	if err := errors.Join(targetErr, infoErr, unix.Fstatfs(int(file.handle.Fd()), &mount)); err != nil {
		return fmt.Errorf("cannot look at %s: %w", path, err)
	}
	// Data in a writable directory is shared, and the job must go on seeing what others do to it.
	isHostData := mount.Flags&unix.ST_RDONLY != 0 && (file.deleted || info.Size() <= largestDataFile)
	// CRIU would make a deleted file anew, and could not give it to another user.
	stat := info.Sys().(*syscall.Stat_t)
	isOrphan := file.deleted && stat.Nlink == 0 && stat.Uid != owner
	if isOrphan && file.written {
		return fmt.Errorf("it writes to %s, which was deleted and belongs to another user", path)
	}
	if !info.Mode().IsRegular() || file.written || !file.executable && !isHostData && !isOrphan {
		return nil
	}
	content, err := os.Open(link)
	if errors.Is(err, os.ErrPermission) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	carried := CarriedFile{Name: path, Path: path, Runnable: mayRun(content)}
	// Of two builds of one library, only one can be found by its path. NFS deletes a leftover when
	// the pod ends, and JSON would garble a path that is not UTF-8.
	taken := slices.ContainsFunc(*l, func(other PackedFile) bool { return other.Name == path })
	// Shared data that has taken its place may be the same now, and be written later.
	superseded := file.deleted && file.shared && !file.executable
	if taken || superseded || nfsLeftover.MatchString(path) || !utf8.ValidString(path) {
		carried.Name = file.id
	}
	*l = append(*l, PackedFile{CarriedFile: carried, Content: content, ID: file.id, links: file.links})
	return nil
}
