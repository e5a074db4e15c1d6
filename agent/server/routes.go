package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/catalog"
	"lull/model"
)

// An access says who may call a route.
type access int

const (
	// anyoneAnywhere is the only access that a machine outside a cluster grants.
	anyoneAnywhere access = iota
	anyone
	// ownerOrAdmin is for a route whose path has a job's id.
	ownerOrAdmin
	adminOnly
)

type route struct {
	pattern string
	access  access
	limit   time.Duration
	answer  func(*http.Request) (any, error)
}

func (s *server) routes() []route {
	return []route{
		{"GET /v1/status", anyoneAnywhere, api.StatusTime, s.status},
		{"POST /v1/doctor", anyoneAnywhere, api.DoctorTime, s.doctor},
		{"GET /v1/hosts", anyone, api.RequestTime, s.hosts},
		{"DELETE /v1/hosts", adminOnly, api.RemoveTime, s.remove},
		{"PUT /v1/drains", adminOnly, api.RequestTime, s.drain},
		{"DELETE /v1/drains", adminOnly, api.RequestTime, s.undrain},
		{"POST /v1/jobs", anyone, api.SubmitTime, s.submit},
		{"GET /v1/jobs", anyone, api.RequestTime, s.jobs},
		{"GET /v1/jobs/{id}", anyone, api.RequestTime, s.job},
		{"GET /v1/jobs/{id}/watch", anyone, api.WatchTime, s.watch},
		{"GET /v1/jobs/{id}/why", anyone, api.RequestTime, s.why},
		{"GET /v1/jobs/{id}/tasks", anyone, api.SubmitTime, s.tasks},
		{"POST /v1/jobs/{id}/cancel", ownerOrAdmin, api.RequestTime, s.cancel},
		{"POST /v1/jobs/{id}/park", ownerOrAdmin, api.RequestTime, s.park},
		{"POST /v1/jobs/{id}/resume", ownerOrAdmin, api.RequestTime, s.resume},
		{"POST /v1/jobs/{id}/move", ownerOrAdmin, api.RequestTime, s.move},
		{"POST /v1/jobs/{id}/hold", ownerOrAdmin, api.RequestTime, s.hold},
		{"POST /v1/jobs/{id}/release", ownerOrAdmin, api.RequestTime, s.release},
		{"POST /v1/jobs/{id}/signal", ownerOrAdmin, api.SubmitTime, s.signal},
		{"POST /v1/jobs/{id}/alter", ownerOrAdmin, api.SubmitTime, s.alter},
		{"GET /v1/reservations", anyone, api.RequestTime, s.reservations},
		{"POST /v1/reservations", adminOnly, api.RequestTime, s.reserve},
		{"DELETE /v1/reservations", adminOnly, api.RequestTime, s.unreserve},
		{"GET /v1/roles", anyone, api.RequestTime, s.rolesStatus},
		{"GET /v1/roles/revisions", anyone, api.RequestTime, s.revisions},
		{"POST /v1/roles/revisions", adminOnly, api.RolesTime, s.pushRoles},
		{"POST /v1/roles/preview", adminOnly, api.RolesTime, s.previewRoles},
		{"POST /v1/roles/rollback", adminOnly, api.RequestTime, s.rollBackRoles},
		{"POST /v1/errands", adminOnly, api.SubmitTime, s.giveErrand},
		{"GET /v1/errands", adminOnly, api.SubmitTime, s.errands},
		{"GET /v1/errands/{id}", adminOnly, api.RequestTime, s.errand},
		{"POST /v1/errands/{id}/cancel", adminOnly, api.RequestTime, s.cancelErrand},
		{"/", anyoneAnywhere, api.StatusTime, s.unknown},
	}
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range slices.Concat(s.routes(), s.powerRoutes(), s.farmRoutes()) {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			// An error from here on means that the caller has gone, and there is no one to tell.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(route.limit + transferTime))
			w.Header().Set("Content-Type", "application/json")
			answer, err := s.call(route, r)
			if err != nil {
				refusal := asRefusal(r, err)
				w.WriteHeader(refusal.Status)
				answer = refusal
			}
			_ = json.NewEncoder(w).Encode(answer)
		})
	}
	return mux
}

func (s *server) call(route route, r *http.Request) (any, error) {
	uid := callerOf(r).uid
	if !s.requests.take(uid) {
		return nil, refuse(http.StatusTooManyRequests, "cannot take the request: you have %d under way already; run fewer commands at once", requestsPerUser)
	}
	defer s.requests.release(uid)
	ctx, cancel := context.WithTimeout(r.Context(), route.limit)
	defer cancel()
	r = r.WithContext(ctx)
	if err := s.admit(route.access, r); err != nil {
		return nil, err
	}
	return route.answer(r)
}

func (s *server) admit(access access, r *http.Request) error {
	switch {
	case access == anyoneAnywhere:
		return nil
	case s.Catalog == nil:
		return refuse(http.StatusPreconditionFailed,
			`%s is not a member of a cluster; start one with "sudo lull init", or join one with "sudo lull join TOKEN"`, cmp.Or(s.Host, "this machine"))
	case access == anyone:
		return nil
	case access == adminOnly:
		return requireAdmin(r, "cannot manage the hosts: that is for admins")
	}
	// A job's owner never changes, so this need not be part of the change's transaction.
	job, err := s.namedJob(r)
	if err != nil || job.Owner.UID == callerOf(r).uid {
		return err
	}
	return requireAdmin(r, fmt.Sprintf("cannot change job %d: that is for its owner, %s, and for admins", job.ID, job.Owner.Name))
}

func requireAdmin(r *http.Request, denial string) error {
	admin, err := callerOf(r).isAdmin(r.Context())
	if err != nil || admin {
		return err
	}
	return refuse(http.StatusForbidden, "%s; use sudo, or join the group %s and log in again", denial, adminGroup)
}

func (s *server) status(*http.Request) (any, error) {
	return api.Status{Host: s.Host, Version: s.Version, Member: s.Catalog != nil}, nil
}

func (s *server) doctor(*http.Request) (any, error) {
	// Callers share one examination, which therefore outlasts any one of them.
	checks, err, _ := s.examination.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(s.serving, api.DoctorTime)
		defer cancel()
		return append([]model.Check{}, s.Doctor(ctx)...), s.serving.Err()
	})
	return checks, err
}

func (s *server) unknown(r *http.Request) (any, error) {
	return nil, refuse(http.StatusNotFound, `the agent, version %s, knows no %s %s; after an upgrade, run "sudo systemctl restart lull"`,
		s.Version, r.Method, r.URL.Path)
}

// decode refuses unknown fields, lest an older agent drop a newer client's option in silence.
func decode(r *http.Request, body any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(body)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "cannot read the request: it is over %s; send less", model.FormatSize(maxBodyBytes))
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "cannot read the request: %v; use the lull command of the agent's own version", err)
	}
	return nil
}

func refuse(status int, format string, args ...any) *api.Error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func asRefusal(r *http.Request, err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		return refuse(http.StatusNotFound, "%v", err)
	case errors.Is(err, catalog.ErrUnavailable), errors.Is(err, catalog.ErrDenied): // a restored Consul denies for a moment
		return refuse(http.StatusServiceUnavailable, "%v", err)
	case errors.Is(err, context.Canceled):
		return refuse(http.StatusServiceUnavailable, "the agent is stopping; try again in a moment")
	}
	slog.Warn("cannot answer a request", "route", r.Pattern, "uid", callerOf(r).uid, "error", err)
	return refuse(http.StatusInternalServerError, "%v", err)
}
