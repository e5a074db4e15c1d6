package schedule

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"lull/model"
)

const reservedFor = "the host is reserved for "

// reservedAgainst gives a reservation that keeps the job off the desk, or nil. One that clears it comes first.
func (d *desk) reservedAgainst(e *Entry) (against *model.Reservation) {
	for _, r := range d.reservations {
		if !slices.Contains(r.Users, e.Owner.Name) && (against == nil || against.LetFinish) {
			against = r
		}
	}
	return against
}

// reserve gives each reservation that is in a spell its hosts, and has the parts there leave.
func (p *planning) reserve() {
	var current []*model.Reservation
	for _, r := range p.Snapshot.Reservations {
		if r.Length > 0 && !p.now.Before(r.Start.Add(r.Length)) {
			if r.Start, r.Held = r.Every.Next(r.Start, p.now.Add(-r.Length)), nil; r.Start.IsZero() {
				p.Spent = append(p.Spent, r)
				continue
			}
		}
		current = append(current, &r)
	}
	// Those with no choice of hosts go first, and then each keeps what it has before any takes more.
	slices.SortStableFunc(current, func(a, b *model.Reservation) int { return compareBools(a.Count > 0, b.Count > 0) })
	for _, r := range current {
		p.keepHeld(r)
	}
	for _, r := range current {
		p.holdMore(r)
		p.Wanted = append(p.Wanted, r.Held...)
		stored := p.Snapshot.Reservations[slices.IndexFunc(p.Snapshot.Reservations, func(other model.Reservation) bool { return other.Name == r.Name })]
		if !r.Start.Equal(stored.Start) || !slices.Equal(r.Held, stored.Held) {
			p.Decision.Reservations = append(p.Decision.Reservations, *r)
		}
	}
	for _, d := range p.lab.desks {
		p.oustFromReserved(d)
	}
}

func (p *planning) suitsReservation(r *model.Reservation, d *desk) bool {
	return d.Offer.Cores > 0 && (len(r.Hosts) == 0 || slices.Contains(r.Hosts, d.Name)) && p.meet(r.Needs)[d.index]
}

func (p *planning) keepHeld(r *model.Reservation) {
	before := r.Held
	if r.Held = nil; !r.Active(p.now) {
		return
	}
	for _, d := range p.lab.desks {
		// A host that goes down stays held: a class may have booted it into something else.
		if _, held := slices.BinarySearch(before, d.Name); p.suitsReservation(r, d) && (r.Count == 0 || held && len(d.reservations) == 0) {
			r.Held, d.reservations = append(r.Held, d.Name), append(d.reservations, r)
		}
	}
}

// holdMore takes the hosts that are soonest clear, and of those the ones that disturb least work.
func (p *planning) holdMore(r *model.Reservation) {
	if !r.Active(p.now) || len(r.Held) >= r.Count {
		return
	}
	able := slices.DeleteFunc(slices.Clone(p.lab.desks), func(d *desk) bool {
		return len(d.reservations) > 0 || d.State == model.HostDown || !p.suitsReservation(r, d)
	})
	clearIn := func(d *desk) (longest time.Duration) {
		for _, t := range d.tenants {
			if (r.LetFinish || !t.isPreemptible()) && t.crew == nil {
				longest = max(longest, t.until)
			}
		}
		return longest
	}
	slices.SortStableFunc(able, func(a, b *desk) int {
		return cmp.Or(
			compareBools(!a.open && !a.dormant, !b.open && !b.dormant), cmp.Compare(clearIn(a), clearIn(b)),
			(a.Offer.Cores-a.free.cores)-(b.Offer.Cores-b.free.cores), compareBools(a.dormant, b.dormant))
	})
	for _, d := range able[:min(len(able), r.Count-len(r.Held))] {
		r.Held, d.reservations = append(r.Held, d.Name), append(d.reservations, r)
	}
	slices.Sort(r.Held)
}

func (p *planning) oustFromReserved(d *desk) {
	for _, t := range d.tenants {
		part := &t.Parts[t.part]
		if !part.Live() || part.Host.Name != d.Name || t.Recovery != nil {
			continue
		}
		against := d.reservedAgainst(t.Entry)
		switch must := against != nil && !against.LetFinish; {
		case must && part.Ousted == "":
			t.edit().Parts[t.part].Ousted = reservedFor + against.Name
		case !must && strings.HasPrefix(part.Ousted, reservedFor):
			t.edit().Parts[t.part].Ousted = ""
		}
	}
}
