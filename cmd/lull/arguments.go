package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"lull/model"
	"lull/model/dialect"
)

// takes accepts from fewest to most arguments, and describes them as what.
func takes(what string, fewest, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < fewest || len(args) > most {
			return fmt.Errorf("%s takes %s", cmd.Name(), what)
		}
		return nil
	}
}

// taskPattern matches a task as PBS and Slurm write it: 41[3] or 41_3.
var taskPattern = regexp.MustCompile(`^(\d+)(?:\[(\d{1,10})\](?:\.\S+)?|_(\d{1,10}))$`)

// A jobName is a job's id, or that of a series with the index of a task.
type jobName struct {
	id     model.JobID
	isTask bool
	index  int
}

func parseJobName(text string) (name jobName, err error) {
	if match := taskPattern.FindStringSubmatch(text); match != nil {
		name.index, _ = strconv.Atoi(match[2] + match[3])
		name.isTask, text = true, match[1]
	}
	if name.id, err = dialect.ParseJobID(text); err != nil {
		return name, usageError{err}
	}
	return name, nil
}

// parseJobNames gives each one once.
func parseJobNames(args []string) (names []jobName, err error) {
	seen := map[jobName]bool{}
	for _, arg := range args {
		name, err := parseJobName(arg)
		if err != nil {
			return nil, err
		}
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names, nil
}

// idOf looks a task up, and may wait until it has become a job.
func (c *cli) idOf(ctx context.Context, name jobName, wait bool) (model.JobID, error) {
	if !name.isTask {
		return name.id, nil
	}
	job, err := c.agent.Job(ctx, name.id)
	if err == nil {
		job, err = c.findTask(ctx, job, name.index, wait)
	}
	return job.ID, err
}

// jobID reads an argument that names a job.
func (c *cli) jobID(ctx context.Context, text string, wait bool) (model.JobID, error) {
	name, err := parseJobName(text)
	if err != nil {
		return 0, err
	}
	return c.idOf(ctx, name, wait)
}

// ifGiven reads an option's value, and gives nil for one that is left out.
func ifGiven[T any](cmd *cobra.Command, option string, parse func(string) (T, error)) (*T, error) {
	flag := cmd.Flag(option)
	if !flag.Changed {
		return nil, nil
	}
	value, err := parse(flag.Value.String())
	if err != nil {
		return nil, badInputf("cannot use --%s: %w", option, err)
	}
	return &value, nil
}

func parseMoment(text string) (time.Time, error) { return model.ParseMoment(text, time.Now()) }

func parseSeconds(text string) (float64, error) {
	length, err := model.ParseTime(text)
	return length.Seconds(), err
}

// onJob completes a command whose first argument names a job. Unless it says otherwise, it takes no other.
func (c *cli) onJob(cmd *cobra.Command, run func(context.Context, model.JobID) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = takes("one job id", 1, 1)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		follows, _ := cmd.Flags().GetBool("follow")
		id, err := c.jobID(cmd.Context(), args[0], follows || cmd.Name() == "wait")
		if err != nil {
			return err
		}
		return run(cmd.Context(), id)
	}
	return cmd
}

func (c *cli) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&c.json, "json", false, "print JSON")
	return cmd
}
