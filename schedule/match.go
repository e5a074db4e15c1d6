package schedule

import (
	"cmp"
	"slices"
	"time"

	"lull/model"
	"lull/model/cpu"
	"lull/model/needs"
)

const (
	// shortJob is the longest time limit for which the risk of an eviction does not matter.
	shortJob = time.Hour
	// Hosts are of like speed down to this percentage of the fastest among them.
	likeSpeed = 85
)

// matching remembers what a plan has worked out about the hosts, which many jobs have in common.
type matching struct {
	// meeting says, by expression and desk, which hosts meet it. values does so for the facts of --same.
	meeting      map[string][]bool
	values       map[string][]string
	cpuObstacles map[cpuChange]string
	classes      map[classKey]*class
	// ranked has the hosts in the policy's order, for short jobs and for long ones.
	ranked map[bool][]member
	bands  int
	// labelled says whether any host has a switch, and a room.
	labelled [2]bool
}

func newMatching() matching {
	return matching{
		meeting: map[string][]bool{}, values: map[string][]string{}, cpuObstacles: map[cpuChange]string{},
		classes: map[classKey]*class{}, ranked: map[bool][]member{},
	}
}

type classKey struct {
	needs, prefers, same, level, onlyHost string
	long                                  bool
	choosy                                *crew
}

// A class is the hosts that suit some jobs, whatever their size and whoever is there, best first.
type class struct {
	members []member
	// has says by desk whether it is a member.
	has  []bool
	long bool
	// prefers is set if only some members are preferred.
	prefers bool
}

type member struct {
	*desk
	// rank is equal for hosts that are as good. alike is equal for those that one job may have together.
	rank, alike int
	preferred   bool
}

func (p *planning) classOf(e *Entry) *class {
	r := &e.Request
	key := classKey{r.Needs, r.Prefers, r.Same, r.CPULevel, e.OnlyHost, e.Left > shortJob, e.choosyCrew()}
	if c := p.classes[key]; c != nil {
		return c
	}
	p.spend(classCost * len(p.lab.desks))
	c, alike := &class{long: key.long, has: make([]bool, len(p.lab.desks))}, map[string]int{}
	meets, prefers, values := p.meet(r.Needs), p.meet(r.Prefers), p.valuesOf(r.Same)
	for _, m := range p.rank(key.long) {
		value := values[m.index]
		if !mayUse(e.Job, m.desk) || !meets[m.index] || r.Same != "" && value == "" || r.CPULevel != "" && p.cpuObstacle("", m.desk, r.CPULevel) != "" {
			continue
		}
		if key.choosy != nil && e.avoids(m.desk) != "" {
			continue
		}
		if alike[value] == 0 {
			alike[value] = len(alike) + 1
		}
		m.alike, m.preferred, c.has[m.index] = alike[value], prefers[m.index], true
		c.members, c.prefers = append(c.members, m), c.prefers || !m.preferred
	}
	if c.prefers {
		slices.SortStableFunc(c.members, func(a, b member) int { return compareBools(b.preferred, a.preferred) })
	}
	p.classes[key] = c
	return c
}

func mayUse(job *model.Job, d *desk) bool {
	return d.whole.cores > 0 && (job.OnlyHost == "" || job.OnlyHost == d.Name)
}

func (p *planning) rank(long bool) []member {
	if len(p.ranked) == 0 {
		p.survey()
	}
	if ranked, known := p.ranked[long]; known {
		return ranked
	}
	ranked, sites := make([]member, len(p.lab.desks)), make([]Site, len(p.lab.desks))
	for i, d := range p.lab.desks {
		ranked[i].desk, sites[i] = d, p.site(d)
	}
	compare := func(a, b member) int {
		return cmp.Or(compareBools(a.dormant, b.dormant), p.policy.CompareHosts(sites[a.index], sites[b.index], long))
	}
	slices.SortFunc(ranked, func(a, b member) int { return cmp.Or(compare(a, b), a.index-b.index) })
	for i := 1; i < len(ranked); i++ {
		ranked[i].rank = ranked[i-1].rank + compareBools(compare(ranked[i-1], ranked[i]) != 0, false)
	}
	p.ranked[long] = ranked
	return ranked
}

func (p *planning) site(d *desk) Site {
	site := Site{Host: d.Host, Band: d.band}
	if !d.IdleSince.IsZero() {
		site.Idle = max(p.now.Sub(d.IdleSince), 0)
	}
	return site
}

// survey sorts the hosts into bands of speed, and numbers their switches and rooms.
func (p *planning) survey() {
	top, numbers := 0, map[string]int{"": 0}
	for _, d := range slices.SortedFunc(slices.Values(p.lab.desks), func(a, b *desk) int { return b.Facts.Speed - a.Facts.Speed }) {
		if p.bands == 0 || d.Facts.Speed*100 < top*likeSpeed {
			p.bands, top = p.bands+1, d.Facts.Speed
		}
		d.band = p.bands - 1
		for level, label := range []string{d.Labels["switch"], d.Labels["room"]} {
			if _, known := numbers[label]; !known {
				numbers[label] = len(numbers)
			}
			d.near[level], p.labelled[level] = numbers[label], p.labelled[level] || label != ""
		}
	}
}

func (d *desk) factsOf() needs.Facts {
	if d.facts == nil {
		d.facts = new(needs.Of(*d.Host))
	}
	return *d.facts
}

// meet evaluates an expression for every desk. One that this release cannot read is met by none.
func (p *planning) meet(expression string) []bool {
	if met, known := p.meeting[expression]; known {
		return met
	}
	met := make([]bool, len(p.lab.desks))
	wanted, err := needs.Parse(expression)
	if wanted != nil {
		p.spend(parseCost + evaluateCost*len(met))
	}
	for i, d := range p.lab.desks {
		if met[i] = err == nil; wanted != nil {
			met[i], _ = wanted.Holds(d.factsOf(), nil)
		}
	}
	p.meeting[expression] = met
	return met
}

func (p *planning) valuesOf(fact string) []string {
	if values, known := p.values[fact]; known {
		return values
	}
	values := make([]string, len(p.lab.desks))
	if fact != "" {
		p.spend(evaluateCost * len(values))
		for i, d := range p.lab.desks {
			values[i] = d.factsOf().Value(fact)
		}
	}
	p.values[fact] = values
	return values
}

// A cpuChange is all that decides whether a part can pass from one CPU to another.
type cpuChange struct{ from, to, level string }

func (p *planning) cpuObstacle(from string, d *desk, level string) string {
	change := cpuChange{from, d.Facts.CPU, level}
	obstacle, known := p.cpuObstacles[change]
	if !known {
		obstacle = cpu.Obstacle(change.from, change.to, change.level)
		p.cpuObstacles[change] = obstacle
	}
	return obstacle
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
