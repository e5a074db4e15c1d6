package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/hashicorp/consul/api"
)

// read gives a record and the index at which it was stored. Both are zero for a missing key.
func read[R any](ctx context.Context, c *Catalog, key string) (record R, index uint64, err error) {
	pair, err := c.get(ctx, key)
	if err != nil || pair == nil {
		return record, 0, err
	}
	record, err = recordOf[R](pair)
	return record, pair.ModifyIndex, err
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
func update[R any](ctx context.Context, c *Catalog, key string, change func(*R) error) (R, error) {
	for {
		record, index, err := read[R](ctx, c, key)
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
		if err := c.set(ctx, key, record, unchanged(key, index)); !errors.Is(err, ErrConflict) {
			return record, err
		}
		pause(ctx, racePause)
	}
}

// watchRecord watches what read returns. It logs and passes over a version that it cannot read.
func watchRecord[R any](ctx context.Context, c *Catalog, key string, changed func(R)) {
	var empty R
	watch(ctx, key, c.anchored(c.getting(key), key, empty), func(pairs api.KVPairs) bool {
		if record, err := recordOf[R](sole(pairs)); err != nil {
			slog.Error("cannot follow a record", "error", err)
		} else {
			changed(record)
		}
		return true
	})
}
