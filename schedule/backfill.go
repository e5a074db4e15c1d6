package schedule

import (
	"slices"
	"sort"
	"time"
)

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
	if !d.open && !d.dormant || d.isReservedAgainst(e) {
		return room{}
	}
	return there
}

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
	case b == nil, b.at < unknown && e.Left <= b.at:
		return there
	case e.hasPlacedPart():
		return there // the job ahead may be waiting for that part's host
	case e.Request.OnEvict.Saves() && !e.Unsavable && (b.lendsFreely || b.lends && (len(e.Parts) > 0 && !e.Displaced || b.at == unknown && e.Left < unknown)):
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
			ends, thwarted = append(ends, t.until), thwarted || t.Unsavable && slices.Contains(t.Overtook, e.ID)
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
		if behind = behind || d.booking != nil; d.booking == nil {
			// Were it to lose its place now, the cores that stand idle for it would have done so in vain.
			if d.booking = b; d.free.cores > 0 {
				p.takeTurn(e)
			}
		}
	}
	grace := p.sharing.PreemptAfter
	b.lends = !e.Turn.IsZero() && !thwarted
	b.lendsFreely = b.lends && grace > 0 && b.at > grace && p.since(e.Turn) >= grace
	if e.ID == p.asked {
		p.expected = b.at
	}
	return behind
}

// usable lists the hosts that could take a part that the job lacks, if it were not for other jobs.
func (p *planning) usable(e *Entry) (usable []*desk) {
	r, seen := &e.Request, make([]bool, len(p.lab.desks))
	add := func(d *desk, fits bool) {
		if fits && !seen[d.index] {
			usable, seen[d.index] = append(usable, d), true
		}
	}
	for i := range e.Parts {
		if part := &e.Parts[i]; !part.Placed() {
			for _, d := range p.homesFor(e, i) {
				add(d, d.lacks(d.offers(e, d.whole()), r, part) == "")
			}
		}
	}
	if len(e.Parts) > 0 {
		return usable
	}
	for _, m := range p.classOf(e).members {
		holds := m.holds(m.offers(e, m.whole()), r)
		add(m.desk, len(r.Groups) == 0 && holds > 0 && (r.Hosts != 1 || holds == r.Ranks))
		for _, group := range r.Groups {
			add(m.desk, holds >= group.PerHost && p.meet(group.Needs)[m.index])
		}
	}
	return usable
}
