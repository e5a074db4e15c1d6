package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// Rollout returns the revisions of the roles. There are none before the first push.
func (c *Catalog) Rollout(ctx context.Context) (model.Rollout, error) {
	pair, err := c.get(ctx, rolloutKey)
	if err != nil {
		return model.Rollout{}, err
	}
	return recordOf[model.Rollout](pair)
}

// WatchRollout watches what Rollout returns.
func (c *Catalog) WatchRollout(ctx context.Context, changed func(model.Rollout)) {
	c.watchKey(ctx, rolloutKey, func(pair *api.KVPair) bool {
		if rollout, err := recordOf[model.Rollout](pair); err != nil {
			slog.Error("cannot follow the roles", "error", err)
		} else {
			changed(rollout)
		}
		return true
	})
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

func (c *Catalog) set(ctx context.Context, key string, record any, checks ...*api.KVTxnOp) error {
	write, err := put(api.KVSet, key, record)
	if err == nil {
		_, err = c.transact(ctx, append(checks, write)...)
	}
	return err
}

// recordOf gives the zero record for a missing key.
func recordOf[R any](pair *api.KVPair) (record R, err error) {
	if pair != nil {
		err = decode(pair, &record)
	}
	return record, err
}

func records[R any](ctx context.Context, c *Catalog, prefix string) ([]R, error) {
	pairs, err := c.list(ctx, prefix)
	return recordsOf[R](pairs), err
}

func recordsOf[R any](pairs api.KVPairs) []R {
	all := make([]R, 0, len(pairs))
	for _, pair := range pairs {
		if record, err := recordOf[R](pair); err != nil {
			slog.Warn("leaving out a record", "error", err)
		} else {
			all = append(all, record)
		}
	}
	return all
}

// update writes nothing if change leaves the record as it was, and returns change's error as it is.
func update[R any](ctx context.Context, c *Catalog, key string, change func(*R) error) (record R, err error) {
	for {
		pair, err := c.get(ctx, key)
		if err == nil {
			record, err = recordOf[R](pair)
		}
		if err != nil {
			return record, err
		}
		before, _ := json.Marshal(record) // it has just been decoded
		if err := change(&record); err != nil {
			return record, err
		}
		if after, err := json.Marshal(record); err != nil || bytes.Equal(before, after) {
			return record, err
		}
		var index uint64
		if pair != nil {
			index = pair.ModifyIndex
		}
		if err := c.set(ctx, key, record, unchanged(key, index)); !errors.Is(err, ErrConflict) {
			return record, err
		}
		pause(ctx, racePause)
	}
}
