package catalog

import (
	"context"
	"net/netip"
	"slices"

	"github.com/hashicorp/consul/api"
)

// Voters names the servers of which Consul needs a majority.
func (a *Admin) Voters(ctx context.Context) ([]string, error) {
	peers, err := a.raftPeers(ctx)
	var names []string
	for _, peer := range peers {
		if peer.Voter {
			names = append(names, peer.Node)
		}
	}
	return names, err
}

// Expel takes a node out of Consul's gossip and catalog, and out of its Raft peers if it is one.
// A node that still runs comes back into them.
func (a *Admin) Expel(ctx context.Context, node, id string) error {
	peers, err := a.raftPeers(ctx)
	if slices.ContainsFunc(peers, func(peer *api.RaftServer) bool { return peer.ID == id }) {
		err = call(ctx, func(ctx context.Context) error { return a.consul.Operator().RaftRemovePeerByID(id, writing(ctx)) })
	}
	if err != nil {
		return err
	}
	// Later releases refuse a node that they do not know. At worst Consul goes on listing it as failed.
	_ = call(ctx, func(ctx context.Context) error {
		return a.consul.Agent().ForceLeaveOptions(node, api.ForceLeaveOpts{}, new(api.QueryOptions).WithContext(ctx))
	})
	// The leader would see to this within a minute. It also ends the node's sessions.
	return call(ctx, func(ctx context.Context) error {
		_, err := a.consul.Catalog().Deregister(&api.CatalogDeregistration{Node: node}, writing(ctx))
		return err
	})
}

func (a *Admin) raftPeers(ctx context.Context) (peers []*api.RaftServer, err error) {
	err = call(ctx, func(ctx context.Context) error {
		config, err := a.consul.Operator().RaftGetConfiguration(reading(ctx))
		if err == nil {
			peers = config.Servers
		}
		return err
	})
	return peers, err
}

// Greet has this machine's Consul agent exchange gossip with another now. One that has lost its
// servers looks for them only twice a minute, and for three days.
func (a *Admin) Greet(ctx context.Context, gossip netip.AddrPort) error {
	return call(ctx, func(ctx context.Context) error {
		// The client's own Join takes no context.
		_, err := a.consul.Raw().Write("/v1/agent/join/"+gossip.String(), nil, nil, writing(ctx))
		return err
	})
}

// LeaveGossip has this machine's Consul agent say goodbye to the others and exit. A server
// gives up its vote first.
func (c *Catalog) LeaveGossip(ctx context.Context) error {
	// Consul lingers for some seconds, to let the news spread.
	ctx, cancel := context.WithTimeout(ctx, 4*callTimeout)
	defer cancel()
	// The client's own Leave takes no context.
	_, err := c.consul.Raw().Write("/v1/agent/leave", nil, nil, writing(ctx))
	return explain(err)
}
