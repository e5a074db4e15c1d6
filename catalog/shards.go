package catalog

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"
)

const (
	// shardKeys is the most keys of a shard, unless that would make more than maxShards. Each holds a connection.
	shardKeys = 16
	maxShards = 128
)

// watchMany watches the records under a prefix that may have thousands, in order of key. Consul
// answers a watch with all that it covers, so many are watched in shards. Each record then only
// ever gets newer, but those of different shards may be of slightly different moments.
//
// A key that belongs to no shard is found in the list of names, which is read at most once in rest.
func watchMany[R any](ctx context.Context, c *Catalog, prefix string, rest time.Duration, decode func(api.KVPairs) []R, changed func([]R)) {
	for ctx.Err() == nil {
		watch(ctx, prefix, c.listing(prefix), func(pairs api.KVPairs) bool {
			changed(decode(pairs))
			return len(pairs) <= 2*shardKeys
		})
		w := shardWatch[R]{catalog: c, prefix: prefix, decode: decode, size: shardKeys, news: make(chan shardNews[R])}
		w.run(ctx, rest, changed)
	}
}

// A shard is the keys that begin with its stem, or if exact just that key.
type shard struct {
	stem  string
	exact bool
}

// split covers sorted keys that all begin with stem by shards of up to that size, in order.
func split(stem string, keys []string, size int) (shards []shard) {
	if len(keys) <= size {
		return []shard{{stem: stem}}
	}
	if keys[0] == stem {
		shards, keys = []shard{{stem, true}}, keys[1:]
	}
	for len(keys) > 0 {
		branch := keys[0][:len(stem)+1]
		end := slices.IndexFunc(keys, func(key string) bool { return !strings.HasPrefix(key, branch) })
		if end < 0 {
			end = len(keys)
		}
		shards, keys = append(shards, split(branch, keys[:end], size)...), keys[end:]
	}
	return shards
}

type shardWatch[R any] struct {
	catalog *Catalog
	prefix  string
	decode  func(api.KVPairs) []R
	// size only grows, so that a count near the limit does not have every shard replaced again and again.
	size     int
	shards   []shard
	views    map[shard]*shardView[R]
	news     chan shardNews[R]
	watching sync.WaitGroup
}

// A shardView is the latest of a shard, once that is known.
type shardView[R any] struct {
	stop    context.CancelFunc
	known   bool
	keys    []string
	records []R
}

type shardNews[R any] struct {
	view  *shardView[R]
	pairs api.KVPairs
}

// run returns when there are few keys again, or ctx ends.
func (w *shardWatch[R]) run(ctx context.Context, rest time.Duration, changed func([]R)) {
	defer w.watching.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	names := make(chan []string)
	w.watching.Go(func() { w.watchNames(ctx, rest, names) })
	for {
		select {
		case keys := <-names:
			if len(keys) <= shardKeys {
				return
			}
			_, wasKnown := w.all()
			w.cover(ctx, keys)
			// News may have been held back for a shard that has now gone.
			if records, known := w.all(); known && !wasKnown {
				changed(records)
			}
		case news := <-w.news:
			news.view.known, news.view.keys, news.view.records = true, keysOf(news.pairs), w.decode(news.pairs)
			if records, known := w.all(); known {
				changed(records)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (w *shardWatch[R]) watchNames(ctx context.Context, rest time.Duration, names chan<- []string) {
	list := func(options *api.QueryOptions) (api.KVPairs, *api.QueryMeta, error) {
		if options.WaitIndex > 0 && rest > 0 {
			pause(options.Context(), rest)
		}
		keys, meta, err := w.catalog.consul.KV().Keys(w.prefix, "", options)
		pairs := make(api.KVPairs, len(keys))
		for i, key := range keys {
			pairs[i] = &api.KVPair{Key: key}
		}
		return pairs, meta, err
	}
	watch(ctx, w.prefix, list, func(pairs api.KVPairs) bool { return send(ctx, names, keysOf(pairs)) })
}

// cover changes the shards to those that the keys need.
func (w *shardWatch[R]) cover(ctx context.Context, keys []string) {
	// A shard may have shown a key that is newer than the list. It must not seem to go.
	for _, view := range w.views {
		keys = append(keys, view.keys...)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for w.shards = split(w.prefix, keys, w.size); len(w.shards) > maxShards; w.shards = split(w.prefix, keys, w.size) {
		w.size *= 2
	}
	spare := w.views
	w.views = map[shard]*shardView[R]{}
	for _, s := range w.shards {
		if w.views[s] = spare[s]; spare[s] == nil {
			w.views[s] = w.follow(ctx, s)
		}
		delete(spare, s)
	}
	for _, view := range spare {
		view.stop()
	}
}

func (w *shardWatch[R]) follow(ctx context.Context, s shard) *shardView[R] {
	ctx, stop := context.WithCancel(ctx)
	view, read := &shardView[R]{stop: stop}, w.catalog.listing(s.stem)
	if s.exact {
		read = w.catalog.getting(s.stem)
	}
	// The watch of the names tells of an outage for them all.
	w.watching.Go(func() {
		watch(ctx, unlogged, read, func(pairs api.KVPairs) bool { return send(ctx, w.news, shardNews[R]{view, pairs}) })
	})
	return view
}

func (w *shardWatch[R]) all() (records []R, known bool) {
	parts := make([][]R, len(w.shards))
	for i, s := range w.shards {
		if !w.views[s].known {
			return nil, false
		}
		parts[i] = w.views[s].records
	}
	return slices.Concat(parts...), true
}

func keysOf(pairs api.KVPairs) []string {
	keys := make([]string, len(pairs))
	for i, pair := range pairs {
		keys[i] = pair.Key
	}
	return keys
}

// send reports whether the value was taken before ctx ended.
func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}
