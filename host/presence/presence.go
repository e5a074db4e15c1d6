// Package presence tells whether a person is using this machine.
//
// Four thin sources (logind, input devices, terminals and load) send observations to one state
// machine, which does no I/O and reads no clock.
package presence

import (
	"context"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"
)

// firstAnswerWait is how long the first status waits for logind. Saying "in use" in the meantime
// would evict the jobs at each restart of the agent.
const firstAnswerWait = 2 * time.Second

// Config says how long a host stays in use after the last sign of a person.
type Config struct {
	// IdleAfter applies while someone is logged in.
	IdleAfter time.Duration
	// IdleAfterLogout applies while no one is.
	IdleAfterLogout time.Duration
}

// A Status says whether the host is in use.
type Status struct {
	InUse bool
	// Reason says why the host is in use and what would end that. It changes only with the cause.
	Reason string
	// LoggedIn has the user ids of those who are logged in, idle or not, with spaces between.
	LoggedIn string
	// Seated has those of them who are at the machine itself, and not on it over the network.
	Seated string
	// LeftRunning is set while someone who has logged out still has programs, such as tmux.
	LeftRunning bool
}

// Watch calls changed with the first status and with each change, one call at a time, until ctx ends.
func Watch(ctx context.Context, cfg Config, changed func(Status)) {
	thisMachine().watch(ctx, cfg, changed)
}

// A machine is where the sources look.
type machine struct {
	connectBus  func(...dbus.ConnOption) (*dbus.Conn, error)
	callTimeout time.Duration
	// Directories.
	sessionFiles, dev, inputClass, cgroups string
}

func thisMachine() machine {
	return machine{
		connectBus: dbus.ConnectSystemBus,
		// logind waits on systemd, which can be busy for seconds with a reload.
		callTimeout:  10 * time.Second,
		sessionFiles: "/run/systemd/sessions",
		dev:          "/dev",
		inputClass:   "/sys/class/input",
		cgroups:      "/sys/fs/cgroup",
	}
}

func (m machine) watch(ctx context.Context, cfg Config, changed func(Status)) {
	observations := make(chan observation)
	report := func(o observation) {
		select {
		case observations <- o:
		case <-ctx.Done():
		}
	}
	terminals := &terminalWatch{machine: m, arrived: make(chan struct{}, 1)}
	var sources sync.WaitGroup
	defer sources.Wait()
	sources.Go(func() {
		m.watchLogind(ctx, cfg, func(o observation) {
			if sessions, ok := o.(roster); ok {
				terminals.follow(sessions)
			}
			report(o)
		})
	})
	sources.Go(func() { m.watchInput(ctx, cfg, report) })
	sources.Go(func() { m.watchLoad(ctx, report) })
	sources.Go(func() { terminals.watch(ctx, report) })
	decide(ctx, newState(cfg), observations, changed)
}

// decide feeds the state machine and announces its changes.
func decide(ctx context.Context, s *state, observations <-chan observation, changed func(Status)) {
	var announced *Status
	review := time.NewTimer(firstAnswerWait)
	defer review.Stop()
	for {
		var seen observation
		select {
		case <-ctx.Done():
			return
		case <-review.C:
		case seen = <-observations:
		}
		now := monotonicNow()
		if seen != nil {
			s.observe(seen, now)
			if announced == nil && !s.heardFromLogind {
				continue
			}
		}
		status, until := s.status(now)
		status.LoggedIn, status.Seated, status.LeftRunning = s.uidsOf(session.isPerson), s.uidsOf(session.isSeated), s.leftRunning
		if until > now {
			review.Reset(until - now)
		}
		if announced == nil || status != *announced {
			announced = &status
			changed(status)
		}
	}
}

// An instant is a reading of CLOCK_MONOTONIC, which logind and Go's timers use too. Setting the
// date does not move it, and it stops during suspend, so that someone who wakes a machine does not
// find that the night has counted as idle time.
type instant = time.Duration

func monotonicNow() instant {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	return instant(now.Nano())
}
