package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/needs"
)

const noPlanner = `no planner is elected, so nothing starts or moves; if this lasts, run "lull doctor"`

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
	if host.Away() {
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
		Parts: make([]api.Part, len(job.Parts)), History: append([]model.Event{}, job.History...), Stays: append([]model.Stay{}, job.Stays...),
		ErrorOutput: job.ErrorOutput, Append: job.Append, Dialect: job.Dialect, Queue: job.Queue, Task: job.Task, After: job.After, Held: job.Held,
		OnEnd: endCommandView(job),
	}
	if job.Begin.After(now) {
		view.Begin = job.Begin
	}
	if job.Series != nil {
		view.Tasks = tasksView(*job.Series)
	}
	if job.Over() {
		view.ExitCode, view.Fate = job.Outcome.ExitCode, job.Outcome.Fate
	}
	if view.Restarts = job.Restarts; len(job.Checkpoints) > 0 {
		view.Checkpoint = job.Checkpoints[len(job.Checkpoints)-1].Taken
	}
	if view.Ended.IsZero() {
		view.Ended = job.Stranded
	}
	if job.Farm() != nil {
		addFarm(&view, job, now)
	}
	if !planned && needsPlanner(job) {
		// What the last planner said that the job waits for may no longer be so.
		view.Reason = noPlanner
	}
	for i, part := range job.Parts {
		view.Parts[i] = api.Part{Host: part.Location().Name, State: part.State, Ranks: part.Ranks, MoveAsked: part.Move != nil}
		view.Parts[i].ImageOn, view.Parts[i].CanMoveTo = imageOn(job, i), []string{}
		view.PeakBytes += part.PeakBytes
	}
	return view
}

func endCommandView(job model.Job) *model.EndCommand {
	if job.OnEnd == nil || job.Recurs() && job.Over() {
		return nil
	}
	view := *job.OnEnd
	switch {
	case view.State != model.JobQueued:
	case job.Recurs():
		view.Reason = "it runs when each run ends"
	case !job.Over():
		view.Reason = "it runs when the job ends"
	case view.Reason == "":
		view.Reason = "it waits for a server to find it a host, after its owner's earlier ones"
	}
	return &view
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
	if job.Farm() != nil {
		return job.State() != model.JobRunning
	}
	for _, part := range job.Parts {
		if !part.Placed() || part.Move != nil && !part.Move.Granted {
			return true
		}
	}
	return len(job.Parts) == 0
}

func reservationView(r model.Reservation, hosts []model.Host, jobs []model.Job, now time.Time) api.Reservation {
	eligible, _ := reservable(r, hosts) // Its needs were checked when it was made.
	view := api.Reservation{
		Booking: api.Booking{
			Name: r.Name, Count: r.Count, Hosts: r.Hosts, Needs: r.Needs, Start: r.Start, LengthSeconds: r.Length.Seconds(), Every: r.Every,
			LetFinish: r.LetFinish, Users: r.Users,
		},
		By: r.By, Active: r.Active(now), Wanted: cmp.Or(r.Count, len(eligible)), Held: []string{}, Busy: []string{},
	}
	if !view.Active {
		return view
	}
	busy := map[string]bool{}
	for _, job := range jobs {
		for _, part := range job.Parts {
			if part.Placed() && !slices.Contains(r.Users, job.Owner.Name) {
				busy[part.Location().Name] = true
			}
		}
	}
	for _, host := range distinct(r.Held) {
		if view.Held = append(view.Held, host); busy[host] {
			view.Busy = append(view.Busy, host)
		}
	}
	return view
}

// reservedHosts gives the reason of each host that a reservation holds.
func reservedHosts(reservations []model.Reservation, now time.Time) map[string]string {
	reasons := map[string]string{}
	for _, r := range reservations {
		until := "that is cancelled"
		if r.Length > 0 {
			until = r.Start.Add(r.Length).Local().Format(time.DateTime)
		}
		for _, host := range r.Held {
			if r.Active(now) {
				reasons[host] = fmt.Sprintf("reserved for %s until %s", r.Name, until)
			}
		}
	}
	return reasons
}
