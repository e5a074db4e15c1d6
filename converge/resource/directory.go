package resource

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// neverPurged are directories in which no role could declare all that the system needs.
const neverPurged = "/bin /boot /dev /etc /home /lib /lib64 /proc /root /run /sbin /sys /tmp /usr /usr/bin /usr/lib /usr/sbin /usr/share /var /var/lib"

// A Directory is a directory, with a tree from files/ if it has a source.
type Directory struct {
	Path string `field:"directory,path" doc:"A directory, by its path. Missing parents are made."`
	Presence
	Source   string `field:"source" doc:"A directory under files/, copied with all that is in it."`
	Purge    bool   `field:"purge" doc:"Remove whatever is in it that neither source nor another resource has."`
	FileMode *Mode  `field:"file_mode" doc:"The mode of the copied files. By default 0644, or 0755 for programs."`
	Access
	Secrecy
}

func (d *Directory) Check(sources Sources) []Flaw {
	var found flaws
	found.unlessPrivate(d.Secrecy, "mode", d.Mode)
	found.unlessPrivate(d.Secrecy, "file_mode", d.FileMode)
	found.unless(!d.Purge || !slices.Contains(strings.Fields(neverPurged), d.Path), "purge", "purging %s would wreck the machine; purge a directory within it", d.Path)
	found.unless(d.FileMode == nil || d.Source != "", "file_mode", "file_mode is for files copied from a source; give one, or use mode")
	if d.Source != "" {
		var err error
		d.Source, err = sources.find(d.Source, true)
		found.add("source", err)
	}
	return found
}

func (d *Directory) Footprints() []Footprint {
	return []Footprint{{Path: d.Path, Use: OwnsTree, Absent: d.isAbsent(), Fills: d.Source != "" || d.Purge || d.isAbsent()}}
}

func (d *Directory) Diff(ctx context.Context, h *Host) ([]Change, error) {
	if d.isAbsent() {
		return d.diffAbsence(h)
	}
	rights, err := h.rightsFor(ctx, d.Access, d.Secrecy, 0o700)
	if err != nil {
		return postponed("create, or change owner", err)
	}
	return d.diffTree(h, d.Path, d.Source, rights)
}

func (d *Directory) diffAbsence(h *Host) ([]Change, error) {
	old, err := look(d.Path)
	switch {
	case old == nil:
		return nil, err
	case !old.IsDir():
		return nil, fmt.Errorf(`%s is %s; remove it with "file"`, d.Path, describe(old))
	}
	changes, err := h.diffPurge(d.Path, nil)
	if changes != nil && !d.Purge {
		return nil, fmt.Errorf(`%s is not empty; "purge: true" removes it with what is in it`, d.Path)
	}
	return append(changes, Change{Summary: "remove", Apply: func(context.Context) error { return h.remove(d.Path) }}), err
}

// diffTree compares one directory and what is beneath it. source is empty if it has none.
func (d *Directory) diffTree(h *Host, path, source string, want rights) ([]Change, error) {
	changes, exists, err := h.diffDirectory(path, want)
	if path != d.Path {
		within(path, changes)
	}
	var entries []fs.DirEntry
	if err == nil && source != "" {
		entries, err = fs.ReadDir(h.Files, source)
	}
	if err == nil && d.Purge && exists {
		var purges []Change
		purges, err = h.diffPurge(path, entries)
		changes = append(changes, purges...)
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		switch {
		case err != nil:
			return nil, err
		case entry.Name() == ".git" && entry.IsDir(), h.managed[child].Fills, h.managed[child].Use == OwnsFile:
		case exists && (!d.Purge || !isOtherKind(child, entry)):
			var more []Change
			more, err = d.diffEntry(h, child, filepath.Join(source, entry.Name()), entry.IsDir(), want)
			changes = append(changes, more...)
		default:
			changes = append(changes, d.copying(h, child, filepath.Join(source, entry.Name()), entry.IsDir(), want))
		}
	}
	return changes, err
}

// copying is the change for an entry whose directory has yet to be made, perhaps in place of a link.
func (d *Directory) copying(h *Host, path, source string, isDir bool, want rights) Change {
	return Change{Summary: path + ": create", Apply: func(ctx context.Context) error {
		changes, err := d.diffEntry(h, path, source, isDir, want)
		for _, change := range changes {
			if err == nil {
				err = change.Apply(ctx)
			}
		}
		return err
	}}
}

func (d *Directory) diffEntry(h *Host, path, source string, isDir bool, want rights) ([]Change, error) {
	switch {
	case isDir && h.manages(path):
		// Its own resource says who may use it, and asks for no purge.
		unpurged := *d
		unpurged.Purge = false
		return unpurged.diffTree(h, path, source, asTheyAre())
	case h.managed[path].Use == EditsPart:
		return nil, fmt.Errorf("%s is copied from files/, and also edited by another resource; make that edit in files/%s", path, source)
	case isDir:
		return d.diffTree(h, path, source, want)
	}
	info, err := fs.Stat(h.Files, source)
	if err != nil {
		return nil, err
	}
	content, err := fs.ReadFile(h.Files, source)
	if err != nil {
		return nil, err
	}
	if want.mode = 0o644; info.Mode()&0o100 != 0 {
		want.mode = 0o755
	}
	if d.FileMode != nil {
		want.mode = int(*d.FileMode)
	} else if d.Sensitive {
		want.mode &= 0o700
	}
	file := wantedFile{path: path, content: content, rights: want, sensitive: d.Sensitive}
	if h.managed[path].Use == OwnsAccess {
		file.rights, file.usual = asTheyAre(), 0o600 // until its own resource, which comes next
	}
	changes, err := h.diffFile(file)
	return within(path, changes), err
}

// diffDirectory compares a directory itself.
func (h *Host) diffDirectory(path string, want rights) (changes []Change, exists bool, err error) {
	var old fs.FileInfo
	err = unlessMissing(at(path, func(p place) (err error) {
		old, err = p.look()
		if old != nil && !old.IsDir() && (old.Mode().Type() != fs.ModeSymlink || p.trusts(old)) {
			return fmt.Errorf("%s is %s, and not a directory; remove it, or manage the real path", path, describe(old))
		}
		return err
	}))
	switch {
	case err != nil:
		return nil, false, err
	case old != nil && old.IsDir():
		return diffRights(path, old, want.over(old, 0)), true, nil
	case old != nil:
		changes = []Change{{Summary: "remove a user's symbolic link", Apply: func(context.Context) error { return h.remove(path) }}}
	}
	return append(changes, Change{Summary: "create", Apply: func(context.Context) error {
		return makeDirectory(path, want.over(nil, 0o755))
	}}), false, nil
}

// makeIfMissing makes a plain directory, unless anything is at the path.
func makeIfMissing(path string) error {
	if info, err := look(path); err != nil || info != nil {
		return err
	}
	return makeDirectory(path, rights{-1, -1, 0o755})
}

// makeDirectory gives a directory its name only once it has its rights, so that a killed run
// leaves none half made.
func makeDirectory(path string, want rights) error {
	if parent := filepath.Dir(path); parent != "/" {
		if err := makeIfMissing(parent); err != nil {
			return err
		}
	}
	return at(path, func(p place) error {
		staged := p.restage()
		if err := os.Mkdir(staged.via(), 0o700); err != nil {
			return err
		}
		info, err := os.Lstat(staged.via())
		if err != nil {
			return err
		}
		if !info.IsDir() {
			return fmt.Errorf("%s was replaced during the run; run again", path)
		}
		dir, err := staged.open(info)
		if err != nil {
			return err
		}
		defer dir.Close()
		if err := want.set(dir); err != nil {
			return err
		}
		return p.install()
	})
}
