package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

func (c *cli) jobsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "jobs",
		Short:   "List everyone's unfinished jobs",
		Example: "  lull jobs\n  lull jobs --all --json",
		Args:    takes(`no arguments ("lull show ID" shows one job)`, 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			jobs, err := c.agent.Jobs(cmd.Context(), all)
			if err != nil {
				return err
			}
			return c.reportTables(jobs, jobsTable(jobs))
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list the jobs that ended last, too")
	return c.withJSON(cmd)
}

func jobsTable(jobs []api.Job) table {
	rows := table{{"ID", "NAME", "OWNER", "STATE", "RANKS", "TIME", "HOSTS"}}
	for _, job := range jobs {
		rows = append(rows, []string{
			fmt.Sprint(job.ID), shorten(job.Name, 18), job.Owner, string(job.State),
			strconv.Itoa(job.Request.Ranks), formatLength(job.RunTime()), shorten(strings.Join(hostsOf(job), ","), 18),
		})
	}
	return rows
}

func hostsOf(job api.Job) []string {
	var hosts []string
	for _, part := range job.Parts {
		if part.Host != "" {
			hosts = append(hosts, part.Host)
		}
	}
	return hosts
}

func (c *cli) showCommand() *cobra.Command {
	return onJob(c.withJSON(&cobra.Command{
		Use:     "show ID",
		Short:   "Show one job, its parts and its history",
		Example: "  lull show 41\n  lull show --json 41",
	}), func(ctx context.Context, id model.JobID) error {
		job, err := c.agent.Job(ctx, id)
		if err != nil {
			return err
		}
		return c.reportTables(job, factsTable(job), partsTable(job), historyTable(job))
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
	rows = append(rows, table{
		{"Request:", describeRequest(job.Request.Model())}, {"Directory:", dir}, {"Output:", job.Output},
		{"Run time:", formatLength(job.RunTime())}, {"Peak memory:", peak}, {"Moves:", strconv.Itoa(job.Moves)},
	}...)
	if job.Request.Model().Restartable() {
		rows = append(rows, []string{"Restarts:", strconv.Itoa(job.Restarts)})
	}
	if !job.Checkpoint.IsZero() {
		rows = append(rows, []string{"Checkpoint:", formatMoment(job.Checkpoint)})
	}
	return rows
}

func describeRequest(r model.Request) string {
	text := model.Count(r.Ranks, "rank") + " of " + r.RoomFor(1).Describe()
	if r.Hosts > 0 {
		text += ", on " + model.Count(r.Hosts, "host")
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

func historyTable(job api.Job) table {
	var rows table
	for _, event := range job.History {
		rows = append(rows, []string{formatMoment(event.At), event.Text})
	}
	return rows
}

func (c *cli) whyCommand() *cobra.Command {
	return onJob(c.withJSON(&cobra.Command{
		Use:     "why ID",
		Short:   "Say what a job waits for, or how it ended",
		Example: "  lull why 41",
	}), func(ctx context.Context, id model.JobID) error {
		job, err := c.agent.Job(ctx, id)
		if err != nil {
			return err
		}
		return c.report(map[string]any{"id": job.ID, "state": job.State, "reason": why(job)}, account(job))
	})
}

// account is one sentence on where a job stands.
func account(job api.Job) string {
	verb := "is "
	if job.State == model.JobFailed {
		verb = "has "
	}
	return fmt.Sprintf("job %d %s%s: %s", job.ID, verb, job.State, why(job))
}

func why(job api.Job) string {
	switch {
	case job.ExitCode != nil:
		reason := job.Reason
		if reason == "" {
			reason = fmt.Sprintf("exited with status %d", *job.ExitCode)
		}
		return fmt.Sprintf("%s after running for %s; its output is in %s", reason, formatLength(job.RunTime()), job.Output)
	case job.Reason != "":
		return job.Reason
	case job.State == model.JobRunning:
		return fmt.Sprintf("it waits for nothing, is on %s, and has run for %s", strings.Join(hostsOf(job), ", "), formatLength(job.RunTime()))
	}
	return lastEvent(job)
}

func lastEvent(job api.Job) string {
	if len(job.History) == 0 {
		return "it has no history"
	}
	return job.History[len(job.History)-1].Text
}
