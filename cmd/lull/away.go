package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) deskCommands() []*cobra.Command {
	return []*cobra.Command{c.hereCommand(), c.awayCommand()}
}

func (c *cli) awayCommand() *cobra.Command {
	var end bool
	cmd := c.withJSON(&cobra.Command{
		Use:   "away [TIME]",
		Short: "Keep Lull off this machine for a while",
		Long: `Keep Lull off this machine for TIME, or for ` + model.FormatTime(api.DefaultAway) + `. Jobs leave, no software is
changed, and Lull does not put the machine to sleep. That outlasts a logout and
a reboot, and ends by itself.

It is for those who are logged in at the machine's own screen, and for admins.`,
		Example: "  lull away\n  lull away 90m\n  lull away --end",
		Args: func(cmd *cobra.Command, args []string) error {
			if spokenTime.MatchString(strings.Join(args, " ")) {
				return nil
			}
			return takes("at most one length of time, such as 2h", 0, 1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case end && len(args) > 0:
				return badInputf("--end takes no time; give one or the other")
			case end:
				return c.reportAway(c.agent.EndAway(cmd.Context()))
			case len(args) == 0:
				return c.reportAway(c.agent.KeepAway(cmd.Context(), api.AwayOrder{}))
			}
			return c.keepAway(cmd.Context(), strings.Join(args, " "))
		},
	})
	cmd.Flags().BoolVar(&end, "end", false, "end your own time now; an admin ends everyone's")
	return cmd
}

// spokenTime is a length of time as a student would say it, such as "2 hours".
var spokenTime = regexp.MustCompile(`(?i)^([\d.]+) *(?:(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?)$`)

// keepAway takes a length of time, or "end".
func (c *cli) keepAway(ctx context.Context, text string) error {
	if strings.EqualFold(text, "end") {
		return c.reportAway(c.agent.EndAway(ctx))
	}
	text = spokenTime.ReplaceAllString(text, "$1$2$3")
	length, err := model.ParseTime(text)
	if err != nil {
		return badInputf("cannot keep Lull away: %w", err)
	} else if length < time.Second {
		return badInputf(`cannot keep Lull away for under a second; give a time such as 2h, or end it with "lull away --end"`)
	}
	return c.reportAway(c.agent.KeepAway(ctx, api.AwayOrder{LengthSeconds: length.Seconds()}))
}

func (c *cli) reportAway(desk api.Desk, err error) error {
	if err != nil {
		return err
	}
	if len(desk.Away) == 0 {
		return c.report(desk, fmt.Sprintf("Lull may use %s whenever no one else does.", desk.Host))
	}
	return c.reportTables(desk, awayLines(desk))
}

func awayLines(desk api.Desk) (lines table) {
	for _, away := range desk.Away {
		lines = append(lines, []string{fmt.Sprintf("Lull keeps off %s until %s, as %s asked.", desk.Host, formatMoment(away.Until), away.User)})
	}
	return lines
}
