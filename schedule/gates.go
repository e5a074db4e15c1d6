package schedule

import (
	"fmt"
	"strings"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

// Awaited lists the jobs that others depend on or are made of, and that are no longer among them.
func Awaited(jobs []model.Job) (gone []model.JobID) {
	known := make(map[model.JobID]bool, len(jobs))
	for i := range jobs {
		known[jobs[i].ID] = true
	}
	await := func(id model.JobID) {
		if !known[id] {
			gone, known[id] = append(gone, id), true
		}
	}
	for i := range jobs {
		for _, dependency := range jobs[i].After {
			await(dependency.Job)
		}
		if series := jobs[i].Series; series != nil {
			for _, task := range series.Open {
				await(task.Job)
			}
		}
	}
	return gone
}

// mayStart reports whether only hosts keep a job from starting. The job's own record gives most other reasons.
func (p *planning) mayStart(e *Entry) (may bool, reason string) {
	if !e.Begin.IsZero() && !p.now.Before(e.Begin) {
		e.edit().Begin = time.Time{}
	}
	if len(e.After) > 0 {
		p.settleDependencies(e)
	}
	if series := p.byID[e.Origin()]; series != e && series != nil && series.Held != "" {
		reason = fmt.Sprintf(`job %d, %s %s; "lull release %[1]d" lets it start`, series.ID, itsSeriesIs, series.Held)
	}
	if c := e.crew; c != nil && c.farm != e && c.pause() != "" {
		reason = fmt.Sprintf("its farm, job %d, is %s", c.farm.ID, c.farm.Reason())
	}
	may = reason == "" && e.Held == "" && e.Begin.IsZero() && len(e.After) == 0 && e.Outcome == nil
	if may && e.wasGated() {
		e.edit().Note(p.now, model.MayStart)
		e.wait("")
	}
	if !may && !e.Turn.IsZero() {
		e.edit().Turn = time.Time{}
	}
	return may, reason
}

const itsSeriesIs = "of which it is a task, is"

// wasGated reports whether, until this plan, the job waited for a time, for other jobs or for its series.
func (e *Entry) wasGated() bool {
	return !e.before.Begin.IsZero() || len(e.before.After) > 0 || e.Task != nil && strings.Contains(e.before.Waiting, itsSeriesIs)
}

func (p *planning) settleDependencies(e *Entry) {
	var left []model.Dependency
	for _, dependency := range e.After {
		var met, possible bool
		if live := p.byID[dependency.Job]; live != nil {
			met = dependency.When == model.AfterStart && !live.before.Started.IsZero()
		} else if other, ended := p.Ended[dependency.Job]; ended {
			if met, possible = dependency.Judge(other); !possible {
				reason := fmt.Sprintf("it waited for %s, and that ended as %s", dependency, other.Outcome.State)
				lifecycle.End(e.edit(), model.Outcome{State: model.JobCancelled, Reason: reason}, p.now)
				return
			}
		}
		if !met {
			left = append(left, dependency)
		}
	}
	if len(left) < len(e.After) {
		e.edit().After = left
	}
}
