// Package agent wires the daemon together. Its subpackages do the work, and never import each other.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sync/errgroup"

	"lull/agent/checkup"
	"lull/agent/farm"
	"lull/agent/rollout"
	"lull/agent/runner"
	"lull/agent/server"
	"lull/agent/waking"
	"lull/api"
	"lull/catalog"
	"lull/cluster"
	"lull/host/away"
	"lull/host/facts"
	"lull/host/presence"
	"lull/migrate"
	"lull/migrate/pod"
	"lull/model"
)

type agent struct {
	config  Config
	machine *migrate.Machine
	status  *status
	// These are nil while the machine is no member.
	member  *cluster.Member
	catalog *catalog.Catalog
	runner  *runner.Runner
	rollout *rollout.Rollout
	farms   *farm.Service
	away    *away.Book
	checkup *checkup.Checkup
	waker   *waking.Waker
	// sleepOrders carries each order as the channel for its answer.
	sleepOrders chan chan<- error
}

// Run is the agent, until ctx ends. It leaves every part frozen, or at a shutdown saved.
func Run(ctx context.Context, version string) error {
	a, err := assemble(version)
	if err != nil {
		return err
	}
	socket, err := listenLocally()
	if err != nil {
		return err
	}
	local := server.Config{
		Host: a.machine.Place.Name, Version: version, Catalog: a.catalog, SharedDirs: a.config.SharedDirs, Doctor: a.doctor,
	}
	stopAsked := ctx.Done()
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		defer stop()
		select {
		case <-stopAsked:
			a.beforeStopping(ctx)
		case <-ctx.Done():
		}
		return nil
	})
	if a.member != nil {
		a.offerLocally(&local)
		a.offerRemotely(ctx, tasks, &local)
		if err := a.joinIn(ctx, tasks); err != nil {
			return err
		}
	}
	tasks.Go(func() error { return server.Serve(ctx, socket, local) })
	tasks.Go(func() error { return a.feedWatchdog(ctx) })
	slog.Info("the agent is running", "version", version, "member", a.member != nil)
	return tasks.Wait()
}

func assemble(version string) (*agent, error) {
	config, err := LoadConfig(ConfigDir)
	if err != nil {
		return nil, err
	}
	hardware, err := facts.Read()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(pod.RunDir, 0o700), os.MkdirAll(migrate.ImagesDir, 0o700)); err != nil {
		return nil, err
	}
	a := &agent{config: config, machine: &migrate.Machine{CPU: hardware.CPU, SharedDirs: config.SharedDirs}, sleepOrders: make(chan chan<- error)}
	a.status = newStatus(config, model.Host{Facts: hardware, OwnLabels: config.Labels, Sharing: config.Sharing, Version: version})
	a.member, err = cluster.Load()
	if errors.Is(err, cluster.ErrNotMember) {
		return a, rollout.Forget()
	}
	if err == nil {
		a.catalog, err = catalog.Open(a.member.Catalog())
	}
	if err != nil {
		return nil, err
	}
	a.machine.Place, a.machine.Peers = model.Place{Name: a.member.Name, Address: a.member.Address}, a.member.Client()
	a.runner = runner.New(a.catalog, a.machine, runner.Memory{ForJobs: a.status.base.Offer.MemBytes, ForDesk: config.MemoryReserve}, config.MaxGrace, a.status.touch)
	a.farms = farm.New(farm.Config{Catalog: a.catalog, Place: a.machine.Place, Peers: a.member.Client(), Dir: farm.Dir, Lease: config.Lease})
	a.waker = &waking.Waker{Name: a.member.Name, Catalog: a.catalog, Peers: a.member.Client(), Servers: a.member.Servers, Passwords: bmcPasswords}
	a.assembleCheckup()
	return a, a.assembleRollout()
}

// joinIn starts all that a member does.
func (a *agent) joinIn(ctx context.Context, tasks *errgroup.Group) error {
	isServer := a.isServer()
	a.status.onTaken = func(reason string) {
		a.runner.BarEndCommands(a.status.obstacleToEndCommands(isServer, reason))
		a.runner.SetTaken(reason)
	}
	a.status.onDesk, a.status.powerOf, a.rollout.Stirred = a.rollout.SetDesk, a.powerOf, a.status.touch
	a.recall()
	a.measure()
	if err := a.serveMembers(ctx, tasks); err != nil {
		return err
	}
	start := func(task func()) {
		tasks.Go(func() error { task(); return nil })
	}
	deskKnown, deskIsKnown := context.WithCancel(ctx)
	start(func() {
		defer deskIsKnown()
		idle := presence.Config{IdleAfter: a.config.IdleAfter, IdleAfterLogout: a.config.IdleAfterLogout}
		presence.Watch(ctx, idle, func(desk presence.Status) {
			a.noteDesk(desk)
			deskIsKnown()
		})
	})
	tasks.Go(func() error {
		<-deskKnown.Done()
		return a.runner.Run(ctx)
	})
	start(func() {
		a.catalog.WatchDrain(ctx, func(reason string) { a.status.change(func(s *conditions) { s.drain = &reason }) })
	})
	start(func() {
		<-deskKnown.Done()
		a.rollout.Run(ctx)
	})
	start(func() {
		a.catalog.WatchStrikes(ctx, func(strikes model.Strikes) { a.status.change(func(s *conditions) { s.strikes = strikes }) })
	})
	start(func() {
		a.runner.Testify(ctx, func(era int64) {
			if a.farms.Testify(ctx); ctx.Err() == nil {
				a.status.change(func(s *conditions) { s.era = era })
			}
		})
	})
	if a.config.Power.After > 0 {
		start(func() {
			a.catalog.WatchAssignments(ctx, func(ids []model.JobID) { a.status.change(func(s *conditions) { s.assigned = len(ids) > 0 }) })
		})
	}
	start(func() {
		<-deskKnown.Done()
		a.learnSpeed(ctx)
	})
	start(func() { a.away.Run(ctx) })
	start(func() { a.farms.Run(ctx) })
	start(func() { a.runEndCommands(ctx, isServer) })
	start(func() { a.keepMeasured(ctx) })
	start(func() { a.mindSleep(ctx) })
	start(func() { a.keepTested(ctx) })
	records := make(chan model.Host)
	start(func() { a.status.publish(ctx, a.machine.Place, a.runner.Working, records) })
	start(func() { a.catalog.Announce(ctx, records) })
	start(func() { a.planAndSleep(ctx) })
	return nil
}

// recall takes up what an earlier agent learnt.
func (a *agent) recall() {
	idle, speed := loadIdleness(idlenessPath, time.Now()), loadSpeed(speedPath, a.status.base.Facts.CPUModel)
	a.status.change(func(s *conditions) { s.idle, s.speed, s.woke = idle, speed, time.Now() })
	a.away = away.Open(awayPath, a.config.MaxAway, away.Now, func(orders []away.Order) { a.status.change(func(s *conditions) { s.away = orders }) })
}

// noteDesk stores the idleness only after the parts are frozen. It has one caller.
func (a *agent) noteDesk(desk presence.Status) {
	idle := a.status.known().idle.after(desk, a.config, time.Now())
	a.status.change(func(s *conditions) { s.desk, s.idle = &desk, idle })
	storeJSON(idlenessPath, idle)
}

func listenLocally() (net.Listener, error) {
	if conn, err := net.Dial("unix", api.SocketPath); err == nil {
		conn.Close()
		return nil, errors.New(`cannot start: an agent is already running; "systemctl restart lull" restarts it`)
	}
	// The directory may have been made on the way to one that is for root alone.
	if err := errors.Join(os.Chmod(filepath.Dir(api.SocketPath), 0o755), os.RemoveAll(api.SocketPath)); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", api.SocketPath)
	if err != nil {
		return nil, err
	}
	return listener, os.Chmod(api.SocketPath, 0o666)
}

// feedWatchdog tells systemd that the agent is up, and then that it could still freeze a part.
func (a *agent) feedWatchdog(ctx context.Context) error {
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return err
	}
	patience, err := daemon.SdWatchdogEnabled(false)
	if err != nil || patience == 0 {
		return err
	}
	for {
		select {
		case <-time.After(patience / 3):
			// This passes through the locks that a login must.
			a.status.change(func(*conditions) {})
			_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog) // if it fails, systemd restarts us
		case <-ctx.Done():
			return nil
		}
	}
}
