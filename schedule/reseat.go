package schedule

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

// How long a host that turned a part down is left alone. What it lacked takes an admin to mend.
const (
	unfitPause   = 2 * time.Minute
	failurePause = 5 * time.Second
)

const hasAPart = "has a part of this job"

// reseating searches for the parts of a job that has had hosts before.
func (p *planning) reseating(e *Entry) search {
	var lacking []seat
	fewest := e.Request.Ranks
	for i, part := range e.Parts {
		if !part.Placed() {
			lacking, fewest = append(lacking, seat{index: i, part: part}), min(fewest, part.Ranks)
		}
	}
	members, values := p.classOf(e).members, p.valuesOf(e.Request.Same)
	return func(there outlook) []seat {
		p.spend(len(members))
		able := 0
		for _, m := range members {
			able += compareBools(there(m.desk).cores >= fewest*e.Request.Threads, false)
		}
		if able < len(lacking) {
			return nil
		}
		// With no part in place, the job may go wherever enough hosts are alike.
		var kinds []string
		choices := map[string][][]*desk{}
		for i, s := range lacking {
			found := 0
			for d := range p.homes(e, s.index, there) {
				kind := values[d.index]
				if choices[kind] == nil {
					kinds, choices[kind] = append(kinds, kind), make([][]*desk, len(lacking))
				}
				choices[kind][i] = append(choices[kind][i], d)
				// The other parts cannot take more than this many.
				if found++; found == len(lacking) && e.Request.Same == "" {
					break
				}
			}
			if found == 0 {
				return nil
			}
		}
		for _, kind := range kinds {
			if match(lacking, choices[kind]) != nil {
				return slices.Clone(lacking)
			}
		}
		return nil
	}
}

// homes gives the hosts that suit a part and have room for it, best first.
func (p *planning) homes(e *Entry, index int, there outlook) iter.Seq[*desk] {
	return func(yield func(*desk) bool) {
		part := &e.Parts[index]
		offer := func(d *desk) bool {
			if p.spend(1); d.lacks(there(d), &e.Request, part) != "" {
				return true
			}
			p.spend(evaluateCost + len(e.Parts)/4)
			return first(p.misfits(e, index, d)) != "" || p.refusal(part, d) != "" || yield(d)
		}
		// Its image is on its last host, unless it is to leave that, and on its way to its heir.
		favourite, shunned := p.lab.find(part.Host.Name), []*desk{}
		if part.Move != nil {
			favourite, shunned = p.lab.find(part.Move.To), append(shunned, favourite)
		}
		for _, refusal := range part.Refusals {
			shunned = append(shunned, p.lab.find(refusal.Host))
		}
		var favoured []*desk
		for _, d := range []*desk{favourite, p.lab.find(part.Heir)} {
			if d == nil || !p.classOf(e).has[d.index] || slices.Contains(shunned, d) || slices.Contains(favoured, d) {
				continue
			}
			if favoured = append(favoured, d); !offer(d) {
				return
			}
		}
		for _, lastResort := range []bool{false, true} {
			for _, m := range p.nearFirst(e) {
				if !slices.Contains(favoured, m.desk) && slices.Contains(shunned, m.desk) == lastResort && !offer(m.desk) {
					return
				}
			}
			if len(shunned) == 0 {
				return
			}
		}
	}
}

// nearFirst puts first the hosts that are no slower than the job's own, and close to them.
func (p *planning) nearFirst(e *Entry) []member {
	if e.neighbours != nil {
		return e.neighbours
	}
	var peer *desk
	slowest := 0
	e.neighbours = p.classOf(e).members
	for i := range e.Parts {
		if d := p.lab.find(e.Parts[i].Location().Name); d != nil {
			if slowest = max(slowest, d.band); peer == nil || e.Parts[i].Placed() {
				peer = d
			}
		}
	}
	if peer == nil || len(e.Parts) == 1 {
		return e.neighbours
	}
	p.spend(sortCost * len(e.neighbours))
	e.neighbours = slices.SortedStableFunc(slices.Values(e.neighbours), func(a, b member) int {
		return cmp.Or(
			compareBools(a.dormant, b.dormant), compareBools(b.preferred, a.preferred),
			compareBools(a.LoggedIn, b.LoggedIn), max(a.band, slowest)-max(b.band, slowest),
			compareBools(a.near[0] != peer.near[0], b.near[0] != peer.near[0]), compareBools(a.near[1] != peer.near[1], b.near[1] != peer.near[1]))
	})
	return e.neighbours
}

// misfits says why a host that suits the job does not suit one of its parts, in words that follow its name and a colon.
func (p *planning) misfits(e *Entry, index int, d *desk) iter.Seq[string] {
	return func(yield func(string) bool) {
		part, r := &e.Parts[index], &e.Request
		say := func(applies bool, obstacle string) bool { return !applies || yield(obstacle) }
		// A part that has yet to leave will need what its host has.
		from, criu := "", 0
		source := p.lab.find(part.Location().Name)
		if part.Image != nil {
			from, criu = part.Image.CPU, part.Image.CRIU
		} else if source != nil && part.Placed() {
			from, criu = source.Facts.CPU, source.CRIU
		}
		here, unlike := false, false
		for i := range e.Parts {
			if other := &e.Parts[i]; other.Placed() {
				there := p.lab.find(other.Location().Name)
				here = here || there == d
				unlike = unlike || r.Same != "" && i != index && there != nil && p.valuesOf(r.Same)[there.index] != p.valuesOf(r.Same)[d.index]
			}
		}
		tied := r.OnEvict.Kind == model.EvictPark && part.Image != nil && source != nil &&
			part.Move == nil && !e.Rewinding && part.Reason != lifecycle.ShortOfMemory
		poorer := p.cpuObstacle(from, d, r.CPULevel)
		_ = say(here, hasAPart) &&
			say(tied && d != source, "not its own host, for which it waits under --on-evict park") &&
			say(len(r.Groups) > 0 && !p.meet(r.Groups[part.Group].Needs)[d.index], "does not meet the needs of its group") &&
			say(unlike, "unlike its other hosts in "+r.Same) &&
			say(poorer != "", poorer) &&
			say(d.CRIU < criu, "has an older CRIU")
	}
}

// refusal gives the reason for which a host has lately turned the part down, if it has.
func (p *planning) refusal(part *model.Part, d *desk) string {
	for _, refusal := range slices.Backward(part.Refusals) {
		if age := p.since(refusal.At); refusal.Host == d.Name && (age < failurePause || refusal.Unfit && age < unfitPause) {
			return refusal.Reason
		}
	}
	return ""
}

func first[T any](all iter.Seq[T]) (one T) {
	for one = range all {
		break
	}
	return one
}
