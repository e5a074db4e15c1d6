package ledger

import (
	"fmt"
	"math"
	"time"

	"lull/model"
)

const (
	maxPageTasks = 1000
	maxPageBytes = 2 << 20
)

// A View reads a ledger. If the farm has Ended, the tasks that it cut short show as lost or skipped.
type View struct {
	*Ledger
	Ended bool
	Now   time.Time
}

func (v View) state(id int32) model.TaskState {
	states := [stages]model.TaskState{model.TaskQueued, model.TaskQueued, model.TaskRunning, model.TaskDone, model.TaskFailed, model.TaskLost, model.TaskSkipped}
	switch t := v.task(id); {
	case v.Ended && t.stage == held:
		return model.TaskLost
	case v.Ended && !t.hasOutcome():
		return model.TaskSkipped
	case t.stage == held && v.holders[id][0].holds[id].wait != nil:
		return model.TaskWaiting
	default:
		return states[t.stage]
	}
}

func (v View) hasFailed(id int32) bool {
	return v.task(id).hasFailed() || v.Ended && !v.task(id).hasOutcome()
}

// Tasks gives a page of them.
func (v View) Tasks(query model.TaskQuery) model.TaskPage {
	page, bytes, limit := model.TaskPage{Tasks: []model.FarmTask{}}, 0, maxPageTasks
	if query.Limit > 0 {
		limit = min(query.Limit, limit)
	}
	for id := min(max(query.After, 0), len(v.tasks)) + 1; v.Has(id); id++ {
		if query.Failed && !v.hasFailed(int32(id)) {
			continue
		}
		if len(page.Tasks) == limit || bytes > maxPageBytes {
			page.Next = id - 1
			break
		}
		t := v.describe(int32(id))
		page.Tasks, bytes = append(page.Tasks, t), bytes+weight(t.TaskSpec)
	}
	return page
}

func (v View) describe(id int32) model.FarmTask {
	t := v.task(id)
	view := model.FarmTask{ID: int(id), TaskSpec: *v.read(t.spec).Task, Parent: int(t.parent), State: v.state(id), Tries: int(t.setbacks)}
	if t.stage == held {
		w := v.holders[id][0]
		if view.Host = w.host; !v.Ended {
			view.RunSeconds = max(v.Now.Sub(w.holds[id].since).Seconds(), 0)
		}
	}
	switch {
	case t.outcome != 0:
		e := v.read(t.outcome).End
		view.Reason, view.ExitCode, view.Host, view.RunSeconds, view.Ended = e.Reason, e.ExitCode, e.Host, e.Seconds, e.At
		if t.stage == done {
			view.Tries++
		} else if view.Reason == "" && e.ExitCode != nil {
			view.Reason = fmt.Sprint("exited with status ", *e.ExitCode)
		}
	case t.stage == skipped:
		view.Reason = fmt.Sprintf("it is after task %d, which failed", t.cause)
	case v.Ended:
		view.Reason = "the farm ended first"
	case t.stage == blocked:
		view.Reason = "it is after tasks that have not ended"
	}
	return view
}

// Output gives that of a task's outcome.
func (v View) Output(id int) (model.TaskOutput, error) {
	if !v.Has(id) {
		return model.TaskOutput{}, refuse("there is no task %d; the farm's are numbered from 1 to %d", id, len(v.tasks))
	}
	switch t := v.task(int32(id)); {
	case t.outcome != 0:
		return v.read(t.outcome).End.Output, nil
	case v.hasFailed(int32(id)):
		return model.TaskOutput{}, nil
	}
	return model.TaskOutput{}, refuse("task %d is %s, and its output is kept when it ends; ask again then", id, v.state(int32(id)))
}

// Summary sums them up.
func (v View) Summary() model.FarmSummary {
	s := model.FarmSummary{Total: len(v.tasks), States: map[model.TaskState]int{}, Retries: v.retries, Backups: v.backups, BackupsWon: v.backupsWon}
	seconds := make([]float64, 0, v.counts[done]+v.counts[failed])
	for i, t := range v.tasks {
		s.States[v.state(int32(i+1))]++
		if t.stage == done || t.stage == failed {
			// The digits past a microsecond come only of keeping it in 32 bits.
			seconds = append(seconds, math.Round(float64(t.seconds)*1e6)/1e6)
		}
	}
	s.RunSeconds = model.PercentilesOf(seconds)
	return s
}
