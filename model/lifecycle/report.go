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
	Evicted       bool
	ForCheckpoint bool
	Crashed       bool
	// ByChoice tells a part that --on-evict has suspended from one that could not be saved.
	ByChoice  bool
	Notice    model.Notice
	Signalled int
	Image     *model.Image
	Refusal   *model.Refusal
	// Outcome is nil for a part that has ended only if the part was lost.
	Outcome   *model.Outcome
	PeakBytes int64
	Ran       time.Duration
	// Stowed makes this a report of a copy or a snapshot, and of nothing else.
	Stowed *Stowed
}

// Apply changes the job's record as the report says, if the host has a say over the part.
func Apply(job *model.Job, r Report, now time.Time) {
	if job.Over() || job.Recovery != nil {
		return
	}
	part := &job.Parts[r.Part]
	switch {
	case r.Stowed != nil:
		applyStowed(job, r, now)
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
		Ranks: old.Ranks, Group: old.Group, State: model.PartArriving, PeakBytes: old.PeakBytes, Ran: old.Ran,
		Host: old.Target, Epoch: old.Offer, Offer: old.Offer,
	}
	job.Rewinding = false
}

func decline(job *model.Job, r Report, now time.Time) {
	part := &job.Parts[r.Part]
	part.Target = model.Place{}
	if r.Refusal != nil {
		addRefusal(part, *r.Refusal)
		job.Note(now, "%s could not take part %d: %s", r.Host, r.Part, r.Refusal.Reason)
	}
}

func addRefusal(part *model.Part, refusal model.Refusal) {
	// An unfit host is asked again from time to time, and needs only its latest answer kept.
	part.Refusals = slices.DeleteFunc(part.Refusals, func(old model.Refusal) bool { return old.Unfit && old.Host == refusal.Host })
	part.Refusals = append(part.Refusals, refusal)
}

const staysRemembered = 8

// countEviction keeps count of the evictions in a row.
func countEviction(job *model.Job, evicted bool, now time.Time) {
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
	part.PeakBytes, part.Ran = max(part.PeakBytes, r.PeakBytes), max(part.Ran, r.Ran)
	applySignals(job, r, now)
	applyNotice(job, r.Notice, now)
	if r.Departures > part.Departures {
		depart(job, r, now)
	}
	switch r.State {
	case model.PartWaiting:
		saved(job, r, now)
	case model.PartSuspended:
		suspended(job, r, now)
	}
	part.State, part.Departures, part.Reason = r.State, r.Departures, r.Reason
	switch {
	case job.Restarting != "":
	case endsByEviction(job, r):
		beginRestart(job, r.Notice.Cause, now)
	case r.Outcome != nil:
		End(job, *r.Outcome, now)
	case r.State == model.PartEnded:
		Lose(job, fmt.Sprintf("part %d was lost on %s: the machine restarted, or the part was killed", r.Part, r.Host), now)
	}
}

func depart(job *model.Job, r Report, now time.Time) {
	// Leaving at the planner's word, or another part's, says nothing of how busy the desks are.
	if r.Evicted || job.Parts[r.Part].Ousted == "" && r.Notice.Cause == "" {
		countEviction(job, r.Evicted, now)
	}
	if r.ForCheckpoint && job.AllRunning() && job.Outcome == nil && job.Restarting == "" {
		job.Checkpointing = true
	}
	if r.State == model.PartSaving && !job.Checkpointing && r.Notice.Cause == "" {
		job.Note(now, "part %d was frozen on %s: %s", r.Part, r.Host, r.Reason)
	}
}

func saved(job *model.Job, r Report, now time.Time) {
	part, image := &job.Parts[r.Part], *r.Image
	image.Holders, part.Image = []model.Holder{{Place: part.Host, Ready: true}}, &image
	if r.Refusal != nil {
		addRefusal(part, *r.Refusal)
	}
	if !job.Checkpointing {
		job.Note(now, "part %d was saved on %s (%s)", r.Part, r.Host, model.FormatSize(image.Bytes))
	}
}

func suspended(job *model.Job, r Report, now time.Time) {
	if job.Checkpointing {
		skipCheckpoint(job, fmt.Sprintf("part %d could not be saved", r.Part), now)
	} else if r.ForCheckpoint {
		job.CheckpointTried = job.Parts[0].Ran
	}
	if part := &job.Parts[r.Part]; r.Reason != part.Reason {
		job.Note(now, "part %d stays on %s: %s", r.Part, r.Host, r.Reason)
		if r.ByChoice {
			return
		}
		// What cannot be saved cannot be moved or parked either, and had better run.
		if part.Move = nil; job.Stranded.IsZero() {
			if job.Held == job.KeptParked {
				job.Held = ""
			}
			job.KeptParked = ""
		}
	}
}

// End decides a job's outcome, unless it has one. The job is over once its parts have stopped. Until
// then the script's status gives way to a cause: mpirun may exit even with 0 on losing a host.
func End(job *model.Job, outcome model.Outcome, now time.Time) {
	if old := job.Outcome; old == nil || old.ExitCode != nil && outcome.ExitCode == nil {
		job.Outcome, job.Waiting = &outcome, ""
	}
	job.Restarting, job.Checkpointing, job.Rewinding = "", false, false
	withdrawOffers(job)
	Settle(job, now)
}

// Abandon ends a job whose record is too old for its hosts to answer for its parts.
func Abandon(job *model.Job, outcome model.Outcome, now time.Time) {
	job.Recovery = nil
	for i := range job.Parts {
		job.Parts[i].State = model.PartEnded
	}
	End(job, outcome, now)
}

func withdrawOffers(job *model.Job) {
	for i := range job.Parts {
		job.Parts[i].Target, job.Parts[i].Heir, job.Parts[i].Move = model.Place{}, "", nil
	}
}

func failure(format string, args ...any) *model.Outcome {
	return &model.Outcome{State: model.JobFailed, Reason: fmt.Sprintf(format, args...)}
}

// Settle brings the job's stays, its clocks and its end into line with the states of its parts.
func Settle(job *model.Job, now time.Time) {
	recordStays(job, now)
	running := job.AllRunning() && job.Outcome == nil && !job.Silent && job.Restarting == ""
	switch {
	case running && job.RunningSince.IsZero():
		job.RunningSince, job.PausedSince = now, time.Time{}
		if job.Started.IsZero() {
			job.Started = now
			job.Meter.Waited = job.Wait()
		}
	case !running && !job.RunningSince.IsZero():
		// An earlier release stores no wait, and drops the one that is there.
		job.Meter = model.Meter{Waited: job.Wait(), Runs: merged(job.Runs(now))}
		job.RanFor, job.RunningSince, job.PausedSince = job.RunTime(now), time.Time{}, now
	}
	if Evicted(job) && !AnyLive(job) {
		requeue(job, now)
	}
	if job.Outcome == nil || job.Over() || AnyLive(job) || job.Series != nil && len(job.Series.Open) > 0 {
		return
	}
	job.Ended, job.Waiting, job.Checkpoints, job.Silent = now, "", nil, false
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
