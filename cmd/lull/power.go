package main

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
)

func (c *cli) powerCommand() *cobra.Command {
	status := func(cmd *cobra.Command, _ []string) error {
		hosts, err := c.agent.Power(cmd.Context())
		if err != nil {
			return err
		}
		return c.reportTables(hosts, powerTable(hosts))
	}
	cmd := c.withJSON(&cobra.Command{
		Use:   "power",
		Short: "Show which hosts sleep and how, wake them, or put them to sleep",
		Long: `Show which hosts sleep and how, and what keeps each awake. A host sleeps only if sleep_after is
set in its /etc/lull/lull.yaml.`,
		Example: "  lull power\n  sudo lull power wake desk3 desk4",
		Args:    refuseUnknownCommand,
		RunE:    status,
	})
	cmd.AddCommand(
		c.withJSON(&cobra.Command{Use: "status", Short: `The same as "lull power"`, Example: "  lull power status", Args: takes("no arguments", 0, 0), RunE: status}),
		c.powerOrder("wake", "Wake hosts that are asleep or switched off (for admins)", c.agent.Wake),
		c.powerOrder("sleep", "Put free hosts to sleep now (for admins)", c.agent.Sleep),
	)
	return cmd
}

// powerOrder goes on to the other hosts when one refuses.
func (c *cli) powerOrder(verb, short string, order func(context.Context, string) (api.Power, error)) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     verb + " HOST...",
		Short:   short,
		Example: "  sudo lull power " + verb + " desk3 desk4",
		Args:    takes("one or more host names", 1, math.MaxInt),
		RunE: func(cmd *cobra.Command, names []string) error {
			hosts, worst := []api.Power{}, 0
			for _, name := range names {
				if host, err := order(cmd.Context(), name); err != nil {
					worst = max(worst, c.fail(err))
				} else {
					hosts = append(hosts, host)
				}
			}
			if len(hosts) > 0 {
				if err := c.reportTables(hosts, powerTable(hosts)); err != nil || worst == 0 {
					return err
				}
			}
			return exitStatus(worst)
		},
	})
}

func powerTable(hosts []api.Power) table {
	rows := table{{"NAME", "STATE", "SLEEPS AFTER", "BY", "WOKEN BY", "REASON"}}
	for _, host := range hosts {
		after := "never"
		if host.SleepAfterSeconds > 0 {
			after = formatLength(time.Duration(host.SleepAfterSeconds * float64(time.Second)))
		}
		rows = append(rows, []string{host.Name, string(host.State), after, cmp.Or(string(host.SleepBy), "-"), cmp.Or(host.WakeBy, "-"), host.Reason})
	}
	return rows
}
