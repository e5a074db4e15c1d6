package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lull/model"
)

// A worker retires by taking no more tasks, which costs nothing. Each plan works out afresh which
// ones must, so that a worker goes on if the cause goes before its task ends.

const (
	// clearingTime is how long a host gets to close for its roles, once the workers in its way have gone.
	clearingTime = 20 * time.Second

	waitsForRoles = "waits to be clear of jobs for its roles"
	overLimit     = "max_cores or max_jobs leaves its owner no room for it"
)

// isWorking reports whether the job is a worker that could retire.
func (e *Entry) isWorking() bool {
	return e.crew != nil && !e.RunningSince.IsZero() && !e.isDisplaced()
}

// retireUnwelcome has a worker retire if its farm or its host is to do without it.
func (p *planning) retireUnwelcome(e *Entry) {
	if len(e.Parts) == 0 || e.Outcome != nil {
		return
	}
	farm, d := e.crew.farm, p.lab.find(e.Parts[0].Host.Name)
	switch _, clearing := farm.Series.Clearing[e.Parts[0].Host.Name]; {
	case e.crew.pause() != "":
		e.retiring = "its farm is " + e.crew.pause()
	case d == nil || !e.Parts[0].Live():
	case d.reservedAgainst(e) != nil:
		e.retiring = reservedFor + d.reservedAgainst(e).Name
	case clearing:
		e.retiring = "the host " + waitsForRoles
	}
}

// pause says who has stopped the farm, if anyone has.
func (c *crew) pause() string {
	if c.farm.KeptParked == mayHaveRun {
		return c.farm.Held
	}
	return cmp.Or(c.farm.Held, c.farm.KeptParked)
}

// noteClearing remembers the hosts that have closed for their roles with workers on them. One that
// finds a worker immovable opens again, and waits for that to end.
func (p *planning) noteClearing(e *Entry) {
	clearing := map[string]time.Time{}
	for host, emptied := range e.Series.Clearing {
		if emptied = cmp.Or(emptied, p.now); p.since(emptied) < clearingTime {
			clearing[host] = emptied
		}
	}
	for _, worker := range e.crew.workers {
		if len(worker.Parts) == 0 || !worker.Parts[0].Live() {
			continue
		}
		host := worker.Parts[0].Host.Name
		_, known := e.Series.Clearing[host]
		if d := p.lab.find(host); known || d != nil && d.State == model.HostConverging && d.Evicting {
			clearing[host] = time.Time{}
		}
	}
	if len(clearing) == 0 {
		clearing = nil
	}
	if clearing != nil || e.Series.Clearing != nil {
		e.edit().Series.Clearing = clearing
	}
}

// retireFor gives a worker's room to a job that waits.
func (e *Entry) retireFor(waiting *Entry) {
	if !e.yielded {
		e.count(-1)
		e.User.yieldedCores, e.User.yieldedJobs = e.User.yieldedCores+e.cores, e.User.yieldedJobs+1
		e.yielded, e.retiring = true, cmp.Or(e.retiring, fmt.Sprint(givesWay, waiting.ID))
	}
}

// retireForParked finds a core of its own farm for each worker that has a task and no host, since none
// would come free before the farm's end. It comes last and promises nothing, so that it delays no other job.
func (p *planning) retireForParked(c *crew) {
	spare := func(t tenant) bool { return t.crew == c && t.isWorking() && t.retiring == "" }
	for _, e := range c.workers {
		if !e.lacksHosts || e.Started.IsZero() || e.Preempting || e.hasPlacedPart() || !p.turnTo(makingWay) {
			continue
		}
		seats := p.searchFor(e)(func(d *desk) room {
			p.spend(len(d.tenants))
			if i := slices.IndexFunc(d.tenants, spare); i >= 0 {
				return p.share(e, d, d.offers(e, d.free.plus(d.tenants[i].room)))
			}
			return room{}
		})
		for _, s := range seats {
			s.tenants[slices.IndexFunc(s.tenants, spare)].retiring = fmt.Sprint(givesWay, e.ID)
		}
	}
}

// recordRetirements ends a plan.
func (p *planning) recordRetirements() {
	for _, c := range p.crews {
		p.retireForParked(c)
		for _, e := range c.workers {
			if e.isDisplaced() || e.Outcome != nil {
				e.retiring = ""
			}
			if e.retiring == e.Retiring || e.Recovery != nil {
				continue
			}
			job := e.edit()
			if job.Retiring, job.RetiringSince = e.retiring, cmp.Or(job.RetiringSince, p.now); e.retiring == "" {
				job.RetiringSince = time.Time{}
			}
		}
	}
}

// isOutOfTime reports whether a worker is to be preempted, since its task is taking too long to end.
func (p *planning) isOutOfTime(worker, waiting *Entry) bool {
	if worker.RetiringSince.IsZero() || !worker.canGiveWay() {
		return false
	}
	grace, waited := p.sharing.PreemptAfter, p.since(worker.RetiringSince)
	return grace > 0 && waited >= grace || waited >= nearlyDone && (worker.owesWayTo(waiting) || p.mustYield(worker, waiting))
}

// A claimant is a job that waits, and what it has learnt of the farms in its way.
type claimant struct {
	*Entry
	p *planning
	// ahead says, by farm, whether the job would be served before its next worker.
	ahead map[*crew]bool
	// atFront is set once its turn has come, or would if one worker ended.
	atFront bool
}

func (p *planning) claimant(e *Entry) *claimant {
	return &claimant{Entry: e, p: p, ahead: map[*crew]bool{}, atFront: e.tier != inLine || !e.Turn.IsZero()}
}

// retirements gives the tests of which workers give way to a job, those that should do so first.
func (p *planning) retirements(e *Entry) []func(*Entry) bool {
	if len(p.crews) == 0 {
		return nil
	}
	c, reason := p.claimant(e), fmt.Sprint(givesWay, e.ID)
	return []func(*Entry) bool{
		// The job is served sooner now than when it asked, and might find the shares otherwise.
		func(v *Entry) bool { return c.isRival(v) && v.Retiring == reason },
		func(v *Entry) bool { return v.crew != nil && v.Retiring != "" && c.takes(v) },
		func(v *Entry) bool { return c.isRival(v) && c.deserves(v) },
		c.takes,
	}
}

func (c *claimant) isRival(v *Entry) bool {
	return v.isWorking() && !v.yielded && v.crew != c.crew && !outranks(v, c.Entry)
}

// takes reports whether a worker is to retire for the job.
func (c *claimant) takes(v *Entry) bool {
	switch {
	case !c.isRival(v):
		return false
	case c.deserves(v):
		return true
	case c.crew != nil:
		return false // a farm always has a next worker, and each would have its turn
	}
	// Or preempting it would have gained nothing.
	return c.atFront && (!c.Displaced || v.Stay >= c.p.sharing.PreemptAfter)
}

// deserves reports whether the job has a better claim to a worker's room than its farm.
func (c *claimant) deserves(v *Entry) bool {
	switch {
	case outranks(c.Entry, v):
		return true
	case c.crew != nil || c.Displaced:
		// These could be asked for the room again at once, so they must still be ahead when they have it.
		if v.User != c.User && c.p.policy.Yields(v, c.Entry) {
			return true
		}
		if ahead, known := c.ahead[v.crew]; ahead || !known {
			c.count(1)
			c.ahead[v.crew] = c.p.precedes(c.Entry, v)
			c.count(-1)
		}
	default:
		if _, known := c.ahead[v.crew]; !known {
			c.ahead[v.crew] = c.p.precedes(c.Entry, v)
			c.atFront = c.atFront || c.ahead[v.crew]
		}
	}
	// A farm may never end.
	if v.Stay >= patience && c.p.since(cmp.Or(c.PausedSince, c.Submitted)) >= patience {
		c.atFront = true
	}
	return c.ahead[v.crew]
}

// precedes reports whether the policy would serve a job before the worker that would replace this one.
func (p *planning) precedes(e, worker *Entry) bool {
	p.spend(evaluateCost)
	pair := []*Entry{e, worker}
	slices.SortFunc(pair, compareAges)
	worker.count(-1)
	p.policy.Order(pair)
	worker.count(1)
	return pair[0] == e
}

// retireOverLimits has a user's workers retire, newest first, until they are within their limits.
// With a job that those hold back, that is until it would be, and only if that can be done.
func (p *planning) retireOverLimits(user *Standing, waiting *Entry) {
	cores, jobs, yields := user.Cores, user.Jobs, (*Entry).isWorking
	if waiting != nil {
		cores, jobs, yields = cores+waiting.cores, jobs+1, p.claimant(waiting).takes
	}
	isOver := func() bool {
		return user.maxCores > 0 && cores > user.maxCores || user.maxJobs > 0 && jobs > user.maxJobs
	}
	var leaving []*Entry
	for _, c := range slices.Backward(p.crews) {
		for i := len(c.workers) - 1; i >= 0 && c.farm.User == user && isOver(); i-- {
			if v := c.workers[i]; !v.yielded && yields(v) {
				leaving, cores, jobs = append(leaving, v), cores-v.cores, jobs-1
			}
		}
	}
	if waiting != nil && len(leaving) > 0 && !isOver() {
		p.takeTurn(waiting)
	} else if waiting != nil {
		return
	}
	for _, v := range leaving {
		v.retiring = cmp.Or(v.retiring, overLimit)
	}
}
