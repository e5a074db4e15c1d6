package main

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"lull/api"
	"lull/model"
)

// An array is one with those of its tasks whose records are at hand, by index.
type array struct {
	api.Job
	known map[int]api.Job
}

func (p *program) array(ctx context.Context, id model.JobID) (array, error) {
	// One list has the array and its tasks as they were at the same moment.
	if _, err := p.jobs(ctx); err != nil {
		return array{}, err
	}
	job, err := p.job(ctx, id)
	if err != nil {
		return array{}, err
	}
	if p.tasks == nil {
		p.tasks = map[model.JobID][]api.Job{}
		for _, task := range p.listed {
			if isTask(task) {
				p.tasks[task.Task.Series] = append(p.tasks[task.Task.Series], task)
			}
		}
	}
	a := array{job, map[int]api.Job{}}
	for _, task := range p.tasks[id] {
		a.known[task.Task.Index] = task
	}
	for _, named := range slices.Concat(job.Tasks.Open, job.Tasks.Failures) {
		if task, err := p.job(ctx, named.Job); err == nil {
			a.known[named.Index] = task
		} else if !errors.Is(err, errUnknown) {
			return array{}, err
		}
	}
	return a, nil
}

// task gives the nth. One that has no record, yet or any longer, is a stand-in with the id 0.
func (a array) task(nth, index int) api.Job {
	if task, ok := a.known[index]; ok {
		if task.State == model.JobQueued {
			task.Held = cmp.Or(task.Held, a.Held)
		}
		return task
	}
	task := a.Job
	task.ID, task.Tasks, task.Task = 0, nil, &model.Task{Series: a.ID, Index: index, Count: a.Tasks.Total}
	task.Started, task.ExitCode, task.RunSeconds = time.Time{}, nil, 0
	switch {
	case nth < a.Tasks.Made:
		// The time of its end is lost, and any long past will do.
		task.State, task.Reason, task.Ended = model.JobDone, "", a.Submitted
		if a.Tasks.Failed == len(a.Tasks.Failures) && !slices.ContainsFunc(a.Tasks.Failures, func(t model.OpenTask) bool { return t.Index == index }) {
			task.ExitCode = new(0)
		}
	case !a.Over():
		task.State = model.JobQueued
	}
	return task
}

func (a array) tasks() iter.Seq[api.Job] {
	return func(yield func(api.Job) bool) {
		for nth, index := range indices(a.Tasks.Array) {
			if !yield(a.task(nth, index)) {
				return
			}
		}
	}
}

// indices gives each with its place in the array.
func indices(a model.Array) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		nth := 0
		for _, span := range a.Spans {
			for index := span.First; index <= span.Last; index, nth = index+span.Step, nth+1 {
				if !yield(nth, index) {
					return
				}
			}
		}
	}
}

// extend adds an index that is above the others.
func extend(a model.Array, index int) model.Array {
	if len(a.Spans) > 0 {
		if last := &a.Spans[len(a.Spans)-1]; last.First == last.Last || index-last.Last == last.Step {
			last.Last, last.Step = index, index-last.Last
			return a
		}
	}
	a.Spans = append(a.Spans, model.Span{First: index, Last: index, Step: 1})
	return a
}
