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

	var output jobOutput
	for _, s := range c.streams(api.Job{Output: submission.Output, ErrorOutput: submission.ErrorOutput}, &output) {
		if s.noteOlder(s.job.Output); submission.Append && !c.agent.Remote() {
			s.skipOlder(s.job.Output)
		}
	}
	receipt, err := c.submit(ctx, submission)
	if err != nil {
		return err
	}
	job, err := c.awaitStart(untilCtrlC, receipt.ID, &output)
	if err == nil {
		job, err = c.attend(untilCtrlC, job, &output)
	}
	if untilCtrlC.Err() != nil && !job.Over() {
		return c.interrupt(ctx, receipt.ID, &output)
	}
	if err != nil {
		return fmt.Errorf(`%w; the job was not cancelled: see "lull show %d"`, err, receipt.ID)
	}
	return c.exitAs(job)
}

// awaitStart waits until a job starts or ends, and says why if that lasts.
func (c *cli) awaitStart(ctx context.Context, id model.JobID, output *jobOutput) (api.Job, error) {
	started := func(job api.Job) bool {
		waits := job.Started.IsZero() && !job.Over()
		if waits {
			c.noteOlder(job, output)
		}
		return !waits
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
func (c *cli) attend(ctx context.Context, job api.Job, output *jobOutput) (api.Job, error) {
	if job.Tasks != nil {
		return c.printTasks(ctx, job, output, true)
	}
	job, err := c.follow(ctx, job, output)
	if err == nil {
		c.printRest(ctx, job, output)
	}
	return job, err
}

// printRest prints what output a job has by now. What is wrong with its files is only worth a line.
func (c *cli) printRest(ctx context.Context, job api.Job, output *jobOutput) {
	if job.Started.IsZero() {
		return
	}
	// A job with no status may never have opened the file, and has its own reason to give.
	if err := c.copyOutput(ctx, job, output, func(err error) bool { return job.ExitCode == nil && notYet(err) }); err != nil {
		c.tell("%v", err)
	}
}

func (c *cli) interrupt(ctx context.Context, id model.JobID, output *jobOutput) error {
	job, err := c.agent.Cancel(ctx, id)
	if err != nil {
		return fmt.Errorf(`%w; if the job goes on, end it with "lull cancel %d"`, err, id)
	}
	c.tell("cancelled job %d", id)
	if _, err := c.attend(ctx, job, output); err != nil {
		return err
	}
	return interrupted
}
