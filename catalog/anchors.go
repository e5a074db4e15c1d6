package catalog

import (
	"context"
	"slices"

	"github.com/hashicorp/consul/api"
)

// anchored is for what every host watches. Consul wakes a watch that finds no key at each write
// anywhere near, so that any host's write would cost a request of every other. This query therefore
// stores the given record under the key, whenever it finds that missing.
func (c *Catalog) anchored(read query, key string, empty any) query {
	return func(options *api.QueryOptions) (api.KVPairs, *api.QueryMeta, error) {
		pairs, meta, err := read(options)
		if err != nil || slices.ContainsFunc(pairs, func(pair *api.KVPair) bool { return pair.Key == key }) {
			return pairs, meta, err
		}
		if c.set(options.Context(), key, empty, unchanged(key, 0)) != nil {
			return pairs, meta, nil // the watch works without, and the next read tries again
		}
		return read(reading(options.Context()))
	}
}

// watchAnchored watches the keys under prefix but the anchor, which is one of them and means nothing.
func (c *Catalog) watchAnchored(ctx context.Context, prefix, anchor string, changed func(api.KVPairs)) {
	watch(ctx, prefix, c.anchored(c.listing(prefix), anchor, nil), func(pairs api.KVPairs) bool {
		changed(slices.DeleteFunc(slices.Clone(pairs), func(pair *api.KVPair) bool { return pair.Key == anchor }))
		return true
	})
}
