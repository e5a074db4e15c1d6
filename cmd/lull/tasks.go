package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lull/api"
	"lull/model"
)

// forgotten is the state of an array's task whose job ended too long ago to say how.
const forgotten model.TaskState = "forgotten"

// A listedTask is one of a farm, or with its Job one of an array or a recurring job.
type listedTask struct {
	model.FarmTask
	Job model.JobID `json:"job,omitempty"`
}

func hasFailed(state model.TaskState) bool {
	return state == model.TaskFailed || state == model.TaskLost || state == model.TaskSkipped || state == model.TaskState(model.JobCancelled)
}

func (c *cli) tasksCommand() *cobra.Command {
	var failed, summary bool
	cmd := &cobra.Command{
		Use:   "tasks [--failed | --summary] ID",
		Short: "List the tasks of a farm or an array",
		Long: `List the tasks of a farm or an array, or the runs of a recurring job, with the state, exit
status and running time of each. Only its owner and admins may list a farm's.`,
		Example: "  lull tasks 41 --failed\n  lull tasks 41 --summary\n  lull tasks 41 --json",

		DisableFlagsInUseLine: true,
	}
	cmd.Flags().BoolVar(&failed, "failed", false, "only those that failed, were lost or were skipped")
	cmd.Flags().BoolVar(&summary, "summary", false, "only the counts, the percentiles of running time, and the first failures")
	cmd.MarkFlagsMutuallyExclusive("failed", "summary")
	return c.onJob(c.withJSON(cmd), func(ctx context.Context, id model.JobID) error {
		job, err := c.agent.Job(ctx, id)
		switch {
		case err != nil:
			return err
		case job.Task != nil:
			return badInputf("job %d is made of job %d; name that one", id, job.Task.Series)
		case job.Tasks == nil:
			return badInputf(`job %d has no tasks, since it is no farm or array; see "lull show %[1]d"`, id)
		case summary:
			sum, err := c.summarize(ctx, job)
			if err != nil {
				return err
			}
			return c.reportTables(sum, sum.tables(job)...)
		}
		if !c.json && terminalOf(c.stdout).width > 0 {
			return c.tabulateTasks(c.tasksOf(ctx, job, failed))
		}
		return c.listTasks(c.tasksOf(ctx, job, failed))
	})
}

// tabulateTasks prints a table for each page of tasks, since there may be millions.
func (c *cli) tabulateTasks(tasks iter.Seq2[listedTask, error]) error {
	rows := table{taskHeadings()}
	for task, err := range tasks {
		if err != nil {
			return err
		}
		if len(rows) > api.MaxPageSize {
			if err := c.reportTables(nil, rows); err != nil {
				return err
			}
			rows = rows[:1]
		}
		rows = append(rows, taskRow(task))
	}
	return c.reportTables(nil, rows)
}

// listTasks prints as it goes, since there may be millions.
func (c *cli) listTasks(tasks iter.Seq2[listedTask, error]) (err error) {
	out := bufio.NewWriter(c.stdout)
	defer func() { err = cmp.Or(err, out.Flush()) }()
	heading := taskLine(taskHeadings()) + "\n"
	format := func(task listedTask) string { return taskLine(taskRow(task)) }
	first, between, last, none := heading, "\n", "\n", heading
	if c.json {
		format, first, between, last, none = taskJSON, "[\n", ",\n", "\n]\n", "[]\n"
	}
	before, end := first, none
	for task, err := range tasks {
		if err != nil {
			if before == between {
				_ = out.WriteByte('\n') // Flush has the error.
			}
			return err
		}
		if _, err := out.WriteString(before + format(task)); err != nil {
			return err
		}
		before, end = between, last
	}
	_, err = out.WriteString(end)
	return err
}

// taskLine has columns of fixed widths, so that it needs no look at the other rows.
func taskLine(row []string) string {
	return model.Printable(strings.TrimSpace(fmt.Sprintf("%-7s  %-9s  %4s  %5s  %8s  %-10s  %s", row[0], row[1], row[2], row[3], row[4], row[5], row[6])))
}

func taskHeadings() []string {
	return []string{"TASK", "STATE", "EXIT", "TRIES", "TIME", "HOST", "WHAT"}
}

func taskRow(task listedTask) []string {
	status, ran, what := "-", "-", task.Command
	if task.ExitCode != nil {
		status = strconv.Itoa(*task.ExitCode)
	}
	if task.RunSeconds > 0 {
		ran = formatSeconds(task.RunSeconds)
	}
	if task.Job != 0 {
		what = fmt.Sprint("job ", task.Job)
	}
	if task.Name != "" {
		what = "[" + task.Name + "] " + what
	}
	if task.Reason != "" {
		what += "  # " + task.Reason
	}
	return []string{strconv.Itoa(task.ID), string(task.State), status, strconv.Itoa(task.Tries), ran, cmp.Or(task.Host, "-"), what}
}

func taskJSON(task listedTask) string {
	var text bytes.Buffer
	_ = (&cli{stdout: &text}).printJSON(task) // It was decoded from JSON, and a buffer takes everything.
	return "  " + strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n  ")
}

func (c *cli) tasksOf(ctx context.Context, job api.Job, onlyFailed bool) iter.Seq2[listedTask, error] {
	return func(yield func(listedTask, error) bool) {
		if job.Farm != nil {
			for task, err := range c.agent.FarmTasks(ctx, job.ID, onlyFailed) {
				if !yield(listedTask{FarmTask: task}, err) {
					return
				}
			}
			return
		}
		made, err := c.agent.Tasks(ctx, job.ID, 0)
		if err != nil {
			yield(listedTask{}, err)
			return
		}
		for task := range seriesTasks(job, made) {
			if (!onlyFailed || hasFailed(task.State)) && !yield(task, nil) {
				return
			}
		}
	}
}

// seriesTasks gives every task of an array or a recurring job, of which some are, or were lately, jobs.
func seriesTasks(series api.Job, jobs []api.Job) iter.Seq[listedTask] {
	byIndex := map[int]api.Job{}
	for _, job := range jobs {
		byIndex[job.Task.Index] = job
	}
	counts := series.Tasks
	return func(yield func(listedTask) bool) {
		for nth := range counts.Total {
			task := listedTask{FarmTask: model.FarmTask{ID: model.Series{Array: counts.Array}.Index(nth)}}
			switch job, known := byIndex[task.ID]; {
			case known:
				task = taskOfJob(job)
			case nth >= counts.Made && series.Over():
				task.State = model.TaskSkipped
			case nth >= counts.Made:
				task.State = model.TaskQueued
			case slices.ContainsFunc(counts.Failures, func(failure model.OpenTask) bool { return failure.Index == task.ID }):
				task.State = model.TaskFailed
			case counts.Failed == len(counts.Failures):
				task.State = model.TaskDone
			default:
				task.State = forgotten
			}
			if !yield(task) {
				return
			}
		}
	}
}

func taskOfJob(job api.Job) listedTask {
	task := model.FarmTask{
		ID: job.Task.Index, State: model.TaskState(job.State), ExitCode: job.ExitCode,
		Host: strings.Join(hostsOf(job), ","), RunSeconds: job.RunSeconds, Ended: job.Ended,
	}
	if hasFailed(task.State) {
		task.Reason = job.Reason
	}
	if task.Tries = job.Restarts; job.Over() && !job.Started.IsZero() {
		task.Tries++
	}
	return listedTask{task, job.ID}
}
