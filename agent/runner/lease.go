package runner

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"lull/model"
	"lull/model/lifecycle"
)

// bootClock is the lifecycle's clock. Go's own stands still while the machine sleeps, and a lease does not.
func bootClock() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // it fails only for an unknown clock
	return time.Unix(now.Unix())
}

// keepLease reads a restartable job's record several times in each lease, and whenever asked to.
func (j *jobLoop) keepLease(ctx context.Context) {
	var again <-chan time.Time
	for {
		select {
		case <-j.leaseWanted:
		case <-again:
		case <-ctx.Done():
			return
		}
		sent := bootClock()
		job, err := j.catalog.Job(ctx, j.id)
		if again = time.After(retryPause); err == nil {
			j.post(anyPart, lifecycle.Renewed{Job: job, Sent: sent})
			again = time.After(max(job.Lease/5, retryPause))
		}
	}
}

// askForLease never blocks.
func (j *jobLoop) askForLease(job model.Job) {
	if job.Request.Restartable() {
		select {
		case j.leaseWanted <- struct{}{}:
		default:
		}
	}
}

// guardLease has a timer freeze the part when its lease ends. The lifecycle does so sooner, unless
// its loop is held up, as by a disk that has stalled.
func (p *part) guardLease() {
	if p.leaseGuard != nil {
		p.leaseGuard.Stop()
	}
	if !p.state.Thawed || !p.state.Job.Request.Restartable() {
		return
	}
	index := p.state.Part
	p.leaseGuard = time.AfterFunc(p.state.LeaseEnds.Sub(bootClock()), func() {
		p.warn("freeze a part at the end of its lease", p.pod.Freeze())
		p.job.post(index, lifecycle.Faltered{})
	})
}

// leaseHasEnded is asked just before a thaw, which may have been decided long before.
func (p *part) leaseHasEnded() bool {
	return p.state.Job.Request.Restartable() && !bootClock().Before(p.state.LeaseEnds)
}
