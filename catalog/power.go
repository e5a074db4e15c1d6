package catalog

import (
	"context"
	"errors"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

const wakesKey = rootPrefix + "wakes"

// Wakes returns how the waking of hosts stands.
func (c *Catalog) Wakes(ctx context.Context) (model.Wakes, error) {
	wakes, _, err := read[model.Wakes](ctx, c, wakesKey)
	return wakes, err
}

// WatchWakes watches what Wakes returns.
func (c *Catalog) WatchWakes(ctx context.Context, changed func(model.Wakes)) {
	watchRecord(ctx, c, wakesKey, changed)
}

// UpdateWakes applies change to the stored record, and drops the entries that it leaves zero.
func (c *Catalog) UpdateWakes(ctx context.Context, change func(model.Wakes)) error {
	_, err := update(ctx, c, wakesKey, func(wakes *model.Wakes) error {
		if *wakes == nil {
			*wakes = model.Wakes{}
		}
		change(*wakes)
		for name, wake := range *wakes {
			if wake == (model.Wake{}) {
				delete(*wakes, name)
			}
		}
		return nil
	})
	return err
}

// RestateAbsent gives a host that is asleep or down the state and reason of the given record. It
// does nothing if the host has come back, even for a while, since that record was read.
func (c *Catalog) RestateAbsent(ctx context.Context, record model.Host) error {
	pair, err := c.get(ctx, hostsPrefix+record.Name)
	if err != nil || pair == nil {
		return err
	}
	host := hostOf(pair)
	if !host.Away() || !host.Since.Equal(record.Since) {
		return nil
	}
	host.State, host.Reason = record.State, record.Reason
	write, err := put(api.KVSet, pair.Key, host)
	if err == nil {
		_, err = c.transact(ctx, unchanged(pair.Key, pair.ModifyIndex), write)
	}
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}
