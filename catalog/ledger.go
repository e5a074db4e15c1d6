package catalog

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"sort"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
	"lull/model/history"
)

const (
	ledgerPrefix = rootPrefix + "ledger/"
	contentsKey  = rootPrefix + "booked"

	// unbookedJobs is how many ended jobs are left out of the ledger, since their records are more exact.
	// Those over it are booked once there are as many again.
	unbookedJobs = 256
	batchJobs    = 1000
)

func pageKey(page history.Page) string {
	// The suffix keeps a name such as ".." from being read as a path.
	return ledgerPrefix + page.Day + "/" + url.QueryEscape(page.User) + ".day"
}

// Books gives the ledger's pages for the days between two times, and each job that the ledger lacks.
func (c *Catalog) Books(ctx context.Context, from, until time.Time) (history.Books, error) {
	for {
		if books, err := c.readBooks(ctx, from, until); !errors.Is(err, ErrConflict) {
			return books, err
		}
		pause(ctx, racePause)
	}
}

// readBooks gives ErrConflict if another batch was begun meanwhile.
func (c *Catalog) readBooks(ctx context.Context, from, until time.Time) (books history.Books, err error) {
	contents, _, err := read[history.Contents](ctx, c, contentsKey)
	if err != nil {
		return books, err
	}
	if books.Pages, err = c.pages(ctx, contents, from, until); err != nil {
		return books, err
	}
	if books.Jobs, err = c.unbooked(ctx, contents); err != nil {
		return books, err
	}
	latest, _, err := read[history.Contents](ctx, c, contentsKey)
	if err == nil && latest.Batch != contents.Batch {
		err = ErrConflict
	}
	return books, err
}

// pages gives them as they are once the pending batch is in.
func (c *Catalog) pages(ctx context.Context, contents history.Contents, from, until time.Time) ([]history.Page, error) {
	pending, err := c.pendingPages(ctx, contents)
	if err != nil {
		return nil, err
	}
	pairs, err := c.days(ctx, ledgerPrefix, from, until)
	pages, batches := recordsOf[history.Page](pairs), map[string]int{}
	for _, page := range pages {
		batches[pageKey(page)] = page.Batch
	}
	isIn := func(page history.Page) bool { return batches[pageKey(page)] >= page.Batch }
	return append(pages, slices.DeleteFunc(pending, isIn)...), err
}

func (c *Catalog) pendingPages(ctx context.Context, contents history.Contents) ([]history.Page, error) {
	jobs, err := c.endedByID(ctx, contents.Pending)
	return history.PagesOf(jobs, contents.Batch), err
}

// unbooked reads the ended jobs last, so that it misses none that ends meanwhile.
func (c *Catalog) unbooked(ctx context.Context, contents history.Contents) ([]model.Job, error) {
	jobs, err := c.Jobs(ctx)
	if err != nil {
		return nil, err
	}
	ids, err := c.unbookedIDs(ctx, contents)
	if err != nil {
		return nil, err
	}
	ended, err := c.endedByID(ctx, ids)
	return append(ended, slices.DeleteFunc(jobs, func(job model.Job) bool {
		_, hasEnded := slices.BinarySearch(ids, job.ID)
		return hasEnded || contents.Has(job.ID) // a farm may have been opened again
	})...), err
}

// unbookedIDs lists in order the ended jobs that the ledger lacks.
func (c *Catalog) unbookedIDs(ctx context.Context, contents history.Contents) (ids []model.JobID, err error) {
	keys, err := c.endedKeys(ctx)
	for _, key := range keys {
		if id := idOf(key); !contents.Has(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (c *Catalog) endedByID(ctx context.Context, ids []model.JobID) ([]model.Job, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = jobKey(endedPrefix, id)
	}
	return c.listedJobs(ctx, keys, true)
}

// bookOlder adds the ended jobs to the ledger, but for the newest.
func (c *Catalog) bookOlder(ctx context.Context, leave int) error {
	contents, _, err := read[history.Contents](ctx, c, contentsKey)
	if err != nil {
		return err
	}
	ids, err := c.unbookedIDs(ctx, contents)
	if err != nil {
		return err
	}
	if len(ids) < 2*leave {
		return c.book(ctx, nil)
	}
	return c.book(ctx, ids[:len(ids)-leave])
}

// book returns once the ledger has those ended jobs, and no batch is pending. It may be cut off at any
// point, or run on two hosts at once.
func (c *Catalog) book(ctx context.Context, ids []model.JobID) error {
	for {
		contents, err := update(ctx, c, contentsKey, func(contents *history.Contents) error {
			ids = slices.DeleteFunc(ids, contents.Has)
			contents.Begin(ids[:min(len(ids), batchJobs)])
			return nil
		})
		if err != nil || len(contents.Pending) == 0 {
			return err
		}
		if err := c.finishBatch(ctx, contents); err != nil {
			return err
		}
	}
}

func (c *Catalog) finishBatch(ctx context.Context, contents history.Contents) error {
	pages, err := c.pendingPages(ctx, contents)
	if err != nil {
		return err
	}
	for _, more := range pages {
		if _, err := update(ctx, c, pageKey(more), func(page *history.Page) error { page.Add(more); return nil }); err != nil {
			return err
		}
	}
	_, err = update(ctx, c, contentsKey, func(latest *history.Contents) error {
		if latest.Batch == contents.Batch {
			latest.Pending = nil
		}
		return nil
	})
	return err
}

// days reads what a prefix has under the names of the days between two times.
func (c *Catalog) days(ctx context.Context, prefix string, from, until time.Time) (api.KVPairs, error) {
	keys, _, err := c.keys(ctx, prefix, "/")
	if err != nil {
		return nil, err
	}
	first, last := history.DayOf(from), history.DayOf(until)
	return c.getAll(ctx, slices.DeleteFunc(keys, func(key string) bool { return path.Base(key) < first || path.Base(key) > last }))
}

// keepLast deletes all but the last names under a prefix. Those after the present one come of a wrong clock,
// here or elsewhere. They are counted apart, so that neither clock can empty the ledger.
func (c *Catalog) keepLast(ctx context.Context, prefix, present string, count int) error {
	keys, _, err := c.keys(ctx, prefix, "/")
	if err != nil {
		return err
	}
	future := sort.Search(len(keys), func(i int) bool { return path.Base(keys[i]) > present })
	var ops []*api.KVTxnOp
	for _, some := range [][]string{keys[:future], keys[future:]} {
		for _, key := range some[:max(len(some)-count, 0)] {
			ops = append(ops, &api.KVTxnOp{Verb: api.KVDeleteTree, Key: key})
		}
	}
	return c.transactInBatches(ctx, ops)
}
