package planner

import (
	"context"
	"log/slog"
	"time"

	"lull/model"
	"lull/schedule"
)

// storeEvery bounds the use that a change of planner forgets.
const storeEvery = time.Minute

// A meter counts what users have had, on this host's steady clock.
type meter struct {
	// drawing is as of the last plan.
	drawing         map[string]int
	counted, stored time.Time
	unstored        bool
	// interval is the time from one store to the next.
	interval time.Duration
}

func (p *planner) countUsage(ctx context.Context) {
	m, now := &p.meter, time.Now()
	if m.counted.IsZero() {
		usage, err := p.catalog.Usage(ctx)
		if err != nil {
			return // a move must not wait for this, and the next plan tries again
		}
		p.snapshot.Usage, m.counted, m.drawing = usage, usage.At, nil
	}
	sharing, _ := model.SharingOf(p.snapshot.Hosts)
	p.snapshot.Usage = schedule.Charge(p.snapshot.Usage, m.drawing, now.Sub(m.counted), sharing.HalfLife, now)
	m.counted, m.unstored = now, m.unstored || len(m.drawing) > 0
	if m.interval = min(storeEvery, sharing.HalfLife/10); !m.unstored || now.Sub(m.stored) < m.interval {
		return
	}
	err := p.leader.StoreUsage(ctx, p.snapshot.Usage)
	if m.stored, m.unstored = now, err != nil; err != nil && ctx.Err() == nil {
		slog.Warn("cannot store what users have had", "error", err)
	}
}
