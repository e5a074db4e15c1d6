package main

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"time"

	"lull/api"
	"lull/model"
)

const retryPause = 250 * time.Millisecond

var (
	errUnknown  = errors.New("no such job")
	errFinished = errors.New("the job has finished")
)

// ask repeats a question through a restart of the agent, since scripts take a failure of qstat
// for the end of their job.
func ask[T any](p *program, question func() (T, error)) (T, error) {
	for until := time.Now().Add(p.patience); ; time.Sleep(retryPause) {
		if answer, err := question(); !api.Temporary(err) || time.Now().After(until) {
			return answer, err
		}
	}
}

// jobs lists by id every unfinished job, and those that ended last.
func (p *program) jobs(ctx context.Context) (_ []api.Job, err error) {
	if p.listed == nil {
		p.listed, err = ask(p, func() ([]api.Job, error) { return p.agent.Jobs(ctx, true) })
		for _, job := range p.listed {
			p.fetched[job.ID] = job
		}
	}
	return p.listed, err
}

// job fails with errUnknown if there is none.
func (p *program) job(ctx context.Context, id model.JobID) (api.Job, error) {
	if job, ok := p.fetched[id]; ok {
		return job, nil
	}
	job, err := ask(p, func() (api.Job, error) { return p.agent.Job(ctx, id) })
	if err == nil {
		p.fetched[id] = job
	} else if refusedWith(err, http.StatusNotFound) {
		err = errUnknown
	}
	return job, err
}

// submitted lists the jobs that pass a test, with an array in place of its tasks.
func (p *program) submitted(ctx context.Context, wanted func(api.Job) bool) ([]api.Job, error) {
	jobs, err := p.jobs(ctx)
	return slices.DeleteFunc(slices.Clone(jobs), func(job api.Job) bool { return isTask(job) || !wanted(job) }), err
}

// resolve gives the job that a ref names, or its tasks. It fails with errUnknown if there is none.
func (p *program) resolve(ctx context.Context, r ref) ([]api.Job, error) {
	job, err := p.job(ctx, r.id)
	switch {
	case err != nil:
		return nil, err
	case r.tasks.Count() == 0:
		return []api.Job{job}, nil
	case !isArray(job):
		return nil, errUnknown
	}
	array, err := p.array(ctx, r.id)
	if err != nil {
		return nil, err
	}
	var tasks []api.Job
	for _, index := range indices(r.tasks) {
		if nth := job.Tasks.Array.Position(index); nth >= 0 {
			tasks = append(tasks, array.task(nth, index))
		}
	}
	if len(tasks) == 0 {
		return nil, errUnknown
	}
	return tasks, nil
}

func refusedWith(err error, status int) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Status == status
}

// matchesAny reports whether a name is one of these, which may have wildcards and a host.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(beforeAt(pattern), name) // a malformed pattern is a plain name
		return matched || pattern == name
	})
}

// placed reports whether the job has hosts. A parked one's parts still name their last.
func placed(job api.Job) bool {
	return job.State == model.JobRunning || job.State == model.JobMoving || job.State == model.JobSuspended
}

func cores(job api.Job) int {
	if job.Farm != nil {
		return max(len(job.Parts), 1) * job.Request.Threads
	}
	return job.Request.Model().Cores()
}
