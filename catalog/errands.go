package catalog

import (
	"context"
	"errors"
	"fmt"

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
	c.watchPrefix(ctx, errandsPrefix, func(pairs api.KVPairs) { changed(recordsOf[model.Errand](pairs)) })
}

// Errand returns one errand.
func (c *Catalog) Errand(ctx context.Context, id int) (model.Errand, error) {
	pair, err := c.get(ctx, errandKey(id))
	if err != nil {
		return model.Errand{}, err
	} else if pair == nil {
		return model.Errand{}, noErrand(id)
	}
	return recordOf[model.Errand](pair)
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

// SetErrandResult stores this host's result, unless the errand has been removed.
func (c *Catalog) SetErrandResult(ctx context.Context, id int, result model.ErrandResult) error {
	err := c.set(ctx, resultsOf(id)+c.node, result, &api.KVTxnOp{Verb: api.KVGet, Key: errandKey(id)})
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}

// ErrandResults lists the results of the hosts that have seen an errand.
func (c *Catalog) ErrandResults(ctx context.Context, id int) ([]model.ErrandResult, error) {
	return records[model.ErrandResult](ctx, c, resultsOf(id))
}
