package agent

import (
	"context"
	"slices"
	"sync"

	"lull/model"
)

// runEndCommands runs those that this host is offered, and on a server finds each a host.
func (a *agent) runEndCommands(ctx context.Context) {
	isServer := slices.ContainsFunc(a.member.Servers(), func(server model.Place) bool { return server.Name == a.member.Name })
	var offering sync.WaitGroup
	defer offering.Wait()
	if isServer {
		offering.Go(func() { a.runner.OfferEndCommands(ctx, a.member.Servers) })
	}
	a.runner.RunEndCommands(ctx, func(act func(obstacle string)) {
		a.status.mu.Lock()
		defer a.status.mu.Unlock()
		act(a.status.obstacleToEndCommands(isServer))
	})
}

// obstacleToEndCommands is what keeps jobs off the host. A server that takes no jobs is no one's desk,
// and its logins are over ssh, so there only a drain or a shutdown counts.
func (s *status) obstacleToEndCommands(isServer bool) string {
	if s.desk == nil {
		return "its agent is starting"
	}
	drained := s.drain != nil && *s.drain != ""
	if isServer && !s.config.TakeJobs && !drained && s.leaving == "" && s.slumber == nil {
		return ""
	}
	_, reason := s.taken()
	return reason
}
