package server

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"lull/api"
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
		{"GET /v1/openapi.yaml", anyoneAnywhere, api.StatusTime, describeRoutes},
		{"POST /v1/doctor", anyoneAnywhere, api.DoctorTime, s.doctor},
		{"GET /v1/hosts", anyone, api.RequestTime, s.hosts},
		{"DELETE /v1/hosts", adminOnly, api.RemoveTime, s.remove},
		{"PUT /v1/drains", adminOnly, api.RequestTime, s.drain},
		{"DELETE /v1/drains", adminOnly, api.RequestTime, s.undrain},
		{"POST /v1/jobs", anyone, api.SubmitTime, s.submit},
		{"POST /v1/bulks", anyone, api.SubmitTime, s.submitBulk},
		{"GET /v1/jobs", anyone, api.RequestTime, s.jobs},
		{"GET /v1/jobs/{id}", anyone, api.RequestTime, s.job},
		{"GET /v1/jobs/{id}/watch", anyone, api.WatchTime, s.watch},
		{"GET /v1/jobs/{id}/why", anyone, api.RequestTime, s.why},
		{"GET /v1/jobs/{id}/tasks", anyone, api.SubmitTime, s.tasks},
		{"GET /v1/jobs/{id}/output", ownerOrAdmin, api.OutputTime, s.output},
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
	}
}

// allRoutes has every group of routes.
func (s *server) allRoutes() []route {
	return slices.Concat(
		s.routes(),
		s.powerRoutes(),
		s.tokenRoutes(),
		s.homeRoutes(),
		s.eventRoutes(),
		s.farmRoutes(),
		s.historyRoutes(),
		s.metricsRoutes(),
		s.deskRoutes(),
		s.webRoutes(),
	)
}

// A stream is an answer that writes its own body.
type stream func(http.ResponseWriter)

// Each of a host's workers has a call under way most of the time, and must not crowd out its owner's commands.
const (
	syncPattern  = "POST /v1/farms/{id}/sync"
	syncsPerUser = 384
)

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, route := range s.allRoutes() {
		under := s.requests
		if route.pattern == syncPattern {
			under = newQuota(syncsPerUser)
		}
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(route, under, w, r) })
		method, path, _ := strings.Cut(route.pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			reply(w, r, nil, refuse(http.StatusMethodNotAllowed, "%s does not take %.20s; use %s", path, r.Method, strings.Join(allowed, " or ")))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { reply(w, r, nil, s.unknownRoute(r)) })
	return mux
}

func (s *server) unknownRoute(r *http.Request) error {
	return refuse(http.StatusNotFound, `the agent, version %s, knows no %s %s; after an upgrade, run "sudo systemctl restart lull"`,
		s.Version, r.Method, r.URL.EscapedPath())
}

func (s *server) serve(route route, under *quota, w http.ResponseWriter, r *http.Request) {
	// An error from here on means that the caller has gone, and there is no one to tell.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(route.limit + transferTime))
	if route.limit > api.SubmitTime {
		// Such a route may take a large upload.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(route.limit + transferTime))
	}
	uid := callerOf(r).uid
	if !under.take(uid) {
		w.Header().Set("Retry-After", "1")
		reply(w, r, nil, tooMany(under))
		return
	}
	defer under.release(uid)
	ctx, cancel := context.WithTimeout(r.Context(), route.limit)
	defer cancel()
	r = r.WithContext(ctx)
	answer, err := s.call(route, r)
	reply(w, r, answer, err)
}

func tooMany(under *quota) error {
	return refuse(http.StatusTooManyRequests, "cannot take the request: you have %d under way already; run fewer commands at once", under.limit)
}

func (s *server) call(route route, r *http.Request) (any, error) {
	err := s.admit(route.access, r)
	if err == nil && route.access == ownerOrAdmin {
		r, err = s.admitToJob(r)
	}
	if err != nil {
		return nil, err
	}
	return route.answer(r)
}

func reply(w http.ResponseWriter, r *http.Request, answer any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		refusal := refusalFor(r, err)
		w.WriteHeader(refusal.Status)
		answer = refusal
	}
	if write, ok := answer.(stream); ok {
		write(w)
		return
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *server) admit(access access, r *http.Request) error {
	switch {
	case access == anyoneAnywhere:
		return nil
	case s.Catalog == nil:
		return refuse(http.StatusPreconditionFailed,
			`%s is not a member of a cluster; start one with "sudo lull init", or join one with "sudo lull join"`, cmp.Or(s.Host, "this machine"))
	case access == adminOnly:
		return requireAdmin(r, "cannot manage the hosts: that is for admins")
	}
	return nil
}

// admitToJob gives a request from which namedJob has the job without another read.
func (s *server) admitToJob(r *http.Request) (*http.Request, error) {
	// A job's owner never changes, so this need not be part of the change's transaction.
	job, err := s.namedJob(r)
	r = r.WithContext(context.WithValue(r.Context(), admittedKey{}, job))
	if err != nil || job.Owner.UID == callerOf(r).uid {
		return r, err
	}
	deed := "change"
	if r.Method == http.MethodGet {
		deed = "see the tasks or output of"
	}
	return r, requireAdmin(r, fmt.Sprintf("cannot %s job %d: that is for its owner, %s, and for admins", deed, job.ID, job.Owner.Name))
}

func requireAdmin(r *http.Request, denial string) error {
	admin, err := callerOf(r).isAdmin(r.Context())
	if err != nil || admin {
		return err
	}
	return refuse(http.StatusForbidden, "%s; %s", denial, callerOf(r).adminRemedy())
}

func (s *server) status(*http.Request) (any, error) {
	return api.Status{Host: s.Host, Version: s.Version, Member: s.Catalog != nil, SiteConsul: s.SiteConsul}, nil
}

func describeRoutes(*http.Request) (any, error) {
	return stream(func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = io.WriteString(w, api.OpenAPI())
	}), nil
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

// decode refuses unknown fields, lest an older agent drop a newer client's option in silence.
func decode(r *http.Request, body any) error {
	text := bufio.NewReader(http.MaxBytesReader(nil, r.Body, maxBodyBytes))
	// Editors on Windows begin a file with a byte order mark.
	if first, _, err := text.ReadRune(); err == nil && first != '\ufeff' {
		_ = text.UnreadRune()
	}
	decoder := json.NewDecoder(text)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(body)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "cannot read the request: it is over %s; send less", model.FormatSize(maxBodyBytes))
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "cannot read the request: %v; see /v1/openapi.yaml, or use the lull command of the agent's own version", err)
	}
	return nil
}
