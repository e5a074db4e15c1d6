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
