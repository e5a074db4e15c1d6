//go:build system

package scale

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"lull/agent/farm"
	"lull/agent/planner"
	"lull/catalog"
	"lull/model"
	"lull/model/clock"
	"lull/model/lifecycle"
	"lull/schedule"
)

// rosterEvery is how often a member's upkeep confirms the roster.
const rosterEvery = 5 * time.Second

// An agent makes the calls to the catalog that lulld does, for a machine that is not there.
type agent struct {
	*campus
	catalog *catalog.Catalog
	records chan model.Host

	mu       sync.Mutex
	record   model.Host
	taken    string
	assigned []model.JobID
	jobs     map[model.JobID]*jobLoop
	working  map[model.JobID]bool
}

func (a *agent) start(ctx context.Context) {
	cat := a.catalog
	farms := farm.New(farm.Config{Catalog: cat, Place: a.record.Place(), Dir: filepath.Join(a.dir, a.record.Name)})
	settings := schedule.Snapshot{ParkAfter: 30 * time.Second, ShortStay: 2 * time.Minute, Lease: 2 * time.Minute}
	for _, task := range []func(){
		func() { cat.Announce(ctx, a.records) },
		func() { cat.WatchDrain(ctx, func(string) {}) },
		func() { cat.WatchStrikes(ctx, func(model.Strikes) {}) },
		func() { cat.WatchRestoration(ctx, func(model.Restoration) {}) },
		func() { cat.WatchRollout(ctx, func(model.Rollout) {}) },
		func() { cat.WatchErrands(ctx, func([]model.Errand) {}) },
		func() { cat.WatchAssignments(ctx, func(ids []model.JobID) { a.assign(ctx, ids) }) },
		func() { a.followRoster(ctx) },
		func() { farms.Run(ctx) },
		func() { planner.Run(ctx, cat, settings, func(context.Context, <-chan planner.Demand) {}) },
	} {
		a.tasks.Go(task)
	}
	a.change(ctx, func() {})
}

func (a *agent) followRoster(ctx context.Context) {
	a.tasks.Go(func() { a.catalog.WatchRoster(ctx, func(catalog.Roster) {}) })
	for rosters := a.catalog.RosterReader(); ctx.Err() == nil; clock.Sleep(ctx, rosterEvery) {
		_, err := rosters.Read(ctx)
		a.note(ctx, err)
	}
}

// change announces the host's state as it is after update.
func (a *agent) change(ctx context.Context, update func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	update()
	host := a.record
	switch host.LoggedIn, host.Evicting = a.taken != "", a.taken != ""; {
	case host.Offer.Cores == 0:
		host.State, host.Reason = model.HostDrained, "it takes no jobs"
	case a.taken != "":
		host.State, host.Reason = model.HostInUse, a.taken
	case len(a.working) > 0:
		host.State, host.Reason = model.HostWorking, fmt.Sprint("job ", slices.Sorted(maps.Keys(a.working)))
	default:
		host.State, host.Reason = model.HostFree, ""
	}
	if host.State != a.record.State {
		host.Since = time.Now()
	}
	if !host.Equal(a.record) {
		a.record = host
		select {
		case a.records <- host:
		case <-ctx.Done():
		}
	}
}

// setTaken is a login, or with no reason the end of one.
func (a *agent) setTaken(ctx context.Context, reason string) {
	a.change(ctx, func() {
		a.taken = reason
		for _, loop := range a.jobs {
			loop.post(lifecycle.DeskChanged{Taken: reason})
		}
	})
}

func (a *agent) assign(ctx context.Context, ids []model.JobID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.assigned = ids
	a.startLoops(ctx)
}

// startLoops needs a.mu held.
func (a *agent) startLoops(ctx context.Context) {
	for _, id := range a.assigned {
		if a.jobs[id] != nil || ctx.Err() != nil {
			continue
		}
		loop := newJobLoop(a, id)
		a.jobs[id] = loop
		a.tasks.Go(func() {
			loop.run(ctx)
			a.mu.Lock()
			defer a.mu.Unlock()
			delete(a.jobs, id)
			a.startLoops(ctx)
		})
	}
}

// hear is another host's call to say that a part is leaving it.
func (a *agent) hear(id model.JobID, news lifecycle.Departure) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if loop := a.jobs[id]; loop != nil {
		loop.post(news)
	}
}
