package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) eventsCommand() *cobra.Command {
	var query api.EventQuery
	var kinds []string
	cmd := c.withJSON(&cobra.Command{
		Use:   "events [ID...]",
		Short: "Print changes to jobs, hosts and reservations as they happen",
		Long: `Print changes to jobs, hosts and reservations as they happen, until interrupted.
With ids, print only those jobs and their tasks. With --json each event is one line,
and has a cursor from which a later run can go on.`,
		Example: "  lull events\n  lull events 41 42\n  lull events --json --owner ada --cursor CURSOR",
		RunE: func(cmd *cobra.Command, ids []string) error {
			for _, text := range ids {
				id, err := model.ParseJobID(text)
				if err != nil {
					return usageError{err}
				}
				query.Jobs = append(query.Jobs, id)
			}
			for _, kind := range kinds {
				query.Kinds = append(query.Kinds, api.EventKind(kind))
			}
			return c.printEvents(cmd.Context(), query)
		},
	})
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "only this `KIND`: job, host or reservation")
	cmd.Flags().StringVar(&query.Owner, "owner", "", "only the jobs of `USER`")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "begin after the event that had `CURSOR`")
	return cmd
}

func (c *cli) printEvents(ctx context.Context, query api.EventQuery) error {
	// A job's record changes in many ways that its line does not show.
	printed := map[model.JobID]string{}
	begun := false
	for event, err := range c.agent.Events(ctx, query) {
		switch {
		case err != nil && (!begun || !api.Temporary(err)):
			return err
		case err != nil && !c.inOutage:
			c.tell("still listening, though for now: %v", err)
		}
		if begun, c.inOutage = true, err != nil; c.inOutage {
			continue
		}
		if c.json {
			err = json.NewEncoder(c.stdout).Encode(event)
		} else if line := eventLine(event); line != "" && (event.Job == nil || printed[event.Job.ID] != line) {
			_, err = fmt.Fprintln(c.stdout, formatMoment(time.Now()), model.Printable(line))
			if event.Job != nil {
				printed[event.Job.ID] = line
			}
		}
		if err != nil {
			return err
		}
		if event.Job != nil && event.Job.Over() {
			delete(printed, event.Job.ID)
		}
	}
	return nil
}

// eventLine is empty for an event that is nothing to a person.
func eventLine(event api.Event) string {
	var name, state, reason string
	switch {
	case event.Job != nil:
		name, state, reason = fmt.Sprintf("%d (%s)", event.Job.ID, event.Job.Name), string(event.Job.State), event.Job.Reason
	case event.Host != nil:
		name, state, reason = event.Host.Name, string(event.Host.State), event.Host.Reason
	case event.Reservation != nil && event.Reservation.Active:
		name, state, reason = event.Reservation.Name, "active", "it holds "+model.Count(len(event.Reservation.Held), "host")
	case event.Reservation != nil:
		name, state, reason = event.Reservation.Name, "booked", "it begins at "+formatMoment(event.Reservation.Start)
	case event.Kind == api.EventRelist:
		return "some changes were missed: " + event.Reason
	default:
		return ""
	}
	if event.Removed {
		state, reason = "gone", ""
	}
	if reason != "" {
		state += ": " + reason
	}
	return fmt.Sprintf("%s %s is %s", event.Kind, name, state)
}
