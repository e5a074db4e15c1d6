package server

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/needs"
)

func (s *server) hosts(r *http.Request) (any, error) {
	hosts, err := s.Catalog.Hosts(r.Context())
	if err == nil {
		hosts, err = meeting(r.URL.Query().Get("needs"), hosts)
	}
	if err != nil {
		return nil, err
	}
	reservations, err := s.Catalog.Reservations(r.Context())
	if err != nil {
		return nil, err
	}
	return paged(r, hostViews(hosts, reservations), func(host api.Host) string { return host.Name })
}

func hostViews(hosts []model.Host, reservations []model.Reservation) []api.Host {
	reasons := reservedHosts(reservations, time.Now())
	views := make([]api.Host, len(hosts))
	for i, host := range hosts {
		if reason := reasons[host.Name]; reason != "" && host.TakesJobs() {
			if host.Reason = reason; host.State == model.HostFree {
				host.State = model.HostDrained
			}
		}
		views[i] = hostView(host)
	}
	return views
}

func meeting(expression string, hosts []model.Host) ([]model.Host, error) {
	wanted, err := needs.Parse(expression)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot use --needs: %v", err)
	}
	return wanted.Filter(hosts), nil
}

func (s *server) remove(r *http.Request) (any, error) {
	host, force := r.URL.Query().Get("host"), r.URL.Query().Get("force") == "true"
	var err error
	if !force && host != s.Host {
		err = s.checkUnneeded(r.Context(), host)
	}
	if err == nil {
		err = s.Remove(r.Context(), host)
	}
	if err == nil {
		return struct{}{}, nil
	}
	refusal := asRefusal(r, err)
	return nil, refuse(refusal.Status, "cannot remove %s: %s", host, refusal.Message)
}

// checkUnneeded says why a host should stay, if it should.
func (s *server) checkUnneeded(ctx context.Context, name string) error {
	hosts, err := s.Catalog.Hosts(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(hosts, func(host model.Host) bool { return host.Name == name && host.State != model.HostDown }) {
		return refuse(http.StatusConflict, `it is up, or asleep; run "sudo lull leave" there, or give --force`)
	}
	jobs, err := s.Catalog.Jobs(ctx)
	for _, job := range jobs {
		if job.DependsOn(name, hosts) {
			return refuse(http.StatusConflict, "job %d has a part, or the only copy of an image, there; bring the host back, or give --force to lose that work", job.ID)
		}
	}
	return err
}

func (s *server) drain(r *http.Request) (any, error) {
	var order api.Drain
	if err := decode(r, &order); err != nil {
		return nil, err
	}
	if len(order.Reason) > api.MaxReasonBytes {
		return nil, refuse(http.StatusBadRequest, "--reason is over %d bytes; shorten it", api.MaxReasonBytes)
	}
	reason := api.DrainedBy + callerOf(r).name(r.Context())
	if given := strings.TrimSpace(order.Reason); given != "" {
		reason += ": " + given
	}
	return s.setDrain(r, reason)
}

func (s *server) undrain(r *http.Request) (any, error) { return s.setDrain(r, "") }

func (s *server) setDrain(r *http.Request, reason string) (any, error) {
	host := r.URL.Query().Get("host")
	if err := s.checkHost(r.Context(), host); err != nil {
		return nil, err
	}
	return api.Drain{Reason: reason}, s.Catalog.SetDrain(r.Context(), host, reason)
}

func (s *server) checkHost(ctx context.Context, name string) error {
	hosts, err := s.Catalog.Hosts(ctx)
	if err == nil && !slices.ContainsFunc(hosts, func(host model.Host) bool { return host.Name == name }) {
		return refuse(http.StatusNotFound, `there is no host %q; "lull hosts" lists them`, name)
	}
	return err
}
