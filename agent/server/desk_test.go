package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/catalog"
)

const seatedUID, remoteUID = 4001, 4002

// A notedDesk keeps the orders that get past the routes.
type notedDesk struct {
	Desk
	most   time.Duration
	orders map[uint32]time.Duration
}

func (d *notedDesk) Seats(uid uint32) bool  { return uid == seatedUID }
func (d *notedDesk) MaxAway() time.Duration { return d.most }

func (d *notedDesk) Show() (desk api.Desk, _ error) {
	for uid := range d.orders {
		desk.Away = append(desk.Away, api.Away{User: fmt.Sprint(uid)})
	}
	return desk, nil
}

func (d *notedDesk) KeepAway(uid uint32, _ string, length time.Duration) error {
	d.orders[uid] = length
	return nil
}

func (d *notedDesk) EndAway(of func(uint32) bool) error {
	maps.DeleteFunc(d.orders, func(uid uint32, _ time.Duration) bool { return of(uid) })
	return nil
}

func TestWhoMayKeepLullAwayAndForHowLong(t *testing.T) {
	pid := int32(os.Getpid())
	seated, remote, root := caller{uid: seatedUID, gid: seatedUID, pid: pid}, caller{uid: remoteUID, gid: remoteUID, pid: pid}, caller{pid: pid}
	bearer := caller{uid: seatedUID, pid: pid, token: &catalog.Token{Admin: true}}
	desk := &notedDesk{orders: map[uint32]time.Duration{}}
	s := &server{Config: Config{Host: "desk1", Desk: desk}}
	const look, keep, end = 0, 1, 2
	for _, step := range []struct {
		who          caller
		route        int
		most         time.Duration
		body         string
		status       int
		says, orders string
	}{
		{seated, keep, 0, `{}`, 403, "max_away is 0", "map[]"},
		{remote, keep, time.Hour, `{}`, 403, "own screen", "map[]"},
		{bearer, keep, time.Hour, `{}`, 403, "outside the cluster", "map[]"},
		{bearer, look, time.Hour, ``, 403, "outside the cluster", "map[]"},
		{caller{uid: seatedUID, pid: -1}, keep, time.Hour, `{}`, 403, "within a job", "map[]"},
		{seated, keep, time.Hour, `{"length_s": 3601}`, 400, "from 1s to 1h", "map[]"},
		{seated, keep, time.Hour, `{"length_s": -5}`, 400, "from 1s to 1h", "map[]"},
		{seated, keep, time.Hour, `{"length_s": 1e300}`, 400, "from 1s to 1h", "map[]"},
		{seated, keep, time.Hour, `{}`, 0, "", "map[4001:1h0m0s]"},
		{seated, keep, 12 * time.Hour, `{}`, 0, "", "map[4001:4h0m0s]"},
		{remote, end, time.Hour, ``, 403, "it is 4001 who", "map[4001:4h0m0s]"},
		{bearer, end, time.Hour, ``, 403, "outside the cluster", "map[4001:4h0m0s]"},
		{root, keep, time.Hour, `{"length_s": 60}`, 0, "", "map[0:1m0s 4001:4h0m0s]"},
		{seated, end, time.Hour, ``, 0, "", "map[0:1m0s]"},
		{seated, keep, time.Hour, `{"length_s": 1}`, 0, "", "map[0:1m0s 4001:1s]"},
		{root, end, time.Hour, ``, 0, "", "map[]"},
		{remote, end, time.Hour, ``, 0, "", "map[]"},
	} {
		desk.most = step.most
		route := s.deskRoutes()[step.route]
		method, path, _ := strings.Cut(route.pattern, " ")
		_, err := route.answer(httptest.NewRequestWithContext(context.WithValue(t.Context(), callerKey{}, step.who), method, path, strings.NewReader(step.body)))
		got := &api.Error{}
		if err != nil && !errors.As(err, &got) {
			got = &api.Error{Status: http.StatusInternalServerError}
		}
		if got.Status != step.status || !strings.Contains(got.Message, step.says) || fmt.Sprint(desk.orders) != step.orders {
			t.Fatalf("%+v: got %d, %v, and the orders %v", step, got.Status, err, desk.orders)
		}
	}
}
