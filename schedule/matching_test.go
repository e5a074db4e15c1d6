package schedule_test

import (
	"fmt"
	"testing"
	"time"

	"lull/model"
	"lull/schedule"
)

func (r *room) label(name string, values ...string) {
	for i, value := range values {
		if r.Hosts[i].Labels == nil {
			r.Hosts[i].Labels = map[string]string{}
		}
		r.Hosts[i].Labels[name] = value
	}
}

func (r *room) speeds(speeds ...int) {
	for i, speed := range speeds {
		r.Hosts[i].Facts.Speed = speed
	}
}

func TestHostsAreChosenByTheirFacts(t *testing.T) {
	rooms := func(r *room) { r.label("room", "a", "b", "", "b", "a") }
	inA, inB := `labels.room == "a"`, `labels.room == "b"`
	for name, c := range map[string]struct {
		arrange func(*room)
		request model.Request
		want    string
	}{
		"a preference":              {rooms, model.Request{Ranks: 4, Prefers: inB}, "desk2:2 desk4:2"},
		"as much of it as there is": {rooms, model.Request{Ranks: 6, Prefers: inB}, "desk2:2 desk4:2 desk1:2"},
		"hosts that are alike":      {rooms, model.Request{Ranks: 4, Same: "labels.room"}, "desk1:2 desk5:2"},
		"too few that are alike":    {rooms, model.Request{Ranks: 6, Same: "labels.room"}, ""},
		"ranks per host":            {rooms, model.Request{Ranks: 2, PerHost: 1}, "desk1:1 desk5:1"},
		"a group leaves another its only hosts": {rooms, model.Request{
			Ranks: 5, Hosts: 4, Groups: []model.Group{{Hosts: 1, PerHost: 2}, {Hosts: 1, PerHost: 1, Needs: inB}, {Hosts: 2, PerHost: 1, Needs: inA}},
		}, "desk3:2 desk2:1 desk5:1 desk1:1"},
		"like speed, and not the one fast host": {func(r *room) { r.speeds(50, 200, 100, 52, 95) }, model.Request{Ranks: 4}, "desk3:2 desk5:2"},
		"as few slow hosts as will do":          {func(r *room) { r.speeds(50, 200, 100, 20, 140) }, model.Request{Ranks: 6, TimeLimit: time.Hour}, "desk2:2 desk5:2 desk3:2"},
		"one switch":                            {func(r *room) { r.label("switch", "x", "y", "z", "y") }, model.Request{Ranks: 4}, "desk2:2 desk4:2"},
		"like speed before one switch": {func(r *room) {
			r.label("switch", "x", "x", "z")
			r.speeds(100, 50, 100, 10, 20)
		}, model.Request{Ranks: 4}, "desk1:2 desk3:2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoom(t, 2, 2, 2, 2, 2)
			c.arrange(r)
			r.submit(c.request)
			r.plan()
			r.placed(1, c.want)
			if fits := schedule.CouldEverFit(r.job(1).Request, r.Hosts); fits != (c.want != "") {
				t.Errorf("CouldEverFit is %t", fits)
			}
		})
	}
}

func TestLongJobsGoWhereNoOneComesAndShortOnesWhereItIsFast(t *testing.T) {
	r := newRoom(t, 1, 1, 1, 1)
	r.speeds(200, 100, 100, 100)
	for i, idle := range []time.Duration{time.Minute, 100 * time.Hour, time.Hour, 30 * time.Hour} {
		r.Hosts[i].IdleSince = noon.Add(-idle)
	}
	r.desk(2).LoggedIn = true
	r.submit(model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 1, TimeLimit: 10 * time.Minute})
	r.submit(model.Request{Ranks: 1, TimeLimit: 48 * time.Hour})
	r.plan()
	for i, want := range []string{"desk4:1", "desk1:1", "desk3:1"} {
		r.placed(i+1, want)
	}
}

func TestAPartThatMovesKeepsToItsGroupAndItsLike(t *testing.T) {
	r := newRoom(t, 1, 1, 1, 1, 1)
	r.label("room", "a", "a", "b", "a", "a")
	r.label("kind", "new", "old", "old", "new", "old")
	r.run(model.Request{Ranks: 2, Hosts: 2, Same: "labels.room", Groups: []model.Group{{Hosts: 1, PerHost: 1}, {Hosts: 1, PerHost: 1, Needs: `labels.kind == "old"`}}})
	if got := fmt.Sprint(schedule.Destinations(*r.job(1), 1, r.Hosts)); got != "[desk5]" {
		t.Errorf("part 1 can move to %s", got)
	}
	r.evict(1, 1, 2)
	r.placed(1, "desk1:1 desk5:1")
}

func TestAParkedJobMayGoToAnotherSetOfLikeHosts(t *testing.T) {
	r := newRoom(t, 1, 1, 1, 1)
	r.label("room", "a", "a", "b", "b")
	r.run(model.Request{Ranks: 2, Same: "labels.room"})
	r.evict(1, 0, 1)
	r.is(1, model.JobMoving, "desk3, desk4: unlike its other hosts in labels.room")
	r.wait(parkAfter)
	r.settle()
	r.placed(1, "desk3:1 desk4:1")
}

func TestAJobThatParksWaitsForItsOwnHosts(t *testing.T) {
	r := newRoom(t, 1, 1, 1)
	r.run(model.Request{Ranks: 2, OnEvict: model.Eviction{Kind: model.EvictPark}})
	r.evict(1, 0, 1)
	r.settle()
	r.is(1, model.JobParked, "--on-evict park")
	r.set(model.HostFree, 1)
	r.settle()
	r.placed(1, "desk1:1 desk2:1")
}

func TestOnlyTheSleepingHostsThatWorkNeedsAreWoken(t *testing.T) {
	r := newRoom(t, 2, 2, 2, 2, 2)
	r.set(model.HostAsleep, 1, 2, 3, 4)
	r.submit(model.Request{Ranks: 4})
	r.submit(model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 1})
	r.plan()
	r.is(1, model.JobQueued, "it waits for desk1 to wake")
	if got := fmt.Sprint(r.decision.Wanted); got != "[desk1 desk2 desk5]" {
		t.Errorf("the plan wants %s", got)
	}
	r.set(model.HostFree, 1, 2)
	r.settle()
	r.running("1 2 3")
}
