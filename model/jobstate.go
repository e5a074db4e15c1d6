package model

import (
	"cmp"
	"fmt"
	"slices"
)

// A JobState is what users see of a job. It follows from the record: see Job.State.
type JobState string

// The states of a job.
const (
	JobQueued    JobState = "queued"
	JobHeld      JobState = "held"
	JobRunning   JobState = "running"
	JobMoving    JobState = "moving"
	JobSuspended JobState = "suspended"
	JobParked    JobState = "parked"
	JobDone      JobState = "done"
	JobFailed    JobState = "failed"
	JobCancelled JobState = "cancelled"
)

// State gives the job's state as users see it.
func (j Job) State() JobState {
	switch {
	case j.Over():
		return j.Outcome.State
	case !j.Stranded.IsZero():
		return JobFailed
	case j.Farm() != nil:
		return j.farmState()
	case j.Held != "" && j.Outcome == nil && (j.Series != nil || j.unbegun()):
		return JobHeld
	case j.Series != nil && !j.Started.IsZero() && len(j.Series.Open) > 0:
		return JobRunning
	case j.unbegun():
		return JobQueued
	case j.Recovery != nil:
		return JobSuspended
	case j.Outcome != nil || j.AllRunning() && !j.Silent && j.Restarting == "":
		return JobRunning
	case j.Silent || j.Restarting != "" || slices.ContainsFunc(j.Parts, func(p Part) bool { return p.State == PartSuspended }):
		return JobSuspended
	case (j.Parking || j.KeptParked != "") && !slices.ContainsFunc(j.Parts, Part.Placed):
		return JobParked
	}
	return JobMoving
}

func (j Job) farmState() JobState {
	switch {
	case j.Recovery != nil:
		return JobSuspended
	case j.Series.Workers == JobRunning || j.Outcome != nil:
		return JobRunning
	case j.Held != "":
		return JobHeld
	case j.KeptParked != "":
		return JobParked
	}
	return cmp.Or(j.Series.Workers, JobQueued)
}

// unbegun reports whether the job waits to start, or to start again.
func (j Job) unbegun() bool {
	return j.Started.IsZero() || !slices.ContainsFunc(j.Parts, func(p Part) bool { return p.Host.Name != "" })
}

// Reason says why the job is in its state. It is empty for a job that simply runs.
func (j Job) Reason() string {
	switch {
	case j.Over():
		return j.Outcome.Reason
	case j.Outcome != nil:
		return cmp.Or(j.Waiting, "ending; its parts are being stopped")
	case j.Recovery != nil:
		return cmp.Or(j.Waiting, "a backup was restored, and the hosts have yet to say what became of the job")
	case !j.Stranded.IsZero():
		return fmt.Sprintf(`%s; its image is kept: put that right and run "lull resume %d", or give it up with "lull cancel %[2]d"`, j.KeptParked, j.ID)
	case j.Held != "":
		return fmt.Sprintf(`%s; "lull release %d" lets it go on`, j.Held, j.ID)
	case j.KeptParked != "":
		return fmt.Sprintf("%s; \"lull resume %d\" lets it go on", j.KeptParked, j.ID)
	case j.Farm() != nil && j.Farm().Progress.Trouble != "" && j.Waiting == "":
		return j.Farm().Progress.Trouble
	case j.Waiting != "":
		return j.Waiting
	case len(j.After) > 1:
		return fmt.Sprintf("it waits for %s, and for %d more", j.After[0], len(j.After)-1)
	case len(j.After) == 1:
		return fmt.Sprintf("it waits for %s", j.After[0])
	case len(j.Parts) == 0 && !j.Begin.IsZero():
		return "it waits until " + j.Begin.Format(momentLayout)
	case j.Series != nil:
		return j.Series.progress()
	case len(j.Parts) == 0:
		// Most of a long queue has no reason of its own, so that it need not be written at all.
		return fmt.Sprintf(`it waits its turn; "lull why %d" gives its place in the queue`, j.ID)
	}
	// The other parts get no host until one that is leaving has left.
	i := slices.IndexFunc(j.Parts, func(p Part) bool { return p.State == PartSaving || p.State == PartSuspended })
	if i < 0 {
		i = slices.IndexFunc(j.Parts, func(p Part) bool { return p.activity() != "" })
	}
	if i < 0 && j.Retiring != "" {
		return "it stops when its task ends: " + j.Retiring
	} else if i < 0 {
		return ""
	}
	return fmt.Sprintf("part %d %s", i, j.Parts[i].activity())
}
