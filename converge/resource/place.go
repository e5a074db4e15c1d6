package resource

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxLinks = 40

// A place is a name in an open directory, which was reached through no link that a user could
// have made. Whatever a user renames afterwards, it stays in that directory.
type place struct {
	dir  int
	path string
	// guarded is set if no user can change any directory on the way.
	guarded bool
}

// at opens the directory that holds path, for the length of use.
func at(path string, use func(place) error) error {
	p := place{dir: unix.AT_FDCWD, path: path}
	defer func() { _ = unix.Close(p.dir) }()
	ahead, behind := append([]string{"/"}, strings.Split(filepath.Dir(path), "/")...), "/"
	for links := 0; len(ahead) > 0; {
		name := ahead[0]
		if ahead = ahead[1:]; name == "" {
			continue
		}
		err := p.enter(name)
		if errors.Is(err, unix.ENOTDIR) && links < maxLinks {
			var target []string
			if target, err = p.follow(name); err == nil {
				ahead, links = append(target, ahead...), links+1
				continue
			}
		}
		if behind = filepath.Join(behind, name); name == "/" {
			behind = name
		}
		if errors.Is(err, fs.ErrNotExist) {
			return missingError{fmt.Errorf("there is no directory %s; declare it, or require what makes it", behind)}
		} else if err != nil {
			return fmt.Errorf("cannot enter %s: %w", behind, err)
		}
	}
	err := use(p)
	// The path in the error is the one through /proc.
	switch failure := err.(type) { //nolint:errorlint // one that is wrapped has been put in words
	case *fs.PathError:
		return fmt.Errorf("cannot %s %s: %w", failure.Op, path, failure.Err)
	case *os.LinkError:
		return fmt.Errorf("cannot replace %s: %w", path, failure.Err)
	}
	return err
}

func (p *place) enter(name string) error {
	dir, err := unix.Openat(p.dir, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_ = unix.Close(p.dir)
	p.dir = dir
	var stat unix.Stat_t
	err = unix.Fstat(dir, &stat)
	p.guarded = (p.guarded || name == "/") && isOurs(stat.Uid) && (stat.Mode&0o022 == 0 || stat.Mode&unix.S_ISVTX != 0)
	return err
}

func isOurs(uid uint32) bool { return uid == 0 || int(uid) == os.Geteuid() }

// follow reads a link that only root can have made, such as /lib.
func (p place) follow(name string) ([]string, error) {
	info, err := os.Lstat(p.sibling(name))
	switch {
	case err != nil || info.Mode().Type() != fs.ModeSymlink:
		return nil, unix.ENOTDIR
	case !p.trusts(info):
		return nil, errors.New("it is a symbolic link that a user may have made; remove it, or manage the real path")
	}
	target, err := os.Readlink(p.sibling(name))
	if filepath.IsAbs(target) {
		return append([]string{"/"}, strings.Split(target, "/")...), err
	}
	return strings.Split(target, "/"), err
}

func (p place) trusts(link fs.FileInfo) bool { return p.guarded && isOurs(statOf(link).Uid) }

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// via is a path for the place that passes through nothing but its open directory.
func (p place) via() string { return p.sibling(filepath.Base(p.path)) }

func (p place) sibling(name string) string {
	return "/proc/self/fd/" + strconv.Itoa(p.dir) + "/" + name
}

// staging is the name under which a replacement is made. It is always the same, so that the
// next run removes what a killed one left.
func (p place) staging() string {
	const longest = 200
	name := filepath.Base(p.path)
	return ".lull-new." + name[max(len(name)-longest, 0):]
}

// restage clears the way for a replacement, and gives the place at which to make it.
func (p place) restage() place {
	staged := place{dir: p.dir, path: filepath.Join(filepath.Dir(p.path), p.staging())}
	_ = os.Remove(staged.via()) // if one stays, making the replacement says so
	return staged
}

// install gives the staged replacement the place's name, lastingly.
func (p place) install() error {
	if err := os.Rename(p.sibling(p.staging()), p.via()); err != nil {
		return err
	}
	dir, err := os.Open(p.sibling("."))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// look returns nil if nothing is at the place.
func (p place) look() (fs.FileInfo, error) {
	info, err := os.Lstat(p.via())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// open opens what was seen at the place, and nothing that has been put there since.
func (p place) open(seen fs.FileInfo) (*os.File, error) {
	file, err := os.OpenFile(p.via(), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !os.SameFile(info, seen) {
		file.Close()
		return nil, fmt.Errorf("%s was replaced during the run; run again", p.path)
	}
	return file, nil
}

// look returns nil if nothing is at the path.
func look(path string) (info fs.FileInfo, err error) {
	err = at(path, func(p place) error {
		info, err = p.look()
		return err
	})
	return info, unlessMissing(err)
}

func describe(info fs.FileInfo) string {
	switch info.Mode().Type() {
	case 0:
		return "a file"
	case fs.ModeDir:
		return "a directory"
	case fs.ModeSymlink:
		return "a symbolic link"
	}
	return "a special file"
}
