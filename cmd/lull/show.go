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
)

func (c *cli) showCommand() *cobra.Command {
	return c.onJob(c.withJSON(&cobra.Command{
		Use:     "show ID",
		Short:   "Show one job, its parts, where they have been, and its history",
		Example: "  lull show 41\n  lull show --json 41",
	}), func(ctx context.Context, id model.JobID) error {
		job, err := c.agent.Job(ctx, id)
		if err != nil {
			return err
		}
		if job.Farm != nil {
			return c.reportTables(job, factsTable(job), workersTable(job), historyTable(job))
		}
		return c.reportTables(job, factsTable(job), partsTable(job), tasksTable(job), staysTable(job), historyTable(job))
	})
}

func factsTable(job api.Job) table {
	rows := table{{"Job:", fmt.Sprint(job.ID)}, {"Name:", job.Name}, {"Owner:", job.Owner}, {"State:", string(job.State)}}
	if job.Reason != "" {
		rows = append(rows, []string{"Reason:", job.Reason})
	}
	if job.ExitCode != nil {
		rows = append(rows, []string{"Exit code:", strconv.Itoa(*job.ExitCode)})
	}
	dir, peak := job.WorkDir, "not measured"
	if job.OnlyHost != "" {
		dir += " (only on " + job.OnlyHost + ")"
	}
	if job.PeakBytes > 0 {
		peak = model.FormatSize(job.PeakBytes)
	}
	rows = slices.Concat(rows, seriesTable(job), termsTable(job), filled(table{{"Directory:", dir}, {"Output:", job.Output}, {"Errors:", job.ErrorOutput}}), onEndTable(job.OnEnd))
	if job.Farm != nil {
		return append(rows, table{{"Since start:", formatLength(job.RunTime())}, {"Moves:", strconv.Itoa(job.Moves)}}...)
	}
	if job.Tasks != nil {
		return rows
	}
	rows = append(rows, table{{"Run time:", formatLength(job.RunTime())}, {"Peak memory:", peak}, {"Moves:", strconv.Itoa(job.Moves)}}...)
	if job.Request.Model().Restartable() || job.Restarts > 0 {
		rows = append(rows, []string{"Restarts:", strconv.Itoa(job.Restarts)})
	}
	if !job.Checkpoint.IsZero() {
		rows = append(rows, []string{"Checkpoint:", formatMoment(job.Checkpoint)})
	}
	return rows
}

func onEndTable(command *model.EndCommand) table {
	if command == nil {
		return nil
	}
	text := string(command.State)
	if command.Host != "" {
		text += " on " + command.Host
	}
	if command.Reason != "" {
		text += ": " + command.Reason
	}
	if command.Output != "" {
		text += "; its output is in " + command.Output
	}
	return table{{"End command:", text}}
}

// termsTable gives what the job asked for.
func termsTable(job api.Job) table {
	r := job.Request.Model()
	rows := table{{"Request:", describeRequest(r)}, {"Needs:", r.Needs}}
	if job.Farm != nil {
		rows[0][0] = "Each task:"
	}
	for _, group := range r.Groups {
		hosts := fmt.Sprintf("%s of %s", model.Count(group.Hosts, "host"), model.Count(group.PerHost, "rank"))
		rows = append(rows, []string{"Group:", strings.TrimSuffix(hosts+": "+group.Needs, ": ")})
	}
	rows = append(rows, table{{"Prefers:", r.Prefers}, {"Same:", r.Same}, {"Dialect:", string(job.Dialect)}, {"Queue:", job.Queue}}...)
	if r.Priority != 0 {
		rows = append(rows, []string{"Priority:", strconv.Itoa(r.Priority)})
	}
	if r.OnEvict.Kind != model.EvictMigrate {
		rows = append(rows, []string{"On eviction:", r.OnEvict.String()})
	}
	if r.Warning.Signal != "" {
		rows = append(rows, []string{"Warning:", fmt.Sprintf("SIG%s, %s before its time limit", r.Warning.Signal, formatLength(r.Warning.Before))})
	}
	if !job.Begin.IsZero() {
		rows = append(rows, []string{"Not before:", formatMoment(job.Begin)})
	}
	for _, dependency := range job.After {
		rows = append(rows, []string{"Waits for:", dependency.String()})
	}
	return filled(rows)
}

func describeRequest(r model.Request) string {
	text := model.Count(r.Ranks, "rank") + " of " + r.RoomFor(1).Describe()
	if r.Hosts > 0 {
		text += ", on " + model.Count(r.Hosts, "host")
	}
	if r.PerHost > 0 {
		text += fmt.Sprintf(", up to %d on a host", r.PerHost)
	}
	if r.TimeLimit > 0 {
		text += ", for up to " + formatLength(r.TimeLimit)
	}
	if r.CPULevel != "" {
		text += ", at " + r.CPULevel
	}
	if r.CheckpointEvery > 0 {
		text += ", with a checkpoint every " + formatLength(r.CheckpointEvery)
	}
	if r.Rerun {
		text += ", which may run again"
	}
	return text
}

func partsTable(job api.Job) table {
	if len(job.Parts) == 0 {
		return nil
	}
	rows := table{{"PART", "HOST", "STATE", "RANKS", "IMAGE ON", "CAN MOVE TO"}}
	for i, part := range job.Parts {
		rows = append(rows, []string{
			strconv.Itoa(i), part.Host, string(part.State), strconv.Itoa(part.Ranks),
			cmp.Or(strings.Join(part.ImageOn, ","), "-"), cmp.Or(strings.Join(part.CanMoveTo, ","), "-"),
		})
	}
	return rows
}

// staysTable is empty until a part has left a host, since the parts' own table says as much.
func staysTable(job api.Job) table {
	if !slices.ContainsFunc(job.Stays, func(stay model.Stay) bool { return stay.Left != "" }) {
		return nil
	}
	rows := table{{"PART", "WAS ON", "FROM", "FOR", "LEFT BECAUSE"}}
	for _, stay := range job.Stays {
		length := formatLength(max(cmp.Or(stay.Until, time.Now()).Sub(stay.From), 0))
		rows = append(rows, []string{strconv.Itoa(stay.Part), stay.Host, formatMoment(stay.From), length, cmp.Or(stay.Left, "-")})
	}
	return rows
}

func historyTable(job api.Job) table {
	var rows table
	for _, event := range job.History {
		rows = append(rows, []string{formatMoment(event.At), event.Text})
	}
	return rows
}
