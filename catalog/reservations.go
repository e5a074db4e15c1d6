package catalog

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// Reservations lists them by name.
func (c *Catalog) Reservations(ctx context.Context) ([]model.Reservation, error) {
	pairs, err := c.list(ctx, reservationsPrefix)
	return reservationsOf(pairs), err
}

// WatchReservations watches what Reservations returns.
func (c *Catalog) WatchReservations(ctx context.Context, changed func([]model.Reservation)) {
	c.watchPrefix(ctx, reservationsPrefix, func(pairs api.KVPairs) { changed(reservationsOf(pairs)) })
}

// StoreReservation returns ErrConflict unless the stored one is at r.Revision, or with 0 there is none.
func (c *Catalog) StoreReservation(ctx context.Context, r model.Reservation) error {
	key := reservationsPrefix + r.Name
	return c.set(ctx, key, r, unchanged(key, r.Revision))
}

// DeleteReservation returns ErrConflict unless the stored one is at r.Revision.
func (c *Catalog) DeleteReservation(ctx context.Context, r model.Reservation) error {
	key := reservationsPrefix + r.Name
	if _, err := c.transact(ctx, unchanged(key, r.Revision), remove(key)); err != nil {
		return fmt.Errorf("cannot end the reservation %s: %w", r.Name, err)
	}
	return nil
}

func reservationsOf(pairs api.KVPairs) (all []model.Reservation) {
	for _, pair := range pairs {
		if r, err := recordOf[model.Reservation](pair); err != nil {
			slog.Warn("leaving out a reservation", "error", err)
		} else {
			r.Revision = pair.ModifyIndex
			all = append(all, r)
		}
	}
	return all
}
