package agent

import (
	"context"
	"log/slog"
	"time"

	"lull/agent/runner"
	"lull/host/power"
	"lull/migrate/pod"
	"lull/model"
	"lull/model/lifecycle"
)

const (
	// copyTime is how long a shutdown waits for parts to move, or their images to be copied.
	copyTime = 30 * time.Second
	// saveTime is how long it waits for a part that is still being saved, and would be lost.
	// lull.service allows for it.
	saveTime = 5 * time.Minute
	// sleepTime is within what logind allows by default.
	sleepTime = 4 * time.Second
)

// beforeStopping makes a shutdown an eviction. systemd stops the pods and Consul only after the agent.
func (a *agent) beforeStopping(ctx context.Context) {
	if a.runner == nil || !power.ShuttingDown(ctx) {
		return
	}
	a.status.change(func(s *conditions) { s.leaving = lifecycle.ShuttingDown })
	a.awaitNo(ctx, copyTime, func(load runner.Load) bool { return load.AtRisk })
	a.awaitNo(ctx, saveTime-copyTime, func(load runner.Load) bool { return load.Saving })
}

// mindSleep keeps a host with work awake, unless the person at it wants otherwise.
func (a *agent) mindSleep(ctx context.Context) {
	power.Sleep{
		Unwanted: func() bool { return a.runner.Load().AtRisk && !a.status.inUse() },
		Changed:  a.status.stirred,
		Before: func() {
			a.status.change(func(s *conditions) { s.leaving = lifecycle.GoingToSleep })
			a.awaitNo(ctx, sleepTime, func(load runner.Load) bool { return load.AtRisk })
		},
		After: func() {
			a.status.change(func(s *conditions) {
				if s.leaving == lifecycle.GoingToSleep {
					s.leaving, s.woke = "", time.Now()
				}
				if a.config.Power.By == model.SleepSuspend {
					s.slumber = nil
				}
			})
		},
	}.Watch(ctx)
}

func (a *agent) awaitNo(ctx context.Context, limit time.Duration, has func(runner.Load) bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := pod.Await(ctx, "the jobs to leave", func() (bool, error) { return !has(a.runner.Load()), nil }); err != nil {
		slog.Warn("some work is only on this host", "error", err)
	}
}
