package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// Reopen stores a farm that has ended as unfinished again, or gives ErrConflict if it has changed.
func (c *Catalog) Reopen(ctx context.Context, job model.Job) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ended := jobKey(endedPrefix, job.ID)
	ops := []*api.KVTxnOp{unchanged(ended, job.Revision), remove(ended)}
	job.Outcome, job.Ended, job.Held, job.KeptParked = nil, time.Time{}, "", ""
	record, err := putJob(job)
	if err != nil {
		return err
	}
	_, err = c.transact(ctx, slices.Concat(ops, []*api.KVTxnOp{record}, assignments(job, nil))...)
	return err
}
