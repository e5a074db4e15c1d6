package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"lull/api"
	"lull/catalog"
	"lull/model"
)

// addFarm puts a farm's tasks in the view of its job, in place of its workers' counts.
func addFarm(view *api.Job, job model.Job, now time.Time) {
	farm := job.Farm()
	view.Farm = &api.Farm{FarmTerms: farm.Terms, Keepers: farm.Keepers.Names(), Round: farm.Round}
	tasks, progress := view.Tasks, farm.Progress
	tasks.Total, tasks.Done, tasks.Failed, tasks.Running = progress.Total, progress.Done, progress.Failed, &progress.Running
	if job.Over() {
		progress.Running = 0
	}
	if !job.Started.IsZero() {
		view.RunSeconds = max(cmp.Or(job.Ended, now).Sub(job.Started), 0).Seconds()
	}
}

// withWorkers gives each farm among the views the parts, moves and memory of its workers.
// It is apart from views since a watch, which a farm wakes each second, has to be cheap.
func (s *server) withWorkers(ctx context.Context, views ...api.Job) ([]api.Job, error) {
	hasWorkers := func(view api.Job) bool { return view.Farm != nil && len(view.Tasks.Open) > 0 }
	if !slices.ContainsFunc(views, hasWorkers) {
		return views, nil
	}
	unfinished, err := s.Catalog.Jobs(ctx)
	if err != nil {
		return nil, err
	}
	for i := range views {
		if !hasWorkers(views[i]) {
			continue
		}
		for _, open := range views[i].Tasks.Open {
			worker, err := s.jobAmong(ctx, unfinished, open.Job)
			if err != nil && !errors.Is(err, catalog.ErrNotFound) {
				return nil, err
			}
			addWorker(&views[i], worker)
		}
	}
	return views, nil
}

// jobAmong finds a job in a list that is in order of id, or else among those that have ended.
func (s *server) jobAmong(ctx context.Context, jobs []model.Job, id model.JobID) (model.Job, error) {
	if i, found := slices.BinarySearchFunc(jobs, id, func(job model.Job, id model.JobID) int { return cmp.Compare(job.ID, id) }); found {
		return jobs[i], nil
	}
	return s.Catalog.Job(ctx, id)
}

func addWorker(farm *api.Job, worker model.Job) {
	farm.Moves += worker.Moves
	if len(worker.Parts) == 0 || !worker.Parts[0].Placed() {
		return
	}
	view := jobView(worker, true, time.Time{})
	view.Parts[0].Worker = worker.ID
	farm.Parts, farm.PeakBytes = append(farm.Parts, view.Parts[0]), farm.PeakBytes+view.PeakBytes
}
