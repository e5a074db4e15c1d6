package main

import (
	"context"
	"fmt"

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
