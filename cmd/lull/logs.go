package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lull/api"
	"lull/model"
)

// followPause spaces out looks at the output file. Other hosts write it, so inotify would not do.
const (
	followPause       = 100 * time.Millisecond
	remoteFollowPause = 500 * time.Millisecond
)

func (c *cli) logsCommand() *cobra.Command {
	var follow bool
	var task int
	cmd := &cobra.Command{
		Use:   "logs [-f] [--task N] ID",
		Short: "Print a job's output",
		Long: `Print a job's output, and its file of errors, if it has one, on standard error.
For an array print each task's in turn, and for a recurring job the latest run's.
A farm's output has each task's whole, in the order in which they ended.`,
		Example: "  lull logs 41\n  lull logs -f 41\n  lull logs 41 --task 7",

		DisableFlagsInUseLine: true,
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the job ends")
	cmd.Flags().IntVar(&task, "task", 0, "only the task with index `N`, or that run of a recurring job")
	cmd.Args = takes("one job id", 1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := parseJobName(args[0])
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("task") {
			if name.isTask {
				return badInputf("%s and --task both name a task; give one of them", args[0])
			}
			name.isTask, name.index = true, task
		}
		ctx := cmd.Context()
		job, err := c.agent.Job(ctx, name.id)
		switch {
		case err == nil && name.isTask && job.Farm != nil:
			return c.printFarmTask(ctx, job, name.index, follow)
		case err == nil && name.isTask:
			job, err = c.findTask(ctx, job, name.index, follow)
		}
		if err != nil {
			return err
		}
		return c.logs(ctx, job, follow)
	}
	return cmd
}

func (c *cli) logs(ctx context.Context, job api.Job, follow bool) (err error) {
	if err := c.checkOutputIsHere(ctx, job); err != nil {
		return err
	}
	var output jobOutput
	switch {
	case job.Tasks != nil && job.Farm == nil:
		job, err = c.printTasks(ctx, job, &output, follow)
	case follow:
		job, err = c.follow(ctx, job, &output)
	}
	switch {
	case err != nil:
		return err
	case job.Started.IsZero() && job.Over():
		return fmt.Errorf("%s; it never started, and has no output", account(job))
	case job.Started.IsZero():
		return fmt.Errorf(`job %d has no output yet: it has not started; "lull logs -f %[1]d" waits for it, and "lull why %[1]d" says what for`, job.ID)
	case job.Tasks != nil && job.Farm == nil:
		return nil
	}
	return c.copyOutput(ctx, job, &output, func(error) bool { return false })
}

func (c *cli) checkOutputIsHere(ctx context.Context, job api.Job) error {
	streams := c.streams(job, new(jobOutput))
	switch {
	case job.Task != nil && job.Task.Worker:
		return fmt.Errorf(`job %d is a farm's worker, and has no output of its own; see "lull logs %d"`, job.ID, job.Task.Series)
	case len(streams) == 0 && job.Farm != nil:
		return fmt.Errorf(`job %d sends its output to %s; "lull logs %[1]d --task N" prints one task's`, job.ID, job.Output)
	case len(streams) == 0:
		return fmt.Errorf("job %d sends its output to %s; submit without --output to keep it", job.ID, job.Output)
	}
	// The outputs of a series are patterns.
	inWorkDir := func(s stream) bool {
		return model.Beneath(s.job.Output, job.WorkDir) || model.Beneath(s.job.Output, model.Literal(job.WorkDir))
	}
	if job.OnlyHost == "" || !slices.ContainsFunc(streams, inWorkDir) {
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
func (c *cli) follow(ctx context.Context, job api.Job, output *jobOutput) (api.Job, error) {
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
	group.Go(func() error { return c.printOutput(ctx, first, states, output) })
	err := group.Wait()
	return job, err
}

func (c *cli) printOutput(ctx context.Context, job api.Job, states <-chan api.Job, output *jobOutput) error {
	every := followPause
	if c.agent.Remote() {
		every = remoteFollowPause
	}
	// The watch tells of an outage.
	mayPass := func(err error) bool { return notYet(err) || api.Temporary(err) }
	tick := time.NewTicker(every)
	defer tick.Stop()
	for {
		if job.Started.IsZero() {
			c.noteOlder(job, output)
		} else if err := c.copyOutput(ctx, job, output, mayPass); err != nil {
			return err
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
				job.RunSeconds += every.Seconds()
			}
		}
	}
}
