package catalog

import (
	"context"

	"lull/model"
)

// Rollout returns the revisions of the roles. There are none before the first push.
func (c *Catalog) Rollout(ctx context.Context) (model.Rollout, error) {
	rollout, _, err := read[model.Rollout](ctx, c, rolloutKey)
	return rollout, err
}

// WatchRollout watches what Rollout returns.
func (c *Catalog) WatchRollout(ctx context.Context, changed func(model.Rollout)) {
	watchRecord(ctx, c, rolloutKey, changed)
}

// UpdateRollout applies change to the stored record, afresh each time that another writer gets in first.
func (c *Catalog) UpdateRollout(ctx context.Context, change func(*model.Rollout) error) (model.Rollout, error) {
	return update(ctx, c, rolloutKey, change)
}

// UpdateTurns is like UpdateRollout.
func (c *Catalog) UpdateTurns(ctx context.Context, change func(*model.Turns)) (model.Turns, error) {
	return update(ctx, c, turnsKey, func(turns *model.Turns) error {
		change(turns)
		return nil
	})
}

// SetStanding stores this host's record of its roles.
func (c *Catalog) SetStanding(ctx context.Context, standing model.Standing) error {
	return c.set(ctx, standingsPrefix+c.node, standing)
}

// Standings lists the records of the hosts that have seen a revision.
func (c *Catalog) Standings(ctx context.Context) ([]model.Standing, error) {
	return records[model.Standing](ctx, c, standingsPrefix)
}
