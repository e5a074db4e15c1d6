package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"lull/model"
)

// Cancel ends a job on behalf of the user named by.
func Cancel(job *model.Job, by string, now time.Time) error {
	cancelled := model.Outcome{State: model.JobCancelled, Reason: "cancelled by " + by}
	if job.Recovery != nil {
		Abandon(job, cancelled, now)
		return nil
	}
	// A job whose script has exited may still be waiting for a silent host.
	if err := checkUnended(job, "cancel"); err != nil && (job.Over() || !job.Silent) {
		return err
	}
	if !job.Stranded.IsZero() {
		cancelled = *failure("%s", job.KeptParked)
	}
	End(job, cancelled, now)
	return nil
}

// Park has every part saved, and keeps the job so until Resume. A farm then starts no worker.
func Park(job *model.Job, by string, now time.Time) error {
	if err := checkUnended(job, "park"); err != nil {
		return err
	}
	if err := checkSingle(job, "park"); err != nil && job.Farm() == nil {
		return err
	}
	if job.Started.IsZero() && job.IsWorker() && len(job.Parts) > 0 {
		withdrawOffers(job)
	} else if job.Started.IsZero() {
		return fmt.Errorf("cannot park job %d: it has not started; wait until it runs, or cancel it", job.ID)
	}
	if job.KeptParked == "" {
		job.KeptParked = "parked by " + by
		job.Note(now, "%s", job.KeptParked)
		MarkParked(job)
	}
	return nil
}

// MarkParked has the parts' open files checked when they go on, since they may wait for long.
func MarkParked(job *model.Job) {
	for i := range job.Parts {
		job.Parts[i].WasParked = true
	}
}

// Resume lets a parked job go on, and gives every host a new chance at it.
func Resume(job *model.Job, by string, now time.Time) error {
	if err := checkUnended(job, "resume"); err != nil {
		return err
	}
	if heldByAdmin(job) {
		return fmt.Errorf(`cannot resume job %d: it is %s; an admin lets it go on with "lull release %[1]d"`, job.ID, job.Held)
	}
	if job.KeptParked == "" && job.State() != model.JobParked {
		return fmt.Errorf("cannot resume job %d: it is %s, not parked", job.ID, job.State())
	}
	for i := range job.Parts {
		// Whoever has read why the job failed vouches for its files.
		job.Parts[i].Refusals, job.Parts[i].WasParked = nil, job.Parts[i].WasParked && job.Stranded.IsZero()
	}
	job.KeptParked, job.Held, job.RecentStays, job.Stranded = "", "", nil, time.Time{}
	job.Note(now, "%s%s", model.ResumedBy, by)
	return nil
}

// Move asks for the job's part on the host from, or for each part if from is empty, to go to
// another host. The planner grants that, or turns it down in the job's history.
func Move(job *model.Job, from, to, by string, now time.Time) error {
	if err := cmp.Or(checkUnended(job, "move"), checkSingle(job, "move")); err != nil {
		return err
	}
	switch {
	case job.State() != model.JobRunning:
		return fmt.Errorf("cannot move job %d: it is %s; wait until it runs", job.ID, job.State())
	case job.OnlyHost != "":
		return fmt.Errorf("cannot move job %d: only %s has its working directory", job.ID, job.OnlyHost)
	case from == "" && to != "" && len(job.Parts) > 1:
		return fmt.Errorf("cannot move job %d to %s: it has %d parts; name the host of the one to move", job.ID, to, len(job.Parts))
	}
	asked := false
	for i, part := range job.Parts {
		if from == "" || from == part.Host.Name {
			job.Parts[i].Move, asked = &model.Move{To: to}, true
			job.Note(now, "%s asked for part %d to leave %s", by, i, part.Host.Name)
		}
	}
	if !asked {
		return fmt.Errorf("cannot move job %d: it has no part on %s; \"lull show %d\" lists its hosts", job.ID, from, job.ID)
	}
	return nil
}

func checkUnended(job *model.Job, verb string) error {
	if job.Recovery != nil {
		return fmt.Errorf("cannot %s job %d yet: %s", verb, job.ID, job.Reason())
	}
	if job.Outcome != nil {
		return fmt.Errorf("cannot %s job %d: it has already ended (%s)", verb, job.ID, job.Outcome.State)
	}
	return nil
}

func checkSingle(job *model.Job, verb string) error {
	if job.Series != nil {
		return fmt.Errorf(`cannot %s job %d: each of its tasks is a job of its own; give the id of one from "lull show %[2]d"`, verb, job.ID)
	}
	return nil
}
