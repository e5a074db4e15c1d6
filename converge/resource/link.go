package resource

import (
	"context"
	"fmt"
	"io/fs"
	"os"
)

// A Link is a symbolic link.
type Link struct {
	Path string `field:"link,path" doc:"A symbolic link, by its path."`
	Presence
	Target string `field:"target" doc:"What it points to."`
}

func (l *Link) Check(Sources) []Flaw {
	var found flaws
	found.unless(l.Target != "" || l.isAbsent(), "target", "a link needs a target; give the path that it points to")
	return found
}

func (l *Link) Footprints() []Footprint {
	return []Footprint{{Path: l.Path, Use: OwnsTree, Absent: l.isAbsent(), Fills: true}}
}

func (l *Link) Diff(_ context.Context, h *Host) ([]Change, error) {
	var old fs.FileInfo
	var target string
	err := unlessMissing(at(l.Path, func(p place) (err error) {
		if old, err = p.look(); old != nil && old.Mode().Type() == fs.ModeSymlink {
			target, err = os.Readlink(p.via())
		}
		return err
	}))
	summary := "point to " + l.Target
	switch {
	case err != nil:
		return nil, err
	case old != nil && target == "" && (old.IsDir() || l.isAbsent()):
		return nil, fmt.Errorf("%s is %s, and not a link; remove it, or manage another path", l.Path, describe(old))
	case l.isAbsent():
		return h.diffRemoval(l.Path)
	case target == l.Target:
		return nil, nil
	case target != "":
		summary += ", and not to " + target
	case old != nil:
		summary += ", in place of " + describe(old)
	}
	return []Change{{Summary: summary, Apply: func(context.Context) error { return l.point(h) }}}, nil
}

func (l *Link) point(h *Host) error {
	if err := h.keep(l.Path, nil); err != nil {
		return Untouched{err}
	}
	return at(l.Path, func(p place) error {
		if err := os.Symlink(l.Target, p.restage().via()); err != nil {
			return err
		}
		return p.install()
	})
}
