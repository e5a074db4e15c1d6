package schedule_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

const preemptAfter = 15 * time.Minute

func (r *room) flood(owner string, jobs int, request model.Request) {
	for range jobs {
		r.submitAs(owner, request)
	}
}

func (r *room) holding(want string) {
	r.Helper()
	r.plan()
	if got := fmt.Sprint(r.decision.Drawing); got != want {
		r.Fatalf("the cores in use are %s, not %s", got, want)
	}
}

func TestCoresAreSharedByWeightWhoeverCameFirst(t *testing.T) {
	r := newRoom(t, 4, 4, 4)
	r.sharing().Shares = map[string]int{"bob": 2, "@ocean": 3}
	for _, owner := range []string{"ann", "bob", "cat", "dan", "eve"} {
		r.flood(owner, 12, model.Request{Ranks: 1})
	}
	for i := 24; i < len(r.Jobs); i++ {
		r.Jobs[i].Owner.GroupNames = []string{"ocean", "staff"}
	}
	r.settle()
	r.holding("map[@ocean:6 ann:2 bob:4 cat:2 dan:2 eve:2]")
}

func TestFirstInFirstOutIgnoresUse(t *testing.T) {
	r := newRoom(t, 2)
	r.sharing().Policy = "fifo"
	r.flood("ann", 3, model.Request{Ranks: 1})
	r.flood("bob", 1, model.Request{Ranks: 1})
	r.settle()
	r.wait(10 * preemptAfter)
	r.finish(1)
	r.settle()
	r.running("2 3")
}

func TestUseDecays(t *testing.T) {
	const halfLife = 24 * time.Hour
	usage := schedule.Charge(model.Usage{}, map[string]int{"ann": 4}, time.Second, halfLife, noon)
	if got := schedule.Charge(usage, nil, 3*halfLife, halfLife, noon).CoreSeconds["ann"]; math.Abs(got-0.5) > 0.001 {
		t.Errorf("half a core-second is kept as %f", got)
	}
	for range 12 {
		usage = schedule.Charge(usage, nil, halfLife, halfLife, noon)
	}
	if got := usage.CoreSeconds; len(got) != 0 {
		t.Errorf("next to nothing is kept as %v", got)
	}
	usage = schedule.Charge(usage, map[string]int{"ann": 4}, time.Minute, halfLife, noon)
	if got := schedule.Charge(usage, nil, 2*halfLife, halfLife, noon).CoreSeconds["ann"]; math.Abs(got-60) > 0.1 {
		t.Errorf("240 core-seconds are %f after two half-lives", got)
	}
}

func TestWhoeverHasHadLessGoesFirst(t *testing.T) {
	r := newRoom(t, 1)
	r.run(model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 1})
	r.submitAs("bob", model.Request{Ranks: 1})
	r.wait(time.Hour)
	r.finish(1)
	r.settle()
	r.running("3")
}

func TestLongJobsGiveWayDownToTheirShareAndLoseNothing(t *testing.T) {
	r := newRoom(t, 2, 2, 2, 2)
	r.flood("ann", 8, model.Request{Ranks: 1})
	r.settle()
	r.flood("bob", 4, model.Request{Ranks: 2, Hosts: 1})
	r.wait(preemptAfter - time.Second)
	r.settle()
	r.holding("map[ann:8]")
	for range 5 {
		r.wait(preemptAfter)
		r.settle()
		r.holding("map[ann:4 bob:4]")
	}
	r.is(8, model.JobParked, "it was preempted")
	for id := 9; id <= 12; id++ {
		r.must(lifecycle.Cancel(r.job(id), "bob", r.now))
	}
	r.settle()
	r.running("1 2 3 4 5 6 7 8")
	if r.job(8).Restarts != 0 || r.job(8).RanFor == 0 {
		t.Errorf("job 8 lost work: %+v", r.job(8))
	}
}

func TestAWideJobIsParkedOnlyForShortNarrowWork(t *testing.T) {
	r := newRoom(t, 8, 8)
	r.run(model.Request{Ranks: 16})
	r.submitAs("bob", model.Request{Ranks: 1})
	r.wait(2 * time.Hour)
	r.settle()
	r.running("1")
	r.job(2).Request.TimeLimit = time.Hour
	r.settle()
	r.running("2")
}

func TestAnOwnersPriorityOrdersOnlyTheirOwnJobs(t *testing.T) {
	r := newRoom(t, 1)
	r.sharing().Policy = "fifo"
	r.submitAs("bob", model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 1, Priority: 1000})
	r.settle()
	r.wait(time.Hour)
	r.running("1")
	r.finish(1)
	r.settle()
	r.running("3")
}

func TestAnAdminsPriorityMovesAJobOutOfTheWay(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.run(model.Request{Ranks: 4})
	r.submitAs("bob", model.Request{Ranks: 2, Priority: 1, Needs: `name == "desk2"`}).Favoured = true
	r.plan()
	r.is(2, model.JobQueued, "being moved or parked to make room")
	r.settle()
	r.placed(1, "desk1:2 desk3:2")
	r.placed(2, "desk2:2")
}

func TestAJobThatWouldLoseWorkIsNotPreempted(t *testing.T) {
	r := newRoom(t, 1, 1)
	r.run(model.Request{Ranks: 1, OnEvict: model.Eviction{Kind: model.EvictRestart}})
	r.run(model.Request{Ranks: 1})
	r.submitAs("bob", model.Request{Ranks: 1, Priority: 1}).Favoured = true
	r.plan()
	r.report(2, 0, lifecycle.Report{State: model.PartSuspended, Departures: 1, Reason: "it cannot be saved"})
	r.plan()
	r.report(2, 0, lifecycle.Report{State: model.PartRunning})
	r.wait(time.Hour)
	r.settle()
	r.running("1 2")
}

func TestLimitsHoldBackOnlyTheirUser(t *testing.T) {
	r := newRoom(t, 16)
	r.sharing().MaxCores, r.sharing().MaxJobs = map[string]int{"*": 3, "bob": 9}, map[string]int{"bob": 1}
	r.submit(model.Request{Ranks: 4})
	r.flood("ann", 2, model.Request{Ranks: 2})
	r.submit(model.Request{Ranks: 1})
	r.flood("bob", 2, model.Request{Ranks: 4})
	r.settle()
	r.running("2 5")
	r.is(1, model.JobQueued, "max_cores allows ann 3")
	r.is(4, model.JobQueued, "ann may have 3 cores in use at once")
	r.is(6, model.JobQueued, "bob may have 1 job running at once")
	r.finish(2)
	r.settle()
	r.running("3 4 5")
}

func TestOnlyJobsThatEndInTimeAreBackfilled(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 2, TimeLimit: 10 * time.Minute})
	r.submit(model.Request{Ranks: 4, TimeLimit: time.Hour})
	r.submit(model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 1, TimeLimit: 11 * time.Minute})
	r.submit(model.Request{Ranks: 1, TimeLimit: 9 * time.Minute})
	r.settle()
	r.running("1 5")
	for id, after := range map[model.JobID]time.Duration{2: 10 * time.Minute, 3: 70 * time.Minute} {
		if got := schedule.Explain(r.snapshot(), id, r.now).Expected; !got.Equal(noon.Add(after)) {
			t.Errorf("job %d is expected at %s", id, got)
		}
	}
}

func TestHostsThatAreKeptForLongAreLentAndTakenBack(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 2})
	r.submit(model.Request{Ranks: 4})
	r.submit(model.Request{Ranks: 1, OnEvict: model.Eviction{Kind: model.EvictRestart}})
	r.submit(model.Request{Ranks: 1})
	r.settle()
	r.running("1")
	r.wait(preemptAfter)
	r.settle()
	r.running("1 4")
	r.finish(1)
	r.settle()
	r.running("2")
}

func TestAJobThatWaitedForPeopleTakesBackWhatOthersTookMeanwhile(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.set(model.HostInUse, 2)
	r.submit(model.Request{Ranks: 4})
	r.submit(model.Request{Ranks: 1})
	r.settle()
	r.running("2")
	r.set(model.HostFree, 2)
	r.settle()
	r.running("1")
}

func TestAnExplanationCountsTheHostsThatFailEachCondition(t *testing.T) {
	r := newRoom(t, 2, 2, 2, 2)
	r.label("room", "a", "a", "b", "b")
	r.desk(4).Roles = []string{"ocean"}
	r.set(model.HostInUse, 2, 4)
	r.run(model.Request{Ranks: 2})
	r.flood("ann", 50, model.Request{Ranks: 1, Needs: `labels.room == "b" && "ocean" in roles`})
	r.plan()
	got := schedule.Explain(r.snapshot(), 51, r.now)
	want := `50 4 [{short of cores [desk1]} {does not meet labels.room == "b" [desk1 desk2]} {does not meet "ocean" in roles [desk1 desk2 desk3]} {in use [desk2 desk4]}]`
	if text := fmt.Sprint(got.Position, got.Hosts, got.Failures); text != want || !got.Expected.IsZero() {
		t.Errorf("the explanation is %+v", got)
	}
}
