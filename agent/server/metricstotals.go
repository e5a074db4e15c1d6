package server

import (
	"context"
	"maps"
	"slices"
	"time"

	"lull/catalog"
	"lull/model"
)

// mostNewJobs bounds the jobs that are looked for between two scrapes. No more are remembered.
const mostNewJobs = 10_000

// work is what jobs have done.
type work struct {
	moves, coreSeconds float64
	// ended counts those that were submitted as such, by state.
	ended map[model.JobState]int
}

// totals count from this agent's first scrape, by what each job's record has gained since the last.
// Sums over the records would fall as those are forgotten, and stored ones would cost every job a write.
type totals struct {
	// turn is held for a whole reading, so that those are applied in order.
	turn chan struct{}
	work
	// lastID was the latest at the last scrape, and open has what each unfinished job had done by then.
	lastID model.JobID
	open   map[model.JobID]work
}

func newTotals() *totals {
	return &totals{turn: make(chan struct{}, 1), work: work{ended: map[model.JobState]int{}}}
}

// advance gives the unfinished jobs, and the totals up to now.
func (t *totals) advance(ctx context.Context, cat *catalog.Catalog) ([]model.Job, work, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return nil, work{}, ctx.Err()
	}
	lastID, err := cat.LastJobID(ctx)
	if err != nil {
		return nil, work{}, err
	}
	jobs, err := cat.Jobs(ctx)
	if err != nil {
		return nil, work{}, err
	}
	// One that is newer than the id is left for the next scrape, which looks for it even if it has ended.
	counted := slices.DeleteFunc(slices.Clone(jobs), func(job model.Job) bool { return job.ID > lastID })
	ended, err := cat.EndedAmong(ctx, t.gone(counted, lastID))
	if err != nil {
		return nil, work{}, err
	}
	t.count(slices.Concat(counted, ended), lastID, time.Now())
	return jobs, work{t.moves, t.coreSeconds, maps.Clone(t.ended)}, nil
}

// gone lists the jobs that must have ended since the last scrape.
func (t *totals) gone(unfinished []model.Job, lastID model.JobID) []model.JobID {
	if t.open == nil {
		return nil
	}
	ids := maps.Clone(t.open)
	for id := max(t.lastID, lastID-mostNewJobs) + 1; id <= lastID; id++ {
		ids[id] = work{}
	}
	for _, job := range unfinished {
		delete(ids, job.ID)
	}
	return slices.Collect(maps.Keys(ids))
}

func (t *totals) count(jobs []model.Job, lastID model.JobID, now time.Time) {
	open := map[model.JobID]work{}
	for _, job := range jobs {
		var done work
		// The work of an array or a farm is that of the jobs which are made of it.
		if job.Series == nil {
			done = work{moves: float64(job.Moves), coreSeconds: job.RunTime(now).Seconds() * float64(job.Request.Cores())}
		}
		if before, known := t.open[job.ID]; known || t.open != nil && job.ID > t.lastID {
			// A job that goes back to a checkpoint has less running time than it had.
			t.moves, t.coreSeconds = t.moves+max(done.moves-before.moves, 0), t.coreSeconds+max(done.coreSeconds-before.coreSeconds, 0)
		}
		if !job.Over() {
			open[job.ID] = done
		} else if job.Task == nil {
			t.ended[job.State()]++
		}
	}
	t.open, t.lastID = open, lastID
}

func (w work) addTo(m *families) {
	m.counter("lull_moves_total", "Times that a part went on at another host.").add(w.moves)
	m.counter("lull_core_seconds_total", "Running time of jobs, times their cores.").add(w.coreSeconds)
	ended := m.counter("lull_jobs_ended_total", "Jobs that ended in each state. An array or a farm is one.")
	for _, state := range []model.JobState{model.JobDone, model.JobFailed, model.JobCancelled} {
		ended.add(float64(w.ended[state]), "state", string(state))
	}
}
