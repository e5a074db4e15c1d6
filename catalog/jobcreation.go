package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// maxSubmissionBytes is what fits in a transaction of 512 KiB, whose values are sent as base64.
const maxSubmissionBytes = 380 << 10

// A draft is a job that has yet to get its id.
type draft struct {
	build  func(model.JobID) model.Job
	launch model.Launch
}

// CreateJob stores a new job under the next id. It may call build more than once.
func (c *Catalog) CreateJob(ctx context.Context, build func(model.JobID) model.Job, launch model.Launch) (model.Job, error) {
	return c.create(ctx, Key{}, &Receipt{}, draft{build, launch})
}

// CreateJobs stores jobs, whose output names are still patterns, under ids that follow each other. The
// receipt gets the first id, and is stored with them. If the key has one already, it returns that and stores nothing.
func (c *Catalog) CreateJobs(ctx context.Context, key Key, receipt Receipt, jobs []model.Job, launches []model.Launch) (Receipt, error) {
	drafts := make([]draft, len(jobs))
	for i, job := range jobs {
		drafts[i] = draft{job.Numbered, launches[i]}
	}
	_, err := c.create(ctx, key, &receipt, drafts...)
	return receipt, err
}

// create tries in this host's turn, and again each time that another host gets in first. It returns the first job.
func (c *Catalog) create(ctx context.Context, key Key, receipt *Receipt, drafts ...draft) (model.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	select {
	case c.submitting <- struct{}{}:
		defer func() { <-c.submitting }()
	case <-ctx.Done():
		return model.Job{}, explain(ctx.Err())
	}
	for ; ; pause(ctx, racePause) {
		if kept, err := c.Receipt(ctx, key); err != nil || kept.Job != 0 {
			*receipt = kept
			return model.Job{}, err
		}
		if first, err := c.createNext(ctx, key, receipt, drafts); !errors.Is(err, ErrConflict) {
			return first, err
		}
	}
}

func (c *Catalog) createNext(ctx context.Context, key Key, receipt *Receipt, drafts []draft) (first model.Job, err error) {
	last, index, err := c.lastJob(ctx)
	if err != nil {
		return first, err
	}
	ops := []*api.KVTxnOp{unchanged(lastJobKey, index)}
	for i, d := range drafts {
		last++
		job := d.build(last)
		if job.ID = last; i == 0 {
			first, receipt.Job, receipt.At = job, job.ID, job.Submitted
		}
		writes, err := creation(job, d.launch)
		if err != nil {
			return model.Job{}, err
		}
		ops = append(ops, writes...)
	}
	counter, counterErr := put(api.KVSet, lastJobKey, last)
	kept, keptErr := put(api.KVSet, key.path(), receipt)
	if err := errors.Join(counterErr, keptErr); err != nil {
		return model.Job{}, err
	}
	if key.Text != "" {
		ops = append(ops, unchanged(key.path(), 0), kept)
	}
	return c.storeJob(ctx, first, append(ops, counter))
}

// creation gives all that must be stored for a new job.
func creation(job model.Job, launch model.Launch) ([]*api.KVTxnOp, error) {
	command, commandErr := put(api.KVSet, jobKey(launchesPrefix, job.ID), launch)
	record, recordErr := putJob(job)
	if err := errors.Join(commandErr, recordErr); err != nil {
		return nil, err
	}
	if size := int64(len(command.Value) + len(record.Value)); size > maxSubmissionBytes {
		return nil, fmt.Errorf("cannot store the job: its script, arguments and environment take %s as stored, and the limit is %s; move the bulk into a file",
			model.FormatSize(size), model.FormatSize(maxSubmissionBytes))
	}
	// An index of 0 keeps a record that is there from being replaced.
	record.Verb, record.Index = api.KVCAS, 0
	ops := append([]*api.KVTxnOp{command, record}, assignments(job, nil)...)
	if job.Request.CheckpointEvery == 0 {
		return ops, nil
	}
	claim, err := put(api.KVSet, jobKey(checkpointedPrefix, job.ID), DirectoryUse{job.ID, job.WorkDir.Path})
	return append(ops, claim), err
}

// lastJob returns the latest id, and the index at which it was stored.
func (c *Catalog) lastJob(ctx context.Context) (id model.JobID, index uint64, err error) {
	return read[model.JobID](ctx, c, lastJobKey)
}
