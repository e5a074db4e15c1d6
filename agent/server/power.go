package server

import (
	"context"
	"net/http"
	"slices"

	"lull/api"
)

// Power puts the lab's hosts to sleep and wakes them.
type Power interface {
	Status(ctx context.Context) ([]api.Power, error)
	Wake(ctx context.Context, host, admin string) error
	Sleep(ctx context.Context, host string) error
}

func (s *server) powerRoutes() []route {
	return []route{
		{"GET /v1/power", anyone, api.RequestTime, s.power},
		{"POST /v1/power/wake", adminOnly, api.RequestTime, s.wake},
		{"POST /v1/power/sleep", adminOnly, api.SleepTime, s.sleep},
	}
}

func (s *server) power(r *http.Request) (any, error) {
	hosts, err := s.Power.Status(r.Context())
	if err != nil {
		return nil, err
	}
	return paged(r, hosts, func(host api.Power) string { return host.Name })
}

func (s *server) wake(r *http.Request) (any, error) {
	if err := s.Power.Wake(r.Context(), r.URL.Query().Get("host"), callerOf(r).name(r.Context())); err != nil {
		return nil, err
	}
	return s.powerOfNamed(r)
}

func (s *server) sleep(r *http.Request) (any, error) {
	if err := s.Power.Sleep(r.Context(), r.URL.Query().Get("host")); err != nil {
		return nil, err
	}
	return s.powerOfNamed(r)
}

func (s *server) powerOfNamed(r *http.Request) (any, error) {
	hosts, err := s.Power.Status(r.Context())
	if err != nil {
		return nil, err
	}
	name := r.URL.Query().Get("host")
	i := slices.IndexFunc(hosts, func(host api.Power) bool { return host.Name == name })
	if i < 0 {
		return nil, refuse(http.StatusNotFound, "%s has just left the cluster", name)
	}
	return hosts[i], nil
}
