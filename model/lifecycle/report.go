package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"lull/model"
)

// A Report is what a host says of its part. Applying one twice does no more than applying it once.
type Report struct {
	Host  string
	Part  int
	Epoch int
	// State is the part's new state. For a part that is only offered to the host,
	// PartArriving claims it and any other declines it.
	State      model.PartState
	Departures int
	Reason     string
	// Evicted tells a departure that the host began from one that the record asked for.
	Evicted   bool
	Image     *model.Image
	Refusal   *model.Refusal
	Outcome   *model.Outcome
	PeakBytes int64
}

// Apply changes the job's record as the report says, if the host has a say over the part.
func Apply(job *model.Job, r Report, now time.Time) {
	if job.Over() {
		return
	}
	part := &job.Parts[r.Part]
	switch {
	case offered(*part, r.Host, r.Epoch) && r.State == model.PartArriving:
		claim(job, r.Part, now)
	case offered(*part, r.Host, r.Epoch):
		decline(job, r, now)
	case held(*part, r.Host, r.Epoch) && part.Live() && r.State != model.PartArriving && r.Departures >= part.Departures:
		update(job, r, now)
	default:
		return
	}
	Settle(job, now)
}

func offered(p model.Part, host string, epoch int) bool {
	return p.Target.Name == host && p.Offer == epoch
}

func held(p model.Part, host string, epoch int) bool {
	return p.Host.Name == host && p.Epoch == epoch
}

func claim(job *model.Job, index int, now time.Time) {
	old := job.Parts[index]
	switch {
	case old.Image == nil:
		job.Note(now, "part %d started on %s", index, old.Target.Name)
	case old.Host.Name == old.Target.Name:
		job.Note(now, "part %d went on at %s", index, old.Target.Name)
	default:
		job.Moves++
		job.Note(now, "part %d moved from %s to %s", index, old.Host.Name, old.Target.Name)
	}
	job.Parts[index] = model.Part{
		Ranks: old.Ranks, State: model.PartArriving, PeakBytes: old.PeakBytes,
		Host: old.Target, Epoch: old.Offer, Offer: old.Offer,
	}
}

func decline(job *model.Job, r Report, now time.Time) {
	part := &job.Parts[r.Part]
	part.Target = model.Place{}
	if r.Refusal != nil {
		refusal := *r.Refusal
		refusal.At = now
		// An unfit host is asked again from time to time, and needs only its latest answer kept.
		part.Refusals = slices.DeleteFunc(part.Refusals, func(old model.Refusal) bool { return old.Unfit && old.Host == r.Host })
		part.Refusals = append(part.Refusals, refusal)
		job.Note(now, "%s could not take part %d: %s", r.Host, r.Part, refusal.Reason)
	}
}

const staysRemembered = 8

// endStay keeps count of the evictions in a row.
func endStay(job *model.Job, evicted bool, now time.Time) {
	switch {
	case job.RunningSince.IsZero():
	case evicted:
		job.RecentStays = append(job.RecentStays, now.Sub(job.RunningSince))
		job.RecentStays = job.RecentStays[max(len(job.RecentStays)-staysRemembered, 0):]
	default:
		job.RecentStays = nil
	}
}

func update(job *model.Job, r Report, now time.Time) {
	part := &job.Parts[r.Part]
	if r.Departures > part.Departures {
		endStay(job, r.Evicted, now)
		if r.State == model.PartSaving {
			job.Note(now, "part %d was frozen on %s: %s", r.Part, r.Host, r.Reason)
		}
	}
	switch {
	case r.State == model.PartWaiting:
		job.Note(now, "part %d was saved on %s (%s)", r.Part, r.Host, model.FormatSize(r.Image.Bytes))
	case r.State == model.PartSuspended && r.Reason != part.Reason:
		job.Note(now, "part %d stays on %s: %s", r.Part, r.Host, r.Reason)
		// What cannot be saved cannot be moved or parked either, and had better run.
		part.Move, job.KeptParked = nil, ""
	}
	part.State, part.Departures, part.Reason, part.Image = r.State, r.Departures, r.Reason, r.Image
	part.PeakBytes = max(part.PeakBytes, r.PeakBytes)
	if r.Outcome != nil {
		End(job, *r.Outcome, now)
	}
}

// End decides a job's outcome, unless it has one. The job is over once its parts have stopped.
// Until then a success can still turn out a failure: mpirun may exit with 0 on losing a host.
func End(job *model.Job, outcome model.Outcome, now time.Time) {
	if job.Outcome == nil || job.Outcome.State == model.JobDone && outcome.State != model.JobDone {
		job.Outcome, job.Waiting = &outcome, ""
	}
	for i := range job.Parts {
		job.Parts[i].Target, job.Parts[i].Move = model.Place{}, nil
	}
	Settle(job, now)
}

// Settle brings the job's clocks and its end into line with the states of its parts.
func Settle(job *model.Job, now time.Time) {
	running := job.AllRunning() && job.Outcome == nil && !job.Silent
	switch {
	case running && job.RunningSince.IsZero():
		job.RunningSince, job.PausedSince = now, time.Time{}
		if job.Started.IsZero() {
			job.Started = now
		}
	case !running && !job.RunningSince.IsZero():
		job.RanFor, job.RunningSince, job.PausedSince = job.RunTime(now), time.Time{}, now
	}
	if job.Outcome == nil || job.Over() || slices.ContainsFunc(job.Parts, model.Part.Live) {
		return
	}
	job.Ended, job.Waiting = now, ""
	for i := range job.Parts {
		job.Parts[i].State, job.Parts[i].Image = model.PartEnded, nil
	}
	if job.Outcome.State == model.JobDone {
		job.Note(now, "done")
	} else {
		job.Note(now, "%s", job.Outcome.Reason)
	}
}

// Exit is the outcome of a job whose script ended with the given status.
func Exit(status int) model.Outcome {
	if status == 0 {
		return model.Outcome{State: model.JobDone, ExitCode: &status}
	}
	return model.Outcome{State: model.JobFailed, ExitCode: &status, Reason: fmt.Sprintf("exited with status %d", status)}
}
