package server

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"lull/api"
	"lull/model"
)

// tasksAtOnce is how many of a series' tasks are being changed at a time.
const tasksAtOnce = 8

func (s *server) tasks(r *http.Request) (any, error) {
	from, err := strconv.Atoi(r.URL.Query().Get("from"))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot list the tasks: no index is given; add ?from= and the first one wanted")
	}
	series, err := s.namedJob(r)
	if err != nil {
		return nil, err
	}
	unfinished, err := s.Catalog.Jobs(r.Context())
	if err != nil {
		return nil, err
	}
	// Tasks are made in order, so those wanted have higher ids than this job and than any earlier task.
	farEnough := func(job model.Job) bool {
		return job.ID <= series.ID || job.Origin() == series.ID && job.Task.Index <= from
	}
	for limit := endedJobsListed; ; limit *= 4 {
		ended, err := s.Catalog.EndedJobs(r.Context(), limit)
		if err != nil {
			return nil, err
		}
		if len(ended) < limit || slices.ContainsFunc(ended, farEnough) {
			return s.views(r.Context(), slices.DeleteFunc(merged(unfinished, ended), func(job model.Job) bool {
				return job.Task == nil || job.Task.Series != series.ID || job.Task.Index < from
			})...), nil
		}
	}
}

// orderTasks applies a change to those of a series' open tasks that take it, and counts them.
func (s *server) orderTasks(r *http.Request, series model.Job, change change) (int, error) {
	var reached atomic.Int32
	var group errgroup.Group
	group.SetLimit(tasksAtOnce)
	apply := s.inCallersName(r, change)
	for _, task := range series.Series.Open {
		group.Go(func() error {
			_, err := apply(task.Job)
			if _, isRefusal := errors.AsType[*api.Error](err); isRefusal {
				return nil
			}
			reached.Add(1)
			return err
		})
	}
	err := group.Wait()
	return int(reached.Load()), err
}
