package lab

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Down removes every trace of the lab, in whatever state it is. With no lab it does nothing.
func Down() error {
	l, err := locate()
	if err != nil {
		return err
	}
	return l.Down()
}

// Down removes every trace of the lab. It takes no context, since it must work after one has ended.
func (l *Lab) Down() error {
	lock, err := l.claim()
	if errors.Is(err, fs.ErrNotExist) {
		return l.cgroup.destroy()
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	return l.remove()
}

// claim keeps other processes from making or removing the lab until the file is closed. It
// refuses a directory that holds someone else's files, since the caller may go on to delete them.
func (l *Lab) claim() (*os.File, error) {
	dir, err := os.Open(l.dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		dir.Close()
		return nil, fmt.Errorf("cannot change the lab in %s: another process is starting or removing it; wait for that one or interrupt it", l.dir)
	}
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) && !exists(l.recordFile()) {
		dir.Close()
		return nil, fmt.Errorf("cannot use %s: it is neither a lab nor an empty directory; set %s to another", l.dir, DirVariable)
	}
	return dir, nil
}

func (l *Lab) remove() error {
	if err := l.empty(); err != nil {
		return err
	}
	return os.RemoveAll(l.dir)
}

// empty ends the lab's processes and deletes its files, all but the record: if it is cut short,
// the directory is still known for a lab.
func (l *Lab) empty() error {
	if err := l.cgroup.destroy(); err != nil {
		return err
	}
	entries, err := os.ReadDir(l.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if path := filepath.Join(l.dir, entry.Name()); path != l.recordFile() {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
}
