package farm

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"lull/model"
	"lull/model/clock"
)

// A keeper stores a farm's record beside its journal, since a backup may name keepers whose journals are out of date.
const recordSuffix = ".record"

type storedRecord struct {
	Format int       `json:"format"`
	Job    model.Job `json:"job"`
}

// remember stores the record whenever its keepers change, and removes it when this host has no more to tell.
func (s *Service) remember(job model.Job, stored *model.Keepers) error {
	if job.Farm() == nil || job.Recovery != nil {
		return nil
	}
	keepers, file := job.Farm().Keepers, fileOf(job)+recordSuffix
	if job.Outcome != nil || !keeps(keepers, s.Place.Name) {
		s.store.remove(file)
		*stored = model.Keepers{}
		return nil
	} else if keepers == *stored {
		return nil
	}
	// The planner finds the workers that are left, and would wait for ever for the others.
	job = job.Clone()
	job.Series.Open = nil
	text, err := json.Marshal(storedRecord{model.Format, job})
	if err == nil {
		err = errors.Join(os.MkdirAll(s.Dir, 0o700), renameio.WriteFile(s.store.path(file), text, 0o600, renameio.WithTempDir(s.Dir)))
	}
	if err == nil {
		*stored = keepers
	}
	return err
}

// Testify adds what this host knows of its farms to a restored catalog. It returns when that is done, or ctx ends.
func (s *Service) Testify(ctx context.Context) {
	paths, _ := filepath.Glob(s.store.path("*" + recordSuffix)) // the pattern is sound
	for _, path := range paths {
		var record storedRecord
		text, err := os.ReadFile(path)
		if err == nil {
			err = model.DecodeStored(path, text, model.Format, &record, "remove it")
		}
		if err != nil {
			slog.Warn("cannot report a farm to a restored cluster", "error", err)
			continue
		}
		for ; ctx.Err() == nil; clock.Sleep(ctx, retryPause) {
			err := s.Catalog.Witness(ctx, record.Job, nil)
			if warn(ctx, "cannot yet report a farm to a restored cluster", record.Job.ID, err); err == nil {
				break
			}
		}
	}
}
