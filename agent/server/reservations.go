package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/catalog"
	"lull/model"
	"lull/model/needs"
)

func (s *server) reservations(r *http.Request) (any, error) {
	all, err := s.Catalog.Reservations(r.Context())
	if err != nil {
		return nil, err
	}
	hosts, err := s.Catalog.Hosts(r.Context())
	if err != nil {
		return nil, err
	}
	var jobs []model.Job
	if slices.ContainsFunc(all, func(one model.Reservation) bool { return len(one.Held) > 0 }) {
		jobs, err = s.Catalog.Jobs(r.Context())
	}
	if err != nil {
		return nil, err
	}
	views := make([]api.Reservation, len(all))
	for i, one := range all {
		views[i] = reservationView(one, hosts, jobs, time.Now())
	}
	return paged(r, views, func(view api.Reservation) string { return view.Name })
}

func (s *server) reserve(r *http.Request) (any, error) {
	var booking api.Booking
	if err := decode(r, &booking); err != nil {
		return nil, err
	}
	hosts, err := s.Catalog.Hosts(r.Context())
	if err != nil {
		return nil, err
	}
	reservation, err := newReservation(booking, hosts, time.Now())
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot reserve the hosts: %v", err)
	}
	if err := checkUsers(r.Context(), reservation.Users); err != nil {
		return nil, err
	}
	reservation.By = callerOf(r).name(r.Context())
	for err = catalog.ErrConflict; errors.Is(err, catalog.ErrConflict); {
		if reservation.Name, err = s.freeName(r.Context(), booking.Name); err == nil {
			err = s.Catalog.StoreReservation(r.Context(), reservation)
		}
	}
	return reservationView(reservation, hosts, nil, time.Now()), err
}

// newReservation refuses a booking that could not be met even if every host were up.
func newReservation(b api.Booking, hosts []model.Host, now time.Time) (model.Reservation, error) {
	if err := b.Validate(); err != nil {
		return model.Reservation{}, err
	}
	r := model.Reservation{
		Count: b.Count, Hosts: distinct(b.Hosts), Needs: b.Needs, Start: cmp.Or(b.Start, now), Length: b.Length(), Every: b.Every,
		LetFinish: b.LetFinish, Users: distinct(b.Users),
	}
	if r.Every.Text != "" {
		// A class that is under way has its hosts at once.
		if b.Start.IsZero() && r.Every.Interval() == 0 {
			r.Start = now.Add(1 - r.Length)
		}
		r.Start = r.Every.First(r.Start)
		if r.Every.Next(r.Start, r.Start).Sub(r.Start) < r.Length {
			return r, errors.New("each spell would last into the next; shorten --time")
		}
	}
	if r.Length > 0 && !r.Start.Add(r.Length).After(now) {
		return r, errors.New("it would be over already; give a later --begin or a longer --time")
	}
	return r, checkReservable(r, hosts)
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func checkReservable(r model.Reservation, hosts []model.Host) error {
	for _, name := range r.Hosts {
		if i := slices.IndexFunc(hosts, func(host model.Host) bool { return host.Name == name }); i < 0 {
			return fmt.Errorf(`there is no host %q; "lull hosts" lists them`, name)
		} else if hosts[i].Offer.Cores == 0 {
			return fmt.Errorf("%s takes no jobs, and so has none to be kept clear of; leave it out", name)
		}
	}
	eligible, err := reservable(r, hosts)
	switch {
	case err != nil:
		return fmt.Errorf("cannot use --needs: %w", err)
	case len(eligible) == 0:
		return errors.New(`no host that takes jobs would do; "lull hosts --needs" tries an expression out`)
	case len(eligible) < r.Count:
		return fmt.Errorf("it asks for %d hosts, and the lab has only %d that would do; lower --hosts", r.Count, len(eligible))
	}
	return nil
}

// reservable gives the hosts that a reservation could hold.
func reservable(r model.Reservation, hosts []model.Host) ([]model.Host, error) {
	if len(r.Hosts) > 0 {
		hosts = named(hosts, r.Hosts...)
	}
	wanted, err := needs.Parse(r.Needs)
	return wanted.Filter(offering(hosts)), err
}

func checkUsers(ctx context.Context, users []string) error {
	if len(users) == 0 {
		return nil
	}
	accounts, err := getent(ctx, "passwd", append([]string{"--"}, users...)...)
	for _, user := range users {
		if err == nil && !strings.Contains("\n"+accounts, "\n"+user+":") {
			return refuse(http.StatusBadRequest, "cannot reserve the hosts: there is no user %q; give login names to --users", user)
		}
	}
	return err
}

// freeName gives the wanted name, or if that is empty the first of r1, r2 and so on that is free.
func (s *server) freeName(ctx context.Context, wanted string) (string, error) {
	all, err := s.Catalog.Reservations(ctx)
	taken := func(name string) bool {
		return slices.ContainsFunc(all, func(other model.Reservation) bool { return other.Name == name })
	}
	switch {
	case len(all) >= api.MaxReservations:
		return "", refuse(http.StatusConflict, `cannot reserve the hosts: there are %d reservations, which is the limit; end one with "lull reserve cancel NAME"`, len(all))
	case taken(wanted):
		return "", refuse(http.StatusConflict, `cannot reserve the hosts: there is a reservation %s already; give another --name, or run "lull reserve cancel %[1]s" first`, wanted)
	}
	for n := 1; wanted == "" || taken(wanted); n++ {
		wanted = fmt.Sprint("r", n)
	}
	return wanted, err
}

func (s *server) unreserve(r *http.Request) (any, error) {
	name := r.URL.Query().Get("name")
	for {
		all, err := s.Catalog.Reservations(r.Context())
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(all, func(one model.Reservation) bool { return one.Name == name })
		if i < 0 {
			return nil, refuse(http.StatusNotFound, `there is no reservation %q; "lull reserve" lists them`, name)
		}
		if err := s.Catalog.DeleteReservation(r.Context(), all[i]); !errors.Is(err, catalog.ErrConflict) {
			return reservationView(all[i], nil, nil, time.Now()), err
		}
	}
}
