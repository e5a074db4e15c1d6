package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
)

func (c *cli) listReservationsCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the reservations",
		Example: "  lull reserve list",
		Args:    takes("no arguments", 0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.listReservations(cmd.Context()) },
	})
}

func (c *cli) listReservations(ctx context.Context) error {
	all, err := c.agent.Reservations(ctx)
	if err != nil {
		return err
	}
	rows := table{{"NAME", "STATE", "FROM", "UNTIL", "EVERY", "BY", "USERS", "HOSTS"}}
	for _, r := range all {
		end := "-"
		if r.Length() > 0 {
			end = formatMoment(r.Start.Add(r.Length()))
		}
		state, hosts := standing(r)
		rows = append(rows, []string{
			r.Name, state, formatMoment(r.Start), end, cmp.Or(describeCalendar(r.Every), "-"), r.By, cmp.Or(listSome(r.Users, nameWidth), "-"), hosts,
		})
	}
	return c.reportTables(all, rows)
}

func standing(r api.Reservation) (state, hosts string) {
	if !r.Active {
		return "booked", strings.TrimSuffix(fmt.Sprintf("%d of %s", r.Wanted, strings.Join(r.Hosts, ",")), " of ")
	}
	state, hosts = "active", strings.Join(r.Held, ",")
	if len(r.Held) < r.Wanted {
		hosts += fmt.Sprintf(" (%d of %d)", len(r.Held), r.Wanted)
	}
	if len(r.Busy) > 0 {
		state, hosts = "clearing", hosts+" (jobs on "+strings.Join(r.Busy, ",")+")"
	}
	return state, strings.TrimSpace(hosts)
}

func (c *cli) cancelReservationCommand() *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:     "cancel NAME",
		Aliases: []string{"delete", "release", "remove", "rm"},
		Short:   "End a reservation, and give its hosts back (for admins)",
		Example: "  sudo lull reserve cancel class",
		Args:    takes("the name of one reservation", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := c.agent.Unreserve(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return c.report(r, "cancelled the reservation "+r.Name)
		},
	})
}
