package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/agent/rollout"
	"lull/agent/server"
	"lull/model"
)

const peerHeaderTimeout = 10 * time.Second

func (a *agent) assembleRollout() (err error) {
	host := a.status.base
	host.Name, host.Address = a.member.Name, a.member.Address
	a.rollout, err = rollout.New(rollout.Config{
		Catalog: a.catalog, Host: host, Server: a.member.Server(), Peers: a.member.Client(),
		Every: a.config.ConvergeEvery, Night: a.config.NightWindow, Working: a.runner.Working,
		Changed: func(effect rollout.Effect) { a.status.change(func(s *conditions) { s.roles = effect }) },
	})
	return err
}

// offerLocally adds to the local API what only a member can do.
func (a *agent) offerLocally(local *server.Config) {
	local.Locate, local.Roles = a.runner.Locate, a.rollout
}

// serveMembers answers the other members' agents.
func (a *agent) serveMembers(ctx context.Context, tasks *errgroup.Group) error {
	listener, err := net.Listen("tcp", fmt.Sprintf(":%d", model.AgentPort))
	if err != nil {
		return fmt.Errorf("cannot listen for other members: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", a.runner.Handler())
	routes.Handle(rollout.Route, a.rollout.Handler())
	peers := &http.Server{
		Handler: a.member.Handler(a.catalog, routes), TLSConfig: a.member.ServerTLS(), ReadHeaderTimeout: peerHeaderTimeout,
	}
	context.AfterFunc(ctx, func() { peers.Close() })
	tasks.Go(func() error {
		if err := peers.ServeTLS(listener, "", ""); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return nil
}
