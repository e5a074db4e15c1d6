// Package planner is the loop of the one agent that holds the planner's lock: snapshot, plan, commit.
package planner

import (
	"context"
	"errors"
	"fmt"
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
		slog.Info("this host is now the planner")
		demands := make(chan Demand, 1)
		var minding sync.WaitGroup
		defer minding.Wait()
		minding.Go(func() { mindPower(ctx, demands) })
		p := planner{
			catalog: cat, leader: leader, snapshot: settings, elected: time.Now(),
			committed: map[model.JobID]model.Job{}, demand: catalog.KeepLatest(demands),
		}
		p.run(ctx)
	})
}

type planner struct {
	catalog   *catalog.Catalog
	leader    *catalog.Leader
	snapshot  schedule.Snapshot
	watched   []model.Job
	elected   time.Time
	stopwatch schedule.Stopwatch
	meter     meter
	demand    func(Demand)
	// committed holds our own changes until the watch shows them, so that no room is given twice.
	committed map[model.JobID]model.Job
	// unsure is a job whose commit failed, but may have gone through.
	unsure model.JobID
}

func (p *planner) run(ctx context.Context) {
	hosts, jobs, reservations := p.leader.Hosts(), make(chan []model.Job, 1), make(chan []model.Reservation, 1)
	var watches sync.WaitGroup
	defer watches.Wait()
	watches.Go(func() { p.leader.WatchJobs(ctx, catalog.KeepLatest(jobs)) })
	watches.Go(func() { p.catalog.WatchReservations(ctx, catalog.KeepLatest(reservations)) })
	sightings := make(chan []model.Host, 1)
	watches.Go(func() { takeCensus(ctx, p.catalog, p.leader, sightings) })
	sighted := catalog.KeepLatest(sightings)
	// Until these are known, every host would look down, unreserved and unwanted.
	p.snapshot.Hosts, p.snapshot.Reservations, p.watched = await(ctx, hosts), await(ctx, reservations), await(ctx, jobs)
	sighted(p.snapshot.Hosts)
	for ctx.Err() == nil {
		p.plan(ctx)
		var timer <-chan time.Time
		if len(p.watched)+len(p.snapshot.Reservations) > 0 {
			timer = time.After(tick)
		} else if p.meter.unstored {
			timer = time.After(max(tick, p.meter.interval-time.Since(p.meter.stored)))
		}
		select {
		case p.snapshot.Hosts = <-hosts:
			sighted(p.snapshot.Hosts)
		case p.watched = <-jobs:
		case p.snapshot.Reservations = <-reservations:
		case <-timer:
		case <-ctx.Done():
		}
	}
}

func await[T any](ctx context.Context, values <-chan T) (value T) {
	select {
	case value = <-values:
	case <-ctx.Done():
	}
	return value
}

func (p *planner) plan(ctx context.Context) {
	if p.unsure != 0 {
		job, err := p.catalog.Job(ctx, p.unsure)
		if errors.Is(err, catalog.ErrUnavailable) {
			return
		}
		p.committed[p.unsure], p.unsure = job, 0
	}
	p.snapshot.Jobs = p.currentJobs()
	p.snapshot.SilentFor = p.stopwatch.Read(p.snapshot.Jobs, time.Since(p.elected))
	p.snapshot.Ended = readEnded(ctx, p.catalog, p.watched, p.snapshot.Ended)
	p.countUsage(ctx)
	decision := schedule.Plan(p.snapshot, time.Now())
	if p.meter.drawing = decision.Drawing; !p.haveLeft(ctx, decision.Departed) {
		return
	}
	p.demand(Demand{p.snapshot.Hosts, decision.Wanted})
	err := p.commitReservations(ctx, decision)
	if err == nil {
		err = p.commitJobs(ctx, decision.Changes)
	}
	// After a conflict, the watch is about to bring the newer record.
	if err != nil && !errors.Is(err, catalog.ErrConflict) && ctx.Err() == nil {
		slog.Warn("cannot commit the plan", "error", err)
	}
}

// haveLeft reports whether none of the hosts is a member that the watch has yet to show.
func (p *planner) haveLeft(ctx context.Context, hosts []string) bool {
	return !slices.ContainsFunc(hosts, func(host string) bool {
		member, err := p.leader.HasMember(ctx, host)
		return member || err != nil
	})
}

// commitReservations comes first, so that no part is ousted from a host that the record does not hold.
func (p *planner) commitReservations(ctx context.Context, decision schedule.Decision) error {
	var err error
	for _, r := range decision.Spent {
		err = errors.Join(err, p.catalog.DeleteReservation(ctx, r))
	}
	for _, r := range decision.Reservations {
		err = errors.Join(err, p.catalog.StoreReservation(ctx, r))
	}
	return err
}

// commitJobs stops at a failure, since that commit may have gone through and later ones count on it.
// It also stops after a tick, so that a long queue never holds up a move.
func (p *planner) commitJobs(ctx context.Context, changes []schedule.Change) (err error) {
	began := time.Now()
	for _, change := range changes {
		// The job may have had another change in this plan.
		change.Before.Revision = max(change.Before.Revision, p.committed[change.Before.ID].Revision)
		var job model.Job
		if change.Tasks > 0 {
			job, err = p.leader.CommitTasks(ctx, change.Before, change.After, change.Tasks)
		} else {
			job, err = p.leader.Commit(ctx, change.Before, change.After)
		}
		if err != nil {
			if !errors.Is(err, catalog.ErrConflict) {
				p.unsure = change.Before.ID
			}
			return fmt.Errorf("job %d: %w", change.Before.ID, err)
		}
		if p.committed[job.ID] = job; time.Since(began) > tick {
			break
		}
	}
	return nil
}

func (p *planner) currentJobs() []model.Job {
	if len(p.committed) == 0 {
		return p.watched
	}
	jobs := make([]model.Job, 0, len(p.watched))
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
