package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lull/api"
	"lull/model"
)

// followPause spaces out looks at the output file. Other hosts write it, so inotify would not do.
const followPause = 100 * time.Millisecond

func (c *cli) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "logs [-f] ID",
		Short:   "Print a job's output",
		Example: "  lull logs 41\n  lull logs -f 41",

		DisableFlagsInUseLine: true,
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the job ends")
	return onJob(cmd, func(ctx context.Context, id model.JobID) error { return c.logs(ctx, id, follow) })
}

func (c *cli) logs(ctx context.Context, id model.JobID, follow bool) error {
	job, err := c.agent.Job(ctx, id)
	if err != nil {
		return err
	}
	if err := c.checkOutputIsHere(ctx, job); err != nil {
		return err
	}
	var reader outputReader
	if follow {
		if job, err = c.follow(ctx, job, &reader); err != nil {
			return err
		}
	}
	switch {
	case job.Started.IsZero() && job.Over():
		return fmt.Errorf("%s; it never started, and has no output", account(job))
	case job.Started.IsZero():
		return fmt.Errorf(`job %d has no output yet: it has not started; "lull logs -f %[1]d" waits for it, and "lull why %[1]d" says what for`, id)
	}
	return explainOutput(job, reader.copyNew(c.stdout, job))
}

func (c *cli) checkOutputIsHere(ctx context.Context, job api.Job) error {
	if job.Output == os.DevNull {
		return fmt.Errorf("job %d sends its output to %s; submit without --output to keep it", job.ID, job.Output)
	}
	if job.OnlyHost == "" || !model.Beneath(job.Output, job.WorkDir) {
		return nil
	}
	// A file of that name here would be another file.
	status, err := c.agent.Status(ctx)
	if err == nil && status.Host != job.OnlyHost {
		return fmt.Errorf(`the output of job %d, %s, is only on %s; run "lull logs %[1]d" there`, job.ID, job.Output, job.OnlyHost)
	}
	return err
}

// follow prints a job's output until the job is over. The last of it is for the caller to read.
func (c *cli) follow(ctx context.Context, job api.Job, reader *outputReader) (api.Job, error) {
	states := make(chan api.Job)
	group, ctx := errgroup.WithContext(ctx)
	first := job
	group.Go(func() error {
		defer close(states)
		var err error
		job, err = c.watch(ctx, first, func(state api.Job) bool {
			select {
			case states <- state:
			case <-ctx.Done():
			}
			return state.Over()
		})
		return err
	})
	group.Go(func() error { return c.printOutput(first, states, reader) })
	err := group.Wait()
	return job, err
}

func (c *cli) printOutput(job api.Job, states <-chan api.Job, reader *outputReader) error {
	tick := time.NewTicker(followPause)
	defer tick.Stop()
	for {
		if job.Started.IsZero() {
			reader.noteOlder(job.Output)
		} else if err := reader.copyNew(c.stdout, job); err != nil && !notYet(err) {
			return explainOutput(job, err)
		}
		select {
		case state, open := <-states:
			if !open {
				return nil
			}
			job = state
		case <-tick.C:
			// A job that simply runs sends no news.
			if job.State == model.JobRunning {
				job.RunSeconds += followPause.Seconds()
			}
		}
	}
}
