package schedule

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

const (
	// falseStartsToShun is how many of a farm's workers must fail to start on a host before it gets no more.
	falseStartsToShun = 3
	// shunFor is how long after the last false start the hosts get a new chance: a file server may be back.
	shunFor = 10 * time.Minute
)

// A crew is a farm and its workers that are not over, oldest first.
type crew struct {
	farm    *Entry
	workers []*Entry
	// avoided says, by host, why a new worker is not to go there.
	avoided       map[string]string
	cannotPreempt bool
}

// muster gives each farm and its workers their crew.
func (p *planning) muster(farms, workers []*Entry) {
	for _, e := range farms {
		e.crew = &crew{farm: e, avoided: map[string]string{}}
		p.crews = append(p.crews, e.crew)
	}
	for _, e := range workers {
		if farm := p.byID[e.Task.Series]; farm != nil && farm.crew != nil {
			e.crew, farm.crew.workers = farm.crew, append(farm.crew.workers, e)
		}
	}
	for _, e := range farms {
		p.noteClearing(e)
		for _, host := range e.Farm().Progress.Avoid {
			e.crew.avoided[host] = "has the slow tasks that are to be backed up"
		}
		for host := range e.Series.Clearing {
			e.crew.avoided[host] = waitsForRoles
		}
		for host, count := range e.Series.FalseStarts {
			if count >= falseStartsToShun {
				e.crew.avoided[host] = "could not start the farm's workers"
			}
		}
	}
}

// choosyCrew gives the crew of a new worker that has hosts to avoid, or nil.
func (e *Entry) choosyCrew() *crew {
	if e.crew == nil || len(e.crew.avoided) == 0 || e == e.crew.farm || !e.Started.IsZero() {
		return nil
	}
	return e.crew
}

// avoids says why the job is not to go to a host, if it is a worker that is not.
func (e *Entry) avoids(d *desk) string {
	if c := e.choosyCrew(); c != nil {
		return c.avoided[d.Name]
	}
	return ""
}

// followFarm ends a worker that has no farm to work for, or no host that would take it.
func (p *planning) followFarm(e *Entry) {
	switch {
	case e.crew == nil || e.crew.farm.Outcome != nil:
		p.dismiss(e, "has ended")
	case e.KeptParked == mayHaveRun && e.Started.IsZero():
		p.dismiss(e, "was restored from a backup")
	case e.KeptParked == mayHaveRun && e.crew.farm.KeptParked == "" && e.crew.farm.Recovery == nil:
		e.edit().KeptParked = ""
		e.Note(p.now, "resumed with its farm")
	case e.Started.IsZero() && len(e.Parts) > 0 && !e.hasPlacedPart() && p.isRefusedByAll(e):
		refusals := e.Parts[0].Refusals
		p.fail(e.edit(), "part 0 could not start: %s", refusals[len(refusals)-1].Reason)
	default:
		p.retireUnwelcome(e)
	}
}

func (p *planning) dismiss(worker *Entry, why string) {
	reason := fmt.Sprintf("its farm, job %d, %s", worker.Task.Series, why)
	lifecycle.End(worker.edit(), model.Outcome{State: model.JobCancelled, Reason: reason}, p.now)
}

// isRefusedByAll reports whether each host that takes jobs has found itself unfit for a worker.
func (p *planning) isRefusedByAll(e *Entry) (refused bool) {
	for _, m := range p.classOf(e).members {
		if !m.open && !m.dormant {
			continue
		}
		if refused = slices.ContainsFunc(e.Parts[0].Refusals, func(r model.Refusal) bool { return r.Unfit && r.Host == m.Name }); !refused {
			break
		}
	}
	return refused
}

// runFarm keeps as many workers open as the farm has work for, and says why none runs if none does.
func (p *planning) runFarm(e *Entry) (reason string) {
	// A farm that has ended may be opened again.
	if p.callRoll(e); e.Series.FalseStarts != nil && (e.Outcome != nil || p.since(e.Series.LastFalseStart) >= shunFor) {
		e.edit().Series.FalseStarts = nil
	}
	if e.Outcome != nil {
		lifecycle.Settle(e.edit(), p.now)
		return ""
	}
	keepers := e.Farm().Keepers.Names()
	if len(keepers) > 0 && !slices.ContainsFunc(keepers, func(host string) bool { return !p.hasLeft(host) }) {
		p.fail(e.edit(), "its journal was lost: %s left the cluster", strings.Join(keepers, " and "))
		return ""
	}
	p.Wanted = append(p.Wanted, keepers...)
	if e.User.maxCores+e.User.maxJobs > 0 {
		p.retireOverLimits(e.User, nil)
	}
	switch may, _ := p.mayStart(e); {
	case !may || e.KeptParked != "":
		return ""
	case len(keepers) > 0 && !slices.ContainsFunc(keepers, func(host string) bool { return !p.lab.isDown(host) }):
		return fmt.Sprintf("its journal is on %s, which is down; the farm goes on when such a host is back", strings.Join(keepers, " and on "))
	case len(keepers) > 1 && p.lab.isDown(keepers[0]):
		return fmt.Sprintf("%s, which writes its journal, is down; the farm goes on when %s has taken over", keepers[0], keepers[1])
	}
	if p.staff(e); e.Farm().Progress.Trouble != "" {
		return ""
	}
	return e.crew.idleness()
}

// callRoll brings the farm's record up to its workers.
func (p *planning) callRoll(e *Entry) {
	open := make(map[model.JobID]bool, len(e.Series.Open))
	var ended []model.Job
	for _, task := range e.Series.Open {
		open[task.Job] = true
		if worker, over := p.Ended[task.Job]; over {
			ended = append(ended, worker)
		}
	}
	state := model.JobState("")
	for _, worker := range e.crew.workers {
		// A backup lacks those that were made after it.
		if !open[worker.ID] {
			series := e.edit().Series
			series.Made, series.Open = max(series.Made, worker.Task.Index), append(series.Open, model.OpenTask{Job: worker.ID, Index: worker.Task.Index})
		}
		if e.Started.IsZero() && !worker.Started.IsZero() {
			e.edit().Started = worker.Started
		}
		if own := worker.State(); liveliness(own) > liveliness(state) {
			state = own
		}
	}
	if e.Series.Workers != state {
		e.edit().Series.Workers = state
	}
	if len(ended) == 0 {
		return
	}
	series := e.edit().Series
	series.Open = slices.DeleteFunc(series.Open, func(task model.OpenTask) bool {
		_, over := p.Ended[task.Job]
		return over
	})
	for _, worker := range ended {
		if e.Moves += worker.Moves; e.Started.IsZero() {
			e.Started = worker.Started
		}
		p.noteFalseStart(e, worker)
	}
}

// liveliness is highest for the state of a worker that says most of its farm, and 0 for one that has yet to begin.
func liveliness(state model.JobState) int {
	return 1 + slices.Index([]model.JobState{model.JobParked, model.JobSuspended, model.JobMoving, model.JobRunning}, state)
}

// noteFalseStart counts a worker that never got as far as a task against the hosts that it tried.
func (p *planning) noteFalseStart(e *Entry, worker model.Job) {
	if worker.Outcome.State != model.JobFailed || len(worker.Parts) == 0 {
		return
	}
	hosts, part := map[string]bool{}, worker.Parts[0]
	// A task can end its worker only by a signal, which gives a status above 128, or from Go's runtime a bare 2.
	if code := worker.Outcome.ExitCode; code != nil && *code < 128 && worker.Outcome.Reason != lifecycle.Exit(2).Reason {
		hosts[part.Host.Name] = true
	}
	if worker.Started.IsZero() {
		for _, refusal := range part.Refusals {
			hosts[refusal.Host] = true
		}
	}
	if len(hosts) == 0 {
		return
	}
	counts := map[string]int{}
	maps.Copy(counts, e.Series.FalseStarts)
	for host := range hosts {
		counts[host]++
	}
	e.Series.FalseStarts, e.Series.LastFalseStart = counts, p.now
	e.Note(p.now, "job %d, a worker, failed: %s", worker.ID, worker.Outcome.Reason)
	if e.Outcome == nil && p.cannotWork(e) {
		p.fail(e.Job, `its workers cannot start on any host; the last, job %d, failed: %s; put that right and run "lull retry %d"`, worker.ID, worker.Outcome.Reason, e.ID)
	}
}

// cannotWork reports whether a farm has no task under way, and no host left to try. It waits for one that is in use.
func (p *planning) cannotWork(e *Entry) bool {
	return e.Farm().Progress.Running == 0 && !slices.ContainsFunc(p.classOf(e).members, func(m member) bool {
		hopeful := m.dormant || !m.Away()
		return hopeful && m.holds(m.whole, &e.Request) > 0 && e.Series.FalseStarts[m.Name] < falseStartsToShun
	})
}

// staff asks for more workers, or ends those that wait to begin and have no work left.
func (p *planning) staff(e *Entry) {
	wanted := e.Farm().Progress.Wanted
	if most := e.Farm().Terms.MaxWorkers; most > 0 {
		wanted = min(wanted, most)
	}
	// Some have only just been made.
	open, queued := len(e.Series.Open), len(e.Series.Open)-len(e.crew.workers)
	var unbegun []*Entry
	for _, worker := range e.crew.workers {
		if worker.Outcome == nil && worker.Recovery == nil && worker.Started.IsZero() && !worker.hasPlacedPart() {
			unbegun = append(unbegun, worker)
		}
	}
	for _, worker := range slices.Backward(unbegun) {
		if open > wanted {
			p.dismiss(worker, "has no work for it")
			open--
		} else if worker.Held == "" {
			queued++
		}
	}
	if due := min(queuedTasks-queued, min(wanted, openTasks)-len(e.Series.Open)); due > 0 && queued <= queuedTasks/2 {
		e.edit()
		e.tasksDue = due
	}
}

// idleness gives the reason of a farm none of whose workers runs.
func (c *crew) idleness() string {
	state := c.farm.Series.Workers
	i := slices.IndexFunc(c.workers, func(worker *Entry) bool {
		return worker.Outcome == nil && liveliness(worker.State()) == liveliness(state)
	})
	switch {
	case state == model.JobRunning || i < 0:
		return ""
	case state == "" && c.workers[i].Waiting == "" && len(c.workers[i].Parts) == 0:
		return fmt.Sprintf(`its workers wait their turn; "lull why %d" gives their place in the queue`, c.farm.ID)
	}
	return fmt.Sprintf("no worker runs; job %d, the first, is %s: %s", c.workers[i].ID, c.workers[i].State(), c.workers[i].Reason())
}
