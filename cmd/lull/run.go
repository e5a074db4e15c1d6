package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

const (
	// interrupted is the status that shells give a command ended by Ctrl-C.
	interrupted = exitStatus(130)
	// quietQueueing is how long a job may be queued before run says what it waits for.
	quietQueueing = 3 * time.Second
)

func (c *cli) runCommand() *cobra.Command {
	var options jobOptions
	cmd := &cobra.Command{
		Use:   "run [OPTIONS] SCRIPT [ARGS...]\n  lull run [OPTIONS] -- CMD...",
		Short: "Submit a job, print its output, and exit with its status",
		Long: `Submit a job, print its output as it comes, and exit with its status.
Ctrl-C cancels the job. Closing the terminal does not.`,
		Example: "  lull run --ranks 4 -- mpirun ./model\n  lull run --time 10m job.sh input.nml",
		RunE: func(cmd *cobra.Command, args []string) error {
			submission, err := c.prepare(cmd, &options, args)
			if err != nil || options.dryRun {
				return err
			}
			return c.run(cmd.Context(), submission)
		},
	}
	options.addTo(cmd)
	return cmd
}

func (c *cli) run(ctx context.Context, submission api.Submission) error {
	// Ctrl-C must not cut the submission short, or there might be a job and no id to cancel it by.
	// A second one is left to end this program.
	untilCtrlC, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	context.AfterFunc(untilCtrlC, stop)

	var reader outputReader
	reader.noteOlder(submission.Output)
	receipt, err := c.submit(ctx, submission)
	if err != nil {
		return err
	}
	job, err := c.awaitStart(untilCtrlC, receipt.ID, &reader)
	if err == nil {
		job, err = c.attend(untilCtrlC, job, &reader)
	}
	if untilCtrlC.Err() != nil && !job.Over() {
		return c.interrupt(ctx, receipt.ID, &reader)
	}
	if err != nil {
		return fmt.Errorf(`%w; the job was not cancelled: see "lull show %d"`, err, receipt.ID)
	}
	return c.exitAs(job)
}

// awaitStart waits while a job is queued, and says why if that lasts.
func (c *cli) awaitStart(ctx context.Context, id model.JobID, reader *outputReader) (api.Job, error) {
	started := func(job api.Job) bool {
		if job.State == model.JobQueued {
			reader.noteOlder(job.Output)
		}
		return job.State != model.JobQueued
	}
	briefly, cancel := context.WithTimeout(ctx, quietQueueing)
	defer cancel()
	// No stored job has revision 0, so the first answer comes at once.
	job, err := c.watch(briefly, api.Job{ID: id, State: model.JobQueued, Reason: "nothing more is known of it yet"}, started)
	if !errors.Is(err, context.DeadlineExceeded) {
		return job, err
	}
	c.tell("%s", account(job))
	return c.watch(ctx, job, started)
}

// attend prints all of a job's output, and returns the job when it is over.
func (c *cli) attend(ctx context.Context, job api.Job, reader *outputReader) (api.Job, error) {
	if job.Output == os.DevNull {
		return c.watch(ctx, job, api.Job.Over)
	}
	job, err := c.follow(ctx, job, reader)
	if err != nil || job.Started.IsZero() {
		return job, err
	}
	// A job with no status may never have opened the file, and has its own reason to give.
	if err := reader.copyNew(c.stdout, job); err != nil && (job.ExitCode != nil || !notYet(err)) {
		c.tell("%v", explainOutput(job, err))
	}
	return job, nil
}

func (c *cli) interrupt(ctx context.Context, id model.JobID, reader *outputReader) error {
	job, err := c.agent.Cancel(ctx, id)
	if err != nil {
		return fmt.Errorf(`%w; if the job goes on, end it with "lull cancel %d"`, err, id)
	}
	c.tell("cancelled job %d", id)
	if _, err := c.attend(ctx, job, reader); err != nil {
		return err
	}
	return interrupted
}
