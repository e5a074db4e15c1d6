package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// setAside moves entries to the same paths beneath the aside directory.
func (r recovery) setAside(newer []entry) error {
	touched := map[string]bool{}
	for _, e := range newer {
		to := filepath.Join(r.aside, e.Path)
		// NFS has no rename that refuses to replace, so look first.
		for n := 2; ; n++ {
			free, err := r.makeWay(to)
			if err != nil {
				return err
			}
			if free {
				break
			}
			to = filepath.Join(r.aside, fmt.Sprint(asidePrefix, n), e.Path)
		}
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if err := r.Rename(e.Path, to); err != nil {
			return err
		}
		touched[filepath.Dir(e.Path)] = true
		for dir := filepath.Dir(to); dir != "."; dir = filepath.Dir(dir) {
			touched[dir] = true
		}
	}
	for dir := range touched {
		if err := r.sync(dir); err != nil {
			return err
		}
	}
	return nil
}

// makeWay makes the parents of path, and reports whether they are true directories and path is unused.
func (r recovery) makeWay(path string) (free bool, err error) {
	if ok, err := r.makeDirs(filepath.Dir(path)); !ok {
		return false, err
	}
	if _, err = r.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return false, err
}

// makeDirs follows no link, unlike MkdirAll. What it makes is private, as the files' old parents may have been.
func (r recovery) makeDirs(path string) (ok bool, err error) {
	if path == "." {
		return true, r.ctx.Err()
	}
	if ok, err := r.makeDirs(filepath.Dir(path)); !ok || err != nil {
		return false, err
	}
	e, err := r.look(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = r.Mkdir(path, 0o700)
		return err == nil, err
	}
	if path == r.aside && err == nil && !e.isOpenDir() {
		return false, &fs.PathError{Op: "mkdir", Path: path, Err: unix.ENOTDIR}
	}
	return e.isOpenDir(), err
}

// countAside counts the work of earlier tries too. The number is only for show, so an error merely lowers it.
func (r recovery) countAside() (files int) {
	entries, _ := r.list(r.aside, 4*maxEntries, func(e entry) bool { return len(e.Path) <= 2*maxPath })
	for _, e := range entries {
		if !e.isDir() {
			files++
		}
	}
	return files
}
