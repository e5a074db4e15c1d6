package schedule_test

import (
	"fmt"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

func isRetiring(job model.Job) bool { return job.Retiring != "" }

func (r *room) retiring(farm, want int) []int {
	r.Helper()
	r.calm()
	got := r.workers(farm, isRetiring)
	if len(got) != want {
		r.Fatalf("farm %d has the workers %v retiring, not %d", farm, got, want)
	}
	return got
}

// endTasks has the workers that retire do so, one at a time, and counts them.
func (r *room) endTasks() (retired int) {
	r.Helper()
	r.calm()
	for id := 1; id <= len(r.Jobs); id++ {
		if job := r.job(id); isRetiring(*job) && job.AllRunning() {
			if retired++; retired > 100 {
				r.Fatal("workers never stop retiring")
			}
			r.exit(id, 0)
			r.calm()
			id = 0
		}
	}
	return retired
}

// fullFarm is a lab of eight cores that ann's farm, job 1, has had for a minute.
func fullFarm(t *testing.T, settings func(*model.Sharing)) *room {
	r := newRoom(t, 4, 4)
	settings(r.sharing())
	r.submitFarm("ann", 1000)
	r.calm()
	r.pass(time.Minute)
	return r
}

func asItComes(*model.Sharing)        {}
func neverPreempt(s *model.Sharing)   { s.PreemptAfter = 0 }
func strictlyInTurn(s *model.Sharing) { s.Policy, s.PreemptAfter = "fifo", 0 }

func TestAFarmGivesAnotherUserJustTheCoresThatTheyNeed(t *testing.T) {
	for _, ranks := range []int{1, 3, 8} {
		r := fullFarm(t, neverPreempt)
		job := int(r.submitAs("bob", model.Request{Ranks: ranks}).ID)
		r.is(r.retiring(1, ranks)[0], model.JobRunning, fmt.Sprint("it stops when its task ends: it gives way to job ", job))
		r.is(job, model.JobQueued, "when a farm's workers have ended their tasks")
		if retired := r.endTasks(); retired != ranks || !r.job(job).AllRunning() {
			t.Fatalf("%d workers retired for %d ranks, and the job is %s", retired, ranks, r.job(job).State())
		}
		r.finish(job)
		r.calm()
		r.working(1, 8)
	}
}

func TestAQueuedWorkerKeepsOnlyCoresThatItCouldGet(t *testing.T) {
	r := newRoom(t, 4)
	strictlyInTurn(r.sharing())
	r.job(r.submitFarm("ann", 1000)).Request.Threads = 3
	r.calm()
	job := int(r.submitAs("bob", model.Request{Ranks: 1}).ID)
	r.calm()
	r.placed(job, "desk1:1")
}

func TestAWorkerGoesOnIfTheJobThatWantedItsCoreGoes(t *testing.T) {
	r := fullFarm(t, asItComes)
	job := r.submitAs("bob", model.Request{Ranks: 2}).ID
	r.retiring(1, 2)
	r.must(lifecycle.Cancel(r.job(int(job)), "bob", r.now))
	r.retiring(1, 0)
}

func TestTwoFarmsSettleAtTheirSharesAndStay(t *testing.T) {
	for _, c := range []struct{ cores, weight, ann, bob int }{{8, 1, 4, 4}, {8, 3, 6, 2}, {7, 1, 4, 3}, {2, 1, 1, 1}} {
		r := newRoom(t, c.cores)
		r.sharing().Shares = map[string]int{"ann": c.weight}
		r.submitFarm("ann", 1000)
		r.calm()
		r.pass(time.Minute)
		bobs, retired := r.submitFarm("bob", 1000), 0
		for range 60 {
			retired += r.endTasks()
			r.working(1, c.ann)
			r.working(bobs, c.bob)
			r.pass(10 * time.Minute)
		}
		if retired != c.bob {
			t.Errorf("%+v: %d workers retired", c, retired)
		}
	}
}

func TestTwoFarmsTakeLongTurnsAtOneCore(t *testing.T) {
	r, turns := newRoom(t, 1), 0
	r.submitFarm("ann", 1)
	r.submitFarm("bob", 1)
	for range 7 * 24 {
		turns += r.endTasks()
		r.pass(time.Hour)
	}
	if turns < 2 || turns > 7 {
		t.Errorf("the core changed hands %d times in a week", turns)
	}
}

func TestAFarmKeepsItsPlaceAgainstLaterJobsForADay(t *testing.T) {
	for owner, settings := range map[string]func(*model.Sharing){"bob": strictlyInTurn, "ann": neverPreempt} {
		r := fullFarm(t, settings)
		job := int(r.submitAs(owner, model.Request{Ranks: 8}).ID)
		r.pass(23 * time.Hour)
		r.retiring(1, 0)
		r.pass(time.Hour)
		r.endTasks()
		r.placed(job, "desk1:4 desk2:4")
	}
}

func TestAFarmGivesWayToAnEarlierJobAndToOneWhoseTurnItIs(t *testing.T) {
	r := newRoom(t, 4, 4)
	strictlyInTurn(r.sharing())
	r.submitAs("bob", model.Request{Ranks: 6}).Held = "held by bob"
	farm := r.submitFarm("ann", 1000)
	r.calm()
	r.job(1).Held = ""
	r.retiring(farm, 6)
	r.endTasks()
	r.progress(farm).Wanted = 2
	r.calm()
	r.finish(1)
	job := int(r.submitAs("cat", model.Request{Ranks: 8}).ID)
	r.calm()
	r.progress(farm).Wanted = 1000
	r.endTasks()
	r.placed(job, "desk1:4 desk2:4")
}

func TestAFarmGivesWayToAHigherPriorityAndNeverToALower(t *testing.T) {
	r := fullFarm(t, strictlyInTurn)
	r.submitAs("bob", model.Request{Ranks: 1, Priority: -1}).Favoured = true
	r.submitAs("ann", model.Request{Ranks: 1, Priority: -1})
	r.pass(48 * time.Hour)
	r.retiring(1, 0)
	r.submitAs("ann", model.Request{Ranks: 1, Priority: 1})
	r.submitAs("bob", model.Request{Ranks: 2, Priority: 1}).Favoured = true
	r.retiring(1, 3)
}

func TestAWorkerWhoseTaskGoesOnIsPreempted(t *testing.T) {
	for _, c := range []struct {
		ran, within time.Duration
	}{{0, preemptAfter}, {time.Hour, time.Minute}} {
		r := fullFarm(t, func(s *model.Sharing) { s.PreemptAfter = preemptAfter })
		r.pass(c.ran)
		job := int(r.submitAs("bob", model.Request{Ranks: 1}).ID)
		worker := r.retiring(1, 1)[0]
		r.pass(time.Minute - time.Second)
		r.calm()
		r.is(job, model.JobQueued, "")
		r.pass(c.within)
		r.retiring(1, 1)
		r.is(job, model.JobRunning, "")
		r.is(worker, model.JobMoving, "it was preempted")
		if retired := r.endTasks(); retired != 1 || !r.job(worker).AllRunning() {
			t.Errorf("%d workers retired, and the preempted one is %s", retired, r.job(worker).State())
		}
	}
}

func TestAFarmLeavesRoomWithinItsOwnersLimits(t *testing.T) {
	r := fullFarm(t, func(s *model.Sharing) { s.MaxCores = map[string]int{"ann": 6} })
	r.sharing().MaxCores["ann"] = 4
	r.retiring(1, 2)
	r.endTasks()
	job := int(r.submitAs("ann", model.Request{Ranks: 3, Priority: 1}).ID)
	r.retiring(1, 3)
	r.endTasks()
	r.is(job, model.JobRunning, "")
	r.working(1, 1)
}

func TestWorkersRetireForAHoldAndForAReservationThatLetsJobsFinish(t *testing.T) {
	r := fullFarm(t, asItComes)
	r.Reservations = []model.Reservation{{Name: "class", Hosts: []string{"desk2"}, Start: noon, LetFinish: true}}
	r.is(r.retiring(1, 4)[0], model.JobRunning, "the host is reserved for class")
	r.endTasks()
	r.must(lifecycle.Hold(r.job(1), "ann", r.now))
	r.retiring(1, 4)
	r.endTasks()
	r.working(1, 0)
	r.is(1, model.JobHeld, "lull release 1")
	r.must(lifecycle.Release(r.job(1), "ann", false, r.now))
	r.calm()
	r.working(1, 4)
}

func TestAParkedFarmStartsNoWorker(t *testing.T) {
	r := fullFarm(t, asItComes)
	r.must(lifecycle.Park(r.job(1), "ann", r.now))
	r.endTasks()
	r.is(1, model.JobParked, "lull resume 1")
	r.must(lifecycle.Resume(r.job(1), "ann", r.now))
	r.calm()
	r.working(1, 8)
}

func TestAWorkerThatCannotMoveRetiresForItsHostsRoles(t *testing.T) {
	r := newRoom(t, 1)
	r.submitFarm("ann", 1000)
	r.calm()
	r.desk(1).State, r.desk(1).Evicting = model.HostConverging, true
	r.report(2, 0, lifecycle.Report{State: model.PartSuspended, Departures: 1})
	r.plan()
	r.desk(1).State, r.desk(1).Evicting = model.HostWorking, false
	r.report(2, 0, lifecycle.Report{State: model.PartRunning})
	r.pass(time.Hour)
	r.retiring(1, 1)
	r.endTasks()
	r.is(1, model.JobQueued, "desk1: waits to be clear of jobs for its roles")
	r.pass(time.Minute)
	r.calm()
	r.working(1, 1)
}

func TestAParkedWorkerGetsTheCoreOfItsFarmsNextTask(t *testing.T) {
	r := newRoom(t, 2, 1)
	r.sharing().PreemptAfter = preemptAfter
	r.submitFarm("ann", 1000)
	r.calm()
	parked := r.workers(1, func(job model.Job) bool { return job.AllRunning() && job.Parts[0].Host.Name == "desk2" })[0]
	r.set(model.HostInUse, 2)
	r.calm()
	r.pass(parkAfter)
	r.retiring(1, 1)
	// To preempt the other would only have the two change places.
	r.pass(2 * preemptAfter)
	r.retiring(1, 1)
	if retired := r.endTasks(); retired != 1 {
		t.Errorf("%d workers retired", retired)
	}
	r.placed(parked, "desk1:1")
	r.working(1, 2)
}

func TestAParkedWorkersClaimOnItsFarmKeepsNoOtherJobWaiting(t *testing.T) {
	r := fullFarm(t, func(s *model.Sharing) { s.PreemptAfter = preemptAfter })
	r.set(model.HostInUse, 2)
	r.retiring(1, 4)
	job := int(r.submitAs("bob", model.Request{Ranks: 4}).ID)
	r.calm()
	r.pass(preemptAfter)
	r.calm()
	r.placed(job, "desk1:4")
}
