package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

// hostsNamed keeps the line of a condition short in a large lab.
const hostsNamed = 6

// A whyReport is what "why --json" prints.
type whyReport struct {
	ID    model.JobID    `json:"id"`
	State model.JobState `json:"state"`
	model.Explanation
}

func (c *cli) whyCommand() *cobra.Command {
	return c.onJob(c.withJSON(&cobra.Command{
		Use:   "why ID",
		Short: "Say what a job waits for, or how it ended",
		Long: `Say what a job waits for, or how it ended. For one that waits for hosts, also give its place
in the queue, how many hosts fail each of its conditions, and when it is expected to start.`,
		Example: "  lull why 41",
	}), func(ctx context.Context, id model.JobID) error {
		job, err := c.agent.Job(ctx, id)
		if err != nil {
			return err
		}
		report := whyReport{ID: job.ID, State: job.State}
		if !job.Over() && (job.State != model.JobRunning || job.Tasks != nil) {
			if report.Explanation, err = c.agent.Why(ctx, id); err != nil {
				return err
			}
			job.Reason = cmp.Or(report.Reason, job.Reason)
		}
		report.Reason, report.Failures = why(job), append([]model.Failure{}, report.Failures...)
		return c.reportTables(report, table{{account(job)}}, outlookTable(report.Explanation), conditionsTable(report.Explanation))
	})
}

func outlookTable(e model.Explanation) (rows table) {
	if e.Position > 0 {
		rows = append(rows, []string{"Place in the queue:", fmt.Sprint(e.Position)})
	}
	switch {
	case !e.Expected.IsZero():
		rows = append(rows, []string{"Expected start:", formatMoment(e.Expected)})
	case e.Position > 0:
		rows = append(rows, []string{"Expected start:", "not known"})
	}
	return rows
}

func conditionsTable(e model.Explanation) table {
	if len(e.Failures) == 0 {
		return nil
	}
	rows := table{{"CONDITION", "FAILED BY", "HOSTS"}}
	for _, failure := range e.Failures {
		hosts := strings.Join(failure.Hosts[:min(len(failure.Hosts), hostsNamed)], ", ")
		if len(failure.Hosts) > hostsNamed {
			hosts += ", ..."
		}
		rows = append(rows, []string{failure.Condition, fmt.Sprintf("%d of %d", len(failure.Hosts), e.Hosts), hosts})
	}
	return rows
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
	case job.Tasks != nil:
		return cmp.Or(job.Reason, progress(job))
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
