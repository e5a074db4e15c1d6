package resource

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// A Mode is a file's permission bits, as chmod takes them.
type Mode uint32

// UnmarshalText reads a mode as octal, however it is written.
func (m *Mode) UnmarshalText(text []byte) error {
	bits, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(string(text)), "0o"), 8, 12)
	if err != nil {
		return fmt.Errorf("%q is not an octal mode; write it like 0644", text)
	}
	*m = Mode(bits)
	return nil
}

// Access is part of the kinds that have an owner and a mode.
type Access struct {
	Owner string `field:"owner" doc:"A user's name or id. By default root if it is new, and otherwise as it is."`
	Group string `field:"group" doc:"A group's name or id. By default root if it is new, and otherwise as it is."`
	Mode  *Mode  `field:"mode" doc:"Octal permissions, such as 0644."`
}

func (f *flaws) unlessPrivate(secrecy Secrecy, field string, mode *Mode) {
	f.unless(!secrecy.Sensitive || mode == nil || *mode&0o006 == 0, field,
		"that mode would let any user at sensitive content; use 0600, or 0640 with a group")
}

// rights are an Access in numbers. Each that is -1 is left as it is.
type rights struct{ uid, gid, mode int }

func asTheyAre() rights { return rights{-1, -1, -1} }

// rightsFor gives the rights, with those of a secret as the default if it is one.
func (h *Host) rightsFor(ctx context.Context, access Access, secrecy Secrecy, secretMode Mode) (rights, error) {
	if secrecy.Sensitive {
		// A user could have made the file beforehand, in order to stay its owner.
		access.Owner, access.Group = cmp.Or(access.Owner, strconv.Itoa(os.Geteuid())), cmp.Or(access.Group, strconv.Itoa(os.Getegid()))
		access.Mode = cmp.Or(access.Mode, &secretMode)
	}
	uid, uidErr := h.idOf(ctx, "passwd", access.Owner)
	gid, gidErr := h.idOf(ctx, "group", access.Group)
	r := rights{uid, gid, -1}
	if access.Mode != nil {
		r.mode = int(*access.Mode)
	}
	return r, cmp.Or(uidErr, gidErr)
}

// over fills in what is left open: from the file that is there, or else with the usual mode.
func (r rights) over(old fs.FileInfo, usual Mode) rights {
	was := rights{-1, -1, int(usual)}
	if old != nil {
		was = rightsOf(old)
	}
	if r.uid < 0 {
		r.uid = was.uid
	}
	if r.gid < 0 {
		r.gid = was.gid
	}
	if r.mode < 0 {
		// As with chown: a user's setuid bit must not become root's.
		if r.mode = was.mode; old != nil && !old.IsDir() && (r.uid != was.uid || r.gid != was.gid) {
			r.mode &^= syscall.S_ISUID | syscall.S_ISGID
		}
	}
	return r
}

func rightsOf(info fs.FileInfo) rights {
	stat := statOf(info)
	return rights{int(stat.Uid), int(stat.Gid), int(stat.Mode & 0o7777)}
}

// differences describes how the rights differ from those of a file.
func (r rights) differences(old fs.FileInfo) (words []string) {
	was := rightsOf(old)
	if r.uid != was.uid || r.gid != was.gid {
		words = append(words, fmt.Sprintf("change owner %d:%d to %d:%d", was.uid, was.gid, r.uid, r.gid))
	}
	if r.mode != was.mode {
		words = append(words, fmt.Sprintf("change mode %04o to %04o", was.mode, r.mode))
	}
	return words
}

func (r rights) set(file *os.File) error {
	if err := file.Chown(r.uid, r.gid); err != nil {
		return err
	}
	return syscall.Fchmod(int(file.Fd()), uint32(r.mode))
}

// diffRights is the change that gives an existing file or directory the rights.
func diffRights(path string, old fs.FileInfo, want rights) []Change {
	words := want.differences(old)
	if words == nil {
		return nil
	}
	return []Change{{Summary: strings.Join(words, ", "), Apply: func(context.Context) error {
		return at(path, func(p place) error {
			if !old.IsDir() && statOf(old).Nlink > 1 {
				return fmt.Errorf("%s has other hard links, which would change with it; remove it, or manage its content", path)
			}
			file, err := p.open(old)
			if err != nil {
				return err
			}
			defer file.Close()
			return want.set(file)
		})
	}}}
}
