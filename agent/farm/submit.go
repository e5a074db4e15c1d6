package farm

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"lull/agent/farm/ledger"
	"lull/catalog"
	"lull/model"
	"lull/model/clock"
)

const (
	secureTime = 20 * time.Second
	securePoll = 20 * time.Millisecond
)

// Stage stores a new farm's tasks on this host, which is to be its first writer.
func (s *Service) Stage(ctx context.Context, terms model.FarmTerms, tasks iter.Seq2[model.TaskSpec, error]) (farm model.Farm, err error) {
	select {
	case s.stagings <- struct{}{}:
		defer func() { <-s.stagings }()
	case <-ctx.Done():
		return farm, unavailable("cannot take the farm: this machine is busy taking others; try again")
	}
	name, file, err := s.store.stage()
	if err != nil {
		return farm, err
	}
	defer func() {
		if err = errors.Join(err, file.Close()); err != nil {
			s.store.remove(name)
		}
	}()
	book, count := ledger.New(file, terms), 0
	for spec, err := range tasks {
		if count++; err == nil {
			err = asRefusal(book.Stage(spec), http.StatusBadRequest)
		}
		if err == nil && count%100 == 1 {
			err = errors.Join(ctx.Err(), s.store.checkRoom(leastFreeBytes))
		}
		if err != nil {
			return farm, err
		}
	}
	if count == 0 {
		return farm, &refusal{http.StatusBadRequest, "cannot take the farm: it has no tasks; give one or more"}
	}
	farm = model.Farm{Terms: terms, Keepers: model.Keepers{Journal: name, Writer: s.Place}, Progress: book.Progress(ledger.Setting{}, time.Now())}
	return farm, errors.Join(file.Seal(), file.Sync(), s.store.sync())
}

// Secure waits until a second host has a new farm's tasks, if there is one to have them.
func (s *Service) Secure(ctx context.Context, id model.JobID) error {
	ctx, cancel := context.WithTimeout(ctx, secureTime)
	defer cancel()
	hosts, err := s.Catalog.Hosts(ctx)
	if err != nil || len(candidates(hosts, model.Keepers{Writer: s.Place})) == 0 {
		return err
	}
	for ; ctx.Err() == nil; clock.Sleep(ctx, securePoll) {
		if job, err := s.Catalog.Job(ctx, id); err == nil && (job.Farm().Keepers.Copy.Name != "" || job.Outcome != nil) {
			return nil
		}
	}
	return fmt.Errorf("only %s has the farm's tasks so far; keep it switched on until the farm runs", s.Place.Name)
}

// Retry queues the failed tasks again, and counts them.
func (s *Service) Retry(ctx context.Context, id model.JobID, by string) (int, error) {
	job, err := s.Catalog.Job(ctx, id)
	// A farm that is ending has only its workers left to stop.
	for ; err == nil && job.Outcome != nil && !job.Over(); job, err = s.Catalog.Job(ctx, id) {
		clock.Sleep(ctx, retryPause/5)
	}
	if err != nil {
		return 0, err
	}
	summary, err := s.Summary(ctx, id)
	if err != nil {
		return 0, err
	}
	failed := summary.States[model.TaskFailed] + summary.States[model.TaskLost] + summary.States[model.TaskSkipped]
	if failed == 0 && (!job.Over() || job.Outcome.State == model.JobDone) {
		return 0, &refusal{http.StatusConflict, fmt.Sprintf("cannot retry job %d: none of its tasks has failed", id)}
	}
	job = job.Clone()
	farm := job.Farm()
	farm.Round++
	note := func(job *model.Job) {
		job.Note(time.Now(), "%s asked for %s to run again", by, model.Count(failed, "task"))
	}
	if !job.Over() {
		_, err = s.Catalog.UpdateJob(ctx, id, func(job *model.Job) error {
			if job.Outcome != nil {
				return unavailable("cannot retry job %d just as it ends; try again", id)
			}
			job.Farm().Round = max(job.Farm().Round, farm.Round)
			note(job)
			return nil
		})
		return failed, err
	}
	farm.Progress = model.FarmProgress{Total: summary.Total, Done: summary.States[model.TaskDone]}
	note(&job)
	if err = s.Catalog.Reopen(ctx, job); errors.Is(err, catalog.ErrConflict) {
		err = unavailable("cannot retry job %d: it has just changed; try again", id)
	}
	return failed, err
}
