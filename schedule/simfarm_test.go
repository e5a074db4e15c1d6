package schedule_test

import (
	"slices"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

// A farm in a storm. Each of its workers does one job's work, and exits.

const (
	mostWorkers  = 3
	workersInAll = 6
)

func (w *world) submitFarm() {
	w.jobs = append(w.jobs, queued(len(w.jobs)+1, model.Request{Ranks: 1, Rerun: true}))
	w.update(model.JobID(len(w.jobs)), func(job *model.Job) {
		job.Series = &model.Series{Farm: &model.Farm{Terms: model.FarmTerms{MaxWorkers: mostWorkers}, Progress: model.FarmProgress{Wanted: 100}}}
		if job.Submitted = w.planner.wallClock(); w.crowded {
			w.compete(job)
		}
	})
}

// write is the farm's writer.
func (w *world) write() {
	for _, farm := range w.jobs {
		if farm.Farm() == nil || farm.Outcome != nil || farm.Recovery != nil || w.missing[farm.ID] {
			continue
		}
		w.update(farm.ID, func(job *model.Job) {
			if job.Series.Made >= workersInAll || w.fault(100) {
				lifecycle.End(job, lifecycle.Exit(0), noon)
			} else if !w.stormy || w.chance(10) {
				job.Farm().Progress.Wanted = 100
			} else if w.chance(10) {
				job.Farm().Progress.Wanted = w.random.IntN(mostWorkers)
			}
		})
	}
}

// ended gives Snapshot.Ended, as the planner reads it.
func (w *world) ended(jobs []model.Job) map[model.JobID]model.Job {
	ended := map[model.JobID]model.Job{}
	for _, id := range schedule.Awaited(jobs) {
		if ended[id] = w.jobs[id-1]; w.missing[id] {
			ended[id] = model.Job{ID: id, Ended: noon, Outcome: &model.Outcome{State: model.JobFailed}}
		}
	}
	return ended
}

// checkFarm holds for every write to the catalog.
func (w *world) checkFarm(before, job model.Job) {
	if job.IsWorker() {
		w.cancelled[job.ID] = w.cancelled[job.ID] || job.Outcome != nil && job.Outcome.State == model.JobCancelled
		w.note("a worker that retires", job.Retiring != "")
		w.note("a worker that moves", job.Moves > 0)
		w.note("a farm that ended on a host that is down", before.Silent && job.Over() && w.jobs[job.Origin()-1].Outcome != nil)
		w.require(job.Restarts == 0 || w.altered[job.ID] || w.altered[job.Origin()], "worker %d begins again", job.ID)
	}
	if job.Farm() == nil || w.era > 0 {
		return
	}
	workers := slices.DeleteFunc(w.unended(), func(other model.Job) bool { return !other.IsWorker() })
	w.require(len(workers) <= mostWorkers && (!job.Over() || len(workers) == 0), "farm %d is %s, and has %d workers", job.ID, job.State(), len(workers))
	w.require(job.Series.Done+job.Series.Failed == 0, "farm %d counts workers as tasks", job.ID)
}
