package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lull/api"
	"lull/batch"
)

// jobOptions are the options that submit, run and farm share. Package batch reads the values of the rest.
type jobOptions struct {
	dialect string
	dryRun  bool
	// wait is set by a directive that asks for the job's exit status.
	wait bool
}

func (o *jobOptions) addTo(cmd *cobra.Command) {
	cmd.DisableFlagsInUseLine = true
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(`there is nothing to run; give a script, or "--" and a command`)
		}
		return nil
	}
	flags := cmd.Flags()
	// What follows the script is the script's own.
	flags.SetInterspersed(false)
	flags.SortFlags = false
	flags.String("name", "", "the job's `NAME` (default: that of the script or command)")
	flags.Int("ranks", 1, "`N` MPI ranks, on all hosts together")
	flags.Int("threads", 1, "`N` cores for each rank")
	flags.Int("hosts", 0, "spread the ranks over `N` hosts (default: as few as will do)")
	flags.Int("per-host", 0, "at most `N` ranks on a host")
	flags.String("mem", "", "`SIZE` of memory for each rank, such as 512M or 4G")
	flags.String("time", "", "limit on running `TIME`, such as 90s, 2h, 3d or HH:MM:SS")
	flags.String("needs", "", "only hosts that meet `EXPR`, such as '\"ocean\" in roles'")
	flags.String("prefers", "", "hosts that meet `EXPR`, if enough of them are free")
	flags.String("same", "", "hosts that are alike in `FACT`, such as cpu.model or labels.room")
	flags.StringArray("group", nil, "`HOSTS[xRANKS]:EXPR`: so many hosts, with so many ranks each, that meet EXPR; repeat it")
	flags.String("cpu-level", "", "use no CPU features above `LEVEL`, x86-64-v2 or v3, to move between more hosts")
	flags.String("array", "", "a task for each of `INDICES`, such as 1-100, 0-90:10, or 1-100%5 for five at a time")
	flags.StringArray("after", nil, "wait until job `ID` succeeds, or any:ID, fail:ID or start:ID; repeat it, or give a list")
	flags.String("begin", "", "start no sooner than `WHEN`, such as 22:00, '2030-01-20 08:00' or 2h")
	flags.String("every", "", "run again and again, `WHEN` such as 6h, 02:30 or 'tue 14:00'")
	flags.Bool("hold", false, `do not start until "lull release"`)
	flags.Int("priority", 0, "go before your jobs of a lower `N`, from -1024 to 1024")
	flags.String("on-evict", "", "`WHAT` to do when a host is taken: migrate (default), park, suspend, restart or signal:NAME")
	flags.String("grace", "", "the `TIME` that the job has after that signal")
	flags.Bool("rerun", false, "start the job again if one of its hosts dies")
	flags.String("checkpoint-every", "", "save the job and its directory after each `TIME`, to go on from if a host dies")
	flags.String("on-end", "", "a shell `COMMAND` to run when the job ends, however it does; it has $LULL_JOB_ID and $LULL_JOB_STATE")
	flags.String("output", "", "`FILE` for both output streams (default: lull-ID.out); for tasks, %a is the index, %A the array and %j the job")
	flags.String("error", "", "`FILE` for standard error, apart from the output")
	flags.String("chdir", "", "work in `DIR` (default: this directory, or from outside the cluster your home)")
	flags.StringArray("env", nil, "give the job the variable `NAME[=VALUE]`; repeat it")
	flags.String("key", "", "make no second job if you have submitted one with this `KEY`")
	flags.StringVar(&o.dialect, "dialect", "", "read the directives of `SYSTEM`: torque, pbspro, sge, dqs, lsf, slurm or none (default: the script's)")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the job's spec as JSON and queue nothing")
}

// addSomeTo adds only the named options, and those that any kind of job takes. It leaves the command's arguments to the command.
func (o *jobOptions) addSomeTo(cmd *cobra.Command, names ...string) {
	all := &cobra.Command{}
	o.addTo(all)
	cmd.Flags().SortFlags = false
	for _, name := range append(names, "on-end", "chdir", "env", "key", "dry-run") {
		cmd.Flags().AddFlag(all.Flags().Lookup(name))
	}
}

// given lists the options on the command line, once for each value.
func given(cmd *cobra.Command) (options []batch.Option) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			options = append(options, batch.Option{Name: flag.Name, Value: value})
		}
	})
	return options
}

func (c *cli) submitCommand() *cobra.Command {
	var options jobOptions
	cmd := &cobra.Command{
		Use:   "submit [OPTIONS] SCRIPT [ARGS...]\n  lull submit [OPTIONS] -- CMD...",
		Short: "Queue a job and print its id",
		Long: `Queue a job and print its id. The job runs as you, in this directory and with this
environment. A script is stored as it is now, so you may edit it while the job waits.
Its #PBS, #$, #BSUB or #SBATCH directives are read, and options override them.
From outside the cluster, it runs in your home there and with a login's environment.`,
		Example: "  lull submit --ranks 4 --time 2d job.sh\n  lull submit --threads 2 --output sweep.log -- ./sweep --steps 1000\n  lull submit --on-end 'cp results.nc ~/keep/$LULL_JOB_ID.nc' job.sh",
		RunE: func(cmd *cobra.Command, args []string) error {
			submission, err := c.prepare(cmd, &options, args)
			if err != nil || options.dryRun {
				return err
			}
			receipt, err := c.submit(cmd.Context(), submission)
			if err != nil {
				return err
			}
			if err := c.report(receipt, fmt.Sprint(receipt.ID)); err != nil || !options.wait {
				return err
			}
			job, err := c.watch(cmd.Context(), api.Job{ID: receipt.ID}, api.Job.Over)
			if err != nil {
				return err
			}
			return c.exitAs(job)
		},
	}
	options.addTo(cmd)
	return c.withJSON(cmd)
}

// prepare makes a submission of a command line. Under --dry-run it prints the spec.
func (c *cli) prepare(cmd *cobra.Command, options *jobOptions, args []string) (api.Submission, error) {
	order := batch.Order{Args: args, IsCommand: cmd.ArgsLenAtDash() == 0}
	job, err := c.prepareOrder(cmd, options, order)
	if err != nil {
		return api.Submission{}, err
	}
	if !order.IsCommand {
		c.warnOfLateOption(cmd, args)
	}
	if options.dryRun {
		err = c.printJSON(newSpec(job))
	}
	return job.Submission, err
}

// prepareOrder makes the job of an order and the command's options, and tells what there is to say of it.
func (c *cli) prepareOrder(cmd *cobra.Command, options *jobOptions, order batch.Order) (batch.Job, error) {
	from, err := batch.SubmitterFor(cmd.Context(), c.agent)
	if err != nil && options.dryRun && c.agent.Remote() {
		c.tell("warning: USER stands for your account, and paths are not checked: %v", err)
		from, err = batch.Anywhere(), nil
	}
	if err != nil {
		return batch.Job{}, asBadInput(err, "cannot submit the job: ")
	}
	from.Zone = localZone()
	order.Dialect, order.Options = options.dialect, given(cmd)
	if !options.dryRun {
		order.Jobs = func() ([]api.Job, error) { return c.agent.Jobs(cmd.Context(), true) }
	}
	job, err := batch.Prepare(order, from)
	if err != nil {
		return job, asBadInput(err, "")
	}
	options.dryRun, options.wait = options.dryRun || job.Verify, job.Wait
	if job.Obstacle != nil && !options.dryRun {
		return job, asBadInput(job.Obstacle, "cannot submit the job: ")
	}
	for _, note := range job.Notes() {
		c.tell("%s", note)
	}
	// A spec may be checked on any machine, where the program and the directories need not be.
	if job.Obstacle != nil {
		c.tell("warning: from here the job would be refused: %v", job.Obstacle)
	}
	return job, nil
}

// asBadInput leaves an error of the agent's as it is.
func asBadInput(err error, preface string) error {
	if _, fromAgent := errors.AsType[*api.Error](err); fromAgent {
		return err
	}
	return badInputf("%s%w", preface, err)
}

func (c *cli) warnOfLateOption(cmd *cobra.Command, args []string) {
	for _, arg := range args[1:] {
		option, _, _ := strings.Cut(arg, "=")
		if name, ok := strings.CutPrefix(option, "--"); ok && cmd.Flags().Lookup(name) != nil {
			c.tell("warning: %s follows %s, and so goes to the script; Lull's own options come first", option, args[0])
			return
		}
	}
}

func (c *cli) submit(ctx context.Context, submission api.Submission) (api.Receipt, error) {
	return c.queue(ctx, func() (api.Receipt, error) { return c.agent.Submit(ctx, submission) })
}

// queue sends a job or a farm, and tells of the agent's warnings.
func (c *cli) queue(ctx context.Context, send func() (api.Receipt, error)) (api.Receipt, error) {
	// An agent that hangs now might queue the job long after we had given up on it.
	if _, err := c.agent.Status(ctx); err != nil {
		return api.Receipt{}, err
	}
	receipt, err := send()
	if e, ok := errors.AsType[*api.Error](err); ok && e.Status == 0 {
		err = fmt.Errorf(`%w; "lull jobs" then shows whether the job was queued`, err)
	}
	for _, warning := range receipt.Warnings {
		c.tell("warning: %s", warning)
	}
	return receipt, err
}
