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
	err := c.takeNextID(ctx, func(ctx context.Context) error {
		if kept, err := c.Receipt(ctx, key); err != nil || kept.Job != 0 {
			receipt = kept
			return err
		}
		last, index, err := c.lastJob(ctx)
		ops := []*api.KVTxnOp{unchanged(lastJobKey, index)}
		add := func(op *api.KVTxnOp, cause error) { ops, err = append(ops, op), errors.Join(err, cause) }
		if receipt.Job, receipt.At = last+1, jobs[0].Submitted; key.Text != "" {
			add(put(api.KVSet, key.path(), receipt))
		}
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
	return receipt, err
}
