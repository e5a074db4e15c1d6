package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) holdCommand() *cobra.Command {
	return c.onJobs(&cobra.Command{
		Use:   "hold ID...",
		Short: "Keep jobs from running until they are released",
		Long: `Keep jobs from running until they are released. One that has started is parked, and this
waits until it is. Of an array or a recurring job, the tasks that have not started are held.
A farm finishes the tasks that run, and starts no more.
Only an admin can release what an admin holds of another's.`,
		Example: "  lull hold 41 42\n  lull release 41 42",
	}, c.hold, func(job api.Job) string {
		return fmt.Sprintf(`job %d is %s; "lull release %[1]d" lets it go on`, job.ID, job.Held)
	})
}

func (c *cli) hold(ctx context.Context, id model.JobID) (api.Job, error) {
	job, err := c.agent.Hold(ctx, id)
	if err != nil || !job.KeptParked || job.Over() {
		return job, err
	}
	job, err = c.awaitOrder(ctx, job, func(job api.Job) bool { return offItsHosts(job) || !job.KeptParked })
	if err == nil && (job.Over() || !job.KeptParked) {
		err = fmt.Errorf("job %d was not held: %s", id, lastEvent(job))
	}
	return job, err
}

func offItsHosts(job api.Job) bool {
	return job.State == model.JobParked || job.State == model.JobHeld || job.State == model.JobQueued
}

func (c *cli) releaseCommand() *cobra.Command {
	return c.onJobs(&cobra.Command{
		Use:     "release ID...",
		Short:   "Let held jobs go on",
		Example: "  lull release 41 42",
	}, c.agent.Release, func(job api.Job) string { return fmt.Sprintf("released job %d", job.ID) })
}

func (c *cli) signalCommand() *cobra.Command {
	cmd := c.withJSON(&cobra.Command{
		Use:     "signal ID SIGNAL",
		Short:   "Send a signal to a job's processes",
		Long:    "Send a signal, by name or number, to a job's processes, or to those of each running task.",
		Example: "  lull signal 41 USR1",
		Args:    takes("a job id and a signal, such as USR1", 2, 2),
	})
	return c.onJob(cmd, func(ctx context.Context, id model.JobID) error {
		name, err := model.ParseSignal(cmd.Flags().Arg(1))
		if err != nil {
			return usageError{err}
		}
		job, err := c.agent.Signal(ctx, id, name)
		if err != nil {
			return err
		}
		return c.report(job, fmt.Sprintf("sent SIG%s to job %d", name, id))
	})
}

func (c *cli) alterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "alter ID OPTIONS",
		Short:   "Change a job's time limit, memory, priority or other terms",
		Long:    "Change the terms of a queued or running job, or of an array or a recurring job and its\nunfinished tasks. A farm's --time and --mem are for each task.",
		Example: "  lull alter 41 --time 3d\n  lull alter 41 --mem 6G --priority 10",

		DisableFlagsInUseLine: true,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.String("time", "", "limit on all its running `TIME`, or none")
	flags.String("mem", "", "`SIZE` of memory for each rank")
	flags.Int("priority", 0, "`N` from -1024 to 1024; the highest goes first")
	flags.String("name", "", "the job's `NAME`")
	flags.String("begin", "", "start no sooner than `WHEN`, such as now, 2h or 18:00")
	flags.String("on-evict", "", "`WHAT` an eviction does: migrate, park, suspend, restart or signal:NAME")
	flags.String("grace", "", "the `TIME` that the job has after that signal")
	return c.onJob(c.withJSON(cmd), func(ctx context.Context, id model.JobID) error {
		alteration, err := readAlteration(cmd)
		if err != nil {
			return err
		}
		job, err := c.agent.Alter(ctx, id, alteration)
		if err != nil {
			return err
		}
		return c.report(job, fmt.Sprintf("altered job %d", id))
	})
}

func readAlteration(cmd *cobra.Command) (a api.Alteration, err error) {
	var errs [7]error
	a.TimeLimitSeconds, errs[0] = ifGiven(cmd, "time", func(text string) (float64, error) {
		if strings.EqualFold(text, "none") {
			return 0, nil
		}
		return parseSeconds(text)
	})
	a.MemPerRank, errs[1] = ifGiven(cmd, "mem", model.ParseSize)
	a.Priority, errs[2] = ifGiven(cmd, "priority", strconv.Atoi)
	a.Name, errs[3] = ifGiven(cmd, "name", func(name string) (string, error) { return name, api.ValidateName(name) })
	a.Begin, errs[4] = ifGiven(cmd, "begin", parseMoment)
	a.OnEvict, errs[5] = ifGiven(cmd, "on-evict", model.ParseEviction)
	a.GraceSeconds, errs[6] = ifGiven(cmd, "grace", parseSeconds)
	if err = cmp.Or(errs[:]...); err == nil && a == (api.Alteration{}) {
		err = usageError{errors.New("there is nothing to alter; give --time, --mem, --priority, --name, --begin or --on-evict")}
	}
	return a, err
}
