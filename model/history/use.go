package history

import (
	"time"

	"lull/model"
)

// A Use is so many cores, on average, for a stretch of time. Its counts are of its first moment.
type Use struct {
	From, Until time.Time
	Cores       float64
	Counts
}

// Uses lists what a job has had up to now. Each task of an array or a recurring job is a job of its
// own. A farm is one job, though its workers have its cores and its moves.
func Uses(job model.Job, now time.Time) (uses []Use) {
	if job.Started.IsZero() || job.Series != nil && job.Farm() == nil {
		return nil
	}
	if !job.IsWorker() {
		wait := rounded(job.Wait().Seconds())
		uses = []Use{{From: job.Started, Until: job.Started, Counts: Counts{Jobs: 1, Waited: wait, LongestWait: wait}}}
	}
	for _, run := range job.Runs(now) {
		use := Use{From: time.UnixMilli(run.From), Until: time.UnixMilli(run.Until()), Counts: Counts{Moves: run.Moves}}
		if run.Length > 0 {
			use.Cores = float64(job.Request.Cores()) * float64(run.Length-run.Paused) / float64(run.Length)
		}
		use.From = later(use.From, use.Until.Add(-KeptDays*day))
		uses = append(uses, use)
	}
	return uses
}

// within gives the core-seconds that fall between two times.
func (u Use) within(from, until time.Time) float64 {
	return u.Cores * max(earlier(u.Until, until).Sub(later(u.From, from)), 0).Seconds()
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
