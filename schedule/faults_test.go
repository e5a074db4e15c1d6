package schedule_test

import (
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

func TestARerunWaitsForTheLeaseAndANewPlannerWaitsAgain(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 2, Rerun: true})
	r.set(model.HostDown, 1)
	r.plan()
	almost := lease + lifecycle.LeaseMargin - time.Second
	r.wait(almost)
	r.stopwatch = schedule.Stopwatch{}
	r.plan()
	r.wait(almost)
	r.is(1, model.JobSuspended, "does without it after 45s")
	r.wait(time.Second)
	r.placed(1, "desk2:2")
}

func TestRemovingAHostDoesNotCutItsLeaseShort(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 1, Rerun: true})
	r.run(model.Request{Ranks: 1})
	r.Hosts = r.Hosts[1:]
	r.plan()
	r.is(2, model.JobFailed, "desk1 has left the cluster")
	r.placed(1, "desk1:1")
	r.wait(lease + lifecycle.LeaseMargin)
	r.placed(1, "desk2:1")
}

func TestAWaitingImageIsCopiedToAnAlwaysOnHostAndOutlivesItsOwn(t *testing.T) {
	r := newRoom(t, 2, 1, 0, 2)
	r.set(model.HostDrained, 3)
	r.set(model.HostInUse, 4)
	r.run(model.Request{Ranks: 2})
	r.evict(1, 0, 1)
	if holders := r.job(1).Parts[0].Image.Holders; len(holders) != 2 || holders[1].Name != "desk3" {
		t.Fatalf("its holders are %+v", holders)
	}
	lifecycle.Apply(r.job(1), lifecycle.Report{Host: "desk3", Stowed: &lifecycle.Stowed{Hash: "abc"}}, r.now)
	r.set(model.HostDown, 1)
	r.set(model.HostFree, 4)
	r.plan()
	r.placed(1, "desk4:2")
	if first := r.job(1).Parts[0].Image.Sources()[0]; first.Name != "desk3" {
		t.Errorf("the target would first ask %s", first.Name)
	}
}

func TestAPartThatHasOutgrownEveryHostFails(t *testing.T) {
	for size, state := range map[int64]model.JobState{12 * gib: model.JobMoving, 17 * gib: model.JobFailed} {
		r := newRoom(t, 2, 2)
		r.set(model.HostInUse, 2)
		r.desk(2).Offer.MemBytes = 16 * gib
		r.run(model.Request{Ranks: 2})
		r.report(1, 0, lifecycle.Report{
			State: model.PartWaiting, Departures: 1, Reason: lifecycle.ShortOfMemory, PeakBytes: size, Image: &model.Image{Hash: "abc", Bytes: size},
		})
		r.plan()
		r.is(1, state, "memory")
	}
}

func TestARestoredBackupStartsNothingUnasked(t *testing.T) {
	r := newRoom(t, 1, 1, 1)
	r.run(model.Request{Ranks: 1})
	r.run(model.Request{Ranks: 1})
	r.submit(model.Request{Ranks: 1})
	known := r.job(1).Clone()
	for i := range r.Jobs {
		r.Jobs[i] = r.Jobs[i].Recovered(1)
	}
	r.job(1).Witness("desk1", known, &model.Resident{Epoch: 1})
	r.desk(1).Era, r.desk(2).Era = 1, 1
	r.plan()
	r.is(1, model.JobRunning, "")
	r.is(2, model.JobSuspended, "waits to hear from desk3")
	r.is(3, model.JobQueued, "waits to hear from desk3")

	r.desk(3).Era = 1
	r.plan()
	r.is(2, model.JobFailed, "its result is not known")
	r.is(3, model.JobQueued, "may have run since")
	r.placed(3, "")
	r.must(lifecycle.Resume(r.job(3), "ann", r.now))
	r.plan()
	r.placed(3, "desk2:1")
}
