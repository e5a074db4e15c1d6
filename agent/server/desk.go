package server

import (
	"context"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/model"
)

// A Desk is this machine, for the person at it. It needs no Consul.
type Desk interface {
	Show() (api.Desk, error)
	// Seats reports whether the user is logged in at the machine's own screen.
	Seats(uid uint32) bool
	MaxAway() time.Duration
	// KeepAway replaces the user's own order.
	KeepAway(uid uint32, name string, length time.Duration) error
	// EndAway withdraws the orders of the users whom it is told to.
	EndAway(of func(uid uint32) bool) error
	// DoctorOf has a member check itself.
	DoctorOf(ctx context.Context, host model.Host) []model.Check
}

func (s *server) deskRoutes() []route {
	return []route{
		{"GET /v1/desk", anyone, api.RequestTime, s.atTheDesk(func(*http.Request) error { return nil })},
		{"PUT /v1/desk/away", anyone, api.RequestTime, s.atTheDesk(s.keepAway)},
		{"DELETE /v1/desk/away", anyone, api.RequestTime, s.atTheDesk(s.endAway)},
		{"POST /v1/hosts/doctor", adminOnly, api.DoctorTime, s.doctorOf},
	}
}

// atTheDesk keeps out callers who are not on this machine, and answers with the desk as act left it.
func (s *server) atTheDesk(act func(*http.Request) error) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		switch who := callerOf(r); {
		case who.token != nil:
			return nil, refuse(http.StatusForbidden, "cannot do that from outside the cluster: it is for the person at a machine; run it there")
		case r.Method != http.MethodGet && who.isJob():
			return nil, refuse(http.StatusForbidden, "cannot do that from within a job: it is for the person at a machine; run it there")
		}
		if err := act(r); err != nil {
			return nil, err
		}
		return s.Desk.Show()
	}
}

func (s *server) keepAway(r *http.Request) error {
	var order api.AwayOrder
	if err := decode(r, &order); err != nil {
		return err
	}
	who, most := callerOf(r), s.Desk.MaxAway()
	length := min(api.DefaultAway, most)
	switch asked := order.LengthSeconds; {
	case most == 0:
		return refuse(http.StatusForbidden, `cannot keep Lull away: max_away is 0 on %s; ask an admin, who can run "lull drain %[1]s"`, s.Host)
	case asked != 0 && asked < 1 || asked > most.Seconds():
		return refuse(http.StatusBadRequest, `cannot keep Lull away for that time; give one from 1s to %s (max_away), or ask an admin to run "lull drain %s"`, model.FormatTime(most), s.Host)
	case asked != 0:
		length = time.Duration(asked * float64(time.Second))
	}
	// A login over the network does not count, or one loop of ssh would empty the lab.
	if !s.Desk.Seats(who.uid) {
		if admin, err := who.isAdmin(r.Context()); err != nil {
			return err
		} else if !admin {
			return refuse(http.StatusForbidden, "cannot keep Lull away: you are not logged in at %s's own screen; log in there, or ask an admin", s.Host)
		}
	}
	return s.Desk.KeepAway(who.uid, who.name(r.Context()), length)
}

func (s *server) endAway(r *http.Request) error {
	who := callerOf(r)
	// Whatever the directory service does, people can end their own.
	admin, _ := who.isAdmin(r.Context())
	ended := false
	err := s.Desk.EndAway(func(uid uint32) bool {
		ends := admin || uid == who.uid
		ended = ended || ends
		return ends
	})
	if err != nil || ended {
		return err
	}
	desk, err := s.Desk.Show()
	if err != nil || len(desk.Away) == 0 {
		return err
	}
	return refuse(http.StatusForbidden, "cannot let Lull back: it is %s who keeps it away; ask them, or an admin", desk.Away[0].User)
}

func (s *server) doctorOf(r *http.Request) (any, error) {
	name := r.URL.Query().Get("host")
	hosts, err := s.Catalog.Hosts(r.Context())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(hosts, func(host model.Host) bool { return host.Name == name })
	if i < 0 {
		return nil, refuse(http.StatusNotFound, `there is no host %q; "lull hosts" lists them`, name)
	}
	return append([]model.Check{}, s.Desk.DoctorOf(r.Context(), hosts[i])...), nil
}
