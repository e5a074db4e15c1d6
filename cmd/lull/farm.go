package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/batch"
	"lull/model"
)

type farmOptions struct {
	jobOptions
	terms model.FarmTerms
	wait  bool
}

func (o *farmOptions) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&o.terms.Repeatable, "repeatable", false, "a task may start more than once: after a failure, at an eviction, or as a backup")
	flags.IntVar(&o.terms.Tries, "tries", 0, fmt.Sprintf("give a repeatable task up after `N` failures (default %d)", model.DefaultTries))
	flags.BoolVar(&o.terms.NoBackups, "no-backups", false, "run no second copies of the last slow repeatable tasks")
	flags.IntVar(&o.terms.MaxWorkers, "max-workers", 0, "run at most `N` tasks at once (default: as many as there is room for)")
	flags.BoolVar(&o.wait, "wait", false, `print the id, and then do as "lull wait"`)
	// These are known only so that their refusal can give the remedy.
	refused := []string{"ranks", "hosts", "per-host", "group", "same", "array", "every", "rerun", "checkpoint-every", "grace", "error"}
	o.addSomeTo(cmd, append([]string{"name", "threads", "mem", "time", "needs", "prefers", "cpu-level", "after", "begin", "hold", "priority", "on-evict", "output"}, refused...)...)
	for _, name := range refused {
		flags.Lookup(name).Hidden = true
	}
	for name, usage := range map[string]string{
		"name":     "the farm's `NAME` (default: that of its file)",
		"threads":  "`N` cores for each task",
		"mem":      "`SIZE` of memory for each task, such as 512M or 4G",
		"time":     "limit on each task's running `TIME`, such as 90s, 2h or HH:MM:SS",
		"on-evict": "`WHAT` a worker does when its host is taken: migrate (default), park or suspend",
		"output":   "`FILE` for the output of all tasks (default: lull-ID.out)",
	} {
		flags.Lookup(name).Usage = usage
	}
}

func (c *cli) farmCommand() *cobra.Command {
	var options farmOptions
	cmd := &cobra.Command{
		Use:   "farm [OPTIONS] FILE|-",
		Short: "Queue each line of a file as a task of one job, and print its id",
		Long: `Queue each line of FILE, or of standard input, as a task of one job, and print its id.
Each runs under /bin/sh -c, in this directory and with this environment, and has its number
in LULL_TASK_ID. Blank lines and comments are skipped. A line "#LULL --name NAME --after A,B"
names the next task, or has it wait for earlier ones. No task starts twice unless the farm
is --repeatable.`,
		Example: "  lull farm --time 10m tasks.txt\n  seq 1000 | sed 's|^|./sim --seed |' | lull farm --repeatable --wait -",
		Args:    takes(`one file of tasks, or "-" for standard input`, 1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return c.farm(cmd, &options, args[0]) },

		DisableFlagsInUseLine: true,
	}
	options.addTo(cmd)
	return c.withJSON(cmd)
}

func (c *cli) farm(cmd *cobra.Command, options *farmOptions, path string) error {
	if cmd.Flags().Changed("tries") && options.terms.Tries == 0 {
		return badInputf("--tries is 0; give a number from 1 to %d", model.MaxTries)
	}
	// The checks of any job would ask for more --ranks.
	if hosts, _ := cmd.Flags().GetInt("hosts"); hosts > 1 {
		return usageError{api.Request{Hosts: hosts}.ValidateForFarm()}
	}
	name, source := "stdin", cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return badInputf("cannot read the tasks in %s: %w; give the path of a file that you can read", path, batch.Cause(err))
		}
		defer file.Close()
		name, source = path, file
	}
	job, err := c.prepareOrder(cmd, &options.jobOptions, batch.Order{Farm: name})
	if err != nil {
		return err
	}
	submission := api.FarmSubmission{Submission: job.Submission, Terms: options.terms}
	if err := submission.ValidateFarm(); err != nil {
		return usageError{err}
	}
	if options.dryRun {
		return c.printFarmSpec(job, options.terms, readTasks(name, source))
	}
	receipt, err := c.queue(cmd.Context(), func() (api.Receipt, error) {
		return c.agent.SubmitFarm(cmd.Context(), submission, readTasks(name, source))
	})
	if err != nil {
		return err
	}
	if err := c.report(receipt, fmt.Sprint(receipt.ID)); err != nil || !options.wait {
		return err
	}
	// No stored job has revision 0, so the first answer comes at once.
	farm, err := c.watch(cmd.Context(), api.Job{ID: receipt.ID}, func(job api.Job) bool { return job.Revision > 0 })
	if err == nil {
		farm, err = c.awaitEnd(cmd.Context(), farm)
	}
	if err != nil {
		return err
	}
	return c.exitAs(farm)
}

// readTasks marks the file's errors as bad input.
func readTasks(name string, source io.Reader) iter.Seq2[model.TaskSpec, error] {
	return func(yield func(model.TaskSpec, error) bool) {
		for task, err := range batch.Tasks(name, source) {
			if err != nil {
				err = usageError{err}
			}
			if !yield(task, err) {
				return
			}
		}
	}
}

func (c *cli) printFarmSpec(job batch.Job, terms model.FarmTerms, tasks iter.Seq2[model.TaskSpec, error]) error {
	farm := struct {
		spec
		model.FarmTerms
	}{newSpec(job), terms}
	farm.TaskCount = 0
	for _, err := range tasks {
		if err != nil {
			return err
		}
		farm.TaskCount++
	}
	return c.printJSON(farm)
}

func (c *cli) retryCommand() *cobra.Command {
	return c.onJob(c.withJSON(&cobra.Command{
		Use:   "retry ID",
		Short: "Run a farm's failed tasks again, and print its id",
		Long: `Run again those of a farm's tasks that failed, were lost or were skipped, and print its id.
A farm that has ended opens again under the same id. Tasks that succeeded do not run again.`,
		Example: "  lull tasks 41 --failed\n  lull wait \"$(lull retry 41)\"",
	}), func(ctx context.Context, id model.JobID) error {
		retried, err := c.agent.Retry(ctx, id)
		if err != nil {
			return err
		}
		c.tell("queued %s again", model.Count(retried.Count, "task"))
		return c.report(retried, fmt.Sprint(retried.ID))
	})
}
