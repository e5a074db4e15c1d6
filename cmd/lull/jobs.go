package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
)

func (c *cli) jobsCommand() *cobra.Command {
	var all bool
	var users []string
	cmd := &cobra.Command{
		Use:     "jobs",
		Short:   "List everyone's unfinished jobs",
		Long:    "List everyone's unfinished jobs. The line of an array or a recurring job stands for its tasks\nthat have not started; --json lists those too. A farm has one line, for all its workers.",
		Example: "  lull jobs\n  lull jobs --user ada\n  lull jobs --all --json",
		Args:    takes(`no arguments ("lull show ID" shows one job)`, 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			jobs, err := c.agent.Jobs(cmd.Context(), all)
			if err != nil {
				return err
			}
			jobs = slices.DeleteFunc(jobs, func(job api.Job) bool { return len(users) > 0 && !slices.Contains(users, job.Owner) })
			return c.reportTables(jobs, c.wholeOrBrief(jobsTable(jobs, hostsAndProgress), jobsTable(jobs, briefProgress).cutToPipe(nameWidth)))
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list the jobs that ended last, too")
	cmd.Flags().StringSliceVarP(&users, "user", "u", nil, "only the jobs of the user `NAME`")
	return c.withJSON(cmd)
}

// nameWidth is the most that a job's name, or a list of names, takes in a table of many.
const nameWidth = 18

// jobsTable has series fill the last cell of an array, a farm or a recurring job.
func jobsTable(jobs []api.Job, series func(api.Job) string) table {
	rows := table{jobHeadings("HOSTS")}
	for _, job := range jobs {
		if job.Tasks != nil {
			rows = append(rows, jobRow(job, series(job)))
		} else if !unstartedTask(job) {
			rows = append(rows, jobRow(job, listSome(hostsOf(job), nameWidth)))
		}
	}
	return rows
}

func hostsAndProgress(series api.Job) string {
	return strings.TrimSpace(listSome(hostsOf(series), nameWidth) + " (" + progress(series) + ")")
}

// briefProgress puts failures first, where they are never cut off.
func briefProgress(series api.Job) string {
	switch tasks := series.Tasks; {
	case tasks.Failed > 0:
		return fmt.Sprintf("%d failed, %d done", tasks.Failed, tasks.Done)
	case recurs(series):
		return progress(series)
	default:
		return fmt.Sprintf("%d/%d done", tasks.Done, tasks.Total)
	}
}

// unstartedTask reports whether the line of the job's series stands for it.
func unstartedTask(job api.Job) bool { return job.Task != nil && job.Started.IsZero() }

func jobHeadings(last string) []string {
	return []string{"ID", "NAME", "OWNER", "STATE", "RANKS", "TIME", last}
}

func jobRow(job api.Job, where string) []string {
	name, ranks, ran := shorten(job.Name, nameWidth), job.Request.Ranks, formatLength(job.RunTime())
	switch {
	case job.Farm != nil:
		ranks = len(job.Parts)
	case job.Tasks != nil:
		ran = "-"
	case job.Task != nil:
		name += fmt.Sprintf("[%d]", job.Task.Index)
	}
	return []string{fmt.Sprint(job.ID), name, job.Owner, string(job.State), strconv.Itoa(ranks), ran, where}
}

func hostsOf(job api.Job) []string {
	var hosts []string
	for _, part := range job.Parts {
		if part.Host != "" {
			hosts = append(hosts, part.Host)
		}
	}
	if job.Farm != nil {
		return slices.Compact(slices.Sorted(slices.Values(hosts)))
	}
	return hosts
}
