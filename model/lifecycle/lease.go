package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"lull/model"
)

// A restartable job may begin again without a host that has fallen silent, so that host must have
// stopped by then. It runs the job only for Job.Lease from when it asked for a record that turned out
// not to be Silent. Every such read came before the planner set Silent, and the planner waits for
// Job.Lease and LeaseMargin from when it sees that.
const (
	// LeaseMargin is longer than systemd takes to notice a hung agent and freeze its parts.
	LeaseMargin = 25 * time.Second
	// leaseSlack is more than the time between two ticks.
	leaseSlack = 2 * time.Second
	// maxSetbacks ends a job that takes down every host that it is given.
	maxSetbacks = 10
)

func (t *transition) renew(e Renewed) {
	t.record(e.Job)
	if ends := e.Sent.Add(e.Job.Lease); !e.Job.Silent && e.Job.Recovery == nil && ends.After(t.LeaseEnds) {
		t.LeaseEnds = ends
	}
}

func (t *transition) leased() bool {
	return !t.Job.Request.Restartable() || t.now.Add(leaseSlack).Before(t.LeaseEnds)
}

// MayRestart reports whether the job would outlive the loss of a part. The exit of its script does
// not rule that out, since the loss may be what ended it.
func MayRestart(job *model.Job) bool {
	canGoBack := job.Request.Rerun || len(job.Checkpoints) > 0
	return canGoBack && job.Setbacks < maxSetbacks && (job.Outcome == nil || job.Outcome.ExitCode != nil)
}

// MayDoWithout reports whether the job would begin again without a silent host, once that host's
// lease has ended. An eviction alone gives no leave for that, and no lease.
func MayDoWithout(job *model.Job) bool {
	return job.Restarting != "" && !Evicted(job) || MayRestart(job)
}

// Lose deals with a job one of whose parts is gone for good: it fails, or its other parts are ended
// so that it can begin again.
func Lose(job *model.Job, loss string, now time.Time) {
	switch {
	case job.Restarting != "" && !Evicted(job):
	case MayRestart(job):
		beginRestart(job, loss, now)
	case job.Setbacks >= maxSetbacks:
		End(job, *failure("%s, and the job has already begun again %d times", loss, job.Setbacks), now)
	case job.Request.CheckpointEvery > 0:
		End(job, *failure("%s, and the job has no checkpoint to go back to", loss), now)
	default:
		End(job, *failure("%s", loss), now)
	}
}

func beginRestart(job *model.Job, cause string, now time.Time) {
	job.Restarting, job.Outcome, job.Checkpointing, job.Rewinding = cause, nil, false, false
	job.Note(now, "%s", cause)
	withdrawOffers(job)
}

// Restart has a job with no live part go on from a checkpoint, or with none from its beginning.
func Restart(job *model.Job, from *model.Checkpoint, now time.Time) {
	recordStays(job, now) // while the record still says what was lost
	if from != nil {
		job.Note(now, "going back to the checkpoint after %s of running; newer files are set aside in %s", from.Ran.Round(time.Second), AsideName(job.ID, job.Restarts+1))
	} else {
		job.Note(now, "starting again, as --rerun allows")
	}
	job.Setbacks, job.RecentStays = job.Setbacks+1, nil
	rewind(job, from)
}

func rewind(job *model.Job, from *model.Checkpoint) {
	for i, old := range job.Parts {
		// No host has this epoch, so all that any host still has of the part is superseded.
		epoch := old.Offer + 1
		job.Parts[i] = model.Part{Ranks: old.Ranks, Group: old.Group, State: model.PartWaiting, Epoch: epoch, Offer: epoch, PeakBytes: old.PeakBytes}
		if from != nil {
			image := from.Images[i]
			job.Parts[i].Image, job.Parts[i].Host, job.Parts[i].Ran = &image, image.Sources()[0], from.Ran
		}
	}
	job.Checkpoints = nil
	if from != nil {
		job.Checkpoints = []model.Checkpoint{*from}
	}
	job.Restarts++
	job.Restarting, job.Rewinding, job.Parking = "", from != nil, false
	forgetSignals(job)
	job.RanFor, job.CheckpointTried = job.Parts[0].Ran, job.Parts[0].Ran
}

// AsideName is the directory, in the working directory, for what a job wrote after the checkpoint
// to which it went back.
func AsideName(id model.JobID, restarts int) string {
	return fmt.Sprintf("lull-aside-%d-%d", id, restarts)
}

// AnyLive reports whether some part has processes.
func AnyLive(job *model.Job) bool { return slices.ContainsFunc(job.Parts, model.Part.Live) }
