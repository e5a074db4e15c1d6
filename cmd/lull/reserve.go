package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
	"lull/model/clock"
)

const (
	// choosingPatience is how long the planner gets to pick a reservation's hosts, and
	// clearingPatience how long their jobs get to leave.
	choosingPatience = 5 * time.Second
	clearingPatience = 3 * time.Minute
	reservePause     = 100 * time.Millisecond
)

func (c *cli) reserveCommand() *cobra.Command {
	var booking api.Booking
	cmd := &cobra.Command{
		Use:   "reserve [OPTIONS] [HOST...]",
		Short: "Keep hosts clear of jobs, now or at set times (for admins)",
		Long: `Keep hosts clear of jobs, now or at set times. What runs on them is moved or parked, and loses
no work. A reservation that starts now waits until its hosts are clear, and prints them.
With no arguments, list the reservations, which anyone may do.`,
		Example: `  sudo lull reserve --hosts 8
  sudo lull reserve desk1 desk2 --time 2h
  sudo lull reserve --name class --hosts 8 --every 'tue 14:00' --time 2h
  sudo lull reserve cancel class`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options := cmd.Flags().NFlag(); len(args) == 0 && (options == 0 || options == 1 && cmd.Flags().Changed("json")) {
				return c.listReservations(cmd.Context())
			}
			if err := cmp.Or(readHosts(cmd, args, &booking), readSpells(cmd, &booking)); err != nil {
				return err
			}
			if err := booking.Validate(); err != nil {
				return usageError{err}
			}
			return c.reserve(cmd.Context(), booking)
		},
		DisableFlagsInUseLine: true,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.String("hosts", "", "take `N` hosts, or all (default: all that are named or meet --needs)")
	flags.StringVar(&booking.Needs, "needs", "", "only hosts that meet `EXPR`, such as 'labels.room == \"b12\"'")
	flags.StringVar(&booking.Name, "name", "", "the reservation's `NAME` (default: r1, r2 and so on)")
	flags.String("begin", "", "start `WHEN`, such as 2h, 18:00 or '2027-01-05 14:00' (default: now)")
	flags.String("time", "", "last for `TIME`, such as 2h (default: until it is cancelled)")
	flags.String("for", "", "the same as --time `TIME`")
	flags.String("every", "", "start again at these `TIMES`, such as 'tue 14:00'")
	flags.BoolVar(&booking.LetFinish, "let-finish", false, "let running jobs finish where they are")
	flags.StringSliceVar(&booking.Users, "users", nil, "`NAMES` of users whose jobs may still run there")
	cmd.MarkFlagsMutuallyExclusive("time", "for")
	cmd.AddCommand(c.listReservationsCommand(), c.cancelReservationCommand())
	return c.withJSON(cmd)
}

// readHosts takes a number or names, both after --hosts and as arguments.
func readHosts(cmd *cobra.Command, args []string, b *api.Booking) error {
	words := strings.FieldsFunc(strings.Join(append(args, cmd.Flag("hosts").Value.String()), ","), func(r rune) bool { return r == ',' || r == ' ' })
	if len(words) == 0 && strings.TrimSpace(b.Needs) == "" {
		return badInputf("there is nothing to reserve; name hosts, or give --hosts N, --hosts all or --needs")
	}
	for _, word := range words {
		switch count, err := strconv.Atoi(word); {
		case err == nil && (count < 1 || b.Count != 0):
			return badInputf("cannot reserve %d hosts; give one number, from 1 up", count)
		case err == nil:
			b.Count = count
		case word != "all":
			b.Hosts = append(b.Hosts, word)
		}
	}
	return nil
}

func readSpells(cmd *cobra.Command, b *api.Booking) error {
	begin, beginErr := ifGiven(cmd, "begin", parseMoment)
	every, everyErr := ifGiven(cmd, "every", func(text string) (model.Calendar, error) { return model.ParseCalendar(text, localZone()) })
	length, timeErr := ifGiven(cmd, "time", parseSeconds)
	alias, forErr := ifGiven(cmd, "for", parseSeconds)
	if begin != nil {
		b.Start = *begin
	}
	if every != nil {
		b.Every = *every
	}
	if length = cmp.Or(length, alias); length != nil {
		b.LengthSeconds = *length
	}
	return cmp.Or(beginErr, everyErr, timeErr, forErr)
}

func (c *cli) reserve(ctx context.Context, booking api.Booking) error {
	r, err := c.agent.Reserve(ctx, booking)
	if err != nil {
		return err
	}
	if !r.Active {
		return c.report(r, fmt.Sprintf("%s takes %s from %s %s", r.Name, model.Count(r.Wanted, "host"), formatMoment(r.Start), until(r)))
	}
	if r, err = c.awaitClear(ctx, r); err != nil {
		return err
	}
	if err := c.report(r, fmt.Sprintf("%s holds %s %s", r.Name, cmp.Or(strings.Join(r.Held, ", "), "no host"), until(r))); err != nil {
		return err
	}
	if len(r.Busy) > 0 && r.LetFinish {
		c.tell(`jobs are finishing on %s; "lull reserve" shows when they have`, strings.Join(r.Busy, ", "))
	}
	switch {
	case len(r.Held) < r.Wanted:
		return fmt.Errorf(`only %d of %s could be had, though the reservation stands and takes more as it can; "lull hosts" shows the rest`, len(r.Held), model.Count(r.Wanted, "host"))
	case len(r.Busy) > 0 && !r.LetFinish:
		return fmt.Errorf(`jobs are still on %s, though the reservation stands; "lull jobs" and "lull why" say what holds them up`, strings.Join(r.Busy, ", "))
	}
	return nil
}

// awaitClear returns the reservation when it has hosts and their jobs have left, or that takes too long.
func (c *cli) awaitClear(ctx context.Context, r api.Reservation) (api.Reservation, error) {
	for began := time.Now(); ; clock.Sleep(ctx, reservePause) {
		all, err := c.agent.Reservations(ctx)
		if err != nil {
			return r, fmt.Errorf(`%w; the reservation %s stands, and "lull reserve" shows it`, err, r.Name)
		}
		i := slices.IndexFunc(all, func(other api.Reservation) bool { return other.Name == r.Name })
		if i < 0 || !all[i].Active {
			return r, fmt.Errorf("the time of %s was up, or it was cancelled, before its hosts were clear", r.Name)
		}
		r = all[i]
		chosen := len(r.Held) > 0 || time.Since(began) > choosingPatience
		if chosen && (len(r.Busy) == 0 || r.LetFinish || time.Since(began) > clearingPatience) {
			return r, nil
		}
	}
}

func until(r api.Reservation) string {
	if r.Length() == 0 {
		return fmt.Sprintf(`until "lull reserve cancel %s"`, r.Name)
	}
	text := "until " + formatMoment(r.Start.Add(r.Length()))
	if r.Every.Text != "" {
		text += ", and again every " + describeCalendar(r.Every)
	}
	return text
}
