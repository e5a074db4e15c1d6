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

// runsUntil gives the end of the part's lease or grace, whichever is first, if it has either.
func (p *part) runsUntil() (end time.Time, bounded bool) {
	end, bounded = p.state.LeaseEnds, p.state.Job.Request.Restartable()
	if p.state.Phase == lifecycle.Leaving && (!bounded || p.state.Deadline.Before(end)) {
		return p.state.Deadline, true
	}
	return end, bounded
}

// setGuard has a timer freeze the part when its time is up, even if its loop is held up, as by a
// disk that has stalled.
func (p *part) setGuard() {
	if p.guard != nil {
		p.guard.Stop()
	}
	end, bounded := p.runsUntil()
	if !p.state.Thawed || !bounded {
		return
	}
	index := p.state.Part
	p.guard = time.AfterFunc(end.Sub(bootClock()), func() {
		p.warn("freeze a part at the end of its lease or grace", p.pod.Freeze())
		p.job.post(index, lifecycle.Faltered{})
	})
}

// thaw lets the part run, unless its time has run out, the desk was taken or the agent was told to
// stop since that was decided. Only a grace goes on at a desk that is taken.
func (p *part) thaw(ctx context.Context) error {
	p.job.mu.Lock()
	defer p.job.mu.Unlock()
	end, bounded := p.runsUntil()
	if bounded && !bootClock().Before(end) || p.job.taken != "" && p.state.Phase != lifecycle.Leaving || ctx.Err() != nil {
		return nil
	}
	return p.pod.SetFrozen(false)
}
