package lab

import (
	"context"
	"errors"
	"os"
	"time"

	"lull/model/clock"
)

// Throttle lets a host's jobs run for only so long in each period, until ctx ends. It stops them with
// the freezer, since a machine that has cgroup v1 too gives the lab no CPU controller. The host must have run a job.
func (l *Lab) Throttle(ctx context.Context, host string, run, period time.Duration) error {
	freeze := func(state string) error {
		return os.WriteFile(cgroup(l.CgroupDir(host)).child("lull.slice").file("cgroup.freeze"), []byte(state), 0)
	}
	for ctx.Err() == nil {
		err := freeze("1")
		clock.Sleep(ctx, period-run)
		if err := errors.Join(err, freeze("0")); err != nil {
			return err
		}
		time.Sleep(run)
	}
	return nil
}
