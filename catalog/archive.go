package catalog

import (
	"context"
	"errors"
	"log/slog"
	"path"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
	"lull/model/history"
)

const (
	keptEndedJobs = 10_000
	bookEvery     = time.Minute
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

func (c *Catalog) endedKeys(ctx context.Context) ([]string, error) {
	keys, _, err := c.keys(ctx, endedPrefix, "")
	return keys, err
}

// getAll reads those of the keys that still exist, and any that begin with one.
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

// keepArchive moves ended jobs to the ledger, and bounds all that is kept of the past.
func (c *Catalog) keepArchive(ctx context.Context) {
	warn := func(message string, err error) {
		if err != nil && ctx.Err() == nil {
			slog.Warn(message, "error", err)
		}
	}
	var pruned time.Time
	for ; ctx.Err() == nil; pause(ctx, bookEvery) {
		warn("cannot add ended jobs to the ledger", c.bookOlder(ctx, unbookedJobs))
		if time.Since(pruned) < pruneEvery {
			continue
		}
		pruned = time.Now()
		warn("cannot forget old jobs", c.prune(ctx, keptEndedJobs))
		warn("cannot forget old submissions' keys", c.pruneReceipts(ctx, time.Now().Add(-receiptLife), receiptsPerUser))
		warn("cannot forget old use", c.pruneHistory(ctx, time.Now()))
	}
}

func (c *Catalog) pruneHistory(ctx context.Context, now time.Time) error {
	return errors.Join(
		c.keepLast(ctx, ledgerPrefix, history.DayOf(now), history.KeptDays),
		c.keepLast(ctx, offeredPrefix, history.DayOf(now), history.KeptDays),
		c.keepLast(ctx, censusPrefix, path.Base(censusKey(now)), history.KeptHours+1),
	)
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
	var ids []model.JobID
	var latest uint64
	for _, pair := range pairs {
		if pair.CreateIndex < firstKept.CreateIndex {
			ids, latest = append(ids, idOf(pair.Key)), max(latest, pair.ModifyIndex)
			ops = append(ops, remove(launchesPrefix+path.Base(pair.Key)), remove(pair.Key))
		}
	}
	if err := c.book(ctx, ids); err != nil {
		return err
	}
	if err := c.noteForgotten(ctx, latest); err != nil {
		return err
	}
	return c.transactInBatches(ctx, ops)
}
