package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

const (
	// maxFailures bounds the starts and restores of one part that fail in a row.
	maxFailures = 4
	// silenceGrace rides out the restart of an agent.
	silenceGrace = 30 * time.Second
)

// mend deals with what faults have done to a job. It needs no room, and may give some up.
func (p *planning) mend(job *model.Job) {
	if p.recover(job); job.Recovery != nil || job.Over() {
		return
	}
	p.stampRefusals(job)
	p.forgetFormerHolders(job)
	p.giveUpSilentParts(job)
	p.giveUpLostImages(job)
	p.withdrawOffers(job)
	p.enforceLimits(job)
	if job.Restarting != "" && !lifecycle.AnyLive(job) {
		p.restart(job)
	}
	if job.Checkpointing && slices.ContainsFunc(job.Parts, func(part model.Part) bool { return !p.lab.keepsParts(part.Host.Name) }) {
		job.Checkpointing = false // it is still due, and is taken once the job has moved
	}
	job.Silent = p.silentPart(job) >= 0
	lifecycle.Settle(job, p.now)
}

func (p *planning) stampRefusals(job *model.Job) {
	for _, part := range job.Parts {
		for i := range part.Refusals {
			part.Refusals[i].At = cmp.Or(part.Refusals[i].At, p.now)
		}
	}
}

// hasLeft reports whether a host that a job has is no longer a member.
func (p *planning) hasLeft(host string) bool {
	left := p.lab.find(host) == nil
	if left && !slices.Contains(p.Departed, host) {
		p.Departed = append(p.Departed, host)
	}
	return left
}

// isSilent reports whether a host that is down may be running a part, or putting its files back.
func (p *planning) isSilent(job *model.Job, index int) bool {
	part := job.Parts[index]
	return (part.Live() || job.Rewinding && index == 0 && part.Placed()) && p.lab.isDown(part.Location().Name)
}

func (p *planning) silentPart(job *model.Job) int {
	for i := range job.Parts {
		if p.isSilent(job, i) {
			return i
		}
	}
	return -1
}

func leaseAndMargin(job *model.Job) time.Duration { return job.Lease + lifecycle.LeaseMargin }

// giveUpSilentParts lets a job fail without a silent host, or begin again once that cannot be
// running it. To succeed, a job needs the host's word that its part lived to the end.
func (p *planning) giveUpSilentParts(job *model.Job) {
	fenced := job.Silent && p.SilentFor[job.ID] >= leaseAndMargin(job)
	for i := range job.Parts {
		if !p.isSilent(job, i) {
			continue
		}
		part := &job.Parts[i]
		host := part.Location().Name
		restartable := lifecycle.MayDoWithout(job)
		loss := fmt.Sprintf("part %d was lost: %s stayed down for longer than its lease", i, host)
		gone := p.hasLeft(host)
		if gone {
			loss = lostWith(host, i)
		}
		switch {
		case !part.Live():
			if fenced {
				part.Target = model.Place{}
			}
		case restartable && fenced, !restartable && gone:
			part.State = model.PartEnded
			lifecycle.Lose(job, loss, p.now)
		}
	}
	for i := range job.Parts {
		if p.isSilent(job, i) && job.Outcome != nil && job.Outcome.State != model.JobDone && !lifecycle.MayRestart(job) {
			job.Parts[i].State = model.PartEnded
		}
	}
}

func lostWith(formerHost string, part int) string {
	return fmt.Sprintf("part %d was lost: %s has left the cluster", part, formerHost)
}

// giveUpLostImages deals with images whose every holder has left the cluster.
func (p *planning) giveUpLostImages(job *model.Job) {
	unheld := func(image model.Image) bool { return len(image.Sources()) == 0 }
	if job.Rewinding && job.Parts[0].Placed() {
		return // its host may be putting files back
	}
	job.Checkpoints = slices.DeleteFunc(job.Checkpoints, func(c model.Checkpoint) bool { return slices.ContainsFunc(c.Images, unheld) })
	for i, part := range job.Parts {
		if part.Image != nil && !part.Placed() && unheld(*part.Image) && job.Outcome == nil {
			lifecycle.Lose(job, lostWith(part.Host.Name, i), p.now)
		}
	}
}

// withdrawOffers takes back those that a host is not there to answer, or could not act on.
func (p *planning) withdrawOffers(job *model.Job) {
	for i := range job.Parts {
		part := &job.Parts[i]
		if job.Rewinding && !job.Parts[0].Placed() || p.lab.isDown(part.Target.Name) && !p.isSilent(job, i) {
			part.Target = model.Place{}
		}
	}
}

// restart goes back to the latest checkpoint that is within reach, and waits if none is.
func (p *planning) restart(job *model.Job) {
	outOfReach := func(image model.Image) bool { return !p.lab.reaches(image) }
	for _, checkpoint := range slices.Backward(job.Checkpoints) {
		if !slices.ContainsFunc(checkpoint.Images, outOfReach) {
			lifecycle.Restart(job, &checkpoint, p.now)
			return
		}
	}
	switch {
	case len(job.Checkpoints) > 0:
	case job.Request.Rerun:
		lifecycle.Restart(job, nil, p.now)
	default:
		p.fail(job, "%s, and every host that had its checkpoint has left the cluster", job.Restarting)
	}
}

func (p *planning) fail(job *model.Job, format string, args ...any) {
	lifecycle.End(job, model.Outcome{State: model.JobFailed, Reason: fmt.Sprintf(format, args...)}, p.now)
}

func (p *planning) enforceLimits(job *model.Job) {
	for i, part := range job.Parts {
		failures := slices.DeleteFunc(slices.Clone(part.Refusals), func(r model.Refusal) bool { return r.Unfit })
		switch {
		case job.Outcome != nil || job.KeptParked != "" || job.Restarting != "":
		case p.hasOutgrownTheLab(job, part):
			p.strand(job, "part %d grew to %s of memory, more than any host has for it", i, model.FormatSize(knownSize(&job.Request, &part)))
		case len(failures) < maxFailures:
		case part.Image == nil:
			p.fail(job, "part %d could not start: %s", i, failures[len(failures)-1].Reason)
		default:
			p.strand(job, "part %d could not be restored in %d tries: %s", i, len(failures), failures[len(failures)-1].Reason)
		}
	}
}

// strand fails a job but keeps its images: what is wrong may be something that can be put right.
func (p *planning) strand(job *model.Job, format string, args ...any) {
	job.KeptParked, job.Stranded = fmt.Sprintf(format, args...), p.now
	job.Note(p.now, "%s", job.KeptParked)
}

// hasOutgrownTheLab reports whether a desk has put a part out for its size, and no host could hold it.
func (p *planning) hasOutgrownTheLab(job *model.Job, part model.Part) bool {
	if part.Image == nil || part.Placed() || part.Reason != lifecycle.ShortOfMemory {
		return false
	}
	return !slices.ContainsFunc(p.lab.desks, func(d *desk) bool {
		return mayUse(job, d) && p.meet(job.Request.Needs)[d.index] && d.Offer.MemBytes >= knownSize(&job.Request, &part)
	})
}

// awaitSilent gives the reason of a job that waits for a silent host.
func (p *planning) awaitSilent(job *model.Job) string {
	i := p.silentPart(job)
	host := job.Parts[i].Location().Name
	switch {
	case lifecycle.MayDoWithout(job):
		return fmt.Sprintf("%s, which has part %d, is down; the job goes on if it comes back with the part, and does without it after %s", host, i, leaseAndMargin(job))
	case job.Outcome != nil:
		return fmt.Sprintf("its script exited with 0, but %s is down; the job is done if that host comes back with part %d, and fails if without", host, i)
	case p.SilentFor[job.ID] >= max(p.ParkAfter, silenceGrace) && len(job.Parts) > 1:
		p.park(job)
	}
	return fmt.Sprintf("%s, which has part %d, is down; the job goes on if it comes back with the part, and fails if without or if it is removed", host, i)
}
