package catalog

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model/clock"
)

const (
	// watchWait also bounds how long a watch stays blind if Consul's index goes backwards under it.
	watchWait  = 30 * time.Second
	retryPause = 500 * time.Millisecond
	racePause  = 10 * time.Millisecond
)

// A query reads keys, and blocks if its options say so.
type query func(*api.QueryOptions) (api.KVPairs, *api.QueryMeta, error)

// unlogged is the name of a watch that does not log an outage.
const unlogged = ""

func (c *Catalog) listing(prefix string) query {
	return func(options *api.QueryOptions) (api.KVPairs, *api.QueryMeta, error) {
		return c.consul.KV().List(prefix, options)
	}
}

func (c *Catalog) getting(key string) query {
	return func(options *api.QueryOptions) (api.KVPairs, *api.QueryMeta, error) {
		pair, meta, err := c.consul.KV().Get(key, options)
		if pair == nil {
			return nil, meta, err
		}
		return api.KVPairs{pair}, meta, err
	}
}

// sparingly is getting for a large key with which no other begins. It asks for the key's name, with which
// Consul gives its index, and answers with the pair that it has unless that index is new.
func (c *Catalog) sparingly(key string) query {
	var known api.KVPairs
	var confirmed time.Time
	return func(options *api.QueryOptions) (api.KVPairs, *api.QueryMeta, error) {
		// A restored Consul may use an index again. That takes a failure, or a sleep, which only the wall clock counts.
		last := known
		known = nil
		names, meta, err := c.consul.KV().Keys(key, "", options)
		if err != nil {
			return nil, nil, err
		}
		if len(names) == 0 || len(last) == 0 || last[0].ModifyIndex != meta.LastIndex || time.Since(confirmed).Abs() > watchWait*3/2 {
			if last, _, err = c.getting(key)(reading(options.Context())); err != nil {
				return nil, nil, err
			}
		}
		known, confirmed = last, time.Now().Round(0)
		return known, meta, nil
	}
}

// watchPrefix calls changed with the keys under prefix, until ctx ends.
func (c *Catalog) watchPrefix(ctx context.Context, prefix string, changed func(api.KVPairs)) {
	watch(ctx, prefix, c.listing(prefix), func(pairs api.KVPairs) bool {
		changed(pairs)
		return true
	})
}

// watchKey calls changed with the key, or nil while it is missing, until that returns false or ctx ends.
func (c *Catalog) watchKey(ctx context.Context, key string, changed func(*api.KVPair) bool) {
	watch(ctx, key, c.getting(key), func(pairs api.KVPairs) bool { return changed(sole(pairs)) })
}

func sole(pairs api.KVPairs) *api.KVPair {
	if len(pairs) == 0 {
		return nil
	}
	return pairs[0]
}

func watch(ctx context.Context, name string, read query, changed func(api.KVPairs) bool) {
	var (
		index   uint64
		last    api.KVPairs
		begun   bool
		trouble = outage{task: "watch " + name}
	)
	for ctx.Err() == nil {
		pairs, next, err := read.after(ctx, index)
		if ctx.Err() != nil {
			return
		}
		if name != unlogged {
			trouble.note(err)
		}
		// Any index is taken as it comes: after a failure it is 0, and after a restore it may be lower.
		index = next
		if err != nil {
			pause(ctx, retryPause)
			continue
		}
		if begun && slices.EqualFunc(pairs, last, sameVersion) {
			continue
		}
		begun, last = true, pairs
		if !changed(pairs) {
			return
		}
	}
}

// after waits for a change later than index. With index 0 it reads at once.
func (read query) after(ctx context.Context, index uint64) (api.KVPairs, uint64, error) {
	limit := callTimeout
	if index > 0 {
		limit += watchWait + watchWait/16 // Consul adds up to a sixteenth
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	options := reading(ctx)
	options.WaitIndex, options.WaitTime = index, watchWait
	pairs, meta, err := read(options)
	if err != nil {
		return nil, 0, explain(err)
	}
	return pairs, max(meta.LastIndex, 1), nil
}

func sameVersion(a, b *api.KVPair) bool { return a.Key == b.Key && a.ModifyIndex == b.ModifyIndex }

// KeepLatest gives a function, for one caller, that leaves only its newest value in a channel with room for one.
func KeepLatest[T any](latest chan T) func(T) {
	return func(value T) {
		select {
		case <-latest:
		default:
		}
		latest <- value
	}
}

// pause waits about as long as given, unevenly so that hosts do not retry in step.
func pause(ctx context.Context, about time.Duration) {
	clock.Sleep(ctx, about/2+rand.N(about))
}
