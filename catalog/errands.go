package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

func errandKey(id int) string { return fmt.Sprintf("%s%012d", errandsPrefix, id) }

func resultsOf(id int) string { return fmt.Sprintf("%s%012d/", errandResultsPrefix, id) }

func noErrand(id int) error {
	return notFoundError(fmt.Sprintf(`there is no command %d; "lull each --list" lists those that are kept`, id))
}

// Errands lists the errands by id.
func (c *Catalog) Errands(ctx context.Context) ([]model.Errand, error) {
	return records[model.Errand](ctx, c, errandsPrefix)
}

// WatchErrands watches what Errands returns.
func (c *Catalog) WatchErrands(ctx context.Context, changed func([]model.Errand)) {
	// An older release would take an anchor under the prefix for an errand.
	anchor := strings.TrimSuffix(errandsPrefix, "/")
	c.watchAnchored(ctx, anchor, anchor, func(pairs api.KVPairs) { changed(recordsOf[model.Errand](pairs)) })
}

// Errand returns one errand.
func (c *Catalog) Errand(ctx context.Context, id int) (model.Errand, error) {
	errand, _, err := c.errand(ctx, id)
	return errand, err
}

func (c *Catalog) errand(ctx context.Context, id int) (errand model.Errand, index uint64, err error) {
	errand, index, err = read[model.Errand](ctx, c, errandKey(id))
	if err == nil && index == 0 {
		err = noErrand(id)
	}
	return errand, index, err
}

// CreateErrand stores an errand under the first free id from its own on.
func (c *Catalog) CreateErrand(ctx context.Context, errand model.Errand) (model.Errand, error) {
	for ; ; errand.ID++ {
		key := errandKey(errand.ID)
		if err := c.set(ctx, key, errand, unchanged(key, 0)); !errors.Is(err, ErrConflict) {
			return errand, err
		}
	}
}

// CancelErrand keeps an errand from the hosts that have not begun it.
func (c *Catalog) CancelErrand(ctx context.Context, id int) (model.Errand, error) {
	return update(ctx, c, errandKey(id), func(errand *model.Errand) error {
		if errand.Cancelled = true; errand.ID == 0 {
			return noErrand(id)
		}
		return nil
	})
}

// RemoveErrand removes an errand with its results.
func (c *Catalog) RemoveErrand(ctx context.Context, id int) error {
	_, err := c.transact(ctx, remove(errandKey(id)), &api.KVTxnOp{Verb: api.KVDeleteTree, Key: resultsOf(id)})
	return err
}

// UpdateErrandResult applies change to this host's result. It stores that only if the errand is
// still as change saw it, so that no cancel is missed.
func (c *Catalog) UpdateErrandResult(ctx context.Context, id int, change func(model.Errand, *model.ErrandResult)) (model.ErrandResult, error) {
	for {
		errand, index, err := c.errand(ctx, id)
		if err != nil {
			return model.ErrandResult{}, err
		}
		key := resultsOf(id) + c.node
		result, _, err := read[model.ErrandResult](ctx, c, key)
		if err != nil {
			return result, err
		}
		result.State = cmp.Or(result.State, model.ErrandWaiting)
		change(errand, &result)
		result.Host = c.node
		if err := c.set(ctx, key, result, unchanged(errandKey(id), index)); !errors.Is(err, ErrConflict) {
			return result, err
		}
	}
}

// ErrandResults lists the results of the hosts that have seen an errand.
func (c *Catalog) ErrandResults(ctx context.Context, id int) ([]model.ErrandResult, error) {
	return records[model.ErrandResult](ctx, c, resultsOf(id))
}
