package schedule

import (
	"cmp"
	"slices"

	"lull/model"
)

// A seat is a host for one part. For a job that has yet to start, it also says what the part is.
type seat struct {
	*desk
	index int
	part  model.Part
}

// An outlook gives the room that a job would have on a desk: now, later, or if others gave way.
type outlook func(*desk) room

// A search finds a seat for every part that a job lacks, or gives nil.
type search func(outlook) []seat

func (p *planning) searchFor(e *Entry) search {
	if len(e.Parts) > 0 {
		return p.reseating(e)
	}
	c := p.classOf(e)
	return func(there outlook) []seat { return p.seat(&e.Request, c, there) }
}

// An option is a host, and the ranks that it would hold.
type option struct {
	*member
	holds int
}

// seat splits a job that has yet to start into parts. What matters most comes first: the owner's
// preference, for a long job that no one is logged in, and then all that fill does.
func (p *planning) seat(r *model.Request, c *class, there outlook) []seat {
	p.spend(len(c.members))
	options, attended := p.options[:0], false
	for i := range c.members {
		m := &c.members[i]
		if holds := m.holds(there(m.desk), r); holds > 0 {
			options, attended = append(options, option{m, holds}), attended || m.attended
		}
	}
	if p.options = options; !mayHold(r, options) {
		return nil
	}
	preferred, unattended := func(o option) bool { return o.preferred }, func(o option) bool { return !o.attended }
	for _, tier := range []struct {
		matters bool
		has     func(option) bool
	}{
		{c.prefers && c.long && attended, func(o option) bool { return preferred(o) && unattended(o) }},
		{c.prefers, preferred},
		{c.long && attended, unattended},
	} {
		if !tier.matters {
			continue
		}
		pool := p.only(options, tier.has)
		if seats := p.seatAmong(r, pool); seats != nil {
			return seats
		}
	}
	return p.seatAmong(r, options)
}

func (p *planning) only(options []option, wanted func(option) bool) (kept []option) {
	p.spend(len(options))
	for _, o := range options {
		if wanted(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

func mayHold(r *model.Request, options []option) bool {
	ranks := 0
	for _, o := range options {
		ranks += o.holds
	}
	return ranks >= r.Ranks && len(options) >= r.Hosts
}

// seatAmong takes one host if that will do. A job on several runs at the pace of the slowest, so
// it gets the fastest that are of like speed, or else as few slow ones as it can.
func (p *planning) seatAmong(r *model.Request, options []option) []seat {
	if !mayHold(r, options) {
		return nil
	}
	if r.Hosts <= 1 && len(r.Groups) == 0 {
		if seats := seatAlone(r, options); seats != nil || r.Hosts == 1 {
			return seats
		}
	}
	for _, alike := range []bool{true, false} {
		for band := range p.bands {
			if !alike && band == 0 {
				continue
			}
			pool := p.only(options, func(o option) bool { return o.band == band || !alike && o.band < band })
			if seats := p.seatTogether(r, pool); seats != nil {
				return seats
			}
		}
	}
	return nil
}

// seatAlone takes the fullest of the best hosts, which keeps the others free for moves.
func seatAlone(r *model.Request, options []option) []seat {
	var best *member
	for _, o := range options {
		if best != nil && o.rank != best.rank {
			break
		}
		if o.holds >= r.Ranks && (best == nil || o.free.cores < best.free.cores) {
			best = o.member
		}
	}
	if best == nil {
		return nil
	}
	return []seat{{desk: best.desk, part: model.Part{Ranks: r.Ranks}}}
}

// seatTogether looks on one switch, then in one room, and then anywhere.
func (p *planning) seatTogether(r *model.Request, options []option) []seat {
	for level := 0; level <= len(p.labelled) && mayHold(r, options); level++ {
		anywhere := level == len(p.labelled)
		if !anywhere && !p.labelled[level] {
			continue
		}
		p.spend(sortCost * len(options))
		var pools [][]option
		poolOf := map[[2]int]int{}
		for _, o := range options {
			key := [2]int{o.alike, 0}
			if !anywhere {
				if key[1] = o.near[level]; key[1] == 0 {
					continue
				}
			}
			if poolOf[key] == 0 {
				pools = append(pools, nil)
				poolOf[key] = len(pools)
			}
			pools[poolOf[key]-1] = append(pools[poolOf[key]-1], o)
		}
		for _, pool := range pools {
			if seats := p.fill(r, pool); seats != nil {
				return seats
			}
		}
	}
	return nil
}

// fill takes as few hosts as will do, or as many as were asked for in shares as even as can be.
func (p *planning) fill(r *model.Request, options []option) []seat {
	if !mayHold(r, options) {
		return nil
	}
	if len(r.Groups) > 0 {
		return p.fillGroups(r, options)
	}
	for _, enough := range []int{(r.Ranks-1)/max(r.Hosts, 1) + 1, r.Ranks} {
		slices.SortFunc(options, func(a, b option) int {
			if more := min(b.holds, enough) - min(a.holds, enough); more != 0 {
				return more
			}
			return cmp.Or(compareBools(b.preferred, a.preferred), a.rank-b.rank, a.free.cores-b.free.cores, a.index-b.index)
		})
		fits := make([]int, min(len(options), model.MaxHosts))
		for i := range fits {
			fits[i] = min(options[i].holds, enough)
		}
		var seats []seat
		for i, ranks := range r.Split(fits) {
			seats = append(seats, seat{options[i].desk, i, model.Part{Ranks: ranks}})
		}
		if seats != nil {
			return seats
		}
	}
	return nil
}

func (p *planning) fillGroups(r *model.Request, options []option) []seat {
	var seats []seat
	var choices [][]*desk
	for number, group := range r.Groups {
		p.spend(len(options))
		var able []*desk
		meets := p.meet(group.Needs)
		for _, o := range options {
			// The other groups cannot take more than this many.
			if len(able) < r.Hosts && o.holds >= group.PerHost && meets[o.index] {
				able = append(able, o.desk)
			}
		}
		for range group.Hosts {
			seats = append(seats, seat{index: len(seats), part: model.Part{Ranks: group.PerHost, Group: number}})
			choices = append(choices, able)
		}
	}
	return match(seats, choices)
}

// match gives each seat a desk of its own from its choices, or returns nil if that cannot be done.
func match(seats []seat, choices [][]*desk) []seat {
	chosen := map[*desk]int{}
	var settle func(i int, tried map[*desk]bool) bool
	settle = func(i int, tried map[*desk]bool) bool {
		// A vacant desk comes first, so that no part loses its favourite without need.
		for _, displace := range []bool{false, true} {
			for _, d := range choices[i] {
				other, taken := chosen[d]
				if taken != displace || tried[d] {
					continue
				}
				if tried[d] = true; !taken || settle(other, tried) {
					chosen[d], seats[i].desk = i, d
					return true
				}
			}
		}
		return false
	}
	for i := range seats {
		if !settle(i, map[*desk]bool{}) {
			return nil
		}
	}
	return seats
}
