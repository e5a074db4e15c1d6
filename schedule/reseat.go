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
	var homes [][]*desk
	for i, part := range e.Parts {
		if !part.Placed() {
			lacking, homes = append(lacking, seat{index: i, part: part}), append(homes, p.homesFor(e, i))
		}
	}
	// With no part in place, the job may go wherever enough hosts are alike.
	values := p.valuesOf(e.Request.Same)
	var kinds []string
	seen := map[string]bool{}
	for _, d := range homes[0] {
		if value := values[d.index]; !seen[value] {
			kinds, seen[value] = append(kinds, value), true
		}
	}
	return func(there outlook) []seat {
		choices := map[string][][]*desk{}
		for i := range lacking {
			p.spend(sortCost * len(homes[i]))
			for _, d := range homes[i] {
				kind := values[d.index]
				if d.lacks(there(d), &e.Request, &lacking[i].part) != "" {
					continue
				}
				if choices[kind] == nil {
					choices[kind] = make([][]*desk, len(lacking))
				}
				choices[kind][i] = append(choices[kind][i], d)
			}
		}
		for _, kind := range kinds {
			if choices[kind] != nil && match(lacking, choices[kind]) != nil {
				return slices.Clone(lacking)
			}
		}
		return nil
	}
}

// homesFor lists the hosts that suit a part, whoever is there now, best first.
func (p *planning) homesFor(e *Entry, index int) (homes []*desk) {
	members := slices.DeleteFunc(slices.Clone(p.classOf(e).members), func(m member) bool {
		return first(p.misfits(e, index, m.desk)) != "" || p.refusal(&e.Parts[index], m.desk) != ""
	})
	p.spend(evaluateCost * len(p.lab.desks))
	part, peer, slowest := &e.Parts[index], (*desk)(nil), 0
	for i, other := range e.Parts {
		if d := p.lab.find(other.Location().Name); d != nil && i != index {
			peer, slowest = d, max(slowest, d.band)
		}
	}
	merit := func(m member) int {
		switch {
		case slices.ContainsFunc(part.Refusals, func(r model.Refusal) bool { return r.Host == m.Name }):
			return -2
		case part.Move != nil && m.Name == part.Move.To:
			return 2
		case part.Move != nil && m.Name == part.Host.Name:
			return -1
		case m.Name == part.Host.Name: // the image is there
			return 1
		}
		return 0
	}
	slices.SortStableFunc(members, func(a, b member) int {
		order := cmp.Or(compareBools(a.dormant, b.dormant), merit(b)-merit(a), compareBools(b.preferred, a.preferred))
		if order != 0 || peer == nil {
			return order
		}
		return cmp.Or(
			compareBools(a.LoggedIn, b.LoggedIn), max(a.band, slowest)-max(b.band, slowest),
			compareBools(a.near[0] != peer.near[0], b.near[0] != peer.near[0]), compareBools(a.near[1] != peer.near[1], b.near[1] != peer.near[1]))
	})
	for _, m := range members {
		homes = append(homes, m.desk)
	}
	return homes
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

func first(words iter.Seq[string]) string {
	for word := range words {
		return word
	}
	return ""
}
