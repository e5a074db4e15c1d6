package workdir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const partialPrefix = "partial-"

// rebuild makes the missing entries, linking to those that already have a name.
func (r recovery) rebuild(missing []entry, names map[uint64]string) error {
	if len(missing) == 0 {
		return nil
	}
	if err := r.clearStage(); err != nil {
		return err
	}
	for _, e := range missing {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		var err error
		switch name, linked := names[e.Status.Inode]; {
		case e.isDir():
			err = r.Mkdir(e.Path, 0o700)
		case linked:
			err = r.Link(name, e.Path)
		default:
			err = r.install(e)
			names[e.Status.Inode] = e.Path
		}
		if err != nil {
			return fmt.Errorf("making %q: %w", e.Path, err)
		}
	}
	return cmp.Or(r.sync(r.stage), r.sync(r.aside))
}

// clearStage makes the stage, or deletes the copy that an interrupted try left there.
func (r recovery) clearStage() error {
	if ok, err := r.makeDirs(r.stage); !ok {
		return cmp.Or(err, final("%q is in the way; rename it", r.stage))
	}
	staged, err := r.list(r.stage, maxEntries, func(e entry) bool { return e.Path == r.stage })
	for _, e := range staged {
		if strings.HasPrefix(filepath.Base(e.Path), partialPrefix) {
			err = errors.Join(err, r.Remove(e.Path))
		}
	}
	return err
}

func (r recovery) install(e entry) (err error) {
	// The name is random, since an earlier try may still be running on a cut-off host.
	partial := filepath.Join(r.stage, partialPrefix+rand.Text())
	switch e.Status.kind() {
	case unix.S_IFREG:
		err = r.write(partial, e)
	case unix.S_IFLNK:
		err = cmp.Or(r.Symlink(e.Status.Target, partial), r.dress(partial, e.Status))
	default:
		err = r.at(partial, func(dir int, name string) error { return unix.Mknodat(dir, name, e.Status.kind()|0o600, 0) })
		err = cmp.Or(err, r.dress(partial, e.Status))
	}
	if err != nil {
		return err
	}
	if free, err := r.makeWay(e.Path); !free {
		return cmp.Or(err, errors.New("another program has just made it; let only the job write in its directory"))
	}
	return r.Rename(partial, e.Path)
}

func (r recovery) write(path string, e entry) error {
	file, err := r.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unpack(r.ctx, file, io.NewSectionReader(r.content, e.Content.Offset, e.Content.Length), e.Status.Size); err != nil {
		return err
	}
	// NFS flushes before it sets a time, so no late write disturbs it.
	return cmp.Or(r.dress(path, e.Status), file.Sync())
}

// dress gives path the group, mode and time that it should have.
func (r recovery) dress(path string, want status) error {
	e, err := r.look(path)
	// Only its owner can change these, and planning has checked the mode of other users' directories.
	if err != nil || e.isDir() && e.Status.UID != r.uid {
		return err
	}
	have := e.Status
	if have.GID != want.GID {
		// The owner may not be in that group.
		if err := r.Lchown(path, -1, int(want.GID)); err == nil {
			have.GID = want.GID
		} else if !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	// The top directory's time tells of the aside directory that it has gained.
	if have.Modified != want.Modified && path != "." {
		err = r.at(path, func(dir int, name string) error {
			return unix.UtimesNanoAt(dir, name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, want.Modified}, unix.AT_SYMLINK_NOFOLLOW)
		})
	}
	if mode := modeFor(have, want); err == nil && have.Mode != mode {
		return r.chmod(path, mode)
	}
	return err
}

// modeFor keeps the copy of another user's set-ID program from lending out the rights of the job's owner.
func modeFor(have, want status) uint32 {
	if want.kind() == unix.S_IFREG && (have.UID != want.UID || have.GID != want.GID) {
		return want.Mode &^ (unix.S_ISUID | unix.S_ISGID)
	}
	return want.Mode
}

// unlock lets the owner write to a directory of theirs until settle.
func (r recovery) unlock(dir entry) error {
	if err := r.ctx.Err(); err != nil || dir.Status.UID != r.uid || dir.Status.Mode&0o700 == 0o700 {
		return err
	}
	return r.chmod(dir.Path, dir.Status.Mode|0o700)
}

// settle finishes every directory, since an earlier try may have written to any.
func (r recovery) settle() error {
	for _, e := range slices.Backward(r.saved) {
		if !e.isOpenDir() {
			continue
		}
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if err := cmp.Or(r.dress(e.Path, e.Status), r.sync(e.Path)); err != nil {
			return fmt.Errorf("finishing %q: %w", e.Path, err)
		}
	}
	return nil
}

func (t tree) chmod(path string, mode uint32) error {
	perm := fs.FileMode(mode).Perm()
	for bit, flag := range map[uint32]fs.FileMode{unix.S_ISUID: fs.ModeSetuid, unix.S_ISGID: fs.ModeSetgid, unix.S_ISVTX: fs.ModeSticky} {
		if mode&bit != 0 {
			perm |= flag
		}
	}
	return t.Chmod(path, perm)
}

func (t tree) sync(path string) error {
	dir, err := t.openDir(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
