package schedule

import (
	"cmp"
	"slices"
	"time"
)

// patience is how long an owner's oldest job may be passed over for their later ones. The use that
// those bring could otherwise keep it from the front for ever.
const patience = 24 * time.Hour

// The tiers of the queue. The policy orders only the last.
const (
	preempting = iota - 3
	underWay
	atTheFront
	inLine
)

// order puts the jobs that lack hosts in the order in which they are served.
func (p *planning) order(waiting []*Entry) []*Entry {
	slices.SortFunc(waiting, compareAges)
	p.vet(waiting)
	lines := map[*Standing][]*Entry{}
	for _, e := range waiting {
		lines[e.User] = append(lines[e.User], e)
	}
	overdue := p.overdue(lines)
	for _, line := range lines {
		slices.SortStableFunc(line, func(a, b *Entry) int { return b.Request.Priority - a.Request.Priority })
		for _, e := range line {
			if e.Preempting {
				e.tier = preempting
			} else if !e.Displaced && (!e.Started.IsZero() || e.hasPlacedPart()) {
				e.tier = underWay
			} else if (!e.Turn.IsZero() || overdue[e]) && e.Request.Priority == line[0].Request.Priority {
				e.tier = atTheFront
			}
		}
	}
	// An owner's priorities say which of their jobs gets each of their places.
	for i, e := range waiting {
		waiting[i], lines[e.User] = lines[e.User][0], lines[e.User][1:]
	}
	p.policy.Order(waiting)
	var ahead, rest, behind []*Entry
	for _, e := range waiting {
		switch {
		case e.rank < 0:
			behind = append(behind, e)
		case e.rank > 0 || e.tier != inLine:
			ahead = append(ahead, e)
		default:
			rest = append(rest, e)
		}
	}
	for _, some := range [][]*Entry{ahead, behind} {
		slices.SortStableFunc(some, func(a, b *Entry) int {
			order := cmp.Or(b.rank-a.rank, a.tier-b.tier)
			if order != 0 || a.tier == inLine {
				return order
			}
			// Of two whose turns came in one plan, the later has overtaken the earlier too.
			return cmp.Or(compareBools(a.Turn.IsZero(), b.Turn.IsZero()), a.Turn.Compare(b.Turn), len(a.Overtook)-len(b.Overtook), compareAges(a, b))
		})
	}
	return slices.Concat(ahead, rest, behind)
}

// compareAges gives the tasks of a series the age of that.
func compareAges(a, b *Entry) int { return slices.Compare(a.age[:], b.age[:]) }

func (p *planning) overdue(lines map[*Standing][]*Entry) map[*Entry]bool {
	overdue := map[*Entry]bool{}
	for _, e := range p.entries {
		if e.Stay == 0 {
			continue
		}
		if line := lines[e.User]; len(line) > 0 && compareAges(line[0], e) < 0 && p.since(line[0].Submitted) >= patience {
			overdue[line[0]] = true
		}
	}
	return overdue
}

// vet finds the oldest jobs that are Stalled, and what each owner's others want.
func (p *planning) vet(waiting []*Entry) {
	stalled := map[shape]bool{}
	for _, e := range waiting {
		if p.turnTo(vetting) {
			key := shapeOf(e)
			key.priority, key.favoured = 0, false
			known, vetted := stalled[key]
			if e.Stalled = known; !vetted || len(e.Parts) > 0 {
				e.Stalled = p.searchFor(e)(emptied(e)) == nil
			}
			if len(e.Parts) == 0 {
				stalled[key] = e.Stalled
			}
		}
		if !e.Stalled {
			if e.User.Wanted += e.cores; e.Account != e.User {
				e.Account.Wanted += e.cores
			}
		}
	}
}
