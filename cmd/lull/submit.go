package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
	"lull/model/cpu"
)

// jobOptions are the options that submit and run share.
type jobOptions struct {
	name, mem, time, output, needs string
	ranks, threads, hosts          int
	cpuLevel, checkpointEvery      string
	rerun, dryRun                  bool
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
	flags.StringVar(&o.name, "name", "", "the job's `NAME` (default: that of the script or command)")
	flags.IntVar(&o.ranks, "ranks", 1, "`N` MPI ranks, on all hosts together")
	flags.IntVar(&o.threads, "threads", 1, "`N` cores for each rank")
	flags.IntVar(&o.hosts, "hosts", 0, "spread the ranks over `N` hosts (default: as few as will do)")
	flags.StringVar(&o.mem, "mem", "", "`SIZE` of memory for each rank, such as 512M or 4G")
	flags.StringVar(&o.time, "time", "", "limit on running `TIME`, such as 90s, 2h, 3d or HH:MM:SS")
	flags.StringVar(&o.needs, "needs", "", "only hosts that meet `EXPR`, such as '\"ocean\" in roles'")
	flags.StringVar(&o.cpuLevel, "cpu-level", "", "use no CPU features above `LEVEL`, x86-64-v2 or v3, to move between more hosts")
	flags.BoolVar(&o.rerun, "rerun", false, "start the job again if one of its hosts dies")
	flags.StringVar(&o.checkpointEvery, "checkpoint-every", "", "save the job and its directory after each `TIME`, to go on from if a host dies")
	flags.StringVar(&o.output, "output", "", "`FILE` for both output streams (default: lull-ID.out)")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the job's spec as JSON and queue nothing")
}

func (o *jobOptions) request() (api.Request, error) {
	request := model.Request{Ranks: o.ranks, Threads: o.threads, Hosts: o.hosts, Needs: strings.TrimSpace(o.needs), Rerun: o.rerun}
	var err error
	if o.mem != "" {
		if request.MemPerRank, err = model.ParseSize(o.mem); err != nil {
			return api.Request{}, fmt.Errorf("cannot use --mem: %w", err)
		}
	}
	if o.time != "" {
		if request.TimeLimit, err = model.ParseTime(o.time); err != nil {
			return api.Request{}, fmt.Errorf("cannot use --time: %w", err)
		}
	}
	if o.cpuLevel != "" {
		if request.CPULevel, err = cpu.ParseLevel(o.cpuLevel); err != nil {
			return api.Request{}, fmt.Errorf("cannot use --cpu-level: %w", err)
		}
	}
	if o.checkpointEvery != "" {
		if request.CheckpointEvery, err = model.ParseTime(o.checkpointEvery); err != nil {
			return api.Request{}, fmt.Errorf("cannot use --checkpoint-every: %w", err)
		}
	}
	return api.NewRequest(request), api.NewRequest(request).Validate()
}

func (c *cli) submitCommand() *cobra.Command {
	var options jobOptions
	cmd := &cobra.Command{
		Use:   "submit [OPTIONS] SCRIPT [ARGS...]\n  lull submit [OPTIONS] -- CMD...",
		Short: "Queue a job and print its id",
		Long: `Queue a job and print its id. The job runs as you, in this directory and with this
environment. A script is stored as it is now, so you may edit it while the job waits.`,
		Example: "  lull submit --ranks 4 --time 2d job.sh\n  lull submit --threads 2 --output sweep.log -- ./sweep --steps 1000",
		RunE: func(cmd *cobra.Command, args []string) error {
			submission, err := c.prepare(cmd, &options, args)
			if err != nil || options.dryRun {
				return err
			}
			receipt, err := c.submit(cmd.Context(), submission)
			if err != nil {
				return err
			}
			return c.report(receipt, fmt.Sprint(receipt.ID))
		},
	}
	options.addTo(cmd)
	return c.withJSON(cmd)
}

// prepare makes a submission of a command line. Under --dry-run it prints the spec.
func (c *cli) prepare(cmd *cobra.Command, options *jobOptions, args []string) (api.Submission, error) {
	request, err := options.request()
	if err != nil {
		return api.Submission{}, usageError{err}
	}
	work, err := readWork(args, cmd.ArgsLenAtDash() == 0)
	if err != nil {
		return api.Submission{}, usageError{err}
	}
	submission := api.Submission{Name: cmp.Or(options.name, work.name), Request: request, Launch: work.launch}
	if err := api.ValidateName(submission.Name); err != nil {
		return api.Submission{}, usageError{err}
	}
	err = addSurroundings(&submission, options.output)
	if err != nil && !options.dryRun {
		return api.Submission{}, badInputf("cannot submit the job: %w", err)
	}
	c.warnOfIgnored(work.ignored)
	if work.launch.Script != nil {
		c.warnOfLateOption(cmd, args)
	}
	if !options.dryRun {
		return submission, nil
	}
	// A spec may be checked on any machine, where the program and the directories need not be.
	if err != nil {
		c.tell("warning: from here the job would be refused: %v", err)
	}
	return submission, c.printJSON(newSpec(submission, work.ignored))
}

func (c *cli) warnOfIgnored(directives []string) {
	const listed = 5
	if len(directives) == 0 {
		return
	}
	list := strings.Join(directives[:min(len(directives), listed)], ", ")
	if len(directives) > listed {
		list += fmt.Sprintf(` and %d more, which "--dry-run" lists`, len(directives)-listed)
	}
	c.tell("warning: Lull does not read batch directives, and ignores %s; use options such as --ranks and --time", list)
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
	// An agent that hangs now might queue the job long after we had given up on it.
	if _, err := c.agent.Status(ctx); err != nil {
		return api.Receipt{}, err
	}
	receipt, err := c.agent.Submit(ctx, submission)
	if e, ok := errors.AsType[*api.Error](err); ok && e.Status == 0 {
		err = fmt.Errorf(`%w; "lull jobs" then shows whether the job was queued`, err)
	}
	for _, warning := range receipt.Warnings {
		c.tell("warning: %s", warning)
	}
	return receipt, err
}

// A spec is what --dry-run prints.
type spec struct {
	Name string `json:"name"`
	api.Request
	TaskCount int         `json:"task_count"`
	Groups    []hostGroup `json:"groups"`
	WorkDir   string      `json:"work_dir"`
	Output    string      `json:"output"`
	Ignored   []string    `json:"ignored"`
}

// A hostGroup is a number of hosts, or 0 for any number, that meet the same needs.
type hostGroup struct {
	Hosts int    `json:"hosts"`
	Needs string `json:"needs"`
}

func newSpec(s api.Submission, ignored []string) spec {
	return spec{
		Name: s.Name, Request: s.Request, TaskCount: 1, Groups: []hostGroup{{Hosts: s.Request.Hosts, Needs: s.Request.Needs}},
		WorkDir: s.WorkDir, Output: cmp.Or(s.Output, "lull-ID.out"), Ignored: ignored,
	}
}
