package schedule

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"lull/model"
	"lull/model/needs"
)

const (
	// hostsNamed keeps a reason short in a large lab.
	hostsNamed = 4
	// wholeJob stands for a part of a job that has none yet.
	wholeJob = -1
	unmet    = "does not meet its needs"
)

// shortfall is the reason of a job for which there is no room.
func (p *planning) shortfall(e *Entry) string {
	index, lacking := p.hardestPart(e)
	found := p.firstObstacles(e, index, func(*desk) bool { return true })
	if index == wholeJob {
		return fmt.Sprintf("it needs %s, and starts when that much is free (%s)", describe(&e.Request), found)
	}
	reason := fmt.Sprintf("part %d needs a host with %s, and goes on when one is free (%s)", index, e.Request.RoomFor(e.Parts[index].Ranks).Describe(), found)
	if lacking > 1 {
		reason = fmt.Sprintf("it needs %d hosts at once: %s", lacking, reason)
	}
	if slices.ContainsFunc(e.Parts, func(part model.Part) bool { return strings.HasPrefix(part.Reason, givesWay) }) {
		reason = "it was preempted; " + reason
	}
	return reason
}

// hardestPart gives the first part for which there is no host at all, or else the first that lacks one.
func (p *planning) hardestPart(e *Entry) (index, lacking int) {
	index, homeless := wholeJob, false
	for i := range e.Parts {
		if e.Parts[i].Placed() {
			continue
		}
		if lacking++; !homeless {
			if homeless = first(p.homes(e, i, p.present(e))) == nil; homeless || lacking == 1 {
				index = i
			}
		}
	}
	return index, lacking
}

func describe(r *model.Request) string {
	text := r.RoomFor(r.Ranks).Describe()
	if r.Hosts > 1 {
		text += fmt.Sprintf(" on %d hosts", r.Hosts)
	}
	if len(r.Groups) > 1 {
		text += fmt.Sprintf(" in %d groups", len(r.Groups))
	}
	if r.Same != "" {
		text += ", on hosts alike in " + r.Same
	}
	return text
}

// obstacles says all that keeps a part off a desk now, in words that follow its name and a colon.
func (p *planning) obstacles(e *Entry, index int, d *desk) iter.Seq[string] {
	r := &e.Request
	return func(yield func(string) bool) {
		say := func(applies bool, obstacle string) bool { return !applies || yield(obstacle) }
		if !say(!p.meet(r.Needs)[d.index], unmet) || !say(r.Same != "" && p.valuesOf(r.Same)[d.index] == "", "has no "+r.Same) {
			return
		}
		if !say(e.avoids(d) != "", e.avoids(d)) {
			return
		}
		part := &model.Part{Ranks: leastPart(r)}
		if index != wholeJob {
			part = &e.Parts[index]
			for misfit := range p.misfits(e, index, d) {
				if !yield(misfit) {
					return
				}
			}
		} else {
			poorer := p.cpuObstacle("", d, r.CPULevel)
			inGroup := slices.ContainsFunc(r.Groups, func(g model.Group) bool { return p.meet(g.Needs)[d.index] })
			if !say(poorer != "", poorer) || !say(len(r.Groups) > 0 && !inGroup, "meets the needs of none of its groups") {
				return
			}
		}
		refusal, short := p.refusal(part, d), d.lacks(d.free.less(d.vacating), r, part)
		switch {
		case !say(!d.open, strings.ReplaceAll(string(d.State), "-", " ")), !say(refusal != "", refusal), !say(short != "", "short of "+short):
		case d.reservedAgainst(e) != nil:
			yield("reserved for " + d.reservedAgainst(e).Name)
		case d.open && short == "" && d.awaited != nil && !e.mayPass():
			yield(fmt.Sprintf("kept for job %d from long jobs that cannot be preempted", d.awaited.ID))
		case d.open && short == "" && d.booking != nil && d.booking.Entry != e:
			say(d.lacks(p.roomNow(e, d), r, part) != "", fmt.Sprint("kept for job ", d.booking.ID))
		}
	}
}

// leastPart is the fewest ranks that one of the job's hosts must hold.
func leastPart(r *model.Request) int {
	switch {
	case len(r.Groups) > 0:
		return slices.MinFunc(r.Groups, func(a, b model.Group) int { return a.PerHost - b.PerHost }).PerHost
	case r.Hosts > 0:
		return max(r.Ranks-(r.Hosts-1)*cmp.Or(r.PerHost, r.Ranks), 1)
	}
	return 1
}

// firstObstacles groups the hosts by the first thing that is in the way on each.
func (p *planning) firstObstacles(e *Entry, index int, consider func(*desk) bool) string {
	p.spend(evaluateCost * len(p.lab.desks))
	var found failures
	for _, d := range p.lab.desks {
		if consider(d) && mayUse(e.Job, d) {
			found.add(first(p.obstacles(e, index, d)), d.Name)
		}
	}
	groups := make([]string, len(found))
	for i, f := range found {
		groups[i] = nameSome(f.Hosts) + ": " + f.Condition
	}
	return cmp.Or(strings.Join(groups, "; "), `"lull hosts" shows what there is`)
}

// allObstacles counts a host under each, and tells apart the conditions of the job's needs.
func (p *planning) allObstacles(e *Entry) (found failures, hosts int) {
	index, _ := p.hardestPart(e)
	conditions := needs.Conditions(e.Request.Needs)
	for _, d := range p.lab.desks {
		if d.Offer.Cores == 0 {
			continue
		}
		if hosts++; !mayUse(e.Job, d) {
			found.add("lacks its working directory", d.Name)
		}
		for obstacle := range p.obstacles(e, index, d) {
			if obstacle != unmet {
				found.add(obstacle, d.Name)
			}
		}
		for _, condition := range conditions {
			if !p.meet(condition)[d.index] {
				found.add("does not meet "+condition, d.Name)
			}
		}
		for i, group := range e.Request.Groups {
			if index == wholeJob && !p.meet(group.Needs)[d.index] {
				found.add(fmt.Sprintf("not for group %d, which needs %s", i+1, group.Needs), d.Name)
			}
		}
	}
	return found, hosts
}

type failures []model.Failure

func (f *failures) add(condition, host string) {
	if condition == "" {
		return
	}
	i := slices.IndexFunc(*f, func(known model.Failure) bool { return known.Condition == condition })
	if i < 0 {
		i, *f = len(*f), append(*f, model.Failure{Condition: condition})
	}
	(*f)[i].Hosts = append((*f)[i].Hosts, host)
}

func nameSome(hosts []string) string {
	if len(hosts) > hostsNamed {
		return fmt.Sprintf("%d hosts", len(hosts))
	}
	return strings.Join(hosts, ", ")
}
