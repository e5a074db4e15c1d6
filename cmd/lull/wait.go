package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
	"lull/model/clock"
)

// watchPause spaces out requests that brought no news.
const watchPause = 250 * time.Millisecond

func (c *cli) waitCommand() *cobra.Command {
	return c.onJob(c.withJSON(&cobra.Command{
		Use:   "wait ID",
		Short: "Wait until a job ends, and exit with its status",
		Long: `Wait until a job ends, and exit with its status. For a job that has none, such as a
cancelled one, print the reason and exit with 1. A farm or an array gives 1 if any task
failed. On a terminal it shows a progress bar, and then a summary; a farm's goes to a pipe too.`,
		Example: "  lull wait \"$(lull submit job.sh)\" && echo finished",
	}), func(ctx context.Context, id model.JobID) error {
		job, err := c.agent.Job(ctx, id)
		if err != nil {
			return err
		}
		if job, err = c.awaitEnd(ctx, job); err != nil {
			return err
		}
		if c.json {
			if err := c.printJSON(job); err != nil {
				return err
			}
		}
		return c.exitAs(job)
	})
}

// awaitEnd waits for a job, and gives an account of a farm's or an array's tasks on standard error.
func (c *cli) awaitEnd(ctx context.Context, job api.Job) (api.Job, error) {
	var bar *progressBar
	if job.Tasks != nil && !recurs(job) {
		bar = newProgressBar(c.stderr)
	}
	stderr := c.stderr
	if bar != nil {
		c.stderr = bar
	}
	job, err := c.watch(ctx, job, func(job api.Job) bool {
		if bar != nil {
			bar.show(job, time.Now())
		}
		return job.Over()
	})
	if c.stderr = stderr; bar != nil {
		bar.clear()
	}
	if err == nil && (bar != nil || job.Farm != nil) {
		c.tellSummary(ctx, job)
	}
	return job, err
}

// exitAs ends a command with the status of a job that is over.
func (c *cli) exitAs(job api.Job) error {
	switch {
	case job.State == model.JobDone:
		return nil
	case job.ExitCode == nil:
		c.tell("%s", account(job))
		return exitStatus(1)
	case job.Tasks != nil:
		c.tell("%s", account(job))
	}
	return exitStatus(*job.ExitCode)
}

// watch shows enough each state of a job, beginning with the given one, until it says so.
// Jobs outlive a restart of the agent and an outage of Consul, and so does watch.
// It returns the last state that it saw, also with an error.
func (c *cli) watch(ctx context.Context, job api.Job, enough func(api.Job) bool) (api.Job, error) {
	for !enough(job) {
		next, err := c.agent.WatchJob(ctx, job.ID, job.Revision)
		if err := c.rideOut(job.ID, err); err != nil {
			return job, err
		}
		if err != nil || next.Revision == job.Revision {
			clock.Sleep(ctx, watchPause)
		}
		if err == nil {
			job = next
		}
	}
	return job, nil
}

// rideOut passes an error on unless it may pass, and tells of each outage once.
func (c *cli) rideOut(id model.JobID, err error) error {
	switch {
	case err == nil:
		c.inOutage = false
	case !api.Temporary(err):
		return err
	case !c.inOutage:
		c.inOutage = true
		c.tell("still waiting for job %d, though for now: %v", id, err)
	}
	return nil
}
