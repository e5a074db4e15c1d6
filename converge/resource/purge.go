package resource

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"lull/model"
)

// diffPurge removes all in a directory but the wanted entries, which are in order, and what other
// resources manage. It enters no link and no other file system.
func (h *Host) diffPurge(path string, wanted []fs.DirEntry) ([]Change, error) {
	dir, names, err := list(path)
	var changes []Change
	for _, name := range names {
		child := filepath.Join(path, name)
		i, isWanted := slices.BinarySearchFunc(wanted, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		if isWanted && !isOtherKind(child, wanted[i]) || h.manages(child) || model.Beneath(child, h.StateDir) {
			continue
		}
		info, err := look(child)
		switch {
		case err != nil:
			return nil, err
		case info == nil:
			continue
		case info.IsDir() && statOf(info).Dev != statOf(dir).Dev:
			h.warn("%s is another file system, so it is not purged", child)
			continue
		case info.IsDir():
			inside, err := h.diffPurge(child, nil)
			if err != nil {
				return nil, err
			}
			changes = append(changes, inside...)
		}
		if _, leadsToManaged := h.above[child]; !leadsToManaged && !h.manages(child+"/authorized_keys") && !model.Beneath(h.StateDir, child) {
			changes = append(changes, Change{Summary: child + ": remove", Apply: func(context.Context) error { return h.remove(child) }})
		}
	}
	return changes, err
}

// isOtherKind reports whether a directory is where a file is wanted, or the other way round.
func isOtherKind(path string, wanted fs.DirEntry) bool {
	info, _ := look(path) // comparing the entry reports that
	return info != nil && info.IsDir() != wanted.IsDir()
}

// list gives the names in a directory in order, and none for anything else.
func list(path string) (info fs.FileInfo, names []string, err error) {
	err = at(path, func(p place) error {
		if info, err = p.look(); info == nil || !info.IsDir() {
			return err
		}
		dir, err := p.open(info)
		if err != nil {
			return err
		}
		defer dir.Close()
		names, err = dir.Readdirnames(0)
		return err
	})
	slices.Sort(names)
	return info, names, unlessMissing(err)
}
