package agent

import (
	"testing"
	"time"

	"lull/agent/rollout"
	"lull/host/away"
	"lull/host/presence"
	"lull/model"
)

func TestKeepingLullAwayIsLikeALoginAndNeedsNoConsul(t *testing.T) {
	a := &agent{status: newStatus(Config{TakeJobs: true}, model.Host{})}
	var forParts, forRoles string
	a.status.onTaken = func(reason string) { forParts = reason }
	a.status.onDesk = func(desk rollout.Desk) { forRoles = desk.InUse }
	a.status.powerOf = func(conditions) *model.Power { return nil }
	a.status.change(func(s *conditions) {
		s.desk, s.test, s.away = &presence.Status{}, &testResult{}, []away.Order{{User: "ada", Until: time.Date(2030, 1, 1, 14, 0, 0, 0, time.Local)}}
	})
	const want = "ada keeps Lull away until 2030-01-01 14:00:00"
	if host, complete := a.status.record(nil); host.State != model.HostInUse || host.Reason != want || complete || forParts != want || forRoles != want {
		t.Errorf("the record is %+v; the parts heard %q, and the roles %q", host, forParts, forRoles)
	}
	a.status.change(func(s *conditions) { s.away = nil })
	if host, _ := a.status.record(nil); host.State != model.HostFree || forParts+forRoles != "" {
		t.Errorf("afterwards the record is %+v; the parts heard %q, and the roles %q", host, forParts, forRoles)
	}
}
