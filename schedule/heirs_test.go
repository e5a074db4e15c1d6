package schedule_test

import (
	"cmp"
	"strings"
	"testing"

	"lull/model"
	"lull/model/lifecycle"
)

func (r *room) beginToSave(id, index, desk int) {
	r.set(model.HostInUse, desk)
	r.report(id, index, lifecycle.Report{State: model.PartSaving, Departures: 1, Evicted: true})
}

func (r *room) heirs(id int, want string) {
	r.Helper()
	r.plan()
	var names []string
	for _, part := range r.job(id).Parts {
		names = append(names, cmp.Or(part.Heir, "-"))
	}
	if got := strings.Join(names, " "); got != want {
		r.Fatalf("the heirs of job %d are %q, not %q", id, got, want)
	}
}

func TestAPartGoesToItsHeir(t *testing.T) {
	r := newRoom(t, 2, 2, 2, 2)
	r.run(model.Request{Ranks: 4})
	r.set(model.HostInUse, 3)
	r.beginToSave(1, 0, 1)
	r.heirs(1, "desk4 -")
	r.set(model.HostFree, 3)
	r.heirs(1, "desk4 -")
	r.save(1, 0)
	r.heirs(1, "- -")
	r.placed(1, "desk4:2 desk2:2")
}

func TestHeirsShareNoRoomAndAreReplacedWhenTaken(t *testing.T) {
	r := newRoom(t, 2, 2, 2, 2)
	r.run(model.Request{Ranks: 2})
	r.run(model.Request{Ranks: 2})
	r.beginToSave(2, 0, 2)
	r.heirs(2, "desk3")
	r.beginToSave(1, 0, 1)
	r.heirs(1, "desk4")
	r.set(model.HostInUse, 3)
	r.heirs(2, "-")
}

func TestAnHeirKeepsNoRoomFromAJobThatIsReady(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.run(model.Request{Ranks: 2})
	r.run(model.Request{Ranks: 2})
	r.beginToSave(1, 0, 1)
	r.heirs(1, "desk3")
	r.evict(2, 0, 2)
	r.placed(2, "desk3:2")
	r.heirs(1, "-")
}

func TestAPartThatWaitsForItsOwnHostHasNoHeir(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 2, OnEvict: model.Eviction{Kind: model.EvictPark}})
	r.beginToSave(1, 0, 1)
	r.heirs(1, "-")
}

func TestASaveThatFailsBetweenTwoPlansLeavesNoHeir(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.run(model.Request{Ranks: 2})
	r.must(lifecycle.Move(r.job(1), "desk1", "", "ann", r.now))
	r.plan()
	r.report(1, 0, lifecycle.Report{State: model.PartSaving, Departures: 1})
	r.heirs(1, "desk2")
	r.report(1, 0, lifecycle.Report{State: model.PartSuspended, Reason: "it cannot be saved"})
	r.report(1, 0, lifecycle.Report{State: model.PartRunning})
	r.heirs(1, "-")
}

func TestAnHeirIsNotDroppedForTheRoomThatItsFetchTook(t *testing.T) {
	r := newRoom(t, 2, 2)
	r.desk(2).ImageRoomBytes = 6 * gib
	r.run(model.Request{Ranks: 2})
	r.set(model.HostInUse, 1)
	r.report(1, 0, lifecycle.Report{State: model.PartSaving, Departures: 1, Evicted: true, PeakBytes: 4 * gib})
	r.heirs(1, "desk2")
	r.desk(2).ImageRoomBytes = 3 * gib
	r.heirs(1, "desk2")
	r.report(1, 0, lifecycle.Report{State: model.PartWaiting, Evicted: true, Image: &model.Image{Hash: "abc", Bytes: 4 * gib}})
	r.plan()
	r.placed(1, "desk2:2")
}

func TestASavedPartKeepsItsHeirWhileOthersAreSavedUnlessItsHostShutsDown(t *testing.T) {
	r := newRoom(t, 2, 2, 2, 2)
	r.run(model.Request{Ranks: 4})
	r.beginToSave(1, 0, 1)
	r.beginToSave(1, 1, 2)
	r.save(1, 0)
	r.heirs(1, "desk3 desk4")
	r.set(model.HostDrained, 1)
	r.heirs(1, "- desk4")
}
