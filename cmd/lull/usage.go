package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) usageCommand() *cobra.Command {
	var user string
	var asCSV, shares bool
	cmd := c.withJSON(&cobra.Command{
		Use:   "usage",
		Short: "Show who has used the lab",
		Long: `Show each user's core-hours, jobs, moves and waits, and how much of the idle
time was harvested. Without --since it covers the last 7 days, or by period the
last 7 days, 8 weeks or 12 months. Days are those of your own time zone, and a
date stands for its start.`,
		Example: `  lull usage
  lull usage --since 30d --by week --user ada
  lull usage --since 2027-01 --until 2027-04 --by month --csv
  lull usage --shares`,
		Args: takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if shares {
				return c.showShares(cmd.Context(), user, asCSV)
			}
			question, err := usageQuestion(cmd, user)
			if err != nil {
				return err
			}
			return c.showUsage(cmd.Context(), question, asCSV)
		},
	})
	flags := cmd.Flags()
	flags.String("since", "", "begin at this `TIME`, such as 30d or 2027-01-05")
	flags.String("until", "", "end at this `TIME`, and not now")
	flags.String("by", "", "give a row for each `PERIOD`: day, week or month")
	flags.StringVar(&user, "user", "", "only the user with this `NAME`")
	flags.BoolVar(&asCSV, "csv", false, "print CSV, for a spreadsheet")
	flags.BoolVar(&shares, "shares", false, "show who stands where under fair-share")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	for _, option := range []string{"since", "until", "by"} {
		cmd.MarkFlagsMutuallyExclusive("shares", option)
	}
	return cmd
}

func usageQuestion(cmd *cobra.Command, user string) (api.UsageQuestion, error) {
	now := time.Now()
	parsePast := func(text string) (time.Time, error) { return model.ParsePast(text, now) }
	from, fromErr := ifGiven(cmd, "since", parsePast)
	until, untilErr := ifGiven(cmd, "until", parsePast)
	by, byErr := ifGiven(cmd, "by", model.ParsePeriod)
	question := api.UsageQuestion{
		From: *cmp.Or(from, new(time.Time)), Until: *cmp.Or(until, new(time.Time)), By: string(*cmp.Or(by, new(model.Period))),
		User: user, Zone: localZone(),
	}
	if _, err := time.LoadLocation(question.Zone); err != nil {
		question.Zone = "UTC" // as package time has it
	}
	return question, cmp.Or(fromErr, untilErr, byErr)
}

func (c *cli) showUsage(ctx context.Context, question api.UsageQuestion, asCSV bool) error {
	report, err := c.agent.UsageReport(ctx, question)
	if err != nil {
		return err
	}
	if asCSV {
		rows := [][]string{{"period", "user", "core_hours", "jobs", "moves", "mean_wait_s", "longest_wait_s"}}
		for _, row := range report.Rows {
			rows = append(rows, []string{
				cmp.Or(row.Period, report.From.Format(time.DateOnly)), spreadsheetText(row.User), decimal(row.CoreHours, 6),
				strconv.Itoa(row.Jobs), strconv.Itoa(row.Moves), decimal(row.MeanWaitSeconds, 1), decimal(row.LongestWaitSeconds, 1),
			})
		}
		return csv.NewWriter(c.stdout).WriteAll(rows)
	}
	return c.reportTables(report, usageTable(report, question.By), harvestTable(report))
}

func usageTable(report api.UsageReport, by string) table {
	if len(report.Rows) == 0 {
		return table{{"No job ran in this time."}}
	}
	rows := table{{strings.ToUpper(by), "USER", "CORE-HOURS", "JOBS", "MOVES", "MEAN WAIT", "LONGEST WAIT"}}
	wait := func(seconds float64) string { return formatLength(time.Duration(seconds * float64(time.Second))) }
	report.Total.User = "(all)"
	for _, row := range append(report.Rows, report.Total) {
		cells := []string{row.Period, shorten(row.User, 32), formatHours(row.CoreHours), strconv.Itoa(row.Jobs), strconv.Itoa(row.Moves), "-", "-"}
		if row.Jobs > 0 {
			cells[5], cells[6] = wait(row.MeanWaitSeconds), wait(row.LongestWaitSeconds)
		}
		rows = append(rows, cells)
	}
	for i := 0; by == "" && i < len(rows); i++ {
		rows[i] = rows[i][1:]
	}
	return rows
}

func harvestTable(report api.UsageReport) table {
	harvest := formatHours(report.Total.CoreHours) + " core-hours"
	// A lab that has been upgraded has jobs from before it counted its hosts.
	if idle := report.IdleCoreHours; idle > 0 && report.Total.CoreHours <= 1.05*idle {
		harvest += fmt.Sprintf(", %s of the %s that idle hosts offered", percent(min(report.Total.CoreHours, idle), idle), formatHours(idle))
	}
	return table{{"Period:", formatMoment(report.From) + " to " + formatMoment(report.Until)}, {"Harvested:", harvest}}
}

// showShares lists the accounts, those that are served soonest first, each with its members.
func (c *cli) showShares(ctx context.Context, user string, asCSV bool) error {
	standings, err := c.agent.Usage(ctx)
	if err != nil {
		return err
	}
	var used, weight float64
	burdens := map[string]float64{}
	for _, s := range standings {
		if s.Name == s.Account {
			weight, burdens[s.Name] = weight+float64(s.Weight), s.CoreSeconds/float64(max(s.Weight, 1))
		}
		// A group's use is its members' too.
		if !strings.HasPrefix(s.Name, "@") {
			used += s.CoreSeconds
		}
	}
	standings = slices.DeleteFunc(standings, func(s api.Usage) bool { return user != "" && s.Name != user })
	slices.SortStableFunc(standings, func(a, b api.Usage) int {
		return cmp.Or(cmp.Compare(burdens[a.Account], burdens[b.Account]), strings.Compare(a.Account, b.Account))
	})
	if asCSV {
		rows := [][]string{{"name", "account", "weight", "core_hours", "cores"}}
		for _, s := range standings {
			rows = append(rows, []string{
				spreadsheetText(s.Name), spreadsheetText(s.Account), strconv.Itoa(s.Weight), decimal(s.CoreSeconds/3600, 6), strconv.Itoa(s.Cores),
			})
		}
		return csv.NewWriter(c.stdout).WriteAll(rows)
	}
	if len(standings) == 0 {
		return c.report([]api.Usage{}, "No use counts yet.")
	}
	rows := table{{"NAME", "ACCOUNT", "WEIGHT", "DUE", "HAD", "CORE-HOURS", "CORES NOW"}}
	for _, s := range standings {
		rows = append(rows, []string{
			shorten(s.Name, 32), shorten(s.Account, 32), strconv.Itoa(s.Weight), percent(float64(s.Weight), weight), percent(s.CoreSeconds, used),
			formatHours(s.CoreSeconds / 3600), strconv.Itoa(s.Cores),
		})
	}
	halfLife := formatLength(time.Duration(standings[0].HalfLifeSeconds) * time.Second)
	if days := standings[0].HalfLifeSeconds / (24 * 3600); days >= 1 && days == float64(int(days)) {
		halfLife = model.Count(int(days), "day")
	}
	return c.reportTables(standings, rows, table{{"Use counts half as much after " + halfLife + "."}})
}

func decimal(number float64, places int) string { return strconv.FormatFloat(number, 'f', places, 64) }

func formatHours(hours float64) string {
	if hours > 0 && hours < 0.01 {
		return "<0.01"
	}
	return decimal(hours, 2)
}

func percent(part, whole float64) string {
	if whole == 0 {
		return "-"
	}
	return decimal(100*part/whole, 0) + "%"
}

// spreadsheetText keeps a spreadsheet from taking a user's text for a formula, also if it splits lines at semicolons.
func spreadsheetText(text string) string {
	cells := strings.Split(model.Printable(text), ";")
	for i, cell := range cells {
		if strings.IndexAny(strings.TrimLeft(cell, ` "`), "=+-@") == 0 {
			cells[i] = "'" + cell
		}
	}
	return strings.Join(cells, ";")
}
