package lifecycle

import (
	"fmt"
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

// isSpent reports whether the record can never again call for an image.
func (t *transition) isSpent(saved SavedImage) bool {
	return t.Job.Over() || saved.Epoch != t.part().Epoch && !offered(t.part(), t.Host, saved.Epoch)
}

func (t *transition) forgetWhatIsRecorded() {
	t.Departed = slices.DeleteFunc(t.Departed, func(d Departure) bool { return !t.isNews(d) })
	// While a pod is being made or saved, the store holds files that the state does not list yet.
	if t.Phase != Saving && t.Phase != Arriving && slices.ContainsFunc(t.Images, t.isSpent) {
		t.Images = slices.DeleteFunc(t.Images, t.isSpent)
		t.keepImages()
	}
}

func (t *transition) keepImages() {
	var hashes []string
	for _, saved := range t.Images {
		hashes = append(hashes, saved.Image.Hash)
	}
	t.do(KeepImages{hashes})
}

// report tells the record whatever it does not show yet, one report at a time.
func (t *transition) report() {
	if t.Reporting || !t.offered() && !t.held() {
		return
	}
	r := Report{
		Host: t.Host, Part: t.Part, Epoch: t.Epoch, Departures: t.Departures,
		Reason: t.Reason, Evicted: t.Evicted, PeakBytes: t.PeakBytes,
	}
	switch t.Phase {
	case Arriving, Removing:
		return
	case Claiming:
		r.State = model.PartArriving
	case Resident, Stopping:
		r.State = model.PartRunning
	case Saving:
		r.State = model.PartSaving
	case Stuck:
		r.State = model.PartSuspended
	case Absent:
		t.reportAbsence(&r)
	}
	part := t.part()
	// Memory is worth a write of its own only when it has grown by a tenth.
	if t.offered() || r.State != part.State || r.Departures != part.Departures || r.PeakBytes > part.PeakBytes+part.PeakBytes/10 {
		t.Reporting = true
		t.do(r)
	}
}

func (t *transition) reportAbsence(r *Report) {
	r.State, r.Refusal, r.Outcome = model.PartEnded, t.Refusal, t.Outcome
	if i := slices.IndexFunc(t.Images, func(saved SavedImage) bool { return saved.Epoch == t.Epoch }); i >= 0 {
		r.State, r.Image = model.PartWaiting, &t.Images[i].Image
	} else if r.Outcome == nil {
		reason := fmt.Sprintf("part %d was lost on %s: the machine restarted, or the part was killed", t.Part, t.Host)
		r.Outcome = &model.Outcome{State: model.JobFailed, Reason: reason}
	}
}
