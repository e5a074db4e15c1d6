package agent

import (
	"context"
	"sync"
)

// runEndCommands runs those that this host is offered, and on a server finds each a host.
func (a *agent) runEndCommands(ctx context.Context, isServer bool) {
	var offering sync.WaitGroup
	defer offering.Wait()
	if isServer {
		offering.Go(func() { a.runner.OfferEndCommands(ctx, a.member.Servers) })
	}
	a.runner.RunEndCommands(ctx)
}

// obstacleToEndCommands is what keeps jobs off the host. A server that takes no jobs is there
// to be logged in on, so only someone at the machine itself counts as a person there.
func (s *status) obstacleToEndCommands(isServer bool, taken string) string {
	closed := s.drain != nil && *s.drain != "" || s.leaving != "" || s.slumber != nil
	switch {
	case !isServer || s.config.TakeJobs || closed:
		return taken
	case s.desk.Seated != "" || len(s.away) > 0:
		return s.wanted()
	}
	return ""
}
