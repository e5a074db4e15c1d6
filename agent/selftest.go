package agent

import (
	"context"
	"log/slog"
	"time"

	"lull/migrate/checkpoint"
)

const (
	buildCheckEvery = time.Minute
	retestEvery     = 5 * time.Minute
)

type testResult struct {
	criu int
	err  error
	at   time.Time
}

// keepTested proves a dump and restore at each start, which follows any change of kernel, and
// again when CRIU changes or the last try failed. Until it passes, the host takes no new part.
func (a *agent) keepTested(ctx context.Context) {
	if !a.config.TakeJobs {
		return
	}
	var tested string
	for {
		build, _ := checkpoint.Build() // the self-test says what is wrong
		if last := a.status.known().test; last == nil || build != tested || last.err != nil && time.Since(last.at) > retestEvery {
			tested = build
			a.selfTest(ctx)
		}
		select {
		case <-time.After(buildCheckEvery):
		case <-ctx.Done():
			return
		}
	}
}

func (a *agent) selfTest(ctx context.Context) (result testResult) {
	result.criu, result.err = a.machine.SelfTest(ctx)
	if result.at = time.Now(); ctx.Err() != nil {
		return result
	}
	if result.err != nil {
		slog.Error("the self-test failed", "error", result.err)
	}
	a.status.change(func(s *conditions) { s.test = &result })
	return result
}
