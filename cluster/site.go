package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"lull/catalog"
)

// vetEvery spares the site's Consul the retries of all of an agent's watches.
const vetEvery = 2 * time.Second

var errOccupied = errors.New(`the site's Consul already holds a cluster; join or restore that one, or erase it with "consul kv delete -recurse lull/" and "consul kv delete lull-roster"`)

// SitePolicy is the ACL policy that a machine's token needs in a Consul that the site runs.
// Without a node's name, it serves any machine.
func SitePolicy(node string, server bool) (string, error) {
	if node != "" && !isNodeName(node) {
		return "", badInput(`%q is not the name of a Consul node; "consul members" lists them`, node)
	}
	return catalog.SitePolicy(node, server), nil
}

// onSite reports whether the cluster's Consul is the site's. Lull then starts none, and leaves its nodes and ACLs alone.
func (m *Member) onSite() bool { return m.stored.Site != nil }

// consulAccess is Catalog without its safeguards, for the work of joining and leaving.
func (m *Member) consulAccess() catalog.Config {
	if m.onSite() {
		return m.stored.Site.access(m.stored.ConsulToken, m.Name)
	}
	return catalog.Config{Socket: m.machine.path(consulSocket), Token: m.stored.ConsulToken, Node: m.Name}
}

// A siteGate keeps a member from the site's Consul until it has seen that Consul is closed to
// users, and that the member has not been removed. Its token, being the site's, would still work.
type siteGate struct {
	mu     sync.Mutex
	looked time.Time
	err    error
}

func (m *Member) dialSite(ctx context.Context) (net.Conn, error) {
	if err := m.siteGate.pass(func() error { return m.vetSite(context.WithoutCancel(ctx)) }); err != nil {
		return nil, err
	}
	return m.stored.Site.dial(ctx)
}

func (g *siteGate) pass(vet func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.looked.IsZero() || g.err != nil && time.Since(g.looked) > vetEvery {
		g.err = vet()
		g.looked = time.Now()
	}
	return g.err
}

func (m *Member) vetSite(ctx context.Context) error {
	if err := catalog.CheckClosed(ctx, m.consulAccess()); err != nil {
		return err
	}
	roster, err := m.direct.Roster(ctx)
	if err != nil {
		return err
	}
	if !overlap(roster, m.roster.get()) {
		return errors.New(`the site's Consul now holds another cluster; run "sudo lull leave --force", and join that one`)
	}
	if m.roster.confirm(roster); m.roster.get().Revokes(m.enrolment().Key) {
		return errRemoved
	}
	return nil
}

// overlap reports whether two rosters are of one cluster.
func overlap(later, earlier catalog.Roster) bool {
	for _, member := range earlier.Members {
		if listed, _ := later.Find(member.Name); listed.Key == member.Key || later.Revokes(member.Key) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(earlier.Revoked)), later.Revokes)
}

// applyTo does nothing for a cluster that has a Consul of its own.
func (s siteAccess) applyTo(stored *membership) {
	if s.agent != nil {
		stored.Site, stored.ConsulToken = s.agent, s.token
	}
}

// open finds every reason for which a machine could not use the site's Consul, and stores nothing there.
func (s siteAccess) open(ctx context.Context, name string, server bool) (*catalog.Catalog, error) {
	config := s.agent.access(s.token, name)
	if err := catalog.CheckClosed(ctx, config); err != nil {
		return nil, err
	}
	policy := "lull consul-policy"
	if server {
		policy += " --server"
	}
	if s.token == "" {
		return nil, badInput(`there is no token for the site's Consul; give --consul-token-file or CONSUL_HTTP_TOKEN, with the policy that %q prints`, policy)
	}
	cat, err := catalog.Open(config)
	if err != nil {
		return nil, err
	}
	right, err := cat.MissingRight(ctx, server)
	if right != "" {
		err = fmt.Errorf("the site's Consul does not let this token %s; give one with the policy that %q prints", right, policy)
	}
	return cat, err
}

// checkVacant keeps a new cluster from taking over another's keys.
func (s siteAccess) checkVacant(ctx context.Context, name string) error {
	cat, err := s.open(ctx, name, true)
	if err != nil {
		return err
	}
	vacant, err := cat.IsVacant(ctx)
	if err == nil && !vacant {
		err = errOccupied
	}
	return err
}

// checkHolds makes sure that this machine's Consul agent belongs to the same datacenter as the servers'.
func (s siteAccess) checkHolds(ctx context.Context, invited invitation, name string) error {
	cat, err := s.open(ctx, name, invited.Pass.Server)
	if err != nil {
		return err
	}
	roster, err := cat.Roster(ctx)
	for _, server := range roster.Servers() {
		if invited.names(server.Key) {
			return nil
		}
	}
	if err == nil || errors.Is(err, catalog.ErrNoRoster) {
		err = errors.New("this machine's Consul does not hold the cluster that made the token; use an agent of the servers' datacenter, or get a new token")
	}
	return err
}

// leaveSite takes out of the site's Consul what is this member's, and with the last member all the rest.
func (m *Member) leaveSite(ctx context.Context) error {
	// Consul answers with an error if there is no such service.
	_ = m.direct.Unlist(ctx)
	if m.isServer() && len(m.otherServers()) == 0 {
		if m.machine.has(unfinishedFile) && len(m.roster.get().Revoked) > 0 {
			// This is a restore that has failed, and the records are not its own.
			return nil
		}
		return m.office.admin.Erase(ctx, m.enrolment().Key)
	}
	err := m.resign(ctx)
	// If this fails, the site has deleted the token, or the server has left nothing to tidy.
	_ = m.direct.Tidy(ctx)
	return err
}
