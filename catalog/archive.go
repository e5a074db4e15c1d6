package catalog

import (
	"context"
	"log/slog"
	"path"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

const (
	keptEndedJobs = 10_000
	pruneEvery    = 10 * time.Minute
)

// EndedJobs lists up to limit of the ended jobs, those with the highest ids, in order of id.
func (c *Catalog) EndedJobs(ctx context.Context, limit int) ([]model.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	keys, err := c.endedKeys(ctx)
	if err != nil {
		return nil, err
	}
	pairs, err := c.getAll(ctx, keys[len(keys)-min(max(limit, 0), len(keys)):])
	if err != nil {
		return nil, err
	}
	return jobsOf(pairs), nil
}

func (c *Catalog) endedKeys(ctx context.Context) (keys []string, err error) {
	err = call(ctx, func(ctx context.Context) error {
		keys, _, err = c.consul.KV().Keys(endedPrefix, "", reading(ctx))
		return err
	})
	return keys, err
}

// getAll reads those of the jobs' keys that still exist.
func (c *Catalog) getAll(ctx context.Context, keys []string) (api.KVPairs, error) {
	var pairs api.KVPairs
	for batch := range slices.Chunk(keys, maxOperations) {
		ops := make([]*api.KVTxnOp, len(batch))
		for i, key := range batch {
			// A plain get would fail the whole batch for one missing key.
			ops[i] = &api.KVTxnOp{Verb: api.KVGetTree, Key: key}
		}
		found, err := c.transact(ctx, ops...)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, found...)
	}
	return pairs, nil
}

func (c *Catalog) keepPruning(ctx context.Context) {
	for ctx.Err() == nil {
		if err := c.prune(ctx, keptEndedJobs); err != nil && ctx.Err() == nil {
			slog.Warn("cannot forget old jobs", "error", err)
		}
		if err := c.pruneReceipts(ctx, time.Now().Add(-receiptLife), receiptsPerUser); err != nil && ctx.Err() == nil {
			slog.Warn("cannot forget old submissions' keys", "error", err)
		}
		pause(ctx, pruneEvery)
	}
}

// prune keeps the newest ended jobs, and any older one that ended after the first of those:
// a job that ran for weeks must not be forgotten the moment that it ends.
func (c *Catalog) prune(ctx context.Context, keep int) error {
	keys, err := c.endedKeys(ctx)
	if err != nil || len(keys) <= keep {
		return err
	}
	pairs, err := c.getAll(ctx, keys[:len(keys)-keep+1])
	if err != nil || len(pairs) == 0 {
		return err
	}
	firstKept := pairs[len(pairs)-1]
	var ops []*api.KVTxnOp
	var latest uint64
	for _, pair := range pairs {
		if pair.CreateIndex < firstKept.CreateIndex {
			latest = max(latest, pair.ModifyIndex)
			ops = append(ops, remove(launchesPrefix+path.Base(pair.Key)), remove(pair.Key))
		}
	}
	if err := c.noteForgotten(ctx, latest); err != nil {
		return err
	}
	return c.transactInBatches(ctx, ops)
}
