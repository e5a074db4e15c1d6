package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"lull/agent/farm/journal"
	"lull/agent/farm/ledger"
	"lull/catalog"
	"lull/model"
	"lull/model/clock"
	"lull/model/lifecycle"
)

const (
	// reviewEvery is the most that time alone delays a decision, and reviewGap the least time between two reviews.
	reviewEvery = 500 * time.Millisecond
	reviewGap   = 20 * time.Millisecond
	// progressEvery bounds a farm's writes to Consul. A call for more workers waits less.
	progressEvery = time.Second
	wantedEvery   = 200 * time.Millisecond
)

func replay(file *journal.Journal, job model.Job) (*ledger.Ledger, error) {
	book := ledger.New(file, job.Farm().Terms)
	if err := file.Replay(book.Replay); err != nil {
		return nil, err
	}
	book.Begin()
	return book, nil
}

// oversee reads the journal, and then holds the ledger, the workers and the farm's record to each other.
func (w *writer) oversee(ctx context.Context, job model.Job) error {
	feed, leave := w.workers.join()
	defer leave()
	book, err := replay(w.file, job)
	if err != nil {
		return err
	}
	w.mu.Lock()
	w.book, w.setting = book, w.settingOf(job)
	w.mu.Unlock()
	var published time.Time
	for ; ctx.Err() == nil; clock.Sleep(ctx, reviewGap) {
		latest, jobChanged := w.record.get(ctx)
		workers, workersChanged := feed.get(ctx)
		_, stirred := w.stirred.get(ctx)
		if latest.NewerThan(job) {
			job = latest
		}
		if ctx.Err() != nil {
			break
		} else if !isInForce(job, w.keepers()) {
			return errSuperseded
		}
		findings, err := w.review(ctx, job, workers[w.id])
		if err == nil {
			w.setWriter(w.id, w, true)
			job, err = w.publish(ctx, job, findings, &published)
		}
		if errors.Is(err, errSuperseded) {
			return err
		} else if err != nil {
			clock.Sleep(ctx, retryPause) // Consul or the copy is away, which is logged elsewhere
		}
		select {
		case <-jobChanged:
		case <-workersChanged:
		case <-stirred:
		case <-time.After(reviewEvery):
		case <-ctx.Done():
		}
	}
	return nil
}

// Findings are those of a review. They may be acted on once the journal is durable up to size.
type findings struct {
	size     int64
	progress model.FarmProgress
	unwanted map[model.JobID]string
	outcome  *model.Outcome
	round    int
}

func (w *writer) review(ctx context.Context, job model.Job, workers []model.Job) (f findings, err error) {
	ended, err := w.endedWorkers(ctx, job, workers)
	if err != nil {
		return f, err
	}
	f.size, err = w.decide(func(book *ledger.Ledger, now time.Time) error {
		known := book.Known()
		w.setting = w.settingOf(job)
		f.unwanted = book.Review(slices.Concat(workers, ended), w.setting, now)
		f.progress, f.round = book.Progress(w.setting, now), book.Round()
		if w.full = ""; w.store.freeBytes() < lastFreeBytes {
			w.full = fmt.Sprintf("%s has under %s free in %s; the farm goes on when there is more", w.Place.Name, model.FormatSize(lastFreeBytes), w.Dir)
			f.progress.Wanted = min(f.progress.Wanted, len(job.Series.Open))
		}
		f.progress.Trouble, f.outcome = cmp.Or(w.full, w.trouble), w.outcome(book, f.progress)
		if w.closing = f.outcome != nil; book.Known() != known {
			w.stirred.set(struct{}{})
		}
		return nil
	})
	return f, err
}

// endedWorkers gives the records of those that the ledger knows, and that are no longer among the unfinished.
func (w *writer) endedWorkers(ctx context.Context, farm model.Job, unfinished []model.Job) (ended []model.Job, err error) {
	listed, entrusted := map[model.JobID]bool{}, map[model.JobID]bool{}
	for _, job := range unfinished {
		listed[job.ID] = true
	}
	_, err = w.decide(func(book *ledger.Ledger, now time.Time) error {
		for _, id := range book.Workers() {
			if !listed[id] {
				ended = append(ended, model.Job{ID: id, Ended: now, Outcome: &model.Outcome{Reason: "its record is gone"}})
				entrusted[id] = book.Entrusted(id)
			}
		}
		return nil
	})
	for i := 0; i < len(ended) && err == nil; i++ {
		if entrusted[ended[i].ID] {
			var job model.Job
			if job, err = w.Catalog.Job(ctx, ended[i].ID); err == nil {
				ended[i] = job
			} else if errors.Is(err, catalog.ErrNotFound) {
				// A backup lacks newer workers until their hosts have reported, which the farm's record awaits.
				if job, err = w.Catalog.Job(ctx, w.id); err == nil && job.Era != farm.Era {
					err = errSuperseded
				}
			}
		}
	}
	return ended, err
}

func (w *writer) outcome(book *ledger.Ledger, progress model.FarmProgress) *model.Outcome {
	setting := w.setting
	if w.file.Size() > maxJournal {
		return &model.Outcome{State: model.JobFailed, Reason: fmt.Sprintf("its journal has grown past %s; split the work over several farms", model.FormatSize(maxJournal))}
	}
	if cause := book.Unwritable(); cause != "" {
		return &model.Outcome{State: model.JobFailed, Reason: fmt.Sprintf(`its workers cannot write %s (%s); make room there, and run "lull retry"`, setting.Output, cause)}
	}
	if !book.Finished(setting) {
		return nil
	}
	outcome := lifecycle.Exit(min(progress.Failed, 1))
	if progress.Failed > 0 {
		outcome.Reason = fmt.Sprintf("%d of %s failed", progress.Failed, model.Count(progress.Total, "task"))
	}
	return &outcome
}

// publish stores the findings, and gives the farm's record as it then is.
func (w *writer) publish(ctx context.Context, job model.Job, f findings, last *time.Time) (model.Job, error) {
	stored, gap := job.Farm().Progress, progressEvery
	if f.progress.Wanted > stored.Wanted && stored.Wanted <= len(job.Series.Open) {
		gap = wantedEvery
	}
	due := f.outcome != nil || time.Since(*last) >= gap && !reflect.DeepEqual(stored, f.progress)
	if !due && len(f.unwanted) == 0 {
		return job, nil
	}
	waiting, cancel := context.WithTimeout(ctx, progressEvery)
	defer cancel()
	if err := w.awaitDurable(waiting, f.size); err != nil {
		// What is not durable is not told, and a farm that cannot hand out tasks needs no more workers.
		stored.Wanted, stored.Trouble = min(stored.Wanted, len(job.Series.Open)), f.progress.Trouble
		if f = (findings{progress: stored, round: f.round}); stored.Trouble == "" {
			return job, err
		}
	}
	for id, reason := range f.unwanted {
		_, err := w.Catalog.UpdateJob(ctx, id, func(worker *model.Job) error {
			if worker.Outcome == nil {
				lifecycle.End(worker, model.Outcome{State: model.JobCancelled, Reason: reason}, time.Now())
			}
			return nil
		})
		warn(ctx, "cannot end a farm's worker", id, err)
	}
	if !due {
		return job, nil
	}
	*last = time.Now()
	latest, err := w.amendInTerm(ctx, func(job *model.Job) error {
		// Otherwise the owner has just asked for the failed tasks to run again.
		if job.Farm().Round <= f.round {
			// A restored backup may have an earlier round than the journal.
			if job.Farm().Progress, job.Farm().Round = f.progress, f.round; f.outcome != nil {
				lifecycle.End(job, *f.outcome, time.Now())
			}
		}
		return nil
	})
	if err != nil {
		return job, err
	}
	return latest, nil
}
