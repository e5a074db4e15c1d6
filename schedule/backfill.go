package schedule

import (
	"slices"
	"sort"
	"time"

	"lull/model"
)

// grudge outlasts a long weekend, so that a job which has had its turn spoilt is sure of the next.
const grudge = 4 * 24 * time.Hour

// A booking keeps hosts for a job that other jobs stand in the way of. A later job may use them if
// it ends in time, or fits beside it. Since preemption loses no work, one may also borrow them.
type booking struct {
	*Entry
	// at is how long from now the job can start.
	at time.Duration
	// lends is set if a job with a time limit may borrow, and lendsFreely if any may.
	lends, lendsFreely bool
}

// offers gives some room on a desk, if the job may have any there now or once the host is awake.
func (d *desk) offers(e *Entry, there room) room {
	if !d.open && !d.dormant || d.reservedAgainst(e) != nil {
		return room{}
	}
	return there
}

func (p *planning) present(e *Entry) outlook { return func(d *desk) room { return p.roomNow(e, d) } }

// emptied is the lab as it would be for a job if there were no other.
func emptied(e *Entry) outlook { return func(d *desk) room { return d.offers(e, d.whole) } }

// mayPass reports whether a job that waits for people would soon be rid of this one.
func (e *Entry) mayPass() bool { return e.isPreemptible() || e.Left <= shortJob || len(e.Parts) > 0 }

// roomNow is what the job may take on a desk in this plan.
func (p *planning) roomNow(e *Entry, d *desk) room {
	if !d.open || d.free.cores <= 0 {
		return room{}
	}
	return p.share(e, d, d.offers(e, d.free.less(d.vacating)))
}

// share is how much of some room a job may take without delaying the jobs ahead of it.
func (p *planning) share(e *Entry, d *desk, there room) room {
	b := d.booking
	switch {
	case d.awaited != nil && !e.mayPass():
		return room{}
	case b == nil, b.at < unknown && e.Left <= b.at:
		return there
	case e.hasPlacedPart():
		return there // the job ahead may be waiting for that part's host
	case e.before.Preempting:
		return there // or the job that left for it would borrow the room, and be preempted again
	case e.isPreemptible() && (e.crew == nil || b.crew == nil) && (b.lendsFreely || b.lends && (len(e.Parts) > 0 && !e.Displaced || b.at == unknown && e.Left < unknown)):
		return there
	case b.at == unknown:
		return room{}
	}
	spare := d.roomAt(b.Entry, b.at)
	return room{min(there.cores, spare.cores), min(there.mem, spare.mem), there.disk}
}

// roomAt is what will be free for a job if every other uses all its time, and those ahead start first.
func (d *desk) roomAt(e *Entry, at time.Duration) room {
	there := d.free
	for i := range d.tenants {
		if t := &d.tenants[i]; t.until <= at || t.owesWayTo(e) {
			there = there.plus(t.room)
		}
	}
	for i := range d.booked {
		if t := &d.booked[i]; t.until > at {
			there = there.less(t.room)
		}
	}
	return there
}

// book keeps hosts for a job, and reports whether it is behind others for them.
func (p *planning) book(e *Entry, find search) (behind bool) {
	p.bookings++
	b := &booking{Entry: e, at: unknown}
	usable, ends, thwarted := p.usable(e), []time.Duration{0}, false
	for _, d := range usable {
		p.spend(len(d.tenants))
		for _, t := range d.tenants {
			if ends = append(ends, t.until); !t.isPreemptible() && slices.Contains(t.Overtook, e.ID) {
				thwarted = thwarted || t.Unsavable
				if p.since(e.Thwarted) > time.Hour {
					e.edit().Thwarted = p.now
				}
			}
		}
		for _, t := range d.booked {
			ends = append(ends, t.until)
		}
	}
	ends = slices.DeleteFunc(ends, func(end time.Duration) bool { return end >= unknown })
	slices.Sort(ends)
	ends = slices.Compact(ends)
	seatsAt := func(at time.Duration) []seat {
		return find(func(d *desk) room {
			if p.spend(len(d.tenants)); d.booking != nil && d.booking.at == unknown {
				return room{}
			}
			return d.offers(e, d.roomAt(e, at))
		})
	}
	// With no end in sight, whichever hosts come free first will do.
	kept := usable
	if seatsAt(ends[len(ends)-1]) != nil {
		b.at, kept = ends[sort.Search(len(ends)-1, func(i int) bool { return seatsAt(ends[i]) != nil })], nil
		until := never
		if e.Left < unknown {
			until = b.at + e.Left
		}
		for _, s := range seatsAt(b.at) {
			s.booked, kept = append(s.booked, tenant{e, s.index, s.roomFor(&e.Request, &s.part), until}), append(kept, s.desk)
		}
	}
	for _, d := range kept {
		if e.crew != nil && !d.isWorthKeepingFor(e) {
			continue
		}
		if behind = behind || d.booking != nil; d.booking == nil {
			// Were it to lose its place now, the cores that stand idle for it would have done so in vain.
			if d.booking, e.keepsHosts = b, true; d.free.cores > 0 {
				p.takeTurn(e)
			}
		}
	}
	grace := p.sharing.PreemptAfter
	b.lends = !e.Turn.IsZero() && !thwarted
	b.lendsFreely = b.lends && grace > 0 && b.at > grace && p.since(e.Turn) >= grace
	// A reservation that begins first may take any of its hosts.
	if e.ID == p.asked && !slices.ContainsFunc(p.Snapshot.Reservations, func(r model.Reservation) bool { return r.Start.After(p.now) && r.Start.Sub(p.now) <= b.at }) {
		p.expected = b.at
	}
	return behind
}

// isWorthKeepingFor reports whether a worker would get in once the jobs there have ended. Other workers
// never do, and a farm always has one that waits, so any other booking would shut later jobs out for good.
func (d *desk) isWorthKeepingFor(worker *Entry) bool {
	there := d.free
	for i := range d.tenants {
		if t := &d.tenants[i]; t.crew == nil {
			there = there.plus(t.room)
		}
	}
	return d.free.cores > 0 && d.holds(there, &worker.Request) > 0
}

// usable lists the hosts that could take a part that the job lacks, if it were not for other jobs.
func (p *planning) usable(e *Entry) (usable []*desk) {
	r, seen := &e.Request, make([]bool, len(p.lab.desks))
	add := func(d *desk, fits bool) {
		if fits && !seen[d.index] {
			usable, seen[d.index] = append(usable, d), true
		}
	}
	unseen := func(d *desk) room {
		if seen[d.index] {
			return room{}
		}
		return d.offers(e, d.whole)
	}
	for i := range e.Parts {
		if !e.Parts[i].Placed() {
			for d := range p.homes(e, i, unseen) {
				add(d, true)
			}
		}
	}
	if len(e.Parts) > 0 {
		return usable
	}
	for _, m := range p.classOf(e).members {
		holds := m.holds(m.offers(e, m.whole), r)
		add(m.desk, len(r.Groups) == 0 && holds > 0 && (r.Hosts != 1 || holds == r.Ranks))
		for _, group := range r.Groups {
			add(m.desk, holds >= group.PerHost && p.meet(group.Needs)[m.index])
		}
	}
	return usable
}

// awaitPeople lets other jobs go first, though not those that would spoil the job's turn once more.
func (p *planning) awaitPeople(e *Entry) {
	if !e.User.awaitsPeople && p.bookings == 0 && e.crew == nil {
		p.awaitingPeople, e.User.awaitsPeople = append(p.awaitingPeople, e), true
	}
	if !e.Turn.IsZero() && p.since(e.Thwarted) < grudge {
		for _, d := range p.usable(e) {
			d.awaited = e
		}
	}
}
