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
	if job.OnEnd != nil {
		// Its end command changes the record just when a script would retry it.
		latest, err := c.Job(ctx, job.ID)
		if err != nil {
			return err
		} else if latest.Ended.Equal(job.Ended) {
			job.Revision, job.OnEnd = latest.Revision, latest.OnEnd
		}
	}
	ended, wasDue := jobKey(endedPrefix, job.ID), job.DueCommand()
	ops := []*api.KVTxnOp{unchanged(ended, job.Revision), remove(ended)}
	job.Outcome, job.Ended, job.Held, job.KeptParked = nil, time.Time{}, "", ""
	job.RenewCommand()
	record, err := putJob(job)
	if err != nil {
		return err
	}
	due, err := dueWrites(job, wasDue)
	if err == nil {
		_, err = c.transact(ctx, slices.Concat(ops, []*api.KVTxnOp{record}, due, assignments(job, nil))...)
	}
	return err
}
