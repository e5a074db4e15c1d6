package schedule

import (
	"slices"

	"lull/model"
	"lull/model/lifecycle"
)

const mayHaveRun = "a backup was restored, and the job may have run since that was made: see its output"

// unheard lists the hosts that have yet to add what they know to a restored backup.
func (p *planning) unheard(job *model.Job) (hosts []string) {
	for _, d := range p.lab.desks {
		if d.Era < job.Era {
			hosts = append(hosts, d.Name)
		}
	}
	return hosts
}

// recover decides what a job from a restored backup may do. One that ended since has left no trace,
// except perhaps an old image on a host that was off. So only a job that is certain to be alive goes on unasked.
func (p *planning) recover(job *model.Job) {
	recovery := job.Recovery
	if recovery == nil {
		return
	}
	resident := 0
	for i, part := range job.Parts {
		if part.Live() && slices.Contains(recovery.Residents, model.Resident{Part: i, Epoch: part.Epoch, Departures: part.Departures}) {
			resident++
		}
	}
	// Parts that their hosts still have in hand cannot have gone anywhere, unless by a restart.
	certain := resident > 0 && resident == len(job.Parts) && !job.Request.Restartable()
	if !certain && len(p.unheard(job)) > 0 {
		return
	}
	job.Recovery = nil
	switch {
	case len(recovery.Witnesses) == 0 && !job.Started.IsZero() && job.Series == nil:
		reason := "it ended after the backup that was restored was made, so its result is not known; see its output"
		lifecycle.Abandon(job, model.Outcome{State: model.JobFailed, Reason: reason}, p.now)
	case certain:
		job.Note(p.now, "recovered after a backup was restored")
	default:
		job.KeptParked = mayHaveRun
		job.Note(p.now, "%s", job.KeptParked)
		for i := range job.Parts {
			job.Parts[i].Target = model.Place{}
		}
	}
}
