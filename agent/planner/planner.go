// Package planner is the loop of the one agent that holds the planner's lock: snapshot, plan, commit.
package planner

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/schedule"
)

// tick is how late a lease, a rest or a grace may end.
const tick = 250 * time.Millisecond

// A Demand is the hosts as a plan saw them, and the names of those that jobs or reservations want awake.
type Demand struct {
	Hosts  []model.Host
	Wanted []string
}

// Run competes for the lock until ctx ends, and plans while it holds it. The snapshot gives the settings.
// mindPower runs for each term, and gets the latest demand after each plan.
func Run(ctx context.Context, cat *catalog.Catalog, settings schedule.Snapshot, mindPower func(context.Context, <-chan Demand)) {
	cat.Lead(ctx, func(ctx context.Context, leader *catalog.Leader) {
		demands := make(chan Demand, 1)
		var minding sync.WaitGroup
		defer minding.Wait()
		minding.Go(func() { mindPower(ctx, demands) })
		slog.Info("this host is now the planner")
		p := planner{leader: leader, snapshot: settings, elected: time.Now(), committed: map[model.JobID]model.Job{}}
		p.run(ctx, cat)
	})
}

type planner struct {
	leader    *catalog.Leader
	snapshot  schedule.Snapshot
	watched   []model.Job
	elected   time.Time
	stopwatch schedule.Stopwatch
	// committed holds our own changes until the watch shows them, so that no room is given twice.
	committed map[model.JobID]model.Job
}

func (p *planner) run(ctx context.Context, cat *catalog.Catalog) {
	hosts, jobs := make(chan []model.Host, 1), make(chan []model.Job, 1)
	var watches sync.WaitGroup
	defer watches.Wait()
	watches.Go(func() { cat.WatchHosts(ctx, keepLatest(hosts)) })
	watches.Go(func() { cat.WatchJobs(ctx, keepLatest(jobs)) })
	// With no hosts known yet, every host would look down.
	select {
	case p.snapshot.Hosts = <-hosts:
	case <-ctx.Done():
	}
	var timer <-chan time.Time
	for {
		select {
		case p.snapshot.Hosts = <-hosts:
		case p.watched = <-jobs:
		case <-timer:
		case <-ctx.Done():
			return
		}
		p.plan(ctx)
		if timer = nil; len(p.watched) > 0 {
			timer = time.After(tick)
		}
	}
}

// keepLatest gives a function that leaves only its newest value in the channel. It has one caller.
func keepLatest[T any](latest chan T) func(T) {
	return func(value T) {
		select {
		case <-latest:
		default:
		}
		latest <- value
	}
}

func (p *planner) plan(ctx context.Context) {
	p.snapshot.Jobs = p.currentJobs()
	p.snapshot.SilentFor = p.stopwatch.Read(p.snapshot.Jobs, time.Since(p.elected))
	for _, change := range schedule.Plan(p.snapshot, time.Now()) {
		job, err := p.leader.Commit(ctx, change.Before, change.After)
		switch {
		case err == nil:
			p.committed[job.ID] = job
		case errors.Is(err, catalog.ErrConflict), ctx.Err() != nil:
			return // the watch is about to bring the newer record
		default:
			// The commit may have gone through, so nothing later in this plan can be trusted.
			slog.Warn("cannot commit the plan", "job", change.Before.ID, "error", err)
			return
		}
	}
}

func (p *planner) currentJobs() []model.Job {
	var jobs []model.Job
	ahead := map[model.JobID]model.Job{}
	for _, job := range p.watched {
		if own := p.committed[job.ID]; own.Revision > job.Revision {
			job, ahead[job.ID] = own, own
		}
		jobs = append(jobs, job)
	}
	p.committed = ahead
	return slices.DeleteFunc(jobs, model.Job.Over)
}
