package catalog

import (
	"context"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model/history"
)

const (
	censusPrefix  = rootPrefix + "census/"
	offeredPrefix = rootPrefix + "offered/"
)

func censusKey(hour time.Time) string { return censusPrefix + hour.UTC().Format("2006-01-02T15") }

// StoreCensus stores an hour, and with it the cores that were offered in it, which are kept for longer.
func (l *Leader) StoreCensus(ctx context.Context, census history.Census) error {
	key := offeredPrefix + history.DayOf(census.Start)
	slots, _, err := read[history.Slots](ctx, l.catalog, key)
	if err != nil {
		return err
	}
	census.CopyOffered(&slots)
	offered, err := put(api.KVSet, key, slots)
	if err != nil {
		return err
	}
	return l.catalog.set(ctx, censusKey(census.Start), census, l.inOffice(), offered)
}

// LatestCensus gives the last of those that have begun by now. It is zero if there is none.
func (c *Catalog) LatestCensus(ctx context.Context, now time.Time) (history.Census, error) {
	keys, err := c.censusKeys(ctx, time.Time{}, now.Add(time.Hour))
	if err != nil || len(keys) == 0 {
		return history.Census{}, err
	}
	census, _, err := read[history.Census](ctx, c, keys[len(keys)-1])
	return census, err
}

// Censuses yields in order those from one hour to before another. It holds few at once. An error ends it.
func (c *Catalog) Censuses(ctx context.Context, from, before time.Time) iter.Seq2[history.Census, error] {
	return func(yield func(history.Census, error) bool) {
		keys, err := c.censusKeys(ctx, from, before)
		for batch := range slices.Chunk(keys, 12) {
			var pairs api.KVPairs
			if pairs, err = c.getAll(ctx, batch); err != nil {
				break
			}
			for _, census := range recordsOf[history.Census](pairs) {
				if !yield(census, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(history.Census{}, err)
		}
	}
}

func (c *Catalog) censusKeys(ctx context.Context, from, before time.Time) ([]string, error) {
	keys, _, err := c.keys(ctx, censusPrefix, "")
	first, end := censusKey(from), censusKey(before)
	return slices.DeleteFunc(keys, func(key string) bool { return key < first || key >= end }), err
}

// Offered gives by day the core-seconds that hosts offered between two times, as far as that is stored.
func (c *Catalog) Offered(ctx context.Context, from, until time.Time) (map[string]history.Slots, error) {
	pairs, err := c.days(ctx, offeredPrefix, from, until)
	days := map[string]history.Slots{}
	for _, pair := range pairs {
		if days[path.Base(pair.Key)], err = recordOf[history.Slots](pair); err != nil {
			break
		}
	}
	return days, err
}
