package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lull/model"
)

func (c *cli) doctorCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Check this host, and give a remedy for each fault",
		Long: `Check this host, and give a remedy for each fault. The checks include a real dump and
restore, and may take a minute. The status is 1 if one failed.`,
		Example: "  lull doctor",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks, err := c.examine(cmd.Context())
			if err != nil {
				finding, remedy, _ := strings.Cut(err.Error(), "; ")
				checks = []model.Check{{Name: "agent", Result: model.CheckFailed, Detail: finding, Remedy: remedy}}
			}
			if err := c.reportTables(checks, checksTable(checks)); err != nil {
				return err
			}
			if slices.ContainsFunc(checks, func(check model.Check) bool { return check.Result == model.CheckFailed }) {
				return exitStatus(1)
			}
			return nil
		},
	})
}

func (c *cli) examine(ctx context.Context) ([]model.Check, error) {
	// This tells a hung agent from one at its checks, without waiting as long as those may take.
	if _, err := c.agent.Status(ctx); err != nil {
		return nil, err
	}
	return c.agent.Doctor(ctx)
}

func checksTable(checks []model.Check) table {
	var rows table
	for _, check := range checks {
		text := check.Detail
		if check.Remedy != "" {
			text += "; " + check.Remedy
		}
		rows = append(rows, []string{string(check.Result), check.Name, text})
	}
	return rows
}
