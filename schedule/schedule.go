// Package schedule decides where parts go: first come, first served, by cores, memory and needs.
// It does no I/O and reads no clock.
package schedule

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

// A Snapshot is all that a plan depends on.
type Snapshot struct {
	Hosts []model.Host
	// Jobs are those that are not over.
	Jobs []model.Job
	// ParkAfter is how long a job with nowhere to go keeps its other hosts.
	ParkAfter time.Duration
	// ShortStay is the time under which a stay, ended by an eviction, counts towards a rest.
	ShortStay time.Duration
}

// A Change is a job's record, and what the plan makes of it.
type Change struct{ Before, After model.Job }

const (
	// maxFailures bounds the starts and restores of one part that fail in a row.
	maxFailures = 4
	// silenceGrace rides out the restart of an agent.
	silenceGrace = 30 * time.Second
)

// Plan decides what starts, moves, parks and ends next, and why each other job waits.
// The changes are in order of precedence, and later ones count on the room that earlier ones leave.
func Plan(s Snapshot, now time.Time) []Change {
	p := planning{Snapshot: s, now: now, lab: survey(s), passedOver: map[need]bool{}, meeting: map[string]map[string]bool{}}
	jobs := slices.Clone(s.Jobs)
	// Work that is under way comes before work that is not.
	rank := func(job model.Job) int { return 1 - min(len(job.Parts), 1) }
	slices.SortFunc(jobs, func(a, b model.Job) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID)) })
	var changes []Change
	for _, before := range jobs {
		after := before.Clone()
		after.Waiting = p.plan(&after)
		if !reflect.DeepEqual(before, after) {
			changes = append(changes, Change{before, after})
		}
	}
	return changes
}

type planning struct {
	Snapshot
	now time.Time
	lab lab
	// passedOver holds the needs of the queued jobs that this plan could not start.
	passedOver map[need]bool
	// meeting says, by expression and name, which hosts meet a job's needs.
	meeting map[string]map[string]bool
}

// plan changes one job's record, and gives the reason why it waits, if it does.
func (p *planning) plan(job *model.Job) string {
	p.failIfLost(job)
	p.enforceLimits(job)
	p.withdrawFromSilentHosts(job)
	silent := slices.IndexFunc(job.Parts, func(part model.Part) bool { return part.Live() && p.lab.isDown(part.Host.Name) })
	job.Silent = silent >= 0
	lifecycle.Settle(job, p.now)
	switch {
	case job.Outcome != nil && job.Silent:
		return fmt.Sprintf("its script exited with 0, but %s is down; the job is done if that host comes back with part %d, and fails if without", job.Parts[silent].Host.Name, silent)
	case job.Outcome != nil, job.KeptParked != "":
		return ""
	case len(job.Parts) == 0:
		return p.start(job)
	case job.Silent:
		host := job.Parts[silent].Host.Name
		if p.lab.downFor(host, p.now) >= max(p.ParkAfter, silenceGrace) && len(job.Parts) > 1 {
			p.park(job)
		}
		return fmt.Sprintf("%s, which has part %d, is down; the job goes on if it comes back with the part, and fails if without", host, silent)
	case hasPart(job, model.PartSuspended):
		p.parkAfterGrace(job)
		return ""
	case hasPart(job, model.PartSaving):
		// Until it is saved, there is no knowing all that the job lacks.
		return ""
	case slices.ContainsFunc(job.Parts, func(part model.Part) bool { return !part.Placed() }):
		return p.goOn(job)
	}
	job.Parking = false
	p.grantMove(job)
	return ""
}

func hasPart(job *model.Job, state model.PartState) bool {
	return slices.ContainsFunc(job.Parts, func(part model.Part) bool { return part.State == state })
}

// failIfLost ends a job that would wait for a host that is no longer a member.
func (p *planning) failIfLost(job *model.Job) {
	for i, part := range job.Parts {
		if (part.Live() || part.Image != nil && !part.Placed()) && p.lab.find(part.Host.Name) == nil {
			reason := fmt.Sprintf("part %d was lost: %s has left the cluster", i, part.Host.Name)
			lifecycle.End(job, model.Outcome{State: model.JobFailed, Reason: reason}, p.now)
			return
		}
	}
}

// withdrawFromSilentHosts takes back offers that a host is not there to answer, and lets a job
// fail without such a host. To succeed, it needs the host's word that its part lived to the end.
func (p *planning) withdrawFromSilentHosts(job *model.Job) {
	for i := range job.Parts {
		part := &job.Parts[i]
		switch {
		case !part.Placed() || !p.lab.isDown(part.Location().Name):
		case !part.Live():
			part.Target = model.Place{}
		case job.Outcome != nil && job.Outcome.State != model.JobDone:
			part.State = model.PartEnded
		}
	}
}

func (p *planning) enforceLimits(job *model.Job) {
	if job.Outcome != nil {
		return
	}
	if limit := job.Request.TimeLimit; limit > 0 && job.RunTime(p.now) >= limit {
		lifecycle.End(job, model.Outcome{State: model.JobFailed, Reason: fmt.Sprintf("it reached its time limit of %s", limit)}, p.now)
		return
	}
	for i, part := range job.Parts {
		failures := slices.DeleteFunc(slices.Clone(part.Refusals), func(r model.Refusal) bool { return r.Unfit })
		if len(failures) < maxFailures || job.KeptParked != "" {
			continue
		}
		cause := failures[len(failures)-1].Reason
		if job.Started.IsZero() {
			lifecycle.End(job, model.Outcome{State: model.JobFailed, Reason: fmt.Sprintf("part %d could not start: %s", i, cause)}, p.now)
			return
		}
		// The image is kept: what is wrong may be a file that the owner can put back.
		job.KeptParked = fmt.Sprintf("part %d could not be restored in %d tries: %s", i, len(failures), cause)
		job.Note(p.now, "%s", job.KeptParked)
	}
}

// goOn finds hosts for all the parts that lack one, or for none.
func (p *planning) goOn(job *model.Job) string {
	waiting := p.rest(job)
	if waiting == "" {
		waiting = p.replace(job)
	}
	if waiting == "" {
		job.Parking = false
	} else {
		p.parkAfterGrace(job)
	}
	return waiting
}

// rest holds back a job that keeps being evicted, so that it does not chase a room that is filling up.
func (p *planning) rest(job *model.Job) string {
	short := 0
	for _, stay := range slices.Backward(job.RecentStays) {
		if stay >= p.ShortStay {
			break
		}
		short++
	}
	if short < 2 {
		return ""
	}
	pause := p.ShortStay / 4 << min(short-2, 5)
	if p.now.Sub(job.PausedSince) >= pause {
		return ""
	}
	return fmt.Sprintf("it was evicted %d times in quick succession, and rests for %s before it takes another host", short, pause)
}

func (p *planning) parkAfterGrace(job *model.Job) {
	since := cmp.Or(job.PausedSince, job.Submitted)
	if p.now.Sub(since) >= p.ParkAfter && slices.ContainsFunc(job.Parts, func(part model.Part) bool { return part.Epoch > 0 }) {
		p.park(job)
	}
}

func (p *planning) park(job *model.Job) {
	if !job.Parking {
		job.Parking = true
		job.Note(p.now, "parking, since the job cannot go on for now")
	}
}

// grantMove lets one part leave for a user's move, if there is a host for it now.
func (p *planning) grantMove(job *model.Job) {
	i := slices.IndexFunc(job.Parts, func(part model.Part) bool { return part.Move != nil })
	if i < 0 || !job.AllRunning() || job.Parts[i].Move.Granted {
		return
	}
	part := &job.Parts[i]
	hosts, obstacles := p.candidates(job, *part, func(d *desk) bool { return part.Move.To == "" || d.Name == part.Move.To })
	if len(hosts) == 0 {
		part.Move = nil
		job.Note(p.now, "part %d stays on %s: no other host can take it (%s)", i, part.Host.Name, obstacles)
		return
	}
	part.Move = &model.Move{To: hosts[0].Name, Granted: true}
	hosts[0].take(job.Request, *part)
}
