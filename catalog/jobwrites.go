package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// maxSubmissionBytes is what fits in a transaction of 512 KiB, whose values are sent as base64.
const maxSubmissionBytes = 380 << 10

// CreateJob stores a new job under the next id. It may call build more than once.
func (c *Catalog) CreateJob(ctx context.Context, build func(model.JobID) model.Job, launch model.Launch) (job model.Job, err error) {
	err = c.takeNextID(ctx, func(ctx context.Context) error {
		job, err = c.createNext(ctx, func(model.Job) ([]*api.KVTxnOp, error) { return nil, nil }, draft{build, launch})
		return err
	})
	return job, err
}

// takeNextID calls create in this host's turn, and again each time that another host gets in first.
func (c *Catalog) takeNextID(ctx context.Context, create func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	select {
	case c.submitting <- struct{}{}:
		defer func() { <-c.submitting }()
	case <-ctx.Done():
		return explain(ctx.Err())
	}
	for {
		if err := create(ctx); !errors.Is(err, ErrConflict) {
			return err
		}
		pause(ctx, racePause)
	}
}

// An alongside gives what is to be stored in one transaction with a new job.
type alongside func(model.Job) ([]*api.KVTxnOp, error)

// A draft is a job that has yet to get its id.
type draft struct {
	build  func(model.JobID) model.Job
	launch model.Launch
}

// createNext stores the drafts in one transaction, under ids that follow each other. It returns the first.
func (c *Catalog) createNext(ctx context.Context, along alongside, drafts ...draft) (model.Job, error) {
	last, index, err := c.lastJob(ctx)
	if err != nil {
		return model.Job{}, err
	}
	var first model.Job
	ops := []*api.KVTxnOp{unchanged(lastJobKey, index)}
	for i, d := range drafts {
		last++
		job := d.build(last)
		if job.ID = last; i == 0 {
			first = job
		}
		writes, err := creation(job, d.launch)
		if err != nil {
			return model.Job{}, err
		}
		ops = append(ops, writes...)
	}
	counter, counterErr := put(api.KVSet, lastJobKey, last)
	more, alongErr := along(first)
	if err := errors.Join(counterErr, alongErr); err != nil {
		return model.Job{}, err
	}
	return c.storeJob(ctx, first, slices.Concat(more, ops, []*api.KVTxnOp{counter}))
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

// UpdateJob applies change to the stored job, afresh each time that another writer gets in first.
// It writes nothing if change leaves the job as it was, and returns change's error as it is.
func (c *Catalog) UpdateJob(ctx context.Context, id model.JobID, change func(*model.Job) error) (model.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// The hosts of a job all report at once, and a write takes only a few milliseconds.
	for patience := time.Millisecond; ; patience = min(2*patience, racePause) {
		job, err := c.Job(ctx, id)
		if err != nil {
			return model.Job{}, err
		}
		before, err := versionOf(job)
		if err != nil {
			return model.Job{}, err
		}
		if err := change(&job); err != nil {
			return model.Job{}, err
		}
		job.ID, job.Revision = id, before.revision
		writes, err := before.writesFor(job)
		if err != nil || len(writes) == 0 {
			return job, err
		}
		job, err = c.storeJob(ctx, job, append([]*api.KVTxnOp{before.check()}, writes...))
		if !errors.Is(err, ErrConflict) {
			return job, err
		}
		pause(ctx, patience)
	}
}

// A version is a job as it was stored. It shares no memory with the job, which may then change.
type version struct {
	record    *api.KVTxnOp
	revision  uint64
	over      bool
	hasLaunch bool
	hosts     []string
	due       *model.DueCommand
}

func versionOf(job model.Job) (version, error) {
	record, err := putJob(job)
	return version{record: record, revision: job.Revision, over: job.Over(), hasLaunch: job.NeedsLaunch(), hosts: job.Hosts(), due: job.DueCommand()}, err
}

func (v version) check() *api.KVTxnOp {
	return &api.KVTxnOp{Verb: api.KVCheckIndex, Key: v.record.Key, Index: v.revision}
}

// writesFor gives all that must be stored together for job to follow this version.
func (v version) writesFor(job model.Job) ([]*api.KVTxnOp, error) {
	record, err := putJob(job)
	switch {
	case err != nil || bytes.Equal(record.Value, v.record.Value):
		return nil, err
	case v.over && !job.Over():
		return nil, fmt.Errorf("cannot change job %d: it has ended; submit it again", job.ID)
	}
	writes := []*api.KVTxnOp{record}
	if job.Over() && !v.over {
		writes = append(writes, remove(v.record.Key), remove(jobKey(checkpointedPrefix, job.ID)))
	}
	if v.hasLaunch && !job.NeedsLaunch() {
		writes = append(writes, remove(jobKey(launchesPrefix, job.ID)))
	}
	due, err := dueWrites(job, v.due)
	return slices.Concat(writes, due, assignments(job, v.hosts)), err
}

func recordKey(job model.Job) string {
	if job.Over() {
		return jobKey(endedPrefix, job.ID)
	}
	return jobKey(jobsPrefix, job.ID)
}

func putJob(job model.Job) (*api.KVTxnOp, error) {
	job.Revision = 0
	return put(api.KVSet, recordKey(job), job)
}

// storeJob runs a transaction on the job's record, and returns the job at the resulting revision.
func (c *Catalog) storeJob(ctx context.Context, job model.Job, ops []*api.KVTxnOp) (model.Job, error) {
	results, err := c.transact(ctx, ops...)
	if err != nil {
		return model.Job{}, err
	}
	for _, result := range slices.Backward(results) {
		if result.Key == recordKey(job) {
			job.Revision = result.ModifyIndex
			break
		}
	}
	return job, nil
}
