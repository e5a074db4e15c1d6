package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

// orderPatience is how long move and park wait: enough to save and send a desk's whole memory.
const orderPatience = 10 * time.Minute

func (c *cli) cancelCommand() *cobra.Command {
	return c.onJobs(&cobra.Command{
		Use:     "cancel ID...",
		Short:   "End jobs",
		Long:    "End jobs, and all the tasks of a farm, an array or a recurring job. Their processes get SIGTERM,\nand SIGKILL 10 seconds later.",
		Example: "  lull cancel 41 42",
	}, c.agent.Cancel, func(job api.Job) string { return fmt.Sprintf("cancelled job %d", job.ID) })
}

// onJobs completes a command that gives one order for each of several jobs, and a line on each.
func (c *cli) onJobs(cmd *cobra.Command, order func(context.Context, model.JobID) (api.Job, error), line func(api.Job) string) *cobra.Command {
	cmd.Args = takes("one or more job ids", 1, math.MaxInt)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, err := parseJobNames(args)
		if err != nil {
			return err
		}
		status, jobs, lines := 0, []api.Job{}, table{}
		for _, name := range names {
			var job api.Job
			id, err := c.idOf(cmd.Context(), name, false)
			if err == nil {
				job, err = order(cmd.Context(), id)
			}
			if err == nil {
				jobs, lines = append(jobs, job), append(lines, []string{line(job)})
			}
			status = max(status, c.fail(err))
			if api.Temporary(err) || api.NoMember(err) {
				break // The rest would fail in the same words.
			}
		}
		return cmp.Or(c.reportTables(jobs, lines), error(exitStatus(status)))
	}
	return c.withJSON(cmd)
}

func (c *cli) resumeCommand() *cobra.Command {
	return c.onJob(c.withJSON(&cobra.Command{
		Use:     "resume ID",
		Short:   "Let a parked job go on",
		Example: "  lull resume 41",
	}), func(ctx context.Context, id model.JobID) error {
		job, err := c.agent.Resume(ctx, id)
		if err != nil {
			return err
		}
		return c.report(job, fmt.Sprintf("job %d goes on as soon as there is room", id))
	})
}

func (c *cli) parkCommand() *cobra.Command {
	return c.onJob(c.withJSON(&cobra.Command{
		Use:     "park ID",
		Short:   "Save a job to disk and free its hosts, until it is resumed",
		Example: "  lull park 41\n  lull resume 41",
	}), func(ctx context.Context, id model.JobID) error {
		job, err := c.agent.Park(ctx, id)
		if err == nil && job.Farm != nil {
			err = c.awaitWorkersParked(ctx, job)
		}
		if err != nil {
			return err
		}
		job, err = c.awaitOrder(ctx, job, func(job api.Job) bool {
			return job.State == model.JobParked || job.Farm != nil && job.State == model.JobHeld || !job.KeptParked
		})
		switch {
		case err != nil:
			return err
		case job.State != model.JobParked && (job.Farm == nil || job.State != model.JobHeld):
			return fmt.Errorf("job %d was not parked: %s", id, lastEvent(job))
		}
		return c.report(job, fmt.Sprintf(`job %d is parked; "lull resume %[1]d" lets it go on`, id))
	})
}

func (c *cli) moveCommand() *cobra.Command {
	var move api.Move
	cmd := &cobra.Command{
		Use:   "move ID [HOST]",
		Short: "Move a running job to other hosts",
		Long: `Move the part of a running job that is on HOST, or every part, to another host.
A farm's parts are its workers.
Wait until the job runs again. With no room elsewhere the part stays, and the status is 1.`,
		Example: "  lull move 41\n  lull move 41 desk3 --to desk7",
		Args:    takes("a job id, and optionally the host to leave", 1, 2),
	}
	cmd.Flags().StringVar(&move.To, "to", "", "the `HOST` to go to (default: any with room)")
	return c.onJob(c.withJSON(cmd), func(ctx context.Context, id model.JobID) error {
		move.From = cmd.Flags().Arg(1)
		return c.move(ctx, id, move)
	})
}

func (c *cli) move(ctx context.Context, id model.JobID, move api.Move) error {
	before, err := c.agent.Move(ctx, id, move)
	if err != nil {
		return err
	}
	if before.Farm != nil {
		return c.awaitWorkersMoved(ctx, before, move)
	}
	job, err := c.awaitOrder(ctx, before, moveIsSettled)
	if err != nil {
		return err
	}
	for i, old := range before.Parts {
		if (move.From == "" || move.From == old.Host) && job.Parts[i].Host == old.Host {
			return fmt.Errorf("part %d of job %d stayed on %s: %s", i, id, old.Host, whyItStayed(job, i))
		}
	}
	return c.report(job, fmt.Sprintf("job %d moved, and is %s on %s", id, job.State, strings.Join(hostsOf(job), ", ")))
}

func moveIsSettled(job api.Job) bool {
	asked := slices.ContainsFunc(job.Parts, func(p api.Part) bool { return p.MoveAsked })
	return job.KeptParked || !asked && (job.State == model.JobRunning || job.State == model.JobSuspended)
}

// whyItStayed looks past what other parts have done since.
func whyItStayed(job api.Job, part int) string {
	for _, event := range slices.Backward(job.History) {
		if cause, ok := strings.CutPrefix(event.Text, fmt.Sprintf("part %d stays on %s: ", part, job.Parts[part].Host)); ok {
			return cause
		}
	}
	return lastEvent(job)
}

// awaitOrder waits, within a bound, until an order is settled or the job is over.
func (c *cli) awaitOrder(ctx context.Context, job api.Job, settled func(api.Job) bool) (api.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, orderPatience)
	defer cancel()
	job, err := c.watch(ctx, job, func(job api.Job) bool { return job.Over() || settled(job) })
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf(`gave up waiting after %.0f minutes, though the order stands; "lull why %d" says what holds it up`, orderPatience.Minutes(), job.ID)
	}
	return job, err
}
