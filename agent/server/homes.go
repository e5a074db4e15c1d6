package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"slices"

	"lull/api"
	"lull/model"
)

// Homes does what only a job's owner could, for one who is not on this machine.
type Homes interface {
	// Resolve looks at a path with the owner's rights.
	Resolve(ctx context.Context, owner model.Owner, question api.PathQuestion) (api.PathAnswer, error)
	// Expand gives the full form of a plain submission, and warnings. An error is the user's, unless it wraps an api.Error.
	Expand(ctx context.Context, owner model.Owner, account api.Account, plain api.Submission, farm bool, jobs func() ([]api.Job, error)) (api.Submission, []string, error)
}

func (s *server) homeRoutes() []route {
	return []route{
		{"GET /v1/account", anyone, api.RequestTime, func(r *http.Request) (any, error) { return s.account(r) }},
		{"POST /v1/paths", anyone, api.RequestTime, s.resolvePath},
	}
}

func (s *server) account(r *http.Request) (api.Account, error) {
	uid := callerOf(r).uid
	entry, err := lookUp(r.Context(), "passwd", fmt.Sprint(uid))
	if err != nil {
		return api.Account{}, err
	} else if len(entry) <= shellField {
		return api.Account{}, refuse(http.StatusForbidden, "user id %d has no account here; log in as a user who has one on every host", uid)
	}
	return api.Account{User: entry[nameField], Home: entry[homeField], Shell: entry[shellField], Host: s.Host}, nil
}

func (s *server) resolvePath(r *http.Request) (any, error) {
	var q api.PathQuestion
	if err := decode(r, &q); err != nil {
		return nil, err
	}
	fromWorkDir := q.Use == api.AsProgram || q.Use == api.AsOutput && q.Path == ""
	switch {
	case !slices.Contains([]api.PathUse{api.AsDirectory, api.AsInput, api.AsOutput, api.AsProgram}, q.Use):
		return nil, refuse(http.StatusBadRequest, "cannot look at the path: %.40q is no use; give directory, input, output or program", q.Use)
	case len(q.Path) > api.MaxPathBytes || len(q.WorkDir) > api.MaxPathBytes:
		return nil, refuse(http.StatusBadRequest, "cannot look at the path: it is over %d bytes; use a shorter one", api.MaxPathBytes)
	case fromWorkDir && !path.IsAbs(q.WorkDir) || !fromWorkDir && !path.IsAbs(q.Path):
		return nil, refuse(http.StatusBadRequest, "cannot look at the path: it is not absolute; give one that begins with /")
	}
	owner, err := callerOf(r).owner(r.Context())
	if err != nil {
		return nil, err
	}
	return s.Homes.Resolve(r.Context(), owner, q)
}

// settle puts a submission that is in the plain form into the full one. It keeps a token out of either.
func (s *server) settle(r *http.Request, submission *api.Submission, farm bool) (warnings []string, err error) {
	submission.Launch.Env = slices.DeleteFunc(submission.Launch.Env, func(variable []byte) bool {
		return bytes.HasPrefix(variable, []byte(api.TokenVariable+"="))
	})
	if isZero(submission.Plain) && (!isZero(submission.Request) || !isZero(submission.Launch)) {
		return nil, nil
	}
	owner, err := callerOf(r).owner(r.Context())
	if err != nil {
		return nil, err
	}
	account, err := s.account(r)
	if err != nil {
		return nil, err
	}
	jobs := func() ([]api.Job, error) { return s.jobsToAwait(r) }
	*submission, warnings, err = s.Homes.Expand(r.Context(), owner, account, *submission, farm, jobs)
	if _, isRefusal := errors.AsType[*api.Error](err); err != nil && !isRefusal {
		err = refuseJob(err)
	}
	return warnings, err
}

func isZero(value any) bool { return reflect.ValueOf(value).IsZero() }

// jobsToAwait lists the jobs that a directive may name.
func (s *server) jobsToAwait(r *http.Request) ([]api.Job, error) {
	jobs, err := s.recentlyEnded(r.Context())
	if err != nil {
		return nil, asRefusal(r, err)
	}
	for job, err := range s.Catalog.JobsAfter(r.Context(), 0, false) {
		if err != nil {
			return nil, asRefusal(r, err)
		}
		if !job.IsWorker() {
			jobs = append(jobs, job)
		}
	}
	return s.views(r.Context(), jobs...), nil
}
