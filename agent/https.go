package agent

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"lull/agent/server"
	"lull/model"
)

// offerRemotely lets this member make tokens and, if it is a server, answer those who have one.
func (a *agent) offerRemotely(ctx context.Context, tasks *errgroup.Group, local *server.Config) {
	local.CA, local.Homes = a.member.CA(), new(homes)
	config, port := a.member.HTTPS(), a.config.HTTPSPort
	if config == nil {
		return
	}
	tasks.Go(func() error {
		a.catalog.AnnounceHTTPSPort(ctx, port)
		return nil
	})
	if port != 0 {
		local.HTTPS = &server.HTTPS{TLS: config, Listen: func() (net.Listener, error) { return net.Listen("tcp", fmt.Sprintf(":%d", port)) }}
	}
}

func parseHTTPSPort(text string) (uint16, error) {
	if port, err := strconv.ParseUint(text, 10, 16); err == nil {
		if port == model.AgentPort {
			return 0, fmt.Errorf("%d is the port on which members call each other; give another, such as %d", port, model.HTTPSPort)
		}
		return uint16(port), nil
	}
	if on, err := model.ParseYesNo(text); strings.EqualFold(text, "off") || err == nil && !on {
		return 0, nil
	}
	return 0, fmt.Errorf(`%q is not a port; give one such as %d, or "off"`, text, model.HTTPSPort)
}
