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
	// Lease is given to each restartable job as it starts.
	Lease time.Duration
	// SilentFor is how long this planner has seen each job to be Silent: see Stopwatch.
	SilentFor map[model.JobID]time.Duration
}

// A Change is a job's record, and what the plan makes of it.
type Change struct{ Before, After model.Job }

// Plan decides what starts, moves, parks and ends next, and why each other job waits.
// The changes are in order of precedence, and later ones count on the room that earlier ones leave.
func Plan(s Snapshot, now time.Time) []Change {
	p := planning{
		Snapshot: s, now: now, lab: labOf(s.Hosts),
		passedOver: map[need]bool{}, meeting: map[string]map[string]bool{}, cpuObstacles: map[cpuChange]string{},
	}
	changes := make([]Change, len(s.Jobs))
	for i, job := range s.Jobs {
		changes[i] = Change{job, job.Clone()}
		p.mend(&changes[i].After)
		p.lab.book(changes[i].After)
	}
	// Work that is under way comes before work that is not.
	rank := func(job model.Job) int { return 1 - min(len(job.Parts), 1) }
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(rank(a.Before), rank(b.Before)), cmp.Compare(a.Before.ID, b.Before.ID))
	})
	for i := range changes {
		job := &changes[i].After
		job.Waiting = p.plan(job)
		p.arrangeCopies(job)
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return reflect.DeepEqual(c.Before, c.After) })
}

type planning struct {
	Snapshot
	now time.Time
	lab lab
	// passedOver holds the needs of the queued jobs that this plan could not start.
	passedOver map[need]bool
	// meeting says, by expression and name, which hosts meet a job's needs.
	meeting      map[string]map[string]bool
	cpuObstacles map[cpuChange]string
}

// plan changes one job's record, and gives the reason why it waits, if it does.
func (p *planning) plan(job *model.Job) string {
	switch {
	case job.Recovery != nil:
		return fmt.Sprintf(`a backup was restored, and the job waits to hear from %s; "lull remove" gives up on a host`, nameSome(p.unheard(job)))
	case job.Silent && (job.Outcome != nil || job.KeptParked == ""):
		return p.awaitSilent(job)
	case job.Outcome != nil, job.KeptParked != "":
		return ""
	case len(job.Parts) == 0:
		return p.start(job)
	case job.Restarting != "" && lifecycle.AnyLive(job):
		return job.Restarting + "; the job begins again when its other parts have stopped"
	case job.Restarting != "":
		return job.Restarting + "; the job goes back to its checkpoint when a host that has that is up"
	case job.Checkpointing:
		return "a checkpoint is being taken"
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

// since gives the age of a time stamp. If a clock is wrong or has jumped, a wait ends early, and not days late.
func (p *planning) since(stamp time.Time) time.Duration { return p.now.Sub(stamp).Abs() }

func hasPart(job *model.Job, state model.PartState) bool {
	return slices.ContainsFunc(job.Parts, func(part model.Part) bool { return part.State == state })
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
	if p.since(job.PausedSince) >= pause {
		return ""
	}
	return fmt.Sprintf("it was evicted %d times in quick succession, and rests for %s before it takes another host", short, pause)
}

func (p *planning) parkAfterGrace(job *model.Job) {
	since := cmp.Or(job.PausedSince, job.Submitted)
	if p.since(since) >= p.ParkAfter && slices.ContainsFunc(job.Parts, func(part model.Part) bool { return part.Epoch > 0 }) {
		p.park(job)
	}
}

func (p *planning) park(job *model.Job) {
	if !job.Parking {
		job.Parking = true
		lifecycle.MarkParked(job)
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
