package schedule_test

import (
	"strings"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

func TestOnlyTheEvictedPartMoves(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.run(model.Request{Ranks: 4})
	r.evict(1, 0, 1)
	r.placed(1, "desk3:2 desk2:2")
	r.is(1, model.JobMoving, "part 0 is on its way to desk3")
}

func TestAJobParksAfterTheGraceAndGetsAllItsHostsOrNone(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 4})
	r.evict(1, 0, 1)
	r.wait(parkAfter - time.Second)
	r.parking(1, false)
	r.wait(time.Second)
	r.parking(1, true)
	r.save(1, 1)
	r.plan()
	r.placed(1, "-:2 -:2")
	r.is(1, model.JobParked, "it needs 2 hosts at once")

	r.set(model.HostFree, 1)
	r.plan()
	r.placed(1, "desk1:2 desk2:2")
	r.parking(1, false)
}

func TestAPartGivesUpItsFavouriteHostIfAnotherFitsNowhereElse(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.desk(2).CRIU, r.desk(3).CRIU = 40200, 40200
	r.run(model.Request{Ranks: 4})
	r.set(model.HostInUse, 1, 2)
	r.save(1, 0)
	r.save(1, 1)
	r.Hosts = append(r.Hosts, desk(4, 2))
	r.plan()
	r.placed(1, "desk4:2 desk3:2")
}

func TestAnImageGoesOnlyWhereItCanBeRestored(t *testing.T) {
	for reason, spoil := range map[string]func(*model.Host){
		"its CPU cannot be compared": func(h *model.Host) { h.Facts.CPU = "old" },
		"has an older CRIU":          func(h *model.Host) { h.CRIU = 40101 },
		"does not meet its needs":    func(h *model.Host) { h.Roles = nil },
		"converging":                 func(h *model.Host) { h.State = model.HostConverging },
		"short of cores":             func(h *model.Host) { h.Offer.Cores = 1 },
		"short of memory":            func(h *model.Host) { h.Offer.MemBytes = gib / 2 },
		"short of disk space":        func(h *model.Host) { h.ImageRoomBytes = 0 },
	} {
		t.Run(reason, func(t *testing.T) {
			r := newRoom(t, 2, 2)
			for i := range r.Hosts {
				r.Hosts[i].Facts.CPU, r.Hosts[i].CRIU, r.Hosts[i].Roles = "new", 40201, []string{"ocean"}
			}
			r.run(model.Request{Ranks: 2, Needs: `"ocean" in roles`})
			spoil(r.desk(2))
			r.evict(1, 0, 1)
			r.is(1, model.JobMoving, "desk2: "+reason)
		})
	}
}

func TestAPartIsNotKeptOffItsHostByItsOwnImage(t *testing.T) {
	r := newRoom(t, 2)
	r.desk(1).ImageRoomBytes = gib
	r.run(model.Request{Ranks: 2})
	r.desk(1).ImageRoomBytes = 0
	r.evict(1, 0, 1)
	r.set(model.HostFree, 1)
	r.plan()
	r.placed(1, "desk1:2")
}

func TestFailedRestoresTryOtherHostsAndAreBounded(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.run(model.Request{Ranks: 2})
	r.evict(1, 0, 1)
	r.refuse(1, 0, "data.nc is gone", false)
	r.placed(1, "desk3:2")
	r.refuse(1, 0, "data.nc is gone", false)
	r.is(1, model.JobMoving, "desk2, desk3: data.nc is gone")
	r.wait(5 * time.Second)
	r.refuse(1, 0, "data.nc is gone", false)
	r.refuse(1, 0, "data.nc is gone", false)
	r.wait(time.Hour)
	r.is(1, model.JobFailed, `in 4 tries: data.nc is gone; its image is kept: put that right and run "lull resume 1"`)

	r.must(lifecycle.Resume(r.job(1), "ann", r.now))
	r.plan()
	r.placed(1, "desk2:2")
}

func TestAJobThatCannotStartFails(t *testing.T) {
	r := newRoom(t, 2)
	r.submit(model.Request{Ranks: 1})
	for range 4 {
		r.wait(5 * time.Second)
		r.refuse(1, 0, "no cgroup", false)
	}
	r.is(1, model.JobFailed, "part 0 could not start: no cgroup")
}

func TestAnUnfitHostIsAskedSeldomAndNeverFailsTheJob(t *testing.T) {
	r := newRoom(t, 2)
	r.submit(model.Request{Ranks: 1})
	for range 10 {
		r.wait(time.Minute)
		r.placed(1, "desk1:1")
		r.refuse(1, 0, "it has no account ann", true)
		r.wait(time.Minute)
		r.is(1, model.JobQueued, "desk1: it has no account ann")
	}
	if refusals := r.job(1).Parts[0].Refusals; len(refusals) != 1 {
		t.Errorf("the record keeps %v", refusals)
	}
}

// chased gives a job on desk1 or desk2 that was evicted once after each of the stays.
func chased(t *testing.T, stays ...time.Duration) *room {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 2})
	for i, stay := range stays {
		if i > 0 {
			r.wait(time.Hour)
			r.arrive(1)
		}
		r.wait(stay)
		r.set(model.HostFree, 2-i%2)
		r.evict(1, 0, 1+i%2)
	}
	return r
}

func TestAJobRestsAfterShortStays(t *testing.T) {
	const short = time.Second
	for name, c := range map[string]struct {
		stays []time.Duration
		rest  time.Duration
	}{
		"one":             {[]time.Duration{short}, 0},
		"two":             {[]time.Duration{short, short}, 30 * time.Second},
		"three":           {[]time.Duration{short, short, short}, time.Minute},
		"no end of them":  {make([]time.Duration, 20), 16 * time.Minute},
		"then a long one": {[]time.Duration{short, short, shortStay}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := chased(t, c.stays...)
			if c.rest > 0 {
				r.wait(c.rest - time.Second)
				r.placed(1, "-:2")
				r.is(1, r.job(1).State(), "rests for "+c.rest.String())
				r.wait(time.Second)
			}
			r.is(1, model.JobMoving, "on its way")
		})
	}
}

func TestAUsersMoveIsNotFollowedByARestForOldEvictions(t *testing.T) {
	r := chased(t, time.Second, time.Second)
	r.set(model.HostFree, 1, 2)
	r.wait(time.Minute)
	r.arrive(1)
	r.wait(time.Hour)
	r.must(lifecycle.Move(r.job(1), "", "", "ann", r.now))
	r.plan()
	r.save(1, 0)
	r.plan()
	r.is(1, model.JobMoving, "on its way")
}

func TestAUsersMoveIsGrantedOnlyWithRoom(t *testing.T) {
	for _, c := range []struct{ to, want, note string }{
		{"", "desk3:2", ""},
		{"desk4", "desk4:2", ""},
		{"desk2", "", "desk2: in use"},
		{"desk1", "", "desk1: has a part of this job"},
		{"desk9", "", `"lull hosts"`},
	} {
		t.Run("to "+c.to, func(t *testing.T) {
			r := newRoom(t, 2, 2, 2, 2)
			r.run(model.Request{Ranks: 2})
			r.set(model.HostInUse, 2)
			r.must(lifecycle.Move(r.job(1), "", c.to, "ann", r.now))
			r.plan()
			move, history := r.job(1).Parts[0].Move, r.job(1).History
			if last := history[len(history)-1].Text; (move != nil && move.Granted) != (c.want != "") || !strings.Contains(last, c.note) {
				t.Fatalf("the move is %+v: %s", move, last)
			}
			if c.want != "" {
				r.save(1, 0)
				r.plan()
				r.placed(1, c.want)
			}
		})
	}
}

func TestTheRoomForAGrantedMoveIsNotGivenAway(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	for id := 1; id <= 2; id++ {
		r.run(model.Request{Ranks: 2})
	}
	for id := 1; id <= 2; id++ {
		r.must(lifecycle.Move(r.job(id), "", "desk3", "ann", r.now))
	}
	r.plan()
	r.submit(model.Request{Ranks: 2})
	r.plan()
	if move := r.job(2).Parts[0].Move; move != nil {
		t.Errorf("the second move is %+v", move)
	}
	r.save(1, 0)
	r.plan()
	r.placed(1, "desk3:2")
	r.placed(3, "desk1:2")
}

func TestSilenceAloneNeverEndsAJob(t *testing.T) {
	r := newRoom(t, 2)
	r.run(model.Request{Ranks: 2, TimeLimit: time.Hour})
	r.set(model.HostDown, 1)
	r.plan()
	r.wait(7 * 24 * time.Hour)
	r.is(1, model.JobSuspended, "desk1, which has part 0, is down")
	r.set(model.HostWorking, 1)
	r.plan()
	r.is(1, model.JobRunning, "")
	if ran := r.job(1).RunTime(r.now); ran != 0 {
		t.Errorf("it counts %s of the silence as running", ran)
	}
}

func TestTheOtherPartsParkOnceAHostHasBeenSilentForAWhile(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.run(model.Request{Ranks: 4})
	r.set(model.HostDown, 2)
	r.plan()
	r.wait(29 * time.Second)
	r.parking(1, false)
	r.wait(time.Second)
	r.parking(1, true)
	r.save(1, 0)
	r.wait(time.Hour)
	r.placed(1, "-:2 desk2:2")
}

func TestASilentHostLosesItsOfferAndKeepsItsImage(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.run(model.Request{Ranks: 2})
	r.evict(1, 0, 1)
	r.set(model.HostDown, 2)
	r.plan()
	r.placed(1, "desk3:2")
	r.set(model.HostDown, 1, 3)
	r.set(model.HostFree, 2)
	r.wait(time.Hour)
	r.is(1, model.JobParked, "the image of part 0 is on desk1, which is down")
}

func TestSuccessWaitsForTheWordOfASilentHost(t *testing.T) {
	ended := func(outcome model.Outcome) lifecycle.Report {
		return lifecycle.Report{State: model.PartEnded, Outcome: &outcome}
	}
	for want, then := range map[model.JobState]func(*room){
		model.JobDone:      func(r *room) { r.report(1, 1, ended(lifecycle.Exit(0))) },
		model.JobFailed:    func(r *room) { r.report(1, 1, ended(model.Outcome{State: model.JobFailed})) },
		model.JobCancelled: func(r *room) { r.must(lifecycle.Cancel(r.job(1), "ann", r.now)) },
	} {
		r := newRoom(t, 2, 2)
		r.run(model.Request{Ranks: 4})
		r.set(model.HostDown, 2)
		r.report(1, 0, ended(lifecycle.Exit(0)))
		r.wait(time.Hour)
		r.is(1, model.JobRunning, "exited with 0, but desk2 is down")
		then(r)
		r.plan()
		r.is(1, want, "")
	}
}

func TestACancelledJobEndsWithoutItsSilentHost(t *testing.T) {
	r := newRoom(t, 2)
	r.run(model.Request{Ranks: 2})
	r.set(model.HostDown, 1)
	r.must(lifecycle.Cancel(r.job(1), "ann", r.now))
	r.plan()
	r.is(1, model.JobCancelled, "cancelled by ann")
}

func TestAJobFailsWhenAHostLeavesTheClusterWithItsPartOrImage(t *testing.T) {
	for _, saved := range []bool{false, true} {
		r := newRoom(t, 2)
		r.run(model.Request{Ranks: 2})
		if saved {
			r.evict(1, 0, 1)
		}
		r.Hosts = []model.Host{desk(2, 2)}
		r.plan()
		r.is(1, model.JobFailed, "part 0 was lost: desk1 has left the cluster")
	}
}

func TestAPartThatCannotBeSavedIsTheReasonWhileTheOthersPark(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 4})
	r.set(model.HostInUse, 2)
	r.report(1, 1, lifecycle.Report{State: model.PartSuspended, Departures: 1, Reason: "it holds a GPU"})
	r.wait(parkAfter)
	r.parking(1, true)
	r.save(1, 0)
	r.plan()
	r.is(1, model.JobSuspended, "it holds a GPU")
}
