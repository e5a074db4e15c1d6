package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"lull/model"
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

func parseJobID(text string) (model.JobID, error) {
	id, err := model.ParseJobID(text)
	if err != nil {
		return 0, usageError{err}
	}
	return id, nil
}

// parseJobIDs gives each id once.
func parseJobIDs(args []string) (ids []model.JobID, err error) {
	seen := map[model.JobID]bool{}
	for _, arg := range args {
		id, err := parseJobID(arg)
		if err != nil {
			return nil, err
		}
		if !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	return ids, nil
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

// onJob completes a command whose one argument is a job id.
func onJob(cmd *cobra.Command, run func(context.Context, model.JobID) error) *cobra.Command {
	cmd.Args = takes("one job id", 1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, err := parseJobID(args[0])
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
