package schedule

import (
	"fmt"
	"time"

	"lull/model"
)

const (
	// mostBookings bounds the jobs for which hosts are kept.
	mostBookings = 32
	// mostReasons bounds the queued jobs whose records say what is in their way, since each
	// change of that is a write. Explain has no such bound.
	mostReasons = 8
)

// A queue is how far a plan has got in serving the jobs that lack hosts.
type queue struct {
	effort
	// idleCores is at least what is left on the hosts that take jobs or could be woken.
	idleCores int
	// passedOver has the shortest time limit with which a job of each shape could not be served.
	passedOver map[shape]time.Duration
	explained  map[shape]bool
	bookings   int
	// atFront lists the jobs served so far whose turn it is, and awaitingPeople those whose turn comes if another passes.
	atFront        []model.JobID
	awaitingPeople []*Entry
	victims        []victim
	options        []option

	// asked is the job that is being explained, if any.
	asked    model.JobID
	position int
	expected time.Duration
}

func newQueue(hosts int) queue {
	return queue{effort: effortFor(hosts), passedOver: map[shape]time.Duration{}, explained: map[shape]bool{}, expected: unknown}
}

// A shape is all of a queued job, but its time limit, that decides whether it can be served.
type shape struct {
	classKey
	ranks, threads, hosts, perHost int
	mem                            int64
	groups                         string
	claim
}

type claim struct {
	user            *Standing
	priority        int
	favoured, saves bool
	crew            *crew
}

func shapeOf(e *Entry) shape {
	r := &e.Request
	s := shape{
		classKey{needs: r.Needs, same: r.Same, level: r.CPULevel, onlyHost: e.OnlyHost, choosy: e.choosyCrew()}, r.Ranks, r.Threads, r.Hosts, r.PerHost, r.MemPerRank, "",
		claim{e.User, r.Priority, e.Favoured, r.OnEvict.Saves(), e.crew},
	}
	if len(r.Groups) > 0 {
		s.groups = fmt.Sprint(r.Groups)
	}
	return s
}

// serve gives a job all the hosts that it lacks, or none.
func (p *planning) serve(e *Entry) {
	if e.Preempting {
		e.edit().Preempting = false // unless it still is
	}
	reason, placed := p.limit(e), false
	if reason == "" {
		reason, placed = p.findHosts(e)
	}
	if len(e.Parts) > 0 && !placed {
		p.parkAfterGrace(e.Job)
	}
	if e.wait(reason); !placed && !e.Turn.IsZero() {
		// Any other worker would do as well as this one, so only cores that were kept for it are owed to it.
		if e.crew == nil || e.keepsHosts {
			p.atFront = append(p.atFront, e.ID)
		}
		if !e.Stalled && !e.Preempting {
			e.User.dueCores = max(e.User.dueCores, e.cores)
		}
	}
}

// limit gives the reason of a job that its owner's limits hold back. Their later jobs wait behind
// it, or it might never have its turn.
func (p *planning) limit(e *Entry) string {
	user, cores := e.User, e.cores
	allCores, allJobs := user.Cores+user.yieldedCores+cores, user.Jobs+user.yieldedJobs+1
	if e.crew != nil && user.dueCores > 0 {
		// Or a worker would start only to retire for that job.
		allCores, allJobs = allCores+user.dueCores, allJobs+1
	}
	switch {
	case user.maxCores == 0 && user.maxJobs == 0 || e.hasPlacedPart() && !e.Displaced:
		return ""
	case user.maxCores > 0 && cores > user.maxCores:
		return fmt.Sprintf("it needs %d cores, and max_cores allows %s %d; an admin can raise that", cores, user.Name, user.maxCores)
	case user.limited != "":
		return user.limited
	case user.maxCores > 0 && allCores > user.maxCores:
		user.limited = fmt.Sprintf("%s may have %s in use at once, by max_cores; the job waits for their others to end", user.Name, model.Count(user.maxCores, "core"))
	case user.maxJobs > 0 && allJobs > user.maxJobs:
		user.limited = fmt.Sprintf("%s may have %s running at once, by max_jobs; the job waits for their others to end", user.Name, model.Count(user.maxJobs, "job"))
	}
	if user.limited != "" && !e.Stalled {
		p.retireOverLimits(user, e)
	}
	return user.limited
}

func (p *planning) findHosts(e *Entry) (reason string, placed bool) {
	plain, mayTry := len(e.Parts) == 0 && e.Turn.IsZero(), p.mayTry(e)
	if plain && !mayTry && !p.turnTo(makingWay) {
		return "", false
	}
	// One like it has just failed, and the room has only shrunk since.
	key := shapeOf(e)
	if limit, failed := p.passedOver[key]; plain && failed && limit <= e.Left && !p.foreseeing() && e.ID != p.asked {
		return "", false
	}
	if mayTry {
		find := p.searchFor(e)
		if seats := find(p.present(e)); seats != nil {
			p.place(e, seats)
			return "", true
		}
		if reason := p.wake(e, find); reason != "" {
			return reason, false
		}
	}
	behind := true
	if p.turnTo(makingWay) && (p.bookings < mostBookings || p.foreseeing() || e.mayPreempt()) {
		if reason, behind = p.makeWay(e); reason != "" {
			return reason, false
		}
	}
	if plain {
		p.passedOver[key] = e.Left
	}
	switch key.claim = (claim{}); {
	case e.ID == p.asked:
	case !p.turnTo(explaining) && len(e.Parts) > 0:
		return fmt.Sprintf(`it waits for hosts; "lull why %d" says more`, e.ID), false
	case len(e.Parts) > 0:
	case behind || p.explained[key] || len(p.explained) >= mostReasons:
		return "", false
	default:
		p.explained[key] = true
	}
	return p.shortfall(e), false
}

// mayTry reports whether it is worth looking for room. A job in the middle of a move always gets a look.
func (p *planning) mayTry(e *Entry) bool {
	if len(e.Parts) > 0 {
		return p.turnTo(resuming) && e.cores <= p.idleCores || e.hasPlacedPart() || e.ID == p.asked
	}
	return p.turnTo(starting) && e.cores <= p.idleCores || e.ID == p.asked
}

// mayPreempt spares the search for an owner whose earlier job has found no one to give way.
func (e *Entry) mayPreempt() bool { return !*e.cannotPreempt() || !e.Turn.IsZero() || e.rank > 0 }

// cannotPreempt is kept apart for a farm, whose workers have less of a claim than their owner's other jobs.
func (e *Entry) cannotPreempt() *bool {
	if e.crew != nil {
		return &e.crew.cannotPreempt
	}
	return &e.User.cannotPreempt
}

// makeWay preempts for a job that cannot start, and gives a reason if it did. Otherwise it keeps
// hosts for the job, and says whether other jobs are ahead of it for those.
func (p *planning) makeWay(e *Entry) (reason string, behind bool) {
	find := p.searchFor(e)
	if e.Stalled || find(emptied(e)) == nil {
		p.awaitPeople(e)
		return "", false
	}
	if e.mayPreempt() {
		if reason := p.preempt(e, find); reason != "" {
			return reason, false
		}
		*e.cannotPreempt() = true
	}
	if p.bookings >= mostBookings && !p.foreseeing() {
		return "", true
	}
	return "", p.book(e, find)
}
