package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/agent/checkup"
	"lull/agent/farm"
	"lull/agent/planner"
	"lull/agent/rollout"
	"lull/agent/runner"
	"lull/agent/server"
	"lull/agent/waking"
	"lull/host/presence"
	"lull/migrate/pod"
	"lull/model"
	"lull/schedule"
)

func (a *agent) assembleRollout() (err error) {
	host := a.status.base
	host.Name, host.Address = a.member.Name, a.member.Address
	a.rollout, err = rollout.New(rollout.Config{
		Catalog: a.catalog, Host: host, Servers: a.member.Servers, Peers: a.member.Client(),
		Every: a.config.ConvergeEvery, Night: a.config.NightWindow, Working: a.runner.Working,
		Changed: func(effect rollout.Effect) { a.status.change(func(s *conditions) { s.roles = effect }) },
	})
	return err
}

func (a *agent) assembleCheckup() {
	id, _ := os.ReadFile("/etc/machine-id") // without one, there is none to share
	a.status.base.MachineKey = checkup.MachineKey(id, a.member.CA())
	a.checkup = checkup.New(checkup.Config{
		Machine: a.machine, TakesJobs: a.config.TakeJobs, MachineKey: a.status.base.MachineKey,
		Hosts: a.catalog.Hosts, Servers: a.member.Servers, OwnConsul: a.member.OwnsConsul(), Now: time.Now,
		LoggedIn: func() []string { return strings.Fields(cmp.Or(a.status.known().desk, new(presence.Status)).LoggedIn) },
		Examine:  func(ctx context.Context) []model.Check { return a.examine(ctx, !a.status.inUse()) },
	})
}

func (a *agent) plannerSettings() schedule.Snapshot {
	return schedule.Snapshot{ParkAfter: a.config.ParkAfter, ShortStay: a.config.ShortStay, Lease: a.config.Lease}
}

// offerLocally adds to the local API what only a member can do.
func (a *agent) offerLocally(local *server.Config) {
	local.Locate, local.Roles, local.Remove = a.runner.Locate, a.rollout, a.member.Remove
	local.Farms, local.Power, local.Desk, local.Gauges = a.farms, a.waker, desk{a}, a.gauges()
	local.ReadFile, local.SiteConsul = new(pod.Reader).Read, !a.member.OwnsConsul()
	local.Explain = func(ctx context.Context, id model.JobID) (model.Explanation, error) {
		return planner.Explain(ctx, a.catalog, a.plannerSettings(), id)
	}
}

// serveMembers answers the other members' agents, and keeps this machine one of them.
func (a *agent) serveMembers(ctx context.Context, tasks *errgroup.Group) error {
	listener, err := net.Listen("tcp", fmt.Sprintf(":%d", model.AgentPort))
	if err != nil {
		return fmt.Errorf("cannot listen for other members: %w", err)
	}
	if err := a.machine.Readdress(); err != nil {
		slog.Error("cannot give the pods this machine's address", "error", err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", a.runner.Handler())
	routes.Handle(rollout.Route, a.rollout.Handler())
	routes.Handle(farm.Route, a.farms.Handler())
	routes.Handle(waking.Route, a.waker.Handler(a.askToSleep))
	routes.Handle(checkup.Route, a.checkup.Handler())
	tasks.Go(func() error { return a.member.Serve(ctx, listener, a.catalog, routes, runner.DeparturePath) })
	tasks.Go(func() error {
		a.member.Maintain(ctx, a.catalog)
		return nil
	})
	return nil
}

func (a *agent) isServer() bool {
	return slices.ContainsFunc(a.member.Servers(), func(server model.Place) bool { return server.Name == a.member.Name })
}
