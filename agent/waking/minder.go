package waking

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/model"
	"lull/model/clock"
	"lull/schedule"
)

const (
	powerTick = 500 * time.Millisecond
	// settleTime lets a new planner learn of the jobs before it finds a host unwanted.
	settleTime = 2 * time.Second
	// parallelSignals bounds the ipmitool processes on a server.
	parallelSignals = 32
)

// A minder carries out the plans for sleeping and waking, for one term of the planner.
type minder struct {
	*Waker
	// signals and orders run beside the loop, since a member or a BMC may be slow to answer.
	signals, orders errgroup.Group

	mu   sync.Mutex
	seen schedule.PowerSnapshot
}

// A Demand is the planner's: the hosts as a plan saw them, and the names of those that it wants awake.
type Demand = struct {
	Hosts  []model.Host
	Wanted []string
}

// Mind runs until the term ends.
func Mind[D ~Demand](ctx context.Context, w *Waker, demands <-chan D) {
	m := &minder{Waker: w}
	m.signals.SetLimit(parallelSignals)
	m.orders.SetLimit(1)
	var watches sync.WaitGroup
	defer func() { _, _ = m.signals.Wait(), m.orders.Wait(); watches.Wait() }()
	watch := sync.OnceFunc(func() {
		watches.Go(func() { w.Catalog.WatchRollout(ctx, noting(m, &m.seen.Rollout)) })
		watches.Go(func() { w.Catalog.WatchErrands(ctx, noting(m, &m.seen.Errands)) })
		watches.Go(func() { w.Catalog.WatchWakes(ctx, noting(m, &m.seen.Wakes)) })
	})
	// A lab in which no host sleeps has neither watches nor ticks.
	var tick <-chan time.Time
	var demand Demand
	for began := time.Now(); ; {
		select {
		case next := <-demands:
			demand = Demand(next)
		case <-tick:
		case <-ctx.Done():
			return
		}
		if tick = nil; slices.ContainsFunc(demand.Hosts, func(host model.Host) bool { return host.Power != nil }) {
			watch()
			if err := m.step(ctx, demand, time.Since(began) > settleTime); err != nil && ctx.Err() == nil {
				slog.Warn("cannot see to sleeping hosts", "error", err)
				clock.Sleep(ctx, settleTime)
			}
			tick = time.After(powerTick)
		}
	}
}

func noting[T any](m *minder, field *T) func(T) {
	return func(value T) {
		m.mu.Lock()
		defer m.mu.Unlock()
		*field = value
	}
}

func (m *minder) snapshot() schedule.PowerSnapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen
}

func (m *minder) step(ctx context.Context, demand Demand, settled bool) error {
	noting(m, &m.seen.Wanted)(demand.Wanted)
	lab := m.snapshot()
	lab.Hosts, lab.Servers = demand.Hosts, m.serverNames()
	plan := schedule.PlanPower(lab, time.Now())
	if !plan.IsEmpty() {
		// The watches lag, each by its own time, and a host that has just gone to sleep would look as if it had woken.
		fresh, err := m.read(ctx)
		if err != nil {
			return err
		}
		lab.Hosts, lab.Wakes = fresh.Hosts, fresh.Wakes
		plan = schedule.PlanPower(lab, time.Now())
	}
	for _, host := range plan.Signal {
		if !m.signals.TryGo(func() error { m.signal(ctx, lab, host); return nil }) {
			plan.Clocks[host.Name] = lab.Clocks[host.Name] // its time begins with its turn
		}
	}
	if len(plan.Sleep) > 0 && (!settled || !m.orders.TryGo(func() error { m.order(ctx, plan.Sleep); return nil })) {
		for _, name := range plan.Sleep {
			plan.Clocks[name] = lab.Clocks[name]
		}
	}
	noting(m, &m.seen.Clocks)(plan.Clocks)
	return m.record(ctx, lab.Wakes, plan)
}

func (m *minder) record(ctx context.Context, before model.Wakes, plan schedule.PowerPlan) (err error) {
	for _, host := range plan.Records {
		err = errors.Join(err, m.Catalog.RestateAbsent(ctx, host))
	}
	if err != nil || len(plan.Wakes) == 0 {
		return err
	}
	return m.Catalog.UpdateWakes(ctx, func(wakes model.Wakes) {
		for name, wake := range plan.Wakes {
			if wakes[name] == before[name] { // or an admin has given an order since
				wakes[name] = wake
			}
		}
	})
}

func (m *minder) signal(ctx context.Context, lab schedule.PowerSnapshot, host model.Host) {
	err := m.signalThrough(ctx, lab.Wakers(host), signal{Host: host.Name, Power: *host.Power})
	if err != nil && ctx.Err() == nil {
		slog.Warn("cannot wake a host", "host", host.Name, "error", err)
	}
}

// order leaves this host to the last, since its sleep ends the term.
func (m *minder) order(ctx context.Context, names []string) {
	if i := slices.Index(names, m.Name); i >= 0 {
		names = slices.Concat(names[:i], names[i+1:], names[i:i+1])
	}
	for _, name := range names {
		if slices.Contains(m.snapshot().Wanted, name) {
			continue // a job has come meanwhile
		}
		if err := m.putToSleep(ctx, name, false); err != nil && ctx.Err() == nil {
			slog.Info("a host stays awake", "host", name, "reason", err)
		}
	}
}
