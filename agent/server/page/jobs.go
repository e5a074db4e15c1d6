package page

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"lull/api"
	"lull/model"
)

type jobsSection struct {
	rows[job]
	Failure string
	Tallies []tally
	// Partial is set if the overview has looked at only the oldest jobs. Next is the cursor of those that follow.
	Partial bool
	Next    string
}

type job struct {
	api.Job
	// Timeline is nil for a job that has been on no host.
	Timeline *timeline
}

// jobOrder has first the jobs that there is most to see of.
func jobOrder() []model.JobState {
	return []model.JobState{
		model.JobMoving, model.JobRunning, model.JobSuspended, model.JobParked, model.JobQueued, model.JobHeld,
		model.JobFailed, model.JobDone, model.JobCancelled,
	}
}

func jobsOf(view View, source Source, now time.Time) *jobsSection {
	if view.Job != 0 {
		found := ask[api.Job](source, fmt.Sprint("/v1/jobs/", view.Job))
		if found.Value.Tasks != nil {
			found.Value.Stays = staysOfTasks(found.Value, source)
		}
		return &jobsSection{Failure: found.Failure, rows: first([]job{{found.Value, timelineOf(found.Value, now, inFull())}}, 1)}
	}
	query := url.Values{
		"limit": {fmt.Sprint(view.limit(api.MaxPageSize, mostDrawings))}, "cursor": {view.Cursor},
		"state": {view.State}, "owner": {view.User}, "ended": {string(api.EndedRecent)},
	}
	listed := ask[api.Page[api.Job]](source, "/v1/jobs?"+query.Encode())
	// An array's own row stands for the tasks that have not started.
	jobs := slices.DeleteFunc(listed.Value.Items, func(j api.Job) bool { return j.Task != nil && j.Started.IsZero() })
	section := &jobsSection{Failure: listed.Failure, Next: listed.Value.Next, Partial: view.Show == "" && listed.Value.Next != ""}
	if view.Show == "" {
		section.Tallies = tallies(jobs, jobOrder(), func(j api.Job) model.JobState { return j.State })
		slices.SortStableFunc(jobs, byInterest)
	}
	shown := first(jobs, view.limit(8, mostDrawings))
	for _, j := range shown.Shown {
		section.Shown = append(section.Shown, job{j, timelineOf(j, now, inBrief())})
	}
	section.More = shown.More
	return section
}

// staysOfTasks takes each part of a series' tasks, or of a farm's workers, for one of the series' own.
// Of a long series it has those from the oldest that is unfinished.
func staysOfTasks(series api.Job, source Source) (stays []model.Stay) {
	from := 0
	if open := series.Tasks.Open; series.Tasks.Made > mostDrawings && len(open) > 0 {
		from = slices.MinFunc(open, func(a, b model.OpenTask) int { return a.Index - b.Index }).Index
	}
	// If that is refused, the series is shown without a timeline.
	tasks := ask[api.Page[api.Job]](source, fmt.Sprintf("/v1/jobs/%d/tasks?limit=%d&from=%d", series.ID, mostDrawings, from))
	parts := 0
	for _, task := range tasks.Value.Items {
		earlier := parts
		for _, stay := range task.Stays {
			stay.Part, stay.Until = earlier+stay.Part, cmp.Or(stay.Until, task.Ended)
			stays, parts = append(stays, stay), max(parts, stay.Part+1)
		}
	}
	slices.SortStableFunc(stays, func(a, b model.Stay) int { return a.From.Compare(b.From) })
	return stays
}

// byInterest has the jobs that have begun, then those that wait, then those that ended, the latest first.
// Moving from host to host changes no job's place.
func byInterest(a, b api.Job) int {
	rank := func(j api.Job) int {
		switch {
		case j.Over():
			return 2
		case j.Started.IsZero():
			return 1
		}
		return 0
	}
	return cmp.Or(rank(a)-rank(b), b.Ended.Compare(a.Ended))
}

// Hosts are those that have a part now.
func (j job) Hosts() rows[string] {
	var hosts []string
	for _, part := range j.Parts {
		if part.Host != "" {
			hosts = append(hosts, part.Host)
		}
	}
	slices.SortFunc(hosts, byName)
	return first(slices.Compact(hosts), 8)
}
