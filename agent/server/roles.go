package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/model"
)

// Roles takes archives of roles. An error that has Lines is the roles' own fault.
type Roles interface {
	Push(ctx context.Context, archive io.Reader, by, message string) (model.Revision, error)
	Preview(ctx context.Context, archive io.Reader) ([]model.Preview, error)
}

func (s *server) pushRoles(r *http.Request) (any, error) {
	message := r.URL.Query().Get("message")
	if len(message) > api.MaxReasonBytes {
		return nil, refuse(http.StatusBadRequest, "--message is over %d bytes; shorten it", api.MaxReasonBytes)
	}
	revision, err := s.Roles.Push(r.Context(), r.Body, callerOf(r).name(r.Context()), message)
	return revision, refuseMistakes(err)
}

func (s *server) previewRoles(r *http.Request) (any, error) {
	previews, err := s.Roles.Preview(r.Context(), r.Body)
	return previews, refuseMistakes(err)
}

func refuseMistakes(err error) error {
	var mistakes interface{ Lines() []string }
	if !errors.As(err, &mistakes) {
		return err
	}
	return api.Mistakes(mistakes.Lines())
}

func (s *server) rollBackRoles(r *http.Request) (any, error) {
	var order api.Rollback
	if err := decode(r, &order); err != nil {
		return nil, err
	}
	by := callerOf(r).name(r.Context())
	record, err := s.Catalog.UpdateRollout(r.Context(), func(record *model.Rollout) error {
		if err := record.RollBack(order.Revision, by, time.Now()); err != nil {
			return refuse(http.StatusNotFound, "cannot roll back: %v", err)
		}
		return nil
	})
	return record.Latest(), err
}

func (s *server) revisions(r *http.Request) (any, error) {
	record, err := s.Catalog.Rollout(r.Context())
	if err != nil {
		return nil, err
	}
	return paged(r, record.Revisions, func(revision model.Revision) string { return cursorAfter(revision.Number) })
}

func (s *server) rolesStatus(r *http.Request) (any, error) {
	record, recordErr := s.Catalog.Rollout(r.Context())
	hosts, hostsErr := s.Catalog.Hosts(r.Context())
	standings, standingsErr := s.Catalog.Standings(r.Context())
	admin, adminErr := callerOf(r).isAdmin(r.Context())
	status := api.RolesStatus{Revision: record.Latest().Number, Halted: record.Halt(), Hosts: []model.Standing{}}
	for _, host := range hosts {
		standing := model.Standing{Host: host.Name}
		if i := slices.IndexFunc(standings, func(s model.Standing) bool { return s.Host == host.Name }); i >= 0 {
			standing = standings[i]
		}
		if !admin {
			// They quote the output of commands.
			standing.Failures, standing.Warnings = nil, nil
		}
		status.Hosts = append(status.Hosts, standingView(standing, host, status.Revision))
	}
	return status, cmp.Or(recordErr, hostsErr, standingsErr, adminErr)
}

// standingView speaks for a host whose own record is out of date.
func standingView(standing model.Standing, host model.Host, latest int) model.Standing {
	settled := standing.Aim == latest && (standing.State == model.RolesCurrent || standing.State == model.RolesFailed)
	switch {
	case latest == 0:
		standing.State, standing.Reason = model.RolesWaiting, `there are no roles yet; publish some with "lull roles push"`
	case host.State == model.HostDown && !settled:
		standing.State, standing.Reason = model.RolesWaiting, "it is down, and catches up when it is back"
	case host.State == model.HostAsleep && !settled:
		standing.State, standing.Reason = model.RolesWaiting, "it is asleep, and will be woken"
	case standing.Aim != latest:
		standing.State, standing.Reason = model.RolesWaiting, `it looks at the revision once any run or command in hand has ended`
	}
	standing.Changed, standing.Warnings = append([]string{}, standing.Changed...), append([]string{}, standing.Warnings...)
	standing.Failures = append([]model.ResourceResult{}, standing.Failures...)
	return standing
}
