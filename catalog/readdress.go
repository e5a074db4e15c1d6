package catalog

import (
	"context"
	"net/netip"
	"path"
	"strconv"

	"lull/model"
)

// Readdress puts this host's address into the records of the jobs that it follows, and of the
// further ones given. It writes only those that have another.
func (c *Catalog) Readdress(ctx context.Context, address netip.Addr, further ...model.JobID) error {
	assigned, err := c.list(ctx, assignmentsOf(c.node))
	if err != nil {
		return err
	}
	ids := further
	for _, pair := range assigned {
		if id, err := strconv.ParseInt(path.Base(pair.Key), 10, 64); err == nil {
			ids = append(ids, model.JobID(id))
		}
	}
	for _, id := range ids {
		_, err := c.UpdateJob(ctx, id, func(job *model.Job) error {
			job.Readdress(model.Place{Name: c.node, Address: address})
			return nil
		})
		if err = ignoreNotFound(err); err != nil {
			return err
		}
	}
	return nil
}
