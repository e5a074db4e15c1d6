package main

import (
	"context"
	"fmt"
	"slices"

	"lull/api"
	"lull/model"
	"lull/model/clock"
)

func recurs(job api.Job) bool { return job.Tasks != nil && job.Tasks.Every.Text != "" }

// progress counts the tasks of a series.
func progress(series api.Job) string {
	tasks := series.Tasks
	text := fmt.Sprintf("%d of %s done", tasks.Done, model.Count(tasks.Total, "task"))
	if recurs(series) {
		text = model.Count(tasks.Done, "run") + " done"
	}
	if tasks.Running != nil && *tasks.Running > 0 {
		state := "running"
		if series.State != model.JobRunning {
			state = "paused"
		}
		text += fmt.Sprintf(", %d %s", *tasks.Running, state)
	}
	if tasks.Failed > 0 {
		text += fmt.Sprintf(", %d failed", tasks.Failed)
	}
	if recurs(series) && !series.Over() {
		text += ", next " + formatMoment(tasks.Next)
	}
	return text
}

// seriesTable says what series a job is, or belongs to.
func seriesTable(job api.Job) table {
	switch {
	case job.Farm != nil:
		return farmTable(job)
	case job.Task != nil && job.Task.Worker:
		return table{{"Worker:", fmt.Sprintf("%d of job %d", job.Task.Index, job.Task.Series)}}
	case job.Task != nil:
		return table{{"Task:", fmt.Sprintf("%d of job %d", job.Task.Index, job.Task.Series)}}
	case recurs(job):
		return table{{"Every:", describeCalendar(job.Tasks.Every)}, {"Runs:", progress(job)}}
	case job.Tasks != nil:
		return table{{"Array:", job.Tasks.Array.String()}, {"Tasks:", progress(job)}}
	}
	return nil
}

func describeCalendar(calendar model.Calendar) string {
	if calendar.Interval() > 0 || calendar.Zone == "" || calendar.Zone == localZone() {
		return calendar.Text
	}
	return calendar.Text + " in " + calendar.Zone
}

// tasksTable gives the ids of the tasks that a user may want to look into.
func tasksTable(series api.Job) table {
	if series.Tasks == nil || len(series.Tasks.Failures)+len(series.Tasks.Open) == 0 {
		return nil
	}
	rows := table{{"TASK", "JOB", "STATE"}}
	for i, task := range slices.Concat(series.Tasks.Failures, series.Tasks.Open) {
		state := "unfinished"
		if i < len(series.Tasks.Failures) {
			state = "failed"
		}
		rows = append(rows, []string{fmt.Sprint(task.Index), fmt.Sprint(task.Job), state})
	}
	return rows
}

// findTask gives the job that was made of a task, and may wait until there is one.
func (c *cli) findTask(ctx context.Context, series api.Job, index int, wait bool) (api.Job, error) {
	if series.Tasks == nil {
		return series, badInputf("job %d has no tasks; give just its id", series.ID)
	}
	switch {
	case series.Farm != nil:
		return series, badInputf(`a farm's task is no job of its own; name the whole farm, %d, or see "lull tasks %[1]d" and "lull logs %[1]d --task %d"`, series.ID, index)
	case recurs(series) && index < 1:
		return series, badInputf("job %d has no run %d; its runs count from 1", series.ID, index)
	case !recurs(series) && series.Tasks.Array.Position(index) < 0:
		return series, badInputf("job %d has no task %d; its tasks are %s", series.ID, index, model.Array{Spans: series.Tasks.Array.Spans})
	}
	series, err := c.watch(ctx, series, func(series api.Job) bool { return !wait || series.Over() || lastMade(series) >= index })
	switch {
	case err != nil:
		return series, err
	case lastMade(series) < index && series.Over():
		return series, fmt.Errorf("%s; task %d never started", account(series), index)
	case lastMade(series) < index:
		return series, fmt.Errorf(`task %d of job %d is not a job yet, since its turn has not come; "lull logs -f --task %[1]d %[2]d" waits for it`, index, series.ID)
	}
	tasks, err := c.agent.Tasks(ctx, series.ID, index)
	if err != nil {
		return series, err
	}
	if len(tasks) == 0 || tasks[0].Task.Index != index {
		return series, fmt.Errorf("task %d of job %d ended too long ago to be remembered; look for its output as %s", index, series.ID, series.Output)
	}
	return tasks[0], nil
}

// lastMade is the index of the latest task to become a job, or less than any if none has.
func lastMade(series api.Job) int {
	switch {
	case recurs(series):
		return series.Tasks.Made
	case series.Tasks.Made == 0:
		return -1
	}
	return series.Tasks.Array.Index(series.Tasks.Made - 1)
}

// printTasks prints the output of each task in turn, and may go on until the series is over.
// Of a recurring job's runs it begins with the latest.
func (c *cli) printTasks(ctx context.Context, series api.Job, output *jobOutput, follow bool) (api.Job, error) {
	from := 0
	if output.task.Task != nil {
		from = output.task.Task.Index
	} else if recurs(series) {
		from = lastMade(series)
	}
	for {
		tasks, err := c.agent.Tasks(ctx, series.ID, from)
		if follow && api.Temporary(err) {
			_ = c.rideOut(series.ID, err) // It may pass.
			clock.Sleep(ctx, watchPause)
			continue
		}
		for _, task := range tasks {
			if err == nil {
				from, err = task.Task.Index+1, c.printTask(ctx, task, output, follow)
			}
		}
		if err != nil || !follow || series.Over() {
			return series, err
		}
		seen := series.Revision
		if series, err = c.watch(ctx, series, func(series api.Job) bool { return series.Revision != seen }); err != nil {
			return series, err
		}
	}
}

func (c *cli) printTask(ctx context.Context, task api.Job, output *jobOutput, follow bool) (err error) {
	// Tasks that add to one file have it printed once.
	last := output.task
	if last.ID != 0 && last.ID != task.ID {
		if task.Output != last.Output || !task.Append {
			output.out = outputReader{}
		}
		if task.ErrorOutput != last.ErrorOutput || !task.Append {
			output.errs = outputReader{}
		}
	}
	if output.task = task; follow {
		task, err = c.follow(ctx, task, output)
	}
	if err == nil {
		c.printRest(ctx, task, output)
	}
	return err
}
