package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

const (
	givesWay = "it gives way to job "
	// nearlyDone is the time left within which a job is waited for, and not preempted.
	nearlyDone = time.Minute
)

// isPreemptible reports whether preempting the job would lose no work.
func (e *Entry) isPreemptible() bool { return e.Request.OnEvict.Saves() && !e.Unsavable }

func (e *Entry) canGiveWay() bool {
	return e.isPreemptible() && e.Left > nearlyDone && !e.RunningSince.IsZero()
}

// isLeaving reports whether the job has been preempted, and still has room somewhere.
func (e *Entry) isLeaving() bool { return e.Displaced && lifecycle.AnyLive(e.Job) }

// isGoing reports whether the job no longer counts as its owner's, since it is to give way.
func (e *Entry) isGoing() bool { return e.yielded || e.isDisplaced() }

// owesWayTo reports whether the job has hosts only for as long as the other cannot use them.
func (e *Entry) owesWayTo(other *Entry) bool {
	return e.passedAny && slices.Contains(e.Overtook, other.ID) && e.canGiveWay() && !outranks(e, other) && (e.crew == nil || other.crew == nil)
}

func outranks(a, b *Entry) bool {
	return a.rank > b.rank || a.rank == b.rank && a.User == b.User && a.Request.Priority > b.Request.Priority
}

// mustYield says whether a running job gives way: at once to an admin's priority, and after it has
// had some time to its owner's priority, or as the policy says.
func (p *planning) mustYield(running, waiting *Entry) bool {
	grace := p.sharing.PreemptAfter
	switch {
	case running.rank != waiting.rank:
		return running.rank < waiting.rank
	case grace == 0 || running.Stay < grace || running.Left <= grace:
		return false
	case running.User == waiting.User:
		return outranks(waiting, running)
	}
	return p.policy.Yields(running, waiting)
}

// preempt has parts leave if the job can then start, and gives its reason if so.
func (p *planning) preempt(e *Entry, find search) string {
	doomed := p.doom(e)
	defer func() {
		for _, victim := range doomed {
			victim.doom = 0
		}
	}()
	without := func(count int) outlook {
		return func(d *desk) room {
			p.spend(len(d.tenants))
			there := d.free
			for i := range d.tenants {
				if t := &d.tenants[i]; t.doom > 0 && t.doom <= count {
					there = there.plus(t.room)
				}
			}
			return p.share(e, d, d.offers(e, there))
		}
	}
	if len(doomed) == 0 || find(without(len(doomed))) == nil {
		return ""
	}
	count := 1 + sort.Search(len(doomed)-1, func(i int) bool { return find(without(i+1)) != nil })
	seats := find(without(count))
	reason := "it starts when a farm's workers have ended their tasks"
	for _, s := range seats {
		p.clear(s, e, count)
		if slices.ContainsFunc(s.tenants, func(t tenant) bool { return t.doom > 0 && t.isDisplaced() }) {
			reason = "other jobs are being moved or parked to make room for it"
		}
	}
	p.promise(e, seats)
	p.takeTurn(e)
	p.overtake(e.edit())
	// Or a farm's next worker would take back at once what the farm has given.
	e.Overtook = slices.DeleteFunc(e.Overtook, func(id model.JobID) bool { return p.byID[id].crew != nil })
	e.Preempting = true
	return reason
}

// doom lists and numbers the jobs that would give way to one, those that should do so first.
func (p *planning) doom(e *Entry) (doomed []*Entry) {
	suits := p.classOf(e).has
	victims := p.possibleVictims()
	p.spend(3 * len(victims))
	var counted []*Entry
	for _, yields := range slices.Concat(
		[]func(*Entry) bool{func(v *Entry) bool { return v.isGoing() && !outranks(v, e) }},
		p.retirements(e),
		[]func(*Entry) bool{
			func(v *Entry) bool { return !v.isGoing() && v.owesWayTo(e) },
			func(v *Entry) bool { return !v.isGoing() && p.mustYield(v, e) },
		},
	) {
		for _, v := range victims {
			if v.doom > 0 || v.Entry == e || !yields(v.Entry) || !slices.ContainsFunc(v.desks, func(d *desk) bool { return d.open && suits[d.index] }) {
				continue
			}
			doomed = append(doomed, v.Entry)
			// The policy must see what the owner would be left with.
			if v.doom = len(doomed); !v.isGoing() {
				counted = append(counted, v.Entry)
				v.count(-1)
			}
		}
	}
	for _, v := range counted {
		v.count(1)
	}
	return doomed
}

type victim struct {
	*Entry
	desks []*desk
}

// possibleVictims puts the least deserving first, and one owner's host by host, so that whole hosts come free.
func (p *planning) possibleVictims() []victim {
	if p.victims != nil {
		return p.victims
	}
	p.victims = []victim{}
	for _, e := range p.entries {
		if !e.canGiveWay() && !e.isLeaving() && !e.isWorking() {
			continue
		}
		v := victim{Entry: e}
		for i := range e.Parts {
			if d := p.lab.find(e.Parts[i].Host.Name); d != nil && e.Parts[i].Live() {
				v.desks = append(v.desks, d)
			}
		}
		if len(v.desks) > 0 {
			p.victims = append(p.victims, v)
		}
	}
	slices.SortFunc(p.victims, func(a, b victim) int {
		if order := cmp.Or(a.rank-b.rank, b.Account.Cores*a.Account.Weight-a.Account.Cores*b.Account.Weight); order != 0 {
			return order
		}
		return cmp.Or(a.Request.Priority-b.Request.Priority, b.desks[0].index-a.desks[0].index, int(b.ID-a.ID))
	})
	return p.victims
}

// clear ousts from a seat's host as few of the first doomed jobs as will do.
func (p *planning) clear(s seat, e *Entry, count int) {
	slices.SortStableFunc(s.tenants, func(a, b tenant) int { return a.doom - b.doom })
	for i := range s.tenants {
		t := &s.tenants[i]
		if t.doom == 0 || t.doom > count || s.lacks(p.share(e, s.desk, s.free), &e.Request, &s.part) == "" {
			continue
		}
		s.vacating = s.vacating.plus(t.room)
		s.free, t.room = s.free.plus(t.room), room{}
		if t.yielded || t.isWorking() && !p.isOutOfTime(t.Entry, e) {
			t.retireFor(e)
			continue
		}
		job := t.edit()
		if !job.Displaced {
			t.count(-1)
			job.Displaced, job.Overtook = true, nil
			job.Note(p.now, "preempted for job %d, of %s", e.ID, e.Owner.Name)
		}
		if part := &job.Parts[t.part]; part.Live() && part.Host.Name == s.Name {
			part.Ousted = cmp.Or(part.Ousted, fmt.Sprint(givesWay, e.ID))
		}
	}
}

// recallOusting withdraws the order from a part that has left, and from a job that cannot be saved.
func recallOusting(job *model.Job) {
	// A job is no longer Displaced once its other parts have new hosts.
	givingWay := job.Displaced || slices.ContainsFunc(job.Parts, func(part model.Part) bool { return strings.HasPrefix(part.Ousted, givesWay) })
	stuck := givingWay && hasPart(job, model.PartSuspended)
	leaving := false
	for i := range job.Parts {
		part := &job.Parts[i]
		if !part.Live() || stuck && strings.HasPrefix(part.Ousted, givesWay) {
			part.Ousted = ""
		}
		leaving = leaving || part.Ousted != "" || !part.Placed()
	}
	job.Unsavable, job.Displaced = job.Unsavable || stuck, job.Displaced && !stuck && leaving
}
