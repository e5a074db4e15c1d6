package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) hereCommand() *cobra.Command {
	var ask bool
	cmd := c.withJSON(&cobra.Command{
		Use:     "here",
		Short:   "Show what Lull is doing on this machine",
		Example: "  lull here",
		Args:    takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			desk, err := c.agent.Desk(cmd.Context())
			if err == nil {
				err = c.reportTables(desk, deskTables(desk)...)
			}
			if !ask {
				return err
			}
			return c.offerAway(cmd.Context(), cmd.InOrStdin(), err)
		},
	})
	cmd.Flags().BoolVar(&ask, "ask", false, "then ask whether to keep Lull away, as the menu entry does")
	cmd.MarkFlagsMutuallyExclusive("ask", "json")
	return cmd
}

// offerAway holds a window open until its reader has seen the outcome, even a failure.
func (c *cli) offerAway(ctx context.Context, keyboard io.Reader, err error) error {
	for lines := bufio.NewScanner(keyboard); ; {
		status := c.fail(err)
		_, _ = fmt.Fprint(c.stdout, "\nType a time such as 2h to keep Lull away, or end to let it back.\nOr just press Enter to close: ")
		lines.Scan() // at the end of the input there is no text
		answer := strings.TrimSpace(lines.Text())
		if answer == "" {
			return exitStatus(status)
		}
		err = c.keepAway(ctx, answer)
	}
}

func deskTables(desk api.Desk) []table {
	length := func(seconds float64) string { return model.FormatTime(time.Duration(seconds * float64(time.Second))) }
	var help table
	if desk.MaxAwaySeconds > 0 {
		most := length(desk.MaxAwaySeconds)
		help = table{
			{"lull away", "keeps Lull off this machine for " + length(min(api.DefaultAway.Seconds(), desk.MaxAwaySeconds))},
			{"lull away TIME", "the same for a time such as 90m, up to " + most},
			{"lull away --end", "lets it back early"},
		}
	}
	return []table{stateLines(desk), deskJobsTable(desk.Jobs), {{rolesLine(desk)}}, {
		{fmt.Sprintf("Jobs run only while this machine is free: %s after the last input, or %s after the last logout. A key, the mouse or a login stops them.",
			length(desk.IdleAfterSeconds), length(desk.IdleAfterLogoutSeconds))},
		{"Lull watches who is logged in, how busy their programs are, and that input happened. It never records what was typed, and does not see the screen."},
	}, help}
}

func stateLines(desk api.Desk) table {
	lines := table{{fmt.Sprintf(map[model.HostState]string{
		model.HostFree:       "%s is free: no one is using it, so Lull may run jobs here.",
		model.HostWorking:    "%s is working: no one is using it, so Lull runs jobs here.",
		model.HostInUse:      "%s is in use, so Lull keeps out of the way.",
		model.HostConverging: "%s is converging: Lull is updating its software and settings.",
		model.HostDrained:    "%s is drained: it takes no new jobs.",
		model.HostAsleep:     "%s is going to sleep.",
	}[desk.State], desk.Host)}}
	// The jobs and those who keep Lull away have lines of their own.
	if keptAway := desk.State == model.HostInUse && len(desk.Away) > 0; desk.Reason != "" && desk.State != model.HostWorking && !keptAway {
		lines = append(lines, []string{"Why: " + desk.Reason + "."})
	}
	return append(lines, awayLines(desk)...)
}

func deskJobsTable(jobs []api.DeskJob) table {
	if len(jobs) == 0 {
		return table{{"No job is here."}}
	}
	meanings := map[api.DeskJobState]string{
		api.DeskJobFrozen: "frozen (uses no CPU)", api.DeskJobSaving: "being saved to disk", api.DeskJobSaved: "saved (uses only disk)",
	}
	rows := table{{"JOB", "NAME", "OWNER", "MEMORY", "DISK", "STATE"}}
	for _, job := range jobs {
		state := cmp.Or(meanings[job.State], string(job.State))
		rows = append(rows, []string{fmt.Sprint(job.ID), shorten(job.Name, 24), job.Owner, model.FormatSize(job.MemBytes), model.FormatSize(job.DiskBytes), state})
	}
	return rows
}

func rolesLine(desk api.Desk) string {
	if desk.Converging != "" {
		return "Lull is updating this machine's software and settings: " + desk.Converging + "."
	}
	return "Lull is not changing this machine's software or settings just now."
}
