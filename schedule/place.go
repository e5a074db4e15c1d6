package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"lull/model"
	"lull/model/cpu"
	"lull/model/needs"
)

// How long a host that turned a part down is left alone. What it lacked takes an admin to mend.
const (
	unfitPause   = 2 * time.Minute
	failurePause = 5 * time.Second
)

// waitsItsTurn names no job and no host, so that a long queue is not rewritten at every change.
const waitsItsTurn = `it waits its turn behind earlier jobs; "lull jobs" lists them`

// A need is all of a queued job that decides whether it can start.
type need struct {
	request  string
	onlyHost string
}

// start splits a job that has never been placed into parts, and offers each to a host.
func (p *planning) start(job *model.Job) string {
	request := job.Request
	request.TimeLimit = 0
	wanted := need{fmt.Sprint(request), job.OnlyHost}
	if p.passedOver[wanted] {
		return waitsItsTurn
	}
	hosts, obstacles := p.candidates(job, model.Part{Ranks: 1}, anyDesk)
	if shares := split(job.Request, hosts); shares != nil {
		for i, ranks := range shares {
			job.Parts = append(job.Parts, model.Part{Ranks: ranks, State: model.PartWaiting})
			offer(job, i, hosts[i])
		}
		if job.Request.Restartable() {
			job.Lease = p.Lease
		}
		return ""
	}
	p.passedOver[wanted] = true
	usable := p.usable(job, model.Part{Ranks: 1})
	if slices.ContainsFunc(usable, func(d *desk) bool { return d.kept }) {
		return waitsItsTurn
	}
	// If only other jobs are in the way, this one is next. If people are, others may as well go first.
	emptied := make([]*desk, len(usable))
	for i, d := range usable {
		emptied[i] = d.emptied()
	}
	if split(job.Request, emptied) != nil {
		keep(usable)
	}
	return fmt.Sprintf("it needs %s, and starts when that much is free (%s)", describe(job.Request, job.Request.Ranks), obstacles)
}

// split gives the ranks for each of the first hosts, having sorted them by how many they hold.
func split(r model.Request, hosts []*desk) []int {
	fit := map[*desk]int{}
	for _, d := range hosts {
		fit[d] = sort.Search(r.Ranks, func(ranks int) bool { return d.lacks(r, model.Part{Ranks: ranks + 1}) != "" })
	}
	// Among hosts that hold as much, the fullest goes first, which keeps others free for moves.
	slices.SortStableFunc(hosts, func(a, b *desk) int {
		return cmp.Or(cmp.Compare(fit[b], fit[a]), cmp.Compare(a.free.Cores, b.free.Cores))
	})
	fits := make([]int, len(hosts))
	for i, d := range hosts {
		fits[i] = fit[d]
	}
	return r.Split(fits)
}

// replace offers a host to every part that lacks one, or gives the reason why it cannot.
func (p *planning) replace(job *model.Job) string {
	choices, ifEmptied := map[int][]*desk{}, map[int][]*desk{}
	reason := ""
	for i, part := range job.Parts {
		if part.Placed() {
			continue
		}
		if part.Image != nil && !p.lab.reaches(*part.Image) {
			var holders []string
			for _, source := range part.Image.Sources() {
				holders = append(holders, source.Name)
			}
			return fmt.Sprintf("the image of part %d is on %s, which is down; the job goes on when that host is back", i, strings.Join(holders, " and on "))
		}
		var found obstacles
		choices[i], found = p.candidates(job, part, anyDesk)
		if reason == "" || len(choices[i]) == 0 {
			reason = fmt.Sprintf("part %d needs a host with %s, and goes on when one is free (%s)", i, describe(job.Request, part.Ranks), found)
		}
		ifEmptied[i] = p.usable(job, part)
	}
	chosen := match(choices)
	for d, i := range chosen {
		if offer(job, i, d); job.Parts[i].Image != nil {
			p.orderHolders(job, i)
		}
	}
	if chosen != nil {
		return ""
	}
	if match(ifEmptied) != nil {
		for _, hosts := range ifEmptied {
			keep(hosts)
		}
	}
	if len(choices) > 1 {
		return fmt.Sprintf("it needs %d hosts at once: %s", len(choices), reason)
	}
	return reason
}

// match gives each part a desk of its own from its choices, or returns nil if that cannot be done.
func match(choices map[int][]*desk) map[*desk]int {
	chosen := map[*desk]int{}
	var seat func(part int, tried map[*desk]bool) bool
	seat = func(part int, tried map[*desk]bool) bool {
		// A vacant desk comes first, so that no part loses its favourite without need.
		for _, displace := range []bool{false, true} {
			for _, d := range choices[part] {
				other, taken := chosen[d]
				if taken != displace || tried[d] {
					continue
				}
				if tried[d] = true; !taken || seat(other, tried) {
					chosen[d] = part
					return true
				}
			}
		}
		return false
	}
	for _, part := range slices.Sorted(maps.Keys(choices)) {
		if !seat(part, map[*desk]bool{}) {
			return nil
		}
	}
	return chosen
}

func offer(job *model.Job, index int, d *desk) {
	part := &job.Parts[index]
	part.Target = d.Place()
	part.Offer++
	d.take(job.Request, *part)
}

// usable lists the hosts that could take a part if it were not for other jobs.
func (p *planning) usable(job *model.Job, part model.Part) []*desk {
	return slices.DeleteFunc(slices.Clone(p.lab), func(d *desk) bool { return p.obstacle(job, part, d.emptied()) != "" })
}

func keep(hosts []*desk) {
	for _, d := range hosts {
		d.kept = true
	}
}

func anyDesk(*desk) bool { return true }

func mayUse(job *model.Job, d *desk) bool {
	return d.Offer.Cores > 0 && (job.OnlyHost == "" || job.OnlyHost == d.Name)
}

// meets evaluates each expression once in a plan. One that this release cannot read is met by no host.
func (p *planning) meets(d *desk, expression string) bool {
	if expression == "" {
		return true
	}
	if p.meeting[expression] == nil {
		p.meeting[expression] = map[string]bool{}
		wanted, err := needs.Parse(expression)
		for _, other := range p.lab {
			p.meeting[expression][other.Name] = err == nil && wanted.MetBy(other.Host)
		}
	}
	return p.meeting[expression][d.Name]
}

// A cpuChange is all that decides whether a part can pass from one CPU to another.
type cpuChange struct{ from, to, level string }

// cpuObstacle compares each pair of CPUs once in a plan.
func (p *planning) cpuObstacle(from string, d *desk, job *model.Job) string {
	change := cpuChange{from, d.Facts.CPU, job.Request.CPULevel}
	obstacle, known := p.cpuObstacles[change]
	if !known {
		obstacle = cpu.Obstacle(change.from, change.to, change.level)
		p.cpuObstacles[change] = obstacle
	}
	return obstacle
}

// candidates lists the hosts that can take a part, best first, and what is in the way on the others.
func (p *planning) candidates(job *model.Job, part model.Part, consider func(*desk) bool) ([]*desk, obstacles) {
	var hosts []*desk
	var found obstacles
	for _, d := range p.lab {
		if !consider(d) || !mayUse(job, d) {
			continue
		}
		if obstacle := p.obstacle(job, part, d); obstacle != "" {
			found.add(obstacle, d.Name)
		} else {
			hosts = append(hosts, d)
		}
	}
	merit := func(d *desk) int {
		switch {
		case slices.ContainsFunc(part.Refusals, func(r model.Refusal) bool { return r.Host == d.Name }):
			return -2
		case part.Move != nil && d.Name == part.Move.To:
			return 2
		case part.Move != nil && d.Name == part.Host.Name:
			return -1
		case d.Name == part.Host.Name: // the image is there
			return 1
		}
		return 0
	}
	slices.SortStableFunc(hosts, func(a, b *desk) int { return cmp.Compare(merit(b), merit(a)) })
	return hosts, found
}

// obstacle says why a desk cannot take a part now, in words that follow its name and a colon.
func (p *planning) obstacle(job *model.Job, part model.Part, d *desk) string {
	// A part that has yet to leave will need what its host has.
	from, criu := "", 0
	if source := p.lab.find(part.Host.Name); part.Image != nil {
		from, criu = part.Image.CPU, part.Image.CRIU
	} else if source != nil && part.Live() {
		from, criu = source.Facts.CPU, source.CRIU
	}
	switch {
	case !mayUse(job, d):
		return "not for this job"
	case !p.meets(d, job.Request.Needs):
		return "does not meet its needs"
	case slices.ContainsFunc(job.Parts, func(other model.Part) bool { return other.Placed() && other.Location().Name == d.Name }):
		return "has a part of this job"
	case p.cpuObstacle(from, d, job) != "":
		return p.cpuObstacle(from, d, job)
	case !d.TakesJobs():
		return strings.ReplaceAll(string(d.State), "-", " ")
	case d.CRIU < criu:
		return "has an older CRIU"
	case d.kept && len(job.Parts) == 0:
		return "kept for an earlier job"
	}
	for _, refusal := range slices.Backward(part.Refusals) {
		if age := p.since(refusal.At); refusal.Host == d.Name && (age < failurePause || refusal.Unfit && age < unfitPause) {
			return refusal.Reason
		}
	}
	if what := d.lacks(job.Request, part); what != "" {
		return "short of " + what
	}
	return ""
}
