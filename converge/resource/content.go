package resource

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/sys/unix"
)

const maxDiffBytes = 256 << 10

// placeholder stands for the new file in a validate command. A lone % is Puppet's.
var placeholder = regexp.MustCompile(`%s|%$|% `)

// A wantedFile is a regular file as it should be. Every kind that writes one goes through it.
type wantedFile struct {
	path    string
	content []byte
	rights  rights
	// usual is the mode of a new file if rights has none. The default is 0644.
	usual     Mode
	validate  string
	sensitive bool
	// private keeps the diff out of sight, and no more.
	private bool
	// as is the user whose access to use, or nil for ours.
	as *syscall.Credential
}

// rootsFile is a file that everyone may read and only root write.
func rootsFile(path, content string) wantedFile {
	return wantedFile{path: path, content: []byte(content), rights: rights{0, 0, 0o644}}
}

// read returns what is at a path, if anything, and its content if it is a file of at most so many bytes.
func read(path string, as *syscall.Credential, most int64) (info fs.FileInfo, content []byte, err error) {
	err = asUser(as, func() error {
		return at(path, func(p place) error {
			if info, err = p.look(); info == nil || !info.Mode().IsRegular() || info.Size() > most {
				return err
			}
			file, err := p.open(info)
			if err != nil {
				return err
			}
			defer file.Close()
			content = make([]byte, info.Size())
			_, err = io.ReadFull(file, content)
			return err
		})
	})
	return info, content, unlessMissing(err)
}

func (h *Host) diffFile(want wantedFile) ([]Change, error) {
	old, content, err := read(want.path, want.as, int64(max(len(want.content), maxDiffBytes)))
	words := []string{"create"}
	switch {
	case err != nil:
		return nil, err
	case old == nil:
		content = []byte{}
	case old.IsDir():
		return nil, fmt.Errorf("%s is a directory, and not a file; remove it, or manage another path", want.path)
	case !old.Mode().IsRegular():
		words, old = []string{"replace " + describe(old)}, nil
	case content != nil && bytes.Equal(content, want.content):
		words = nil
	default:
		words = []string{"change content"}
	}
	if want.rights = want.rights.over(old, cmp.Or(want.usual, 0o644)); old != nil {
		words = append(words, want.rights.differences(old)...)
	}
	if words == nil {
		return nil, nil
	}
	change := Change{Summary: strings.Join(words, ", "), Apply: func(ctx context.Context) error { return h.replace(ctx, want) }}
	if want.sensitive {
		change.Summary += " (sensitive)"
	} else if !want.private && showable(content) && showable(want.content) {
		change.Diff = udiff.Unified(want.path, want.path, string(content), string(want.content))
	}
	return []Change{change}, nil
}

func showable(content []byte) bool {
	return content != nil && len(content) <= maxDiffBytes && utf8.Valid(content) && bytes.IndexByte(content, 0) < 0
}

// replace writes the file beside its place, and renames it only when it is valid and the old one is kept.
func (h *Host) replace(ctx context.Context, want wantedFile) error {
	acting := func(use func(place) error) error { return asUser(want.as, func() error { return at(want.path, use) }) }
	err := acting(want.stage)
	if err == nil && want.validate != "" {
		err = h.validate(ctx, want)
	}
	if err == nil {
		err = h.keep(want.path, want.as)
	}
	if err != nil {
		_ = acting(func(p place) error { return os.Remove(p.sibling(p.staging())) }) // it may never have been made
		return Untouched{err}
	}
	return acting(place.install)
}

func (want wantedFile) stage(p place) error {
	file, err := os.OpenFile(p.restage().via(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(want.content); err != nil {
		return err
	}
	// A sensitive file's mode leaves an ACL without effect, unless it admits a group.
	copyAttributes(p.via(), file)
	return cmp.Or(want.rights.set(file), file.Sync())
}

// copyAttributes carries over a file's ACL and security label, where it has them.
func copyAttributes(from string, to *os.File) {
	value := make([]byte, 4<<10)
	for _, name := range []string{"system.posix_acl_access", "security.selinux"} {
		if size, err := unix.Lgetxattr(from, name, value); err == nil {
			_ = unix.Fsetxattr(int(to.Fd()), name, value[:size], 0) // the same file system has just given it
		}
	}
}

func (h *Host) validate(ctx context.Context, want wantedFile) error {
	if !placeholder.MatchString(want.validate) {
		h.warn("the validate command of %s has no %%s, so it sees the new content only on its standard input", want.path)
	}
	staged := Quote(filepath.Join(filepath.Dir(want.path), place{path: want.path}.staging()))
	script := placeholder.ReplaceAllStringFunc(want.validate, func(found string) string { return staged + strings.TrimLeft(found, "%s") })
	_, err := command{argv: []string{"/bin/sh", "-c", script}, stdin: bytes.NewReader(want.content), secret: want.sensitive}.run(ctx)
	if err != nil && !errors.Is(err, ErrYielded) {
		return fmt.Errorf("validate rejected the new content, so the file is as it was: %w", err)
	}
	return err
}

// diffRemoval is the change that removes a file or link.
func (h *Host) diffRemoval(path string) ([]Change, error) {
	old, err := look(path)
	switch {
	case old == nil:
		return nil, err
	case old.IsDir():
		return nil, fmt.Errorf(`%s is a directory; remove it with "directory"`, path)
	}
	return []Change{{Summary: "remove", Apply: func(context.Context) error { return h.remove(path) }}}, nil
}

// remove keeps and removes a file or a link, or removes an empty directory.
func (h *Host) remove(path string) error {
	if err := h.keep(path, nil); err != nil {
		return Untouched{err}
	}
	return at(path, func(p place) error { return os.Remove(p.via()) })
}

// within names the path in changes that are only part of a resource.
func within(path string, changes []Change) []Change {
	for i := range changes {
		changes[i].Summary = path + ": " + changes[i].Summary
	}
	return changes
}
