package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// Job returns a job, whether it has ended or not.
func (c *Catalog) Job(ctx context.Context, id model.JobID) (model.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// In this order, a job that ends between the two reads is still found.
	for _, prefix := range []string{jobsPrefix, endedPrefix} {
		pair, err := c.get(ctx, jobKey(prefix, id))
		if err != nil {
			return model.Job{}, err
		}
		if pair != nil {
			return jobOf(pair)
		}
	}
	return model.Job{}, c.missingJob(ctx, id)
}

// Launch returns what a job runs. It is kept only while the job NeedsLaunch.
func (c *Catalog) Launch(ctx context.Context, id model.JobID) (model.Launch, error) {
	var launch model.Launch
	pair, err := c.get(ctx, jobKey(launchesPrefix, id))
	if err != nil {
		return launch, err
	}
	if pair == nil {
		return launch, notFoundError(fmt.Sprintf("the command of job %d is not kept: the job has ended, or is newer than a backup that was restored", id))
	}
	err = decode(pair, &launch)
	return launch, err
}

// Jobs lists the jobs that have not ended, by id. It logs and leaves out any that it cannot read.
func (c *Catalog) Jobs(ctx context.Context) ([]model.Job, error) {
	pairs, err := c.list(ctx, jobsPrefix)
	if err != nil {
		return nil, err
	}
	return jobsOf(pairs), nil
}

// EndedAmong gives those of the ended jobs that are remembered, even a farm that has been opened again.
func (c *Catalog) EndedAmong(ctx context.Context, ids []model.JobID) ([]model.Job, error) {
	return c.endedByID(ctx, ids)
}

// LastJobID is that of the latest job, or 0.
func (c *Catalog) LastJobID(ctx context.Context) (model.JobID, error) {
	id, _, err := c.lastJob(ctx)
	return id, err
}

// A DirectoryUse is an unfinished job's working directory.
type DirectoryUse struct {
	Job  model.JobID `json:"job"`
	Path string      `json:"path"`
}

// CheckpointedDirectories lists those of the jobs that take checkpoints, without reading every job.
func (c *Catalog) CheckpointedDirectories(ctx context.Context) ([]DirectoryUse, error) {
	return records[DirectoryUse](ctx, c, checkpointedPrefix)
}

// WatchJobs watches what Jobs returns.
func (c *Catalog) WatchJobs(ctx context.Context, changed func([]model.Job)) {
	c.watchPrefix(ctx, jobsPrefix, func(pairs api.KVPairs) { changed(jobsOf(pairs)) })
}

// WatchJob watches one job, and returns nil after calling back with a job that is over.
// Otherwise it returns ErrNotFound, the reason why the record cannot be read, or ctx's error.
func (c *Catalog) WatchJob(ctx context.Context, id model.JobID, changed func(model.Job)) error {
	var err error
	c.watchKey(ctx, jobKey(jobsPrefix, id), func(pair *api.KVPair) bool {
		var job model.Job
		if pair != nil {
			job, err = jobOf(pair)
		} else {
			job, err = c.awaitJob(ctx, id)
		}
		if err != nil {
			return false
		}
		changed(job)
		if job.Over() {
			err = errJobOver
		}
		return err == nil
	})
	switch {
	case errors.Is(err, errJobOver):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return err
}

var errJobOver = errors.New("the job is over")

// awaitJob is Job, retried through an outage.
func (c *Catalog) awaitJob(ctx context.Context, id model.JobID) (model.Job, error) {
	for {
		job, err := c.Job(ctx, id)
		passing := errors.Is(err, ErrUnavailable) || errors.Is(err, ErrDenied) || errors.Is(err, errUnrecovered)
		if !passing || ctx.Err() != nil {
			return job, err
		}
		pause(ctx, retryPause)
	}
}

func jobOf(pair *api.KVPair) (model.Job, error) {
	var job model.Job
	if err := decode(pair, &job); err != nil {
		return model.Job{}, err
	}
	// Consul's index counts over all keys, so it also grows when a job moves to the archive.
	job.Revision = pair.ModifyIndex
	return job, nil
}

func jobsOf(pairs api.KVPairs) []model.Job {
	jobs := make([]model.Job, 0, len(pairs))
	for _, pair := range pairs {
		job, err := jobOf(pair)
		if err != nil {
			slog.Warn("leaving out a job", "error", err)
			continue
		}
		jobs = append(jobs, job)
	}
	return jobs
}
