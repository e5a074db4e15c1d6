package catalog

import (
	"context"
	"time"

	"lull/model/history"
)

// BookOlder is the leader's booking, with a smaller bound.
func (c *Catalog) BookOlder(ctx context.Context, leave int) error { return c.bookOlder(ctx, leave) }

// KeepLedgerDays is the leader's pruning of the ledger, with a smaller bound.
func (c *Catalog) KeepLedgerDays(ctx context.Context, days int, now time.Time) error {
	return c.keepLast(ctx, ledgerPrefix, history.DayOf(now), days)
}
