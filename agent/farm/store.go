package farm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"lull/agent/farm/journal"
	"lull/catalog"
	"lull/model"
)

const (
	// leastFreeBytes is what a new journal leaves of a disk. Below that, those of ended farms go.
	leastFreeBytes = 1 << 30
	// lastFreeBytes is what a journal that is under way leaves.
	lastFreeBytes = 256 << 20
	// maxEndedBytes bounds the journals of ended farms on one host.
	maxEndedBytes = 4 << 30
	sweepEvery    = 10 * time.Minute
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

func (s *Service) keepSweeping(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, sweepEvery) {
		if err := s.sweep(ctx, time.Now().Add(-sweepEvery)); err != nil && ctx.Err() == nil {
			slog.Warn("cannot clear out old journals", "error", err)
		}
	}
}

// sweep removes those that no record names, and those of ended farms beyond the bound, oldest first.
// It spares any that changed after the given time, since its record may be about to name it.
func (s *Service) sweep(ctx context.Context, settled time.Time) error {
	entries, err := os.ReadDir(string(s.store))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var ended []fs.FileInfo
	var endedBytes int64
	for _, entry := range entries {
		file, statErr := entry.Info()
		if statErr != nil || file.ModTime().After(settled) {
			continue
		}
		name, isRecord := strings.CutSuffix(file.Name(), recordSuffix)
		job, err := s.farmOf(ctx, name)
		switch {
		case errors.Is(err, catalog.ErrNotFound) && isRecord: // a backup lacks the farm, and this is yet to be reported
		case errors.Is(err, catalog.ErrNotFound):
			ended, endedBytes = append(ended, file), endedBytes+file.Size()
		case err != nil:
			return err
		case job.Farm() == nil, job.Recovery == nil && !keeps(job.Farm().Keepers, s.Place.Name), isRecord && job.Over():
			s.store.remove(file.Name())
		case job.Over():
			ended, endedBytes = append(ended, file), endedBytes+file.Size()
		}
	}
	slices.SortFunc(ended, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range ended {
		if endedBytes > maxEndedBytes || s.store.freeBytes() < leastFreeBytes {
			s.store.remove(file.Name())
			endedBytes -= file.Size()
		}
	}
	return err
}

// farmOf gives the job that names a journal, or a zero one.
func (s *Service) farmOf(ctx context.Context, file string) (model.Job, error) {
	number, name, adopted := strings.Cut(file, "-")
	var jobs []model.Job
	var err error
	if id, notAnID := model.ParseJobID(number); !adopted || notAnID != nil {
		name = file
		jobs, err = s.Catalog.Jobs(ctx)
	} else {
		jobs = make([]model.Job, 1)
		if jobs[0], err = s.Catalog.Job(ctx, id); catalog.Forgotten(err) {
			err = nil
		}
	}
	for _, job := range jobs {
		if job.Farm() != nil && job.Farm().Keepers.Journal == name {
			return job, nil
		}
	}
	return model.Job{}, err
}

func keeps(k model.Keepers, host string) bool { return k.Writer.Name == host || k.Copy.Name == host }
