package catalog

import (
	"context"
	"time"

	"github.com/hashicorp/consul/api"
)

// Consul lets tests do behind the catalog's back what time, or a newer release, would.
func (c *Catalog) Consul() *api.Client { return c.consul }

// Prune is the leader's pruning, with a smaller bound.
func (c *Catalog) Prune(ctx context.Context, keep int) error { return c.prune(ctx, keep) }

// PruneReceipts is the leader's pruning, with other bounds.
func (c *Catalog) PruneReceipts(ctx context.Context, oldest time.Time, keep int) error {
	return c.pruneReceipts(ctx, oldest, keep)
}
