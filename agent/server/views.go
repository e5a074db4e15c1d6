package server

import (
	"maps"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/needs"
)

func hostView(host model.Host) api.Host {
	view := api.Host{
		Name: host.Name, State: host.State, Reason: host.Reason, Cores: host.Offer.Cores, MemBytes: host.Offer.MemBytes,
		CPUModel: host.Facts.CPUModel, Roles: append([]string{}, host.Roles...), Labels: map[string]string{}, Version: host.Version,
		Facts: needs.Of(host).Tree(),
	}
	maps.Copy(view.Labels, host.Labels)
	if host.Offer.Cores == 0 {
		view.Cores, view.MemBytes = host.Facts.Cores, host.Facts.MemBytes
	}
	if host.State == model.HostDown {
		view.LastSeen = host.Since
	}
	return view
}

func jobView(job model.Job, planned bool, now time.Time) api.Job {
	view := api.Job{
		ID: job.ID, Revision: job.Revision, Name: job.Name, Owner: job.Owner.Name,
		State: job.State(), Reason: job.Reason(), Moves: job.Moves, KeptParked: job.KeptParked != "",
		Request: api.NewRequest(job.Request), WorkDir: job.WorkDir.Path, Output: job.Output, OnlyHost: job.OnlyHost,
		Submitted: job.Submitted, Started: job.Started, Ended: job.Ended, RunSeconds: job.RunTime(now).Seconds(),
		Parts: make([]api.Part, len(job.Parts)), History: append([]model.Event{}, job.History...),
		ErrorOutput: job.ErrorOutput, Append: job.Append, Dialect: job.Dialect, Queue: job.Queue, Task: job.Task, After: job.After, Held: job.Held,
	}
	if job.Begin.After(now) {
		view.Begin = job.Begin
	}
	if job.Series != nil {
		view.Tasks = tasksView(*job.Series)
	}
	if job.Over() {
		view.ExitCode = job.Outcome.ExitCode
	}
	if view.Restarts = job.Restarts; len(job.Checkpoints) > 0 {
		view.Checkpoint = job.Checkpoints[len(job.Checkpoints)-1].Taken
	}
	if view.Ended.IsZero() {
		view.Ended = job.Stranded
	}
	if !planned && needsPlanner(job) {
		// What the last planner said that the job waits for may no longer be so.
		view.Reason = `no planner is elected, so nothing starts or moves; if this lasts, run "lull doctor"`
	}
	for i, part := range job.Parts {
		view.Parts[i] = api.Part{Host: part.Location().Name, State: part.State, Ranks: part.Ranks, MoveAsked: part.Move != nil}
		view.Parts[i].ImageOn, view.Parts[i].CanMoveTo = imageOn(job, i), []string{}
		view.PeakBytes += part.PeakBytes
	}
	return view
}

func tasksView(series model.Series) *api.Tasks {
	return &api.Tasks{
		Total: max(series.Array.Count(), series.Made), Done: series.Done, Failed: series.Failed, Made: series.Made,
		Array: series.Array, Every: series.Every, Next: series.Next,
		Open: append([]model.OpenTask{}, series.Open...), Failures: append([]model.OpenTask{}, series.Failures...),
	}
}

func imageOn(job model.Job, part int) []string {
	image, hosts := job.Parts[part].Image, []string{}
	if kept := len(job.Checkpoints); image == nil && kept > 0 {
		image = &job.Checkpoints[kept-1].Images[part]
	}
	if image != nil {
		for _, source := range image.Sources() {
			hosts = append(hosts, source.Name)
		}
	}
	return hosts
}

// needsPlanner reports whether the job waits for something that only a planner can give.
func needsPlanner(job model.Job) bool {
	if job.Outcome != nil || job.KeptParked != "" || job.Held != "" {
		return false
	}
	for _, part := range job.Parts {
		if !part.Placed() || part.Move != nil && !part.Move.Granted {
			return true
		}
	}
	return len(job.Parts) == 0
}
