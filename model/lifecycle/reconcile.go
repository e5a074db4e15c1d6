package lifecycle

import (
	"slices"

	"lull/model"
)

// The end of each Step: drop what the record has caught up with, and report what it has not.

func (t *transition) isNews(d Departure) bool {
	if d.Part < 0 || d.Part >= len(t.Job.Parts) {
		return false
	}
	part := t.Job.Parts[d.Part]
	return d.Epoch > part.Epoch || d.Epoch == part.Epoch && d.Departures > part.Departures
}

func (t *transition) forgetWhatIsRecorded() {
	t.Departed = slices.DeleteFunc(t.Departed, func(d Departure) bool { return !t.isNews(d) })
	t.dropSpentImages()
}

// report tells the record whatever it does not show yet, one report at a time.
func (t *transition) report() {
	if !t.Reporting && (t.offered() || t.held()) {
		t.reportPart()
	}
	if !t.Reporting && t.Stowed != nil {
		t.Reporting = true
		t.do(Report{Host: t.Host, Part: t.Part, Stowed: t.Stowed})
	}
}

func (t *transition) reportPart() {
	r := Report{
		Host: t.Host, Part: t.Part, Epoch: t.Epoch, Departures: t.Departures,
		Reason: t.Reason, Evicted: t.Evicted, PeakBytes: t.PeakBytes, Ran: t.ran, ForCheckpoint: t.ForCheckpoint, Crashed: t.Crashed,
		Notice: t.Notice, Signalled: t.Signalled, ByChoice: t.Phase == Suspended,
	}
	switch t.Phase {
	case Arriving, Removing:
		return
	case Claiming:
		r.State = model.PartArriving
	case Resident, Stopping:
		r.State = model.PartRunning
	case Saving, Leaving:
		r.State = model.PartSaving
	case Stuck, Suspended:
		r.State = model.PartSuspended
	case Absent:
		t.reportAbsence(&r)
	}
	if limit := t.Job.Request.TimeLimit; t.Part == 0 && t.Phase == Resident && limit > 0 && t.ran >= limit {
		r.Outcome = failure("it reached its time limit of %s", limit)
	}
	part := t.part()
	// Memory is worth a write of its own only when it has grown by a tenth.
	grown := r.PeakBytes > part.PeakBytes+part.PeakBytes/10
	if t.offered() || r.Outcome != nil || r.State != part.State || r.Departures != part.Departures || grown || hasSignalNews(&t.Job, r) {
		t.Reporting = true
		t.do(r)
	}
}

func (t *transition) reportAbsence(r *Report) {
	r.State, r.Refusal, r.Outcome = model.PartEnded, t.Refusal, t.Outcome
	if i := slices.IndexFunc(t.Images, func(saved SavedImage) bool { return saved.Epoch == t.Epoch }); i >= 0 {
		r.State, r.Image = model.PartWaiting, new(t.Images[i].Image)
	}
}
