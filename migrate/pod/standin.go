package pod

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A StandIn is the copy of a carried file, for a host that has no twin of it.
type StandIn struct {
	CarriedFile
	// Copy is its path in a directory for root alone.
	Copy string
}

// OpenStandIns opens the copies for a restored pod to use, by Name. It works in scratch, an empty
// directory for root alone on the copies' file system.
//
// The pod sees each as dpkg leaves a file that it replaces: read-only, at its old path but deleted.
// So new processes get the host's own files, which belong together, and the disk space is freed
// when the last old process ends.
func OpenStandIns(scratch string, standIns []StandIn) (map[string]*os.File, error) {
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Paths in a mount that is attached nowhere begin at its top.
	tree, err := unix.OpenTree(unix.AT_FDCWD, scratch, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot mount %s: %w", scratch, err)
	}
	defer unix.Close(tree)
	err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{
		Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Attr_clr: unix.MOUNT_ATTR_NOEXEC,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot mount %s: %w", scratch, err)
	}
	files := map[string]*os.File{}
	for _, standIn := range standIns {
		if files[standIn.Name], err = standIn.open(root, tree); err != nil {
			return nil, fmt.Errorf("cannot use the copy of %s: %w", standIn.Path, err)
		}
	}
	return files, nil
}

func (s StandIn) open(root *os.Root, tree int) (*os.File, error) {
	name := "." + s.Path
	// CRIU opens it anew as the owner, who could read the original. No one else can reach it.
	mode := os.FileMode(0o444)
	if s.Runnable {
		mode = 0o555
	}
	if err := errors.Join(os.Chmod(s.Copy, mode), root.MkdirAll(filepath.Dir(name), 0o700)); err != nil {
		return nil, err
	}
	if err := os.Link(s.Copy, filepath.Join(root.Name(), name)); err != nil {
		return nil, err
	}
	fd, err := unix.Openat(tree, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), s.Path), root.Remove(name)
}
