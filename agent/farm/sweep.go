package farm

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/model/clock"
)

const (
	// maxEndedBytes bounds the journals of ended farms on one host.
	maxEndedBytes = 4 << 30
	sweepEvery    = 10 * time.Minute
)

func (s *Service) keepSweeping(ctx context.Context) {
	for ; ctx.Err() == nil; clock.Sleep(ctx, sweepEvery) {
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
