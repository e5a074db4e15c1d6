package schedule

import (
	"math"
	"slices"
	"time"

	"lull/model"
)

// Lengths of time from now, beyond any that is known.
const (
	// unknown is when a job with no time limit ends.
	unknown = time.Duration(math.MaxInt64 - 1)
	// never is when one ends that must itself wait until then.
	never = unknown + 1
)

// An Entry is a job in a plan. A policy may read it, and changes nothing.
type Entry struct {
	// Job is the snapshot's own record until edit is called.
	*model.Job
	User, Account *Standing
	// Stay is how long it has run since it started or was last preempted, and Left what is left of its time limit.
	Stay, Left time.Duration
	// Stalled is set on a waiting job that could not start now even if every other job ended.
	Stalled bool

	before *model.Job
	// mended is the record with an offer withdrawn, which must be stored before another job gets that room.
	mended *model.Job
	// These are at hand because the records of a large lab do not fit in a CPU's cache.
	// age is its origin and its id, and rank the priority that counts between owners.
	age         [2]model.JobID
	rank, cores int
	passedAny   bool
	// lacksHosts is set on a job that is to be served, and keepsHosts once some are booked for it.
	lacksHosts, keepsHosts bool
	tier                   int
	tasksDue               int
	neighbours             []member
	// crew is set on a farm and on its workers.
	crew *crew
	// retiring is why this plan has a worker retire, and yielded is set once its room is promised to another job.
	retiring string
	yielded  bool
	// doom is its place among the jobs that may be preempted, from 1, while those are being chosen.
	doom int
}

// A Standing is what a user or an account has had, and has.
type Standing struct {
	Name   string
	Weight int
	// Used is in core-seconds, decayed.
	Used float64
	// Cores and Jobs count those that have hosts.
	Cores, Jobs int
	// Wanted counts the cores of those that wait, and are not Stalled.
	Wanted int

	// The rest is kept for a user alone.
	account           *Standing
	maxCores, maxJobs int
	// yieldedCores and yieldedJobs are those of workers that are out of the counts above, but still run.
	yieldedCores, yieldedJobs int
	// dueCores is the size of their widest job that waits though its turn has come.
	dueCores int
	// limited says which limit holds back their jobs. The others are set as a job of theirs is passed over.
	limited                     string
	cannotPreempt, awaitsPeople bool
}

func (e *Entry) edited() bool { return e.Job != e.before }

// edit gives a record that may be changed.
func (e *Entry) edit() *model.Job {
	if !e.edited() {
		e.Job = new(e.before.Clone())
	}
	return e.Job
}

// wait sets the reason why the job waits, or with an empty one clears it.
func (e *Entry) wait(reason string) {
	if e.Waiting != reason {
		e.edit().Waiting = reason
	}
}

// isDisplaced need not read the record of a job that simply runs.
func (e *Entry) isDisplaced() bool { return e.edited() && e.Displaced }

func (e *Entry) hasWithdrawnOffer() bool {
	for i := range e.before.Parts {
		if e.before.Parts[i].Target.Name != "" && e.Parts[i].Target.Name == "" {
			return true
		}
	}
	return false
}

func (e *Entry) hasPlacedPart() bool { return slices.ContainsFunc(e.Parts, model.Part.Placed) }

func (e *Entry) hasUnplacedPart() bool {
	return slices.ContainsFunc(e.Parts, func(part model.Part) bool { return !part.Placed() })
}

// count adds the job to what its owner has, or with -1 takes it off.
func (e *Entry) count(sign int) {
	cores := sign * e.cores
	e.User.Cores, e.User.Jobs = e.User.Cores+cores, e.User.Jobs+sign
	if e.Account != e.User {
		e.Account.Cores, e.Account.Jobs = e.Account.Cores+cores, e.Account.Jobs+sign
	}
}

func (p *planning) measure(e *Entry) {
	e.User, e.age = p.standingOf(e.Owner), [2]model.JobID{e.Origin(), e.ID}
	if e.cores, e.passedAny = e.Request.Cores(), len(e.Overtook) > 0; e.Favoured {
		e.rank = e.Request.Priority
	}
	e.Account, e.Left = e.User.account, unknown
	if limit := e.Request.TimeLimit; limit > 0 {
		e.Left = max(limit-e.RunTime(p.now), time.Second)
	}
	if !e.Displaced && e.hasPlacedPart() {
		e.count(1)
	}
	if e.RunningSince.IsZero() {
		return
	}
	// The running time is by the hosts' clocks, and one that is wrong must not have a job preempted again at once.
	e.Stay = min(e.RunTime(p.now), p.since(e.Seated))
	if p.Drawing[e.User.Name] += e.cores; e.Account != e.User {
		p.Drawing[e.Account.Name] += e.cores
	}
}

func (p *planning) standingOf(owner model.Owner) *Standing {
	user := p.standings[owner.Name]
	if user != nil {
		return user
	}
	user = &Standing{Name: owner.Name, Weight: 1, Used: p.Usage.CoreSeconds[owner.Name]}
	user.maxCores, user.maxJobs = p.sharing.Limits(owner)
	p.standings[owner.Name] = user
	account, weight := p.sharing.Account(owner)
	if p.standings[account] == nil {
		p.standings[account] = &Standing{Name: account, Used: p.Usage.CoreSeconds[account]}
	}
	user.account = p.standings[account]
	user.account.Weight = weight
	return user
}
