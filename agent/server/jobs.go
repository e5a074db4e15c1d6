package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

// watchHold is how long a watch is held. The catalog's watch is silent about an outage,
// so this is also how long a caller may go without hearing of one.
const watchHold = 10 * time.Second

func (s *server) why(r *http.Request) (any, error) {
	job, err := s.namedJob(r)
	if err != nil {
		return nil, err
	}
	// A plan takes a core, and this may be someone's desk.
	select {
	case s.explaining <- struct{}{}:
		defer func() { <-s.explaining }()
	case <-r.Context().Done():
		return nil, refuse(http.StatusTooManyRequests, "cannot explain job %d: this machine is busy explaining others; try again in a moment", job.ID)
	}
	explanation, err := s.Explain(r.Context(), job.ID)
	if s.views(r.Context(), job)[0].Reason == noPlanner {
		explanation.Reason, explanation.Expected = noPlanner, time.Time{}
	}
	return explanation, err
}

func (s *server) job(r *http.Request) (any, error) {
	job, err := s.namedJob(r)
	if err != nil {
		return nil, err
	}
	if job.Farm() != nil {
		return s.viewWithWorkers(r, job)
	}
	hosts, err := s.Catalog.Hosts(r.Context())
	view := s.views(r.Context(), job)[0]
	for i := range job.Parts {
		view.Parts[i].CanMoveTo = schedule.Destinations(job, i, hosts)
	}
	return view, err
}

func (s *server) watch(r *http.Request) (any, error) {
	revision, err := strconv.ParseUint(r.URL.Query().Get("revision"), 10, 64)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot watch the job: no revision is given; add ?revision= and the last one seen")
	}
	job, err := s.namedJob(r)
	if err != nil {
		return nil, err
	}
	if job.Revision == revision {
		job = s.awaitChange(r.Context(), job)
	}
	return s.views(r.Context(), job)[0], nil
}

// awaitChange returns the job once it has changed, or as it was if that takes too long
// or there is no room for another watch.
func (s *server) awaitChange(ctx context.Context, job model.Job) model.Job {
	select {
	case s.watches <- struct{}{}:
		defer func() { <-s.watches }()
	default:
		return job
	}
	ctx, cancel := context.WithTimeout(ctx, watchHold)
	defer cancel()
	defer context.AfterFunc(s.serving, cancel)()
	// Whatever else ends the watch, the caller's next read meets it too.
	_ = s.Catalog.WatchJob(ctx, job.ID, func(latest model.Job) {
		if latest.Revision != job.Revision {
			job = latest
			cancel()
		}
	})
	return job
}

func (s *server) cancel(r *http.Request) (any, error) { return s.order(r, lifecycle.Cancel) }
func (s *server) park(r *http.Request) (any, error)   { return s.orderWithWorkers(r, lifecycle.Park) }
func (s *server) resume(r *http.Request) (any, error) { return s.orderWithWorkers(r, lifecycle.Resume) }

func (s *server) move(r *http.Request) (any, error) {
	var move api.Move
	if err := decode(r, &move); err != nil {
		return nil, err
	}
	if move.To != "" {
		if err := s.checkHost(r.Context(), move.To); err != nil {
			return nil, err
		}
	}
	if job, err := s.namedJob(r); err == nil && job.Farm() != nil && job.Outcome == nil {
		return s.moveWorkers(r, job, move)
	}
	return s.order(r, func(job *model.Job, by string, now time.Time) error {
		return lifecycle.Move(job, move.From, move.To, by, now)
	})
}

// A change is one of the lifecycle's orders. An error is a refusal.
type change func(job *model.Job, by string, now time.Time) error

// order applies a change to the job that the path names.
func (s *server) order(r *http.Request, change change) (any, error) {
	job, err := s.changeNamedJob(r, change)
	if err != nil {
		return nil, err
	}
	return s.views(r.Context(), job)[0], nil
}

func (s *server) changeNamedJob(r *http.Request, change change) (model.Job, error) {
	id, err := jobID(r)
	if err != nil {
		return model.Job{}, err
	}
	return s.inCallersName(r, change)(id)
}

// inCallersName gives a function that applies the change to a stored job.
func (s *server) inCallersName(r *http.Request, change change) func(model.JobID) (model.Job, error) {
	caller := callerOf(r)
	name := caller.name(r.Context())
	return func(id model.JobID) (model.Job, error) {
		return s.Catalog.UpdateJob(r.Context(), id, func(job *model.Job) error {
			by := name
			// A hold under another name would be taken for an admin's.
			if job.Owner.UID == caller.uid {
				by = job.Owner.Name
			}
			return asConflict(change(job, by, time.Now()))
		})
	}
}

func asConflict(err error) error {
	if _, isRefusal := errors.AsType[*api.Error](err); err == nil || isRefusal {
		return err
	}
	return refuse(http.StatusConflict, "%v", err)
}

func (s *server) views(ctx context.Context, jobs ...model.Job) []api.Job {
	planned := true
	if slices.ContainsFunc(jobs, needsPlanner) {
		// The jobs are worth sending even if this cannot be learnt.
		planner, err := s.Catalog.Planner(ctx)
		planned = planner != "" || err != nil
	}
	views := make([]api.Job, len(jobs))
	for i, job := range jobs {
		views[i] = jobView(job, planned, time.Now())
	}
	return views
}

// admittedKey holds the job as it was read to check the caller's right to it.
type admittedKey struct{}

// namedJob gives the job that the path names, as of the request's start.
func (s *server) namedJob(r *http.Request) (model.Job, error) {
	if job, read := r.Context().Value(admittedKey{}).(model.Job); read {
		return job, nil
	}
	id, err := jobID(r)
	if err != nil {
		return model.Job{}, err
	}
	return s.Catalog.Job(r.Context(), id)
}

func jobID(r *http.Request) (model.JobID, error) {
	id, err := model.ParseJobID(r.PathValue("id"))
	if err != nil {
		return 0, refuse(http.StatusBadRequest, "%v", err)
	}
	return id, nil
}
