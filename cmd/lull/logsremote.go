package main

import (
	"context"
	"errors"
	"io/fs"

	"lull/api"
)

// copyOutput writes what a started job has added to its files. From outside the cluster it has an agent read them.
func (c *cli) copyOutput(ctx context.Context, job api.Job, o *jobOutput, excused func(error) bool) (first error) {
	if !c.agent.Remote() {
		return c.copyNew(job, o, excused)
	}
	for _, s := range c.streams(job, o) {
		err := c.fetchNew(ctx, s, s.outputReader == &o.errs)
		if first != nil || err == nil || excused(err) {
			continue
		}
		if _, explained := errors.AsType[*api.Error](err); !explained && ctx.Err() == nil {
			err = explainOutput(s.job, err)
		}
		first = err
	}
	return first
}

func (c *cli) fetchNew(ctx context.Context, s stream, ofErrors bool) error {
	output, err := c.agent.Output(ctx, s.job.ID, api.OutputQuery{Offset: s.offset, Errors: ofErrors})
	switch {
	case err != nil:
		return err
	case output.Missing:
		return fs.ErrNotExist
	case !s.claimed && !s.isJobs(output.Changed, s.job):
		return errOlderFile
	}
	s.claimed, s.offset = true, output.Next
	if _, err = s.to.Write(output.Data); err == nil && output.Next < output.Size {
		s.offset, err = c.agent.CopyOutput(ctx, s.to, s.job.ID, api.OutputQuery{Offset: s.offset, Errors: ofErrors})
	}
	return err
}
