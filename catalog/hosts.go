package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// Why a host is down.
const (
	reasonStopped  = "its agent was stopped or the machine shut down"
	reasonVanished = "vanished without shutting down"
)

// Hosts lists the members by name. One whose record no session holds is down, unless it said that it
// would sleep. One whose record this release cannot read is drained, with that as the reason.
func (c *Catalog) Hosts(ctx context.Context) ([]model.Host, error) {
	pairs, err := c.list(ctx, hostsPrefix)
	if err != nil {
		return nil, err
	}
	return hostsOf(pairs), nil
}

// WatchHosts watches what Hosts returns. In a large lab, a new member may show a second late.
func (c *Catalog) WatchHosts(ctx context.Context, changed func([]model.Host)) {
	watchMany(ctx, c, hostsPrefix, time.Second, hostsOf, changed)
}

func hostsOf(pairs api.KVPairs) []model.Host {
	hosts := make([]model.Host, len(pairs))
	for i, pair := range pairs {
		hosts[i] = hostOf(pair)
	}
	return hosts
}

func hostOf(pair *api.KVPair) model.Host {
	var host model.Host
	if err := decode(pair, &host); err != nil {
		return model.Host{Name: strings.TrimPrefix(pair.Key, hostsPrefix), State: model.HostDrained, Reason: err.Error()}
	}
	if pair.Session == "" && !host.Away() {
		// When it was last seen is unknown until the leader stamps the record.
		return down(host, reasonVanished, time.Time{})
	}
	return host
}

func down(host model.Host, reason string, since time.Time) model.Host {
	host.State, host.Reason, host.Since = model.HostDown, reason, since
	return host
}

// stampVanished records when each of the hosts that has fallen silent was last seen.
func (c *Catalog) stampVanished(ctx context.Context, hosts []model.Host) {
	for i := range hosts {
		if !isUnstamped(&hosts[i]) {
			continue
		}
		if err := c.stamp(ctx, hosts[i].Name); err != nil && !errors.Is(err, ErrConflict) && ctx.Err() == nil {
			slog.Warn("cannot record when a host vanished", "host", hosts[i].Name, "error", err)
		}
	}
}

func isUnstamped(host *model.Host) bool { return host.Reason == reasonVanished && host.Since.IsZero() }

func (c *Catalog) stamp(ctx context.Context, name string) error {
	pair, err := c.get(ctx, hostsPrefix+name)
	if err != nil || pair == nil {
		return err
	}
	host := hostOf(pair)
	if !isUnstamped(&host) {
		return nil
	}
	// The services go first: once the record is stamped, no later leader would look at them.
	c.listVanished(ctx, host, pair.ModifyIndex)
	return c.set(ctx, pair.Key, down(host, reasonVanished, time.Now()), unchanged(pair.Key, pair.ModifyIndex))
}

// SetDrain asks a host to take no jobs, for the given reason. An empty reason undrains it, and
// forgives its strikes.
func (c *Catalog) SetDrain(ctx context.Context, host, reason string) error {
	ops := []*api.KVTxnOp{{Verb: api.KVGet, Key: hostsPrefix + host}, remove(drainsPrefix + host), remove(strikesPrefix + host)}
	if reason != "" {
		order, err := put(api.KVSet, drainsPrefix+host, reason)
		if err != nil {
			return err
		}
		ops = append(ops[:1], order)
	}
	_, err := c.transact(ctx, ops...)
	if errors.Is(err, ErrConflict) {
		return notFoundError(fmt.Sprintf(`there is no host %q; "lull hosts" lists them`, host))
	}
	return err
}

// WatchDrain watches the reason for which this host is drained. It is empty while it is not.
func (c *Catalog) WatchDrain(ctx context.Context, changed func(reason string)) {
	key := drainsPrefix + c.node
	watch(ctx, key, c.anchored(c.getting(key), key, ""), func(pairs api.KVPairs) bool {
		reason, err := recordOf[string](sole(pairs))
		if err != nil {
			reason = err.Error()
		}
		changed(reason)
		return true
	})
}

// UpdateStrikes applies change to a host's record of failures.
func (c *Catalog) UpdateStrikes(ctx context.Context, host string, change func(*model.Strikes)) error {
	_, err := update(ctx, c, strikesPrefix+host, func(strikes *model.Strikes) error {
		change(strikes)
		return nil
	})
	return err
}

// WatchStrikes watches this host's record of failures.
func (c *Catalog) WatchStrikes(ctx context.Context, changed func(model.Strikes)) {
	watchRecord(ctx, c, strikesPrefix+c.node, changed)
}
