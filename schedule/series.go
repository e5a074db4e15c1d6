package schedule

import (
	"fmt"
	"slices"

	"lull/model"
	"lull/model/lifecycle"
)

const (
	// queuedTasks is how many tasks of an array wait as jobs. It keeps their making within one transaction.
	queuedTasks = 16
	// openTasks and failuresListed keep the record of a series small.
	openTasks      = 4000
	failuresListed = 100
)

// followSeries cancels a task whose series has been.
func (p *planning) followSeries(e *Entry) {
	if e.Task == nil || e.Outcome != nil || e.Recovery != nil {
		return
	}
	if e.Task.Worker {
		p.followFarm(e)
	} else if series := p.byID[e.Task.Series]; series != nil && series.before.Outcome != nil {
		lifecycle.End(e.edit(), *series.before.Outcome, p.now)
	}
}

// runSeries counts the tasks that have ended, and asks for those that are due.
func (p *planning) runSeries(e *Entry) {
	if e.KeptParked != "" && e.Era > 0 {
		p.adoptTasks(e)
	}
	queued := p.tally(e)
	if e.Outcome != nil {
		lifecycle.Settle(e.edit(), p.now)
		return
	}
	if may, _ := p.mayStart(e); !may || e.KeptParked != "" {
		return
	}
	series := e.Series
	if len(series.Array.Spans) == 0 {
		p.recur(e)
		return
	}
	total := series.Array.Count()
	if series.Made == total && len(series.Open) == 0 {
		p.endSeries(e)
		return
	}
	if queued <= queuedTasks/2 {
		e.tasksDue = min(queuedTasks-queued, total-series.Made, openTasks-len(series.Open))
		if series.Array.Limit > 0 {
			e.tasksDue = min(e.tasksDue, series.Array.Limit-len(series.Open))
		}
	}
	if e.tasksDue > 0 {
		e.edit()
	}
}

// adoptTasks brings a series from a backup up to the tasks that its hosts have reported, so that none
// is made twice. Those that were made before them, and have left no trace, count as failed.
func (p *planning) adoptTasks(e *Entry) {
	for _, other := range p.entries {
		if other.Task == nil || other.Task.Series != e.ID || other.Task.Index <= e.Series.Index(e.Series.Made-1) {
			continue
		}
		series := e.edit().Series
		for ; series.Index(series.Made) < other.Task.Index; series.Made++ {
			fail(series, model.OpenTask{Index: series.Index(series.Made)})
		}
		series.Made, series.Open = series.Made+1, append(series.Open, model.OpenTask{Job: other.ID, Index: other.Task.Index})
	}
}

func fail(series *model.Series, task model.OpenTask) {
	if series.Failed++; len(series.Failures) < failuresListed {
		series.Failures = append(series.Failures, task)
	}
}

// tally gives the number of tasks that wait to start.
func (p *planning) tally(e *Entry) (queued int) {
	for _, task := range e.before.Series.Open {
		job, ended := p.Ended[task.Job]
		started := job.Started
		if live := p.byID[task.Job]; live != nil {
			started = live.Started
			// One that is held must not keep the others from their turn.
			if len(live.Parts) == 0 && live.Held == "" && live.KeptParked == "" {
				queued++
			}
		} else if !ended {
			queued++ // it has only just been made
		}
		if e.Started.IsZero() && !started.IsZero() {
			e.edit().Started = started
		}
		if !ended {
			continue
		}
		series := e.edit().Series
		if job.Outcome.State == model.JobDone {
			series.Done++
		} else {
			fail(series, task)
		}
	}
	if e.edited() {
		e.Series.Open = slices.DeleteFunc(e.Series.Open, func(task model.OpenTask) bool {
			_, ended := p.Ended[task.Job]
			return ended
		})
	}
	return queued
}

func (p *planning) endSeries(e *Entry) {
	outcome, series := lifecycle.Exit(0), e.Series
	if series.Failed > 0 {
		outcome = lifecycle.Exit(1)
		first, fate := series.Failures[0], "of which a restored backup has no record"
		if first.Job != 0 {
			fate = fmt.Sprint("which was job ", first.Job)
		}
		outcome.Reason = fmt.Sprintf("%d of %s failed, first task %d, %s", series.Failed, model.Count(series.Made, "task"), first.Index, fate)
	}
	lifecycle.End(e.edit(), outcome, p.now)
}

// recur makes one run for all that were missed, and none while the last has yet to end.
func (p *planning) recur(e *Entry) {
	switch series := e.Series; {
	case series.Next.IsZero() && len(series.Open) == 0:
		p.endSeries(e)
	case series.Next.IsZero() || p.now.Before(series.Next):
	default:
		if series = e.edit().Series; len(series.Open) == 0 {
			e.tasksDue = 1
		} else {
			e.Note(p.now, "a run was left out, since job %d has not ended", series.Open[0].Job)
		}
		series.Next = series.Every.Next(series.Next, p.now)
	}
}
