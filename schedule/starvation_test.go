package schedule_test

import (
	"slices"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

func (r *room) endAfter(work time.Duration, owner string) {
	for i := range r.Jobs {
		if j := &r.Jobs[i]; j.Owner.Name == owner && j.AllRunning() && j.RunTime(r.now) >= work {
			lifecycle.End(j, lifecycle.Exit(0), r.now)
		}
	}
	r.obey()
}

func (r *room) topUp(owner string, n int, request model.Request) {
	for _, j := range r.Jobs {
		if j.Owner.Name == owner && len(j.Parts) == 0 && !j.Over() {
			n--
		}
	}
	r.flood(owner, max(n, 0), request)
}

func TestHoldingAndReleasingGainsNoPlace(t *testing.T) {
	r := newRoom(t, 1)
	for id := 1; id <= 5; id++ {
		r.submitAs("eve", model.Request{Ranks: 1, TimeLimit: 14 * time.Minute})
		r.apply(schedule.Plan(r.snapshot(), r.now))
		r.must(lifecycle.Hold(r.job(id), "eve", r.now)) // offered, never ran
		r.calm()
	}
	r.Usage.CoreSeconds = map[string]float64{"eve": 1e9}
	r.submitAs("bob", model.Request{Ranks: 1})
	for id := 1; id <= 5; id++ {
		r.must(lifecycle.Release(r.job(id), "eve", false, r.now))
	}
	r.calm()
	r.running("6")
}

func TestParkingAndResumingGainsNoPlace(t *testing.T) {
	r := newRoom(t, 2)
	for id := 1; id <= 5; id++ {
		r.submitAs("eve", model.Request{Ranks: 2})
		r.calm()
		r.must(lifecycle.Park(r.job(id), "eve", r.now))
		r.save(id, 0)
		r.calm()
	}
	r.Usage.CoreSeconds = map[string]float64{"eve": 1e9}
	r.submitAs("bob", model.Request{Ranks: 2})
	for id := 1; id <= 5; id++ {
		r.must(lifecycle.Resume(r.job(id), "eve", r.now))
	}
	r.calm()
	r.running("6")
}

func TestAPreemptedJobKeepsToItsOwnersLimit(t *testing.T) {
	r := newRoom(t, 1, 1, 1, 1, 1)
	r.sharing().MaxCores = map[string]int{"bob": 2}
	r.flood("bob", 2, model.Request{Ranks: 2})
	r.calm()
	r.placed(1, "desk1:1 desk2:1")
	j := r.submitAs("root", model.Request{Ranks: 1, Priority: 9})
	j.Favoured, j.OnlyHost = true, "desk1"
	r.calm()
	if r.job(1).AllRunning() && r.job(2).AllRunning() {
		t.Error("bob runs on 4 cores, with max_cores 2")
	}
}

func TestJobsThatCannotBePreemptedDoNotPassAWideOneEveryDay(t *testing.T) {
	r := newRoom(t, 1, 1)
	r.set(model.HostInUse, 2)
	r.submitAs("bob", model.Request{Ranks: 2, TimeLimit: time.Hour})
	for range 30 * 24 {
		if h := r.now.Hour(); h >= 9 && h < 17 {
			r.set(model.HostInUse, 2)
		} else {
			r.set(model.HostFree, 2)
		}
		r.topUp("ann", 1, model.Request{Ranks: 1, TimeLimit: 24 * time.Hour, OnEvict: model.Eviction{Kind: model.EvictRestart}})
		r.Jobs[len(r.Jobs)-1].OnlyHost = "desk1"
		r.calm()
		r.pass(time.Hour)
		r.endAfter(24*time.Hour, "ann")
	}
	if r.job(1).Started.IsZero() {
		t.Errorf("not started in 30 days; turn since %s; %d later jobs", r.job(1).Turn, len(r.Jobs)-1)
	}
}

func TestAJobThatCannotRunDoesNotCountAgainstItsOwnersOthers(t *testing.T) {
	r := newRoom(t, 2, 32)
	r.set(model.HostDown, 2)
	r.sharing().HalfLife = 24 * time.Hour
	r.topUp("ann", 3, model.Request{Ranks: 2, TimeLimit: 10 * time.Minute})
	r.submitAs("bob", model.Request{Ranks: 32})
	id := int(r.submitAs("bob", model.Request{Ranks: 1}).ID)
	for range 3 {
		r.topUp("ann", 3, model.Request{Ranks: 2, TimeLimit: 10 * time.Minute})
		r.calm()
		r.pass(10 * time.Minute)
		r.endAfter(10*time.Minute, "ann")
	}
	if r.job(id).Started.IsZero() {
		t.Errorf("bob has had nothing, and his 1-core job has not started: %v", r.Usage.CoreSeconds)
	}
}

func TestRoomGoesToTheJobForWhichItWasFreed(t *testing.T) {
	r := newRoom(t, 2, 32)
	r.set(model.HostDown, 2)
	r.flood("ann", 2, model.Request{Ranks: 1})
	r.calm()
	r.submitAs("bob", model.Request{Ranks: 32, Priority: 1})
	r.submitAs("bob", model.Request{Ranks: 1})
	for range 4 {
		r.pass(15 * time.Minute)
		r.calm()
	}
	if r.job(4).Started.IsZero() {
		t.Errorf("job 4 never started: %s", r.job(4).Reason())
	}
}

func TestAWideJobIsNotParkedForGood(t *testing.T) {
	r := newRoom(t, 4, 4)
	r.submitAs("ann", model.Request{Ranks: 8})
	r.calm()
	r.submitAs("bob", model.Request{Ranks: 4})
	for range 30 * 24 {
		r.pass(time.Hour)
		r.calm()
	}
	if used := r.Usage.CoreSeconds; used["ann"] < used["bob"]/2 {
		t.Errorf("ann ran %s of 30 days; use %v", r.job(1).RanFor, r.Usage.CoreSeconds)
	}
}

func TestEachJobWithAnAdminsPriorityMayPreempt(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.submitAs("ann", model.Request{Ranks: 2, TimeLimit: 100 * time.Hour, OnEvict: model.Eviction{Kind: model.EvictSuspend}})
	r.submitAs("ann", model.Request{Ranks: 2, TimeLimit: 100 * time.Hour})
	r.calm()
	r.submitAs("bob", model.Request{Ranks: 4, Priority: 5}).Favoured = true
	r.submitAs("bob", model.Request{Ranks: 2, Priority: 5, TimeLimit: time.Hour}).Favoured = true
	r.calm()
	r.pass(time.Hour)
	r.calm()
	r.running("1 4")
}

func TestAWideParkedJobHoldsUpNoMove(t *testing.T) {
	r := newRoom(t, slices.Repeat([]int{4}, 1000)...)
	for i := range 40 {
		r.desk(i + 1).Labels = map[string]string{"room": "a"}
	}
	r.run(model.Request{Ranks: 40, PerHost: 1, Needs: `labels.room == "a"`})
	r.submitAs("bob", model.Request{Ranks: 1, Needs: `labels.room != "a"`})
	r.calm()
	r.set(model.HostInUse, 1)
	r.calm()
	r.pass(time.Minute)
	r.calm()
	r.is(1, model.JobParked, "")
	for i := range r.Hosts {
		if r.Hosts[i].Name == r.job(2).Parts[0].Host.Name {
			r.set(model.HostInUse, i+1)
		}
	}
	r.calm()
	r.pass(time.Hour)
	r.calm()
	r.running("2")
}

func TestParkedJobsDoNotUseUpThePlan(t *testing.T) {
	r := newRoom(t, slices.Repeat([]int{4}, 100)...)
	r.label("room", slices.Repeat([]string{"a"}, 50)...)
	for i := range 50 {
		r.set(model.HostInUse, i+1)
	}
	for range 1000 {
		job := r.submitAs("ann", model.Request{Ranks: 16, Needs: `labels.room == "a"`})
		job.Started, job.Parts = noon, slices.Repeat([]model.Part{{Ranks: 1, State: model.PartWaiting}}, 16)
	}
	r.submitAs("bob", model.Request{Ranks: 1})
	r.calm()
	r.running("1001")
}
