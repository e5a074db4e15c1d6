package lifecycle

import (
	"fmt"
	"time"

	"lull/model"
)

// HeldBy is what a job's Held says of that user's hold.
func HeldBy(name string) string { return "held by " + name }

// heldByAdmin reports whether someone other than the owner holds the job, which only an admin can.
func heldByAdmin(job *model.Job) bool { return job.Held != "" && job.Held != HeldBy(job.Owner.Name) }

// Hold keeps a job from running until Release. One that has been given hosts is parked.
func Hold(job *model.Job, by string, now time.Time) error {
	if err := checkUnended(job, "hold"); err != nil {
		return err
	}
	// Were the owner's hold to replace an admin's, the owner could release it.
	if job.Held == HeldBy(by) || heldByAdmin(job) {
		return nil
	}
	if len(job.Parts) > 0 && job.KeptParked == job.Held {
		job.KeptParked = HeldBy(by)
		MarkParked(job)
	}
	job.Held = HeldBy(by)
	job.Note(now, "%s", job.Held)
	return nil
}

// Release undoes Hold. A job that was parked before it was held stays so.
func Release(job *model.Job, by string, admin bool, now time.Time) error {
	if err := checkUnended(job, "release"); err != nil {
		return err
	}
	switch {
	case job.Held == "":
		return fmt.Errorf("cannot release job %d: it is %s, not held", job.ID, job.State())
	case heldByAdmin(job) && !admin:
		return fmt.Errorf("cannot release job %d: it is %s; ask an admin to release it", job.ID, job.Held)
	case job.KeptParked == job.Held:
		job.KeptParked, job.RecentStays = "", nil
	}
	job.Held = ""
	job.Note(now, "released by %s", by)
	return nil
}
