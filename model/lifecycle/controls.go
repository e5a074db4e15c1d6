package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	if job.Started.IsZero() {
		withdrawOffers(job)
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
	job.Note(now, "%s%s", model.ReleasedBy, by)
	return nil
}

// Alter gives the job the name, request, priority and start time that altered has.
func Alter(job *model.Job, altered model.Job, by string, now time.Time) error {
	if err := checkUnended(job, "alter"); err != nil {
		return err
	}
	if job.IsWorker() {
		altered.Request.TimeLimit = 0 // a farm's limit is for each task
	}
	if err := checkAlteration(job, altered, now); err != nil {
		return fmt.Errorf("cannot alter job %d: %w", job.ID, err)
	}
	before := termsOf(*job)
	if job.Series != nil && job.Series.Every.Text != "" && !altered.Begin.Equal(job.Begin) {
		job.Series.Next = cmp.Or(altered.Begin, now) // with no next run it would end
	}
	job.Name, job.Request, job.Favoured, job.Begin = altered.Name, altered.Request, altered.Favoured, altered.Begin
	if changed := slices.DeleteFunc(termsOf(*job), func(term string) bool { return slices.Contains(before, term) }); len(changed) > 0 {
		job.Note(now, "%s set %s", by, strings.Join(changed, ", "))
	}
	return nil
}

func checkAlteration(job *model.Job, altered model.Job, now time.Time) error {
	was, wanted := job.Request, altered.Request
	if ran := job.RunTime(now); wanted.TimeLimit != was.TimeLimit && wanted.TimeLimit > 0 && wanted.TimeLimit <= ran {
		return fmt.Errorf("it has already run for %s; give a longer --time, or cancel it", ran.Round(time.Second))
	}
	if len(job.Parts) > 0 && !altered.Begin.Equal(job.Begin) {
		return fmt.Errorf(`it has started, so --begin comes too late; "lull hold %d" stops it for now`, job.ID)
	}
	for i, part := range job.Parts {
		if limit := MemoryLimit(altered, i); wanted.MemPerRank != was.MemPerRank && limit > 0 && part.PeakBytes > limit {
			return fmt.Errorf("part %d has used %s for %s, and would be ended; give more --mem", i, model.FormatSize(part.PeakBytes), model.Count(part.Ranks, "rank"))
		}
	}
	return nil
}

// termsOf gives what Alter can change, as options.
func termsOf(job model.Job) []string {
	priority := fmt.Sprint("--priority ", job.Request.Priority)
	if job.Favoured {
		priority += " as an admin"
	}
	return []string{
		"--name " + job.Name, fmt.Sprint("--time ", job.Request.TimeLimit), "--mem " + model.FormatSize(job.Request.MemPerRank),
		priority, "--begin " + job.Begin.Format(time.RFC3339), fmt.Sprint("--on-evict ", job.Request.OnEvict), fmt.Sprint("--grace ", job.Request.OnEvict.Grace),
	}
}
