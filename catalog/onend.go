package catalog

import (
	"context"
	"slices"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// duePrefix lists the end commands that wait or run, so that no one need watch the ended jobs.
const duePrefix = rootPrefix + "end-commands/"

// dueWrites keeps that list in step with a job, whose entry was as given.
func dueWrites(job model.Job, before *model.DueCommand) ([]*api.KVTxnOp, error) {
	switch due := job.DueCommand(); {
	case due == nil && before != nil:
		return []*api.KVTxnOp{remove(jobKey(duePrefix, job.ID))}, nil
	case due != nil && (before == nil || before.Host != due.Host):
		write, err := put(api.KVSet, jobKey(duePrefix, job.ID), due)
		return []*api.KVTxnOp{write}, err
	}
	return nil, nil
}

// DueCommands lists the end commands that wait or run, in order of job.
func (c *Catalog) DueCommands(ctx context.Context) ([]model.DueCommand, error) {
	due, err := records[model.DueCommand](ctx, c, duePrefix)
	return slices.DeleteFunc(due, func(anchor model.DueCommand) bool { return anchor.Job == 0 }), err
}

// WatchDueCommands watches what DueCommands returns.
func (c *Catalog) WatchDueCommands(ctx context.Context, changed func([]model.DueCommand)) {
	c.watchAnchored(ctx, duePrefix, duePrefix+"anchor", func(pairs api.KVPairs) { changed(recordsOf[model.DueCommand](pairs)) })
}

// UpdateCommand is UpdateJob for a change to the end command. It strikes off the list a command that the
// record does not bear out: that of a job which has been forgotten, or rewritten by a release that knows of none.
func (c *Catalog) UpdateCommand(ctx context.Context, id model.JobID, change func(*model.Job)) (model.Job, error) {
	job, err := c.UpdateJob(ctx, id, func(job *model.Job) error { change(job); return nil })
	if Forgotten(err) || err == nil && job.OnEnd == nil {
		_, err = c.transact(ctx, remove(jobKey(duePrefix, id)))
	}
	return job, err
}
