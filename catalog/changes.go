package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// ErrTooOld means that the changes since some moment cannot all be told.
var ErrTooOld = errors.New("too much has changed")

// keysReadTogether is how many records it is better to read than to search among.
const keysReadTogether = 100

// A Moment is a point in the catalog's history, and means the same on every host.
type Moment struct {
	// Era is that of the last restoration. Indices of different eras do not compare.
	Era   int64
	Index uint64
}

// AwaitChange returns the present moment once anything has changed after the given index, or
// after half a minute. With index 0 it returns at once.
func (c *Catalog) AwaitChange(ctx context.Context, after uint64) (Moment, error) {
	_, index, err := query(func(options *api.QueryOptions) (api.KVPairs, *api.QueryMeta, error) {
		_, meta, err := c.consul.KV().Keys(rootPrefix, "/", options)
		return nil, meta, err
	}).after(ctx, after)
	if err != nil {
		return Moment{}, err
	}
	restoration, _, err := read[model.Restoration](ctx, c, restorationKey)
	return Moment{restoration.Era, index}, err
}

// JobsChanged lists by revision the jobs, ended or not, whose latest change is after one index and
// up to another. It returns ErrTooOld if there are over most, or one may have been forgotten.
func (c *Catalog) JobsChanged(ctx context.Context, after, upTo uint64, most int) ([]model.Job, error) {
	var pairs api.KVPairs
	for _, prefix := range []string{jobsPrefix, endedPrefix} {
		// Cut short at the slash, this asks for the index alone.
		_, index, err := c.keys(ctx, strings.TrimSuffix(prefix, "/"), "/")
		if err == nil && index > after {
			err = c.findChanged(ctx, prefix, after, func(pair *api.KVPair) error {
				if pair.ModifyIndex <= upTo {
					pairs = append(pairs, pair)
				}
				if len(pairs) > most {
					return ErrTooOld
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	forgotten, _, err := read[uint64](ctx, c, forgottenKey)
	if err == nil && forgotten > after {
		return nil, ErrTooOld
	}
	slices.SortStableFunc(pairs, func(a, b *api.KVPair) int { return cmp.Compare(a.ModifyIndex, b.ModifyIndex) })
	return jobsOf(pairs), err
}

// findChanged passes over each block of ids in which nothing has changed: Consul gives, with the
// keys under any prefix, the index of the last change there.
func (c *Catalog) findChanged(ctx context.Context, prefix string, after uint64, found func(*api.KVPair) error) error {
	keys, index, err := c.keys(ctx, prefix, "")
	if err != nil || index <= after || len(keys) == 0 {
		return err
	}
	if len(keys) <= keysReadTogether {
		pairs, err := c.list(ctx, prefix)
		for _, pair := range pairs {
			if err == nil && pair.ModifyIndex > after {
				err = found(pair)
			}
		}
		return err
	}
	length := len(prefix) + 1
	for keys[0][:length] == keys[len(keys)-1][:length] {
		length++
	}
	for _, key := range slices.CompactFunc(keys, func(a, b string) bool { return a[:length] == b[:length] }) {
		if err := c.findChanged(ctx, key[:length], after, found); err != nil {
			return err
		}
	}
	return nil
}

// noteForgotten is called before the records of jobs that ended up to an index are removed.
func (c *Catalog) noteForgotten(ctx context.Context, index uint64) error {
	_, err := update(ctx, c, forgottenKey, func(noted *uint64) error {
		*noted = max(*noted, index)
		return nil
	})
	return err
}
