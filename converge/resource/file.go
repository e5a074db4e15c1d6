package resource

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// A File is a regular file.
type File struct {
	Path string `field:"file,path" doc:"A file, by its path."`
	Presence
	Content  *string `field:"content,literal" doc:"The content, as it is written."`
	Source   string  `field:"source" doc:"A file under files/, copied byte for byte."`
	Template string  `field:"template,literal" doc:"A template over .facts and .vars: a file under files/, or the text itself."`
	Validate string  `field:"validate" doc:"A command that must accept the new content first. %s is its path."`
	Access
	Secrecy
}

func (f *File) Check(sources Sources) []Flaw {
	var found flaws
	var err error
	found.unless(f.Content == nil || f.Source+f.Template == "", "content", "a file takes only one of content, source and template; remove the others")
	found.unless(f.Source == "" || f.Template == "", "template", "a file takes only one of content, source and template; remove the others")
	found.unlessPrivate(f.Secrecy, "mode", f.Mode)
	if f.Source != "" {
		f.Source, err = sources.find(f.Source, false)
		found.add("source", err)
	}
	if f.Template != "" {
		found.add("template", f.render(sources))
	}
	return found
}

// render turns the template into content.
func (f *File) render(sources Sources) (err error) {
	text, origin := f.Template, ""
	if !strings.Contains(text, "{{") && !strings.Contains(text, "\n") {
		if text, err = sources.read(f.Template); err != nil {
			return err
		}
		origin = "files/" + f.Template + ": "
	}
	if text, err = sources.Render(asUnixText(text)); err != nil {
		return fmt.Errorf("%s%w", origin, err)
	}
	f.Content, f.Template = &text, ""
	return nil
}

func (f *File) hasContent() bool { return f.Content != nil || f.Source != "" }

func (f *File) Footprints() []Footprint {
	if f.hasContent() || f.isAbsent() {
		return []Footprint{f.footprint(f.Path, OwnsFile)}
	}
	return []Footprint{{Path: f.Path, Use: OwnsAccess}}
}

func (f *File) Diff(ctx context.Context, h *Host) ([]Change, error) {
	if f.isAbsent() {
		return h.diffRemoval(f.Path)
	}
	rights, err := h.rightsFor(ctx, f.Access, f.Secrecy, 0o600)
	if err != nil {
		return postponed("create, or change owner", err)
	}
	want := wantedFile{path: f.Path, content: []byte{}, rights: rights, validate: f.Validate, sensitive: f.Sensitive}
	switch {
	case f.Content != nil:
		want.content = []byte(*f.Content)
	case f.Source != "":
		if want.content, err = fs.ReadFile(h.Files, f.Source); err != nil {
			return nil, err
		}
	default:
		if old, err := look(f.Path); err != nil {
			return nil, err
		} else if old != nil {
			return f.diffAccess(old, rights)
		}
	}
	changes, err := h.diffFile(want)
	if parent := filepath.Dir(f.Path); changes != nil && !h.manages(parent) && !h.above[parent] {
		changes[0].Doubt = at(f.Path, func(place) error { return nil })
	}
	return changes, err
}

func (f *File) diffAccess(old fs.FileInfo, want rights) ([]Change, error) {
	if !old.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is %s; give the file content to replace it, or manage the real path", f.Path, describe(old))
	}
	return diffRights(f.Path, old, want.over(old, 0)), nil
}
