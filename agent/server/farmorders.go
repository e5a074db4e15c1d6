package server

import (
	"net/http"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/lifecycle"
)

// orderWithWorkers applies a change to the job that the path names, and if that is a farm to its workers too.
func (s *server) orderWithWorkers(r *http.Request, change change) (any, error) {
	job, err := s.changeNamedJob(r, change)
	if err == nil && job.Farm() != nil {
		_, err = s.orderTasks(r, job, change)
	}
	if err != nil {
		return nil, err
	}
	return s.viewWithWorkers(r, job)
}

// moveWorkers asks for those of a farm's workers that run on one host, or on any, to go elsewhere.
func (s *server) moveWorkers(r *http.Request, farm model.Job, move api.Move) (any, error) {
	if farm.OnlyHost != "" {
		return nil, refuse(http.StatusConflict, "cannot move job %d: only %s has its working directory", farm.ID, farm.OnlyHost)
	}
	reached, err := s.orderTasks(r, farm, func(worker *model.Job, by string, now time.Time) error {
		if len(worker.Parts) > 0 && worker.Parts[0].Host.Name == move.To {
			return refuse(http.StatusConflict, "it is there already")
		}
		return lifecycle.Move(worker, move.From, move.To, by, now)
	})
	switch {
	case err != nil:
		return nil, err
	case reached == 0:
		return nil, refuse(http.StatusConflict, `cannot move job %d: it has no running worker to move; "lull show %[1]d" lists its workers and their hosts`, farm.ID)
	}
	return s.viewWithWorkers(r, farm)
}

func (s *server) viewWithWorkers(r *http.Request, job model.Job) (api.Job, error) {
	views, err := s.withWorkers(r.Context(), s.views(r.Context(), job)...)
	if err != nil {
		return api.Job{}, err
	}
	return views[0], nil
}
