// Package schedule decides what runs where and when. It does no I/O and reads no clock.
//
// A plan first mends what faults have done, and books the room that jobs have. It then serves the
// jobs that lack hosts, in order: each one starts, wakes hosts, preempts, or has hosts kept for it.
package schedule

import (
	"reflect"
	"slices"
	"time"

	"lull/model"
)

// A Snapshot is all that a plan depends on. The hosts carry the settings for sharing.
type Snapshot struct {
	Hosts []model.Host
	// Jobs are those that are not over, and Ended has those that Awaited names.
	Jobs         []model.Job
	Ended        map[model.JobID]model.Job
	Reservations []model.Reservation
	Usage        model.Usage
	// ParkAfter is how long a job with nowhere to go keeps its other hosts.
	ParkAfter time.Duration
	// ShortStay is the time under which a stay, ended by an eviction, counts towards a rest.
	ShortStay time.Duration
	// Lease is given to each restartable job as it starts.
	Lease time.Duration
	// SilentFor is how long this planner has seen each job to be Silent: see Stopwatch.
	SilentFor map[model.JobID]time.Duration
}

// A Decision is what a plan makes of a snapshot.
type Decision struct {
	// Changes are in order of precedence, and later ones count on the room that earlier ones leave.
	// A job's second change follows from its first.
	Changes []Change
	// Reservations are those that have changed, and Spent those that are over.
	Reservations, Spent []model.Reservation
	// Wanted names the hosts that must be woken, or kept awake.
	Wanted []string
	// Departed names the hosts that jobs have, and that were taken to have left the cluster since the snapshot lacks them.
	Departed []string
	// Drawing is the cores that each user and account has running: see Charge.
	Drawing map[string]int
}

// A Change is a job's record, and what the plan makes of it.
type Change struct {
	Before, After model.Job
	// Tasks is how many tasks of a series to make jobs of, in the same transaction.
	Tasks int
}

// Plan decides what starts, moves, parks and ends next, and why each other job waits.
func Plan(s Snapshot, now time.Time) Decision {
	p := newPlanning(s, now)
	p.run()
	p.Changes = p.changes()
	slices.Sort(p.Wanted)
	p.Wanted = slices.Compact(p.Wanted)
	return p.Decision
}

type planning struct {
	Snapshot
	Decision
	now     time.Time
	sharing model.Sharing
	policy  Policy
	lab     lab
	// entries has every job, and served those that the plan has turned to, in that order.
	entries, served []*Entry
	byID            map[model.JobID]*Entry
	standings       map[string]*Standing
	crews           []*crew
	matching
	queue
}

func newPlanning(s Snapshot, now time.Time) *planning {
	p := &planning{
		Snapshot: s, now: now, lab: labOf(s.Hosts),
		byID: make(map[model.JobID]*Entry, len(s.Jobs)), standings: map[string]*Standing{},
	}
	p.sharing, _ = model.SharingOf(s.Hosts)
	p.policy, p.Drawing = policyNamed(p.sharing), map[string]int{}
	p.matching, p.queue = newMatching(), newQueue(len(s.Hosts))
	return p
}

func (p *planning) run() {
	p.enter()
	p.reserve()
	var waiting []*Entry
	for _, e := range p.entries {
		if p.attend(e) {
			waiting = append(waiting, e)
		}
	}
	p.idleCores = p.lab.idleCores()
	for i, e := range p.order(waiting) {
		p.served = append(p.served, e)
		if p.serve(e); e.ID == p.asked {
			p.position = i + 1
			return
		}
	}
	p.recordRetirements()
	p.nameHeirs()
	for _, e := range p.entries {
		if len(e.Parts) > 0 && e.edited() {
			p.arrangeCopies(e.Job)
		}
	}
}

// enter mends each job, and books what it has.
func (p *planning) enter() {
	entries := make([]Entry, len(p.Jobs))
	var farms, workers []*Entry
	for i := range p.Jobs {
		e := &entries[i]
		e.Job, e.before = &p.Jobs[i], &p.Jobs[i]
		if !p.isUneventful(e.Job) {
			p.mend(e.edit())
			if recallOusting(e.Job); e.hasWithdrawnOffer() {
				e.mended = new(e.Clone())
			}
		}
		p.measure(e)
		p.lab.book(e)
		p.entries, p.byID[e.ID] = append(p.entries, e), e
		if e.Series != nil && e.Series.Farm != nil {
			farms = append(farms, e)
		} else if e.Task != nil && e.Task.Worker && !e.Over() {
			workers = append(workers, e)
		}
	}
	p.muster(farms, workers)
}

// isUneventful reports whether a job is simply queued, or simply runs. Most do, and are never copied.
func (p *planning) isUneventful(job *model.Job) bool {
	if job.Recovery != nil || job.Outcome != nil {
		return false
	}
	for i := range job.Parts {
		part := &job.Parts[i]
		if part.State != model.PartRunning || part.Move != nil || part.Ousted != "" || part.Heir != "" || p.lab.isDown(part.Host.Name) {
			return false
		}
	}
	calm := !job.Silent && !job.Parking && !job.Displaced && job.Restarting == "" && job.Request.CheckpointEvery == 0
	return len(job.Parts) == 0 || calm && !job.RunningSince.IsZero()
}

// changes puts the jobs that were served last, since the others only give room up. One that does both has two.
func (p *planning) changes() (changes []Change) {
	add := func(e *Entry, after *model.Job) {
		if after != e.before && (e.tasksDue > 0 || !reflect.DeepEqual(e.before, after)) {
			changes, e.before = append(changes, Change{*e.before, *after, e.tasksDue}), after
		}
	}
	for _, e := range p.entries {
		if !e.lacksHosts {
			add(e, e.Job)
		} else if e.mended != nil {
			add(e, e.mended)
		}
	}
	for _, e := range p.served {
		add(e, e.Job)
	}
	return changes
}

// since gives the age of a time stamp. If a clock is wrong or has jumped, a wait ends early, and not days late.
func (p *planning) since(stamp time.Time) time.Duration { return p.now.Sub(stamp).Abs() }
