package catalog

import (
	"context"
	"errors"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// CreateJobsOnce is CreateJobOnce for jobs with no checkpoints, which get ids that follow each other.
// Their output names are still patterns. The receipt has the first id.
func (c *Catalog) CreateJobsOnce(ctx context.Context, key Key, receipt Receipt, jobs []model.Job, launches []model.Launch) (Receipt, error) {
	return c.once(ctx, key, receipt, func(ctx context.Context, along alongside) error {
		last, index, err := c.lastJob(ctx)
		if err != nil {
			return err
		}
		ops, err := along(jobs[0].Numbered(last + 1))
		ops = append(ops, unchanged(lastJobKey, index))
		add := func(op *api.KVTxnOp, cause error) { ops, err = append(ops, op), errors.Join(err, cause) }
		for i, job := range jobs {
			last++
			// An index of 0 keeps a record that is there from being replaced.
			record, cause := putJob(job.Numbered(last))
			if add(record, cause); cause == nil {
				record.Verb, record.Index = api.KVCAS, 0
			}
			add(put(api.KVSet, jobKey(launchesPrefix, last), launches[i]))
		}
		if add(put(api.KVSet, lastJobKey, last)); err == nil {
			_, err = c.transact(ctx, ops...)
		}
		return err
	})
}
