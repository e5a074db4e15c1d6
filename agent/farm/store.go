package farm

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"lull/agent/farm/journal"
	"lull/model"
)

const (
	// leastFreeBytes is what a new journal leaves of a disk. Below that, those of ended farms go.
	leastFreeBytes = 1 << 30
	// lastFreeBytes is what a journal that is under way leaves.
	lastFreeBytes = 256 << 20
)

// A store is a directory of journals. One is called NAME until its farm has an id, and then ID-NAME.
type store string

func (s store) path(file string) string { return filepath.Join(string(s), filepath.Base(file)) }

func fileOf(job model.Job) string { return fmt.Sprintf("%d-%s", job.ID, job.Farm().Keepers.Journal) }

func (s store) stage() (name string, file *journal.Journal, err error) {
	name = rand.Text()
	if err = os.MkdirAll(string(s), 0o700); err == nil {
		file, err = journal.Create(s.path(name))
	}
	return name, file, err
}

// find gives the path of a farm's journal, or fs.ErrNotExist.
func (s store) find(job model.Job) (string, error) {
	path := s.path(fileOf(job))
	if err := os.Rename(s.path(job.Farm().Keepers.Journal), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	_, err := os.Stat(path)
	return path, err
}

func (s store) remove(file string) {
	if err := os.Remove(s.path(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("cannot remove a journal", "error", err)
	}
}

func (s store) sync() error {
	dir, err := os.Open(string(s))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (s store) freeBytes() int64 {
	var disk unix.Statfs_t
	_ = unix.Statfs(string(s), &disk) // then nothing counts as free
	return int64(disk.Bavail) * disk.Bsize
}

// checkRoom refuses if less than so much is free.
func (s store) checkRoom(bytes int64) error {
	if s.freeBytes() < bytes {
		return &refusal{http.StatusInsufficientStorage,
			fmt.Sprintf("cannot store the farm's journal: that needs %s free in %s; free some, or use another machine", model.FormatSize(bytes), s)}
	}
	return nil
}
