package farm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/model/clock"
	"lull/model/lifecycle"
)

// errSuperseded means that the record no longer has the keepers that this host went by.
var errSuperseded = errors.New("another host has taken the journal over, or the farm has ended")

// follow does this host's duty to a job, if that is a farm, until ctx ends.
func (s *Service) follow(ctx context.Context, id model.JobID) {
	job, err := s.Catalog.Job(ctx, id)
	for ; err != nil && !catalog.Forgotten(err) && ctx.Err() == nil; job, err = s.Catalog.Job(ctx, id) {
		clock.Sleep(ctx, retryPause)
	}
	if job.Farm() == nil {
		return
	}
	record := newCell[model.Job]()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		var stored model.Keepers
		changed := func(job model.Job) {
			record.set(job)
			warn(ctx, "cannot store a farm's record", id, s.remember(job, &stored))
		}
		// An ended farm can open again.
		for ; ctx.Err() == nil; clock.Sleep(ctx, retryPause/5) {
			_ = s.Catalog.WatchJob(ctx, id, changed) // the next one meets whatever ended this
		}
	})
	hosts, leave := s.hosts.join()
	defer leave()
	for {
		job, jobChanged := record.get(ctx)
		lab, labChanged := hosts.get(ctx)
		if ctx.Err() != nil {
			return
		}
		var again <-chan time.Time
		if err := s.keep(ctx, job, lab, record, hosts); err != nil {
			if again = time.After(retryPause); !errors.Is(err, errSuperseded) {
				warn(ctx, "cannot keep a farm's journal", id, err)
				jobChanged, labChanged = nil, nil
			}
		}
		select {
		case <-jobChanged:
		case <-labChanged:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// keep serves a term as the writer, if this host is that or should be.
func (s *Service) keep(ctx context.Context, job model.Job, lab []model.Host, record *cell[model.Job], hosts *cell[[]model.Host]) error {
	if !goesOn(job) || !keeps(job.Farm().Keepers, s.Place.Name) {
		return nil
	}
	keepers := job.Farm().Keepers
	path, err := s.store.find(job)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s.resign(ctx, job)
	case err != nil:
		return err
	case keepers.Writer.Name != s.Place.Name && !s.shouldTakeOver(keepers.Writer.Name, lab):
		return nil
	}
	// Each term has its own epoch, so that no line of the last one can arrive late.
	err = s.withoutFollowing(job.ID, func() (err error) {
		job, err = s.amend(ctx, job.ID, keepers, func(job *model.Job) error {
			k := &job.Farm().Keepers
			if k.Writer.Name != s.Place.Name {
				k.Copy = k.Writer
				job.Note(time.Now(), "%s took the journal over from %s", s.Place.Name, k.Copy.Name)
			}
			k.Writer, k.Epoch = s.Place, k.Epoch+1
			return nil
		})
		return err
	})
	if err != nil {
		return err
	}
	slog.Info("this host now writes a farm's journal", "job", job.ID, "epoch", job.Farm().Keepers.Epoch)
	return s.serveTerm(ctx, job, path, record, hosts)
}

// shouldTakeOver is true also where that spares a desk the work.
func (s *Service) shouldTakeOver(writer string, lab []model.Host) bool {
	theirs, known := hostNamed(lab, writer)
	mine, _ := hostNamed(lab, s.Place.Name)
	return mine.Name != "" && !mine.Away() && (!known || theirs.Away() || isAlwaysOn(mine) && !isAlwaysOn(theirs))
}

func hostNamed(lab []model.Host, name string) (model.Host, bool) {
	if i := slices.IndexFunc(lab, func(h model.Host) bool { return h.Name == name }); i >= 0 {
		return lab[i], true
	}
	return model.Host{}, false
}

func isAlwaysOn(host model.Host) bool { return host.Offer.Cores == 0 }

// resign is for a keeper whose journal is gone, as after a reinstall.
func (s *Service) resign(ctx context.Context, job model.Job) error {
	_, err := s.amend(ctx, job.ID, job.Farm().Keepers, func(job *model.Job) error {
		k := &job.Farm().Keepers
		if k.Writer.Name == s.Place.Name && k.Copy.Name == "" {
			fail(job, "its journal is gone from %s, and no other host had a copy", s.Place.Name)
			return nil
		}
		if k.Writer.Name == s.Place.Name {
			k.Writer = k.Copy
		}
		k.Copy, k.Epoch = model.Place{}, k.Epoch+1
		return nil
	})
	return err
}

func fail(job *model.Job, format string, args ...any) {
	lifecycle.End(job, model.Outcome{State: model.JobFailed, Reason: fmt.Sprintf(format, args...)}, time.Now())
}

// amend changes an unfinished farm's record, if that still has just these keepers.
func (s *Service) amend(ctx context.Context, id model.JobID, keepers model.Keepers, change func(*model.Job) error) (model.Job, error) {
	return s.Catalog.UpdateJob(ctx, id, func(job *model.Job) error {
		if !isInForce(*job, keepers) || job.Farm().Keepers.Copy.Name != keepers.Copy.Name {
			return errSuperseded
		}
		return change(job)
	})
}

func goesOn(job model.Job) bool {
	return job.Farm() != nil && job.Outcome == nil && job.Recovery == nil
}

// isInForce reports whether the farm still goes on under the keepers' epoch.
func isInForce(job model.Job, keepers model.Keepers) bool {
	if !goesOn(job) {
		return false
	}
	k := job.Farm().Keepers
	return k.Journal == keepers.Journal && k.Epoch == keepers.Epoch && k.Writer.Name == keepers.Writer.Name
}

func keeps(k model.Keepers, host string) bool { return k.Writer.Name == host || k.Copy.Name == host }
