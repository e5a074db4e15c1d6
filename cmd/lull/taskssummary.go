package main

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"lull/api"
	"lull/model"
)

const (
	failuresShown = 10
	commandWidth  = 50
)

// A summary is of a farm's tasks or an array's.
type summary struct {
	model.FarmSummary
	// Failures has the first few.
	Failures []listedTask `json:"failures"`
}

func (c *cli) summarize(ctx context.Context, job api.Job) (sum summary, err error) {
	if job.Farm == nil {
		return summarizeEach(c.tasksOf(ctx, job, false))
	}
	sum.Failures = []listedTask{}
	if sum.FarmSummary, err = c.agent.FarmSummary(ctx, job.ID); err != nil || sum.failed() == 0 {
		return sum, err
	}
	for task, err := range c.tasksOf(ctx, job, true) {
		if err != nil {
			return sum, err
		}
		if sum.Failures = append(sum.Failures, task); len(sum.Failures) == min(failuresShown, sum.failed()) {
			break
		}
	}
	return sum, nil
}

func summarizeEach(tasks iter.Seq2[listedTask, error]) (summary, error) {
	sum := summary{FarmSummary: model.FarmSummary{States: map[model.TaskState]int{}}, Failures: []listedTask{}}
	var times []float64
	for task, err := range tasks {
		if err != nil {
			return sum, err
		}
		sum.Total, sum.Retries = sum.Total+1, sum.Retries+max(task.Tries-1, 0)
		sum.States[task.State]++
		if task.ExitCode != nil {
			times = append(times, task.RunSeconds)
		}
		if hasFailed(task.State) && len(sum.Failures) < failuresShown {
			sum.Failures = append(sum.Failures, task)
		}
	}
	sum.RunSeconds = model.PercentilesOf(times)
	return sum, nil
}

func (s summary) failed() (count int) {
	for state, tasks := range s.States {
		if hasFailed(state) {
			count += tasks
		}
	}
	return count
}

func (s summary) tables(job api.Job) []table {
	facts := table{{"Tasks:", fmt.Sprintf("%d (%s)", s.Total, tally(s.States, slices.Sorted(maps.Keys(s.States))))}}
	if p := s.RunSeconds; p.Max > 0 {
		facts = append(facts, []string{"Run time:", fmt.Sprintf("min %s, median %s, p90 %s, p99 %s, max %s; %s in all",
			formatSeconds(p.Min), formatSeconds(p.P50), formatSeconds(p.P90), formatSeconds(p.P99), formatSeconds(p.Max), formatSeconds(p.Sum))})
	}
	if s.Retries > 0 {
		facts = append(facts, []string{"Retries:", strconv.Itoa(s.Retries)})
	}
	if s.Backups > 0 {
		facts = append(facts, []string{"Backups:", fmt.Sprintf("%d, of which %d finished first", s.Backups, s.BackupsWon)})
	}
	if len(s.Failures) == 0 {
		return []table{facts}
	}
	failures := table{taskHeadings()}
	for _, task := range s.Failures {
		task.Command = shorten(task.Command, commandWidth)
		failures = append(failures, taskRow(task))
	}
	return []table{facts, failures, s.remedies(job)}
}

func (s summary) remedies(job api.Job) (rows table) {
	if s.failed() > len(s.Failures) {
		rows = append(rows, []string{fmt.Sprintf("lull tasks %d --failed", job.ID), fmt.Sprintf("lists all %d", s.failed())})
	}
	rows = append(rows, []string{fmt.Sprintf("lull logs %d --task %d", job.ID, s.Failures[0].ID), "prints a task's output"})
	switch {
	case job.Farm != nil:
		rows = append(rows, []string{fmt.Sprint("lull retry ", job.ID), "runs the failed tasks again"})
	case !recurs(job) && s.failed() == len(s.Failures):
		var indices []string
		for _, task := range s.Failures {
			indices = append(indices, strconv.Itoa(task.ID))
		}
		rows = append(rows, []string{"lull submit --array " + strings.Join(indices, ",") + " ...", "runs the failed tasks again"})
	}
	return rows
}

// tellSummary leaves the command's status to the job, whatever becomes of its summary.
func (c *cli) tellSummary(ctx context.Context, job api.Job) {
	sum, err := c.summarize(ctx, job)
	if refusedWith(err, http.StatusForbidden) {
		return
	}
	if err != nil {
		c.tell("there is no summary: %v", err)
		return
	}
	_ = (&cli{stdout: c.stderr}).reportTables(nil, sum.tables(job)...) // There is nowhere to tell of an error.
}
