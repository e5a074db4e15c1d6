package workdir

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A plan is how the directory differs from a snapshot.
type plan struct {
	newer, missing []entry
	// names gives, by its inode in the snapshot, a name under which a file is in place.
	names map[uint64]string
	// writes holds the existing directories that will be written to.
	writes map[string]entry
}

// plan changes nothing, and fails if going back would. Once an earlier try has cleared the
// directory, a file that reads the same as the snapshot's is one that it put back.
func (t tree) plan(saved []entry, cleared bool) (plan, error) {
	wanted := byPath(saved)
	// The job has had time to add to what a snapshot allows.
	found, err := t.list(".", 4*maxEntries, func(e entry) bool { return wanted[e.Path].isOpenDir() })
	if errors.Is(err, errTooMany) {
		err = final("%w, over %d; move some out", err, 4*maxEntries)
	}
	if err != nil {
		return plan{}, err
	}
	if found[0].Status.Inode != saved[0].Status.Inode {
		return plan{}, errors.New("it is not the directory that was saved; check that it is mounted on this host and was not replaced")
	}
	p := plan{names: map[uint64]string{}, writes: map[string]entry{}}
	present, kept := byPath(found), map[string]bool{}
	origins := map[uint64]uint64{}
	for _, want := range saved {
		have, ok := present[want.Path]
		name, linked := p.names[want.Status.Inode]
		origin, taken := origins[have.Status.Inode]
		switch {
		case want.Mount:
			kept[want.Path] = true
		case have.Mount:
			return plan{}, fmt.Errorf("another file system is now mounted on %q; unmount it", want.Path)
		case want.isOpenDir() && have.isOpenDir():
			kept[want.Path] = true
			if have.Status.Mode != want.Status.Mode && have.Status.UID != t.uid {
				return plan{}, final("the mode of %q has changed, and it belongs to another user; ask them to change it back", want.Path)
			}
		case !ok, linked && present[name].Status.Inode != have.Status.Inode, taken && origin != want.Status.Inode:
		case have.Status == want.Status && !want.Busy, cleared && want.Saved && t.readsAlike(have, want):
			kept[want.Path], p.names[want.Status.Inode], origins[have.Status.Inode] = true, want.Path, want.Status.Inode
		}
		// A comparison that was cut short proves nothing.
		if err := t.ctx.Err(); err != nil {
			return plan{}, err
		}
		if kept[want.Path] {
			continue
		}
		if !want.Saved {
			return plan{}, final("%q has changed or gone, and was too large or not readable when the checkpoint was taken; submit the job again", want.Path)
		}
		p.missing = append(p.missing, want)
		if parent := filepath.Dir(want.Path); kept[parent] {
			p.writes[parent] = present[parent]
		}
	}
	for _, have := range found {
		if kept[have.Path] || have.Mount {
			continue
		}
		parent := present[filepath.Dir(have.Path)]
		if parent.Status.Mode&unix.S_ISVTX != 0 && parent.Status.UID != t.uid && have.Status.UID != t.uid {
			return plan{}, notOurs(have.Path)
		}
		p.newer, p.writes[parent.Path] = append(p.newer, have), parent
		if have.isDir() {
			p.writes[have.Path] = have // moving it rewrites its ".."
		}
	}
	if len(p.writes) > 0 {
		p.writes["."] = found[0]
	}
	return p, t.canCarryOut(p)
}

func byPath(entries []entry) map[string]entry {
	paths := make(map[string]entry, len(entries))
	for _, e := range entries {
		paths[e.Path] = e
	}
	return paths
}

func (t tree) readsAlike(have, want entry) bool {
	h, w := have.Status, want.Status
	if h.Mode != modeFor(h, w) || h.Size != w.Size || h.Modified != w.Modified || h.Target != w.Target {
		return false
	}
	sum := sha256.New()
	return !want.isFile() || t.read(sum, have) == nil && bytes.Equal(sum.Sum(nil), want.Content.Sum[:])
}

func (t tree) canCarryOut(p plan) error {
	for _, dir := range p.writes {
		if !t.mayChange(dir) {
			return notOurs(dir.Path)
		}
	}
	var need uint64
	counted := map[uint64]bool{}
	for _, e := range p.missing {
		if inode := e.Status.Inode; !counted[inode] && p.names[inode] == "" {
			counted[inode] = true
			need += uint64(e.Content.Length)
		}
	}
	var disk unix.Statfs_t
	err := t.at(".", func(dir int, _ string) error { return unix.Fstatfs(dir, &disk) })
	// Some file systems report no size at all.
	if err == nil && disk.Blocks > 0 && need > disk.Bavail*uint64(disk.Bsize) {
		return fmt.Errorf("its file system lacks the %d MiB that they need; free some space", need>>20+1)
	}
	return err
}

func notOurs(path string) error {
	return final("%q has changed, and belongs to another user (%w); ask them to undo that", path, fs.ErrPermission)
}
