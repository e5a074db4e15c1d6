package lifecycle

import (
	"slices"
	"time"

	"lull/model"
)

// quickExit is the running time within which a script's failure may be its host's doing.
const quickExit = 10 * time.Second

// Blame lists the strikes that a report gives, from the record before it is applied.
func Blame(job model.Job, r Report, now time.Time) (strikes []model.Strike) {
	part := partOf(job, r.Part)
	add := func(host string, kind model.StrikeKind, reason string) {
		strikes = append(strikes, model.Strike{Host: host, Job: job.ID, Kind: kind, Reason: reason, At: now})
	}
	switch {
	case offered(part, r.Host, r.Epoch) && r.State == model.PartArriving:
		// What worked here was not the job's fault there.
		for _, refusal := range part.Refusals {
			if !refusal.Unfit && refusal.Host != r.Host {
				add(refusal.Host, model.StrikeRefused, refusal.Reason)
			}
		}
	case !held(part, r.Host, r.Epoch) || !part.Live() || r.State != model.PartEnded || job.Outcome != nil || job.Restarting != "":
	case r.Notice.Cause != "":
	case r.Outcome == nil && r.Crashed:
		add(r.Host, model.StrikeLost, "the machine went down under it")
	case job.IsWorker(): // its task may have killed it
	case r.Outcome != nil && r.Outcome.State == model.JobFailed && r.Outcome.ExitCode != nil && r.Ran < quickExit && len(job.Parts) == 1:
		add(r.Host, model.StrikeExited, r.Outcome.Reason)
	}
	return strikes
}

// DoesWellElsewhere reports whether a job like this one, submitted with it, has succeeded on another
// host or lasted there. Otherwise one broken batch of jobs would set every host aside.
func DoesWellElsewhere(job model.Job, host string, others []model.Job, now time.Time) bool {
	return slices.ContainsFunc(others, func(other model.Job) bool {
		alike := other.Owner.UID == job.Owner.UID && other.Name == job.Name && other.Submitted.Sub(job.Submitted).Abs() < 10*time.Minute
		well := other.State() == model.JobDone || other.State() == model.JobRunning && other.RunTime(now) > quickExit
		return alike && well && len(other.Parts) > 0 && other.Parts[0].Host.Name != host
	})
}
