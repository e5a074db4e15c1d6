package server

import (
	"net/http"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

func (s *server) hold(r *http.Request) (any, error) { return s.order(r, lifecycle.Hold) }

func (s *server) release(r *http.Request) (any, error) {
	admin, err := callerOf(r).isAdmin(r.Context())
	if err != nil {
		return nil, err
	}
	return s.order(r, func(job *model.Job, by string, now time.Time) error { return lifecycle.Release(job, by, admin, now) })
}

func (s *server) signal(r *http.Request) (any, error) {
	var signal model.Signal
	err := decode(r, &signal)
	if err != nil {
		return nil, err
	}
	if signal.Name, err = model.ParseSignal(signal.Name); err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	send := func(job *model.Job, by string, now time.Time) error { return lifecycle.Signal(job, signal, by, now) }
	job, err := s.namedJob(r)
	if err != nil {
		return nil, err
	}
	if job.Series == nil || job.Over() {
		return s.order(r, send)
	}
	switch reached, err := s.orderTasks(r, job, send); {
	case err != nil:
		return nil, err
	case reached == 0:
		return nil, refuse(http.StatusConflict, "cannot signal job %d: none of its tasks is running; wait until one does", job.ID)
	}
	return s.views(r.Context(), job)[0], nil
}
