package catalog

import (
	"context"
	"errors"
	"path"
	"slices"
	"strconv"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// An assignment is an empty key that tells a host to follow a job, so that no host need watch them all.
func assignmentsOf(host string) string { return assignmentsPrefix + host + "/" }

// assignments marks the job for each of its hosts that is not among those already told.
func assignments(job model.Job, told []string) []*api.KVTxnOp {
	var ops []*api.KVTxnOp
	for _, host := range job.Hosts() {
		if !slices.Contains(told, host) {
			ops = append(ops, &api.KVTxnOp{Verb: api.KVSet, Key: jobKey(assignmentsOf(host), job.ID), Flags: model.Format})
		}
	}
	return ops
}

// WatchAssignments watches the ids of the jobs that this host must follow, in order.
// It repeats a list if one of them was unassigned and assigned again in between.
func (c *Catalog) WatchAssignments(ctx context.Context, changed func([]model.JobID)) {
	c.watchAnchored(ctx, assignmentsOf(c.node), assignmentsOf(c.node)+"anchor", func(pairs api.KVPairs) {
		var ids []model.JobID
		for _, pair := range pairs {
			if id, err := strconv.ParseInt(path.Base(pair.Key), 10, 64); err == nil {
				ids = append(ids, model.JobID(id))
			}
		}
		changed(ids)
	})
}

// Unassign ends this host's assignment to a job that is still at job.Revision, or is over or gone.
// Otherwise it returns ErrConflict, since the job may have come back to this host.
func (c *Catalog) Unassign(ctx context.Context, job model.Job) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	record, unassign := jobKey(jobsPrefix, job.ID), remove(jobKey(assignmentsOf(c.node), job.ID))
	if !job.Over() {
		if _, err := c.transact(ctx, unchanged(record, job.Revision), unassign); !errors.Is(err, ErrConflict) {
			return err
		}
	}
	_, err := c.transact(ctx, unchanged(record, 0), unassign)
	return err
}
