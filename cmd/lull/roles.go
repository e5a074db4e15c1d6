package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) rolesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "roles",
		Short:   "Check, publish and follow the lab's roles",
		Example: "  lull roles check ./roles\n  sudo lull roles plan ./roles\n  sudo lull roles push ./roles\n  lull roles status",
		Args:    refuseUnknownCommand,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(c.rolesStatusCommand(), c.rolesHistoryCommand(), c.rollbackCommand())
	cmd.AddCommand(c.directoryCommands()...)
	return cmd
}

func (c *cli) rolesStatusCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "status",
		Short:   "Show which hosts are current, waiting, failed or due a reboot",
		Example: "  lull roles status",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := c.agent.RolesStatus(cmd.Context())
			if err != nil {
				return err
			}
			return c.reportStandings(status)
		},
	})
}

func (c *cli) reportStandings(status api.RolesStatus) error {
	headline := fmt.Sprint("revision ", status.Revision, " is the latest")
	if status.Halted != "" {
		headline = status.Halted
	} else if status.Revision == 0 {
		return c.report(status, `there are no roles yet; publish some with "lull roles push"`)
	}
	standings := standingsTable(status)
	return c.reportTables(status, table{{headline}}, c.wholeOrBrief(standings, standings.cutToPipe(wrappedWidth)), troublesTable(status.Hosts))
}

func standingsTable(status api.RolesStatus) table {
	rows := table{{"HOST", "STATE", "REVISION", "REASON"}}
	for _, host := range status.Hosts {
		reason, revision := host.Reason, "none"
		if reason != "" && reason == status.Halted {
			reason = "the revision is halted"
		}
		if host.RebootNeeded {
			reason = strings.TrimSuffix("it needs a reboot; "+reason, "; ")
		}
		if host.Revision > 0 {
			revision = strconv.Itoa(host.Revision)
		}
		rows = append(rows, []string{host.Host, string(host.State), revision, reason})
	}
	return rows
}

func troublesTable(hosts []model.Standing) (rows table) {
	for _, host := range hosts {
		var texts []string
		for _, failure := range host.Failures {
			texts = append(texts, failure.ID+": "+failure.Reason)
		}
		for _, warning := range host.Warnings {
			texts = append(texts, "warning: "+warning)
		}
		for _, text := range texts {
			for line := range strings.SplitSeq(host.Host+": "+strings.ReplaceAll(text, "\n", "\n    "), "\n") {
				rows = append(rows, []string{line})
			}
		}
	}
	return rows
}

func (c *cli) rolesHistoryCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "history",
		Short:   "List the revisions that are kept",
		Example: "  lull roles history",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			revisions, err := c.agent.Revisions(cmd.Context())
			if err != nil {
				return err
			}
			rows := table{{"REVISION", "PUBLISHED", "BY", "MESSAGE"}}
			for _, revision := range revisions {
				number := strconv.Itoa(revision.Number)
				if revision.Bad {
					number += " (bad)"
				}
				rows = append(rows, []string{number, formatMoment(revision.At), revision.By, revision.Message})
			}
			return c.reportTables(revisions, rows)
		},
	})
}

func (c *cli) rollbackCommand() *cobra.Command {
	var wait bool
	return withWait(c.withJSON(&cobra.Command{
		Use:   "rollback [REVISION]",
		Short: "Publish an earlier revision anew (for admins)",
		Long: `Publish an earlier revision anew: by default the last one that was neither halted nor rolled
back. What a later revision added, and this one does not mention, stays on the hosts.`,
		Example: "  sudo lull roles rollback\n  sudo lull roles rollback 12",
		Args:    takes("at most a revision's number", 0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var order api.Rollback
			if len(args) == 1 {
				if order.Revision, err = strconv.Atoi(args[0]); err != nil || order.Revision < 1 {
					return badInputf(`%q is not a revision; give a number from "lull roles history"`, args[0])
				}
			}
			revision, err := c.agent.RollBackRoles(cmd.Context(), order)
			if err != nil {
				return err
			}
			if wait {
				return c.awaitRevision(cmd.Context(), revision.Number)
			}
			return c.report(revision, fmt.Sprintf("published revision %d: %s", revision.Number, revision.Message))
		},
	}), &wait)
}
