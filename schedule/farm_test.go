package schedule_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

func (r *room) submitFarm(owner string, wanted int) (id int) {
	r.submitAs(owner, model.Request{Ranks: 1}).Series = &model.Series{Farm: &model.Farm{Progress: model.FarmProgress{Total: 1000, Wanted: wanted}}}
	return len(r.Jobs)
}

func (r *room) progress(farm int) *model.FarmProgress { return &r.job(farm).Farm().Progress }

// workers lists those of a farm's workers, not over, of which something is true.
func (r *room) workers(farm int, such func(model.Job) bool) (ids []int) {
	for _, job := range r.Jobs {
		if job.IsWorker() && int(job.Origin()) == farm && !job.Over() && such(job) {
			ids = append(ids, int(job.ID))
		}
	}
	return ids
}

func isQueued(job model.Job) bool { return job.State() == model.JobQueued }

func (r *room) working(farm, want int) {
	r.Helper()
	if got := r.workers(farm, model.Job.AllRunning); len(got) != want {
		r.Fatalf("farm %d has the workers %v running, not %d", farm, got, want)
	}
}

func (r *room) exit(id, status int) {
	r.report(id, 0, lifecycle.Report{State: model.PartEnded, Outcome: new(lifecycle.Exit(status))})
}

func TestAFarmHasAsManyWorkersAsItHasWorkAndRoomFor(t *testing.T) {
	r := newRoom(t, 20, 20)
	farm := r.submitFarm("ann", 1000)
	r.calm()
	r.working(farm, 40)
	r.is(farm, model.JobRunning, "0 of 1000 tasks done")
	if queued := r.workers(farm, isQueued); len(queued) == 0 || len(queued) > 16 {
		t.Errorf("%d workers are queued", len(queued))
	}
	r.progress(farm).Wanted = 3
	r.calm()
	r.is(len(r.Jobs), model.JobCancelled, "its farm, job 1, has no work for it")
	for _, id := range r.workers(farm, model.Job.AllRunning)[1:] {
		r.exit(id, 0)
	}
	r.calm()
	r.working(farm, 3)
	r.progress(farm).Wanted, r.job(farm).Farm().Terms.MaxWorkers = 100, 5
	r.calm()
	r.working(farm, 5)
	if s := r.job(farm).Series; len(s.Open) != 5 || s.Done+s.Failed+len(s.Failures) > 0 {
		t.Errorf("the farm's record is %+v", s)
	}
}

func TestAFarmEndsAtTheWritersWordThoughAHostIsDownAndCanBeOpenedAgain(t *testing.T) {
	r := newRoom(t, 1, 1)
	farm := r.submitFarm("ann", 5)
	r.submitAs("ann", model.Request{Ranks: 1}).After = []model.Dependency{{Job: 1, When: model.AfterOK}}
	r.calm()
	r.set(model.HostDown, 2)
	r.calm()
	lifecycle.End(r.job(farm), lifecycle.Exit(0), r.now)
	r.calm()
	r.is(farm, model.JobDone, "")
	for id := 3; id <= 7; id++ {
		r.is(id, model.JobCancelled, "its farm, job 1, has ended")
	}
	r.running("2")
	r.finish(2)
	r.job(farm).Outcome, r.job(farm).Ended = nil, model.Job{}.Ended
	r.calm()
	r.working(farm, 1)
}

func TestAFarmWaitsAsOtherJobsDoAndSaysWhy(t *testing.T) {
	r := newRoom(t, 1)
	farm := r.submitFarm("ann", 1)
	r.job(farm).Held, r.job(farm).Request.Needs = "held by ann", "cores > 100"
	r.calm()
	r.is(farm, model.JobHeld, "lull release 1")
	r.job(farm).Held = ""
	r.calm()
	r.is(farm, model.JobQueued, "desk1: does not meet its needs")
	r.desk(1).Facts.Cores = 101
	r.calm()
	r.set(model.HostInUse, 1)
	r.calm()
	r.pass(parkAfter)
	r.calm()
	r.is(farm, model.JobParked, "desk1: in use")
	if why := schedule.Explain(r.snapshot(), 1, r.now); why.Position != 1 || !strings.Contains(why.Reason, "in use") {
		t.Errorf("the explanation is %+v", why)
	}
	r.Hosts = append(r.Hosts, *r.desk(1))
	r.desk(2).Name, r.desk(2).State = "desk2", model.HostFree
	r.calm()
	r.exit(2, 0)
	if r.calm(); r.job(farm).Moves != 1 {
		t.Errorf("the farm has made %d moves", r.job(farm).Moves)
	}
}

func TestAFarmsKeepersAreKeptAwakeAndWaitedFor(t *testing.T) {
	r := newRoom(t, 1, 1, 1)
	farm := r.submitFarm("ann", 1)
	r.job(farm).Farm().Keepers = model.Keepers{Writer: r.desk(3).Place(), Copy: r.desk(2).Place()}
	r.set(model.HostDown, 3)
	r.calm()
	r.is(farm, model.JobQueued, "desk3, which writes its journal, is down")
	r.set(model.HostAsleep, 2)
	r.calm()
	r.is(farm, model.JobQueued, "its journal is on desk3 and on desk2, which is down")
	if want := []string{"desk2", "desk3"}; !slices.Equal(r.job(farm).Hosts(), want) || !slices.Equal(r.decision.Wanted, want) {
		t.Errorf("the farm's hosts are %v, and %v are wanted", r.job(farm).Hosts(), r.decision.Wanted)
	}
	r.Hosts = r.Hosts[:1]
	r.calm()
	r.is(farm, model.JobFailed, "its journal was lost: desk3 and desk2 left the cluster")
	if hosts := r.job(farm).Hosts(); len(hosts) > 0 {
		t.Errorf("a farm that is over has the hosts %v", hosts)
	}
}

func TestANewWorkerAvoidsTheHostsThatItIsToBackUp(t *testing.T) {
	r := newRoom(t, 4, 1)
	farm := r.submitFarm("ann", 2)
	r.progress(farm).Avoid = []string{"desk1"}
	r.calm()
	r.placed(2, "desk2:1")
	r.is(3, model.JobQueued, "desk1: has the slow tasks")
}

// breakWorkers has each worker on some hosts exit at once, for some rounds.
func (r *room) breakWorkers(farm, status int, hosts ...string) {
	for range 10 {
		r.calm()
		for _, id := range r.workers(farm, func(job model.Job) bool { return job.AllRunning() && slices.Contains(hosts, job.Parts[0].Host.Name) }) {
			r.exit(id, status)
		}
	}
	r.calm()
}

func TestAFarmFailsOnlyIfItsWorkersCanStartNowhere(t *testing.T) {
	r := newRoom(t, 1, 1)
	farm := r.submitFarm("ann", 1)
	r.breakWorkers(farm, 137, "desk1", "desk2")
	r.breakWorkers(farm, 2, "desk1", "desk2")
	r.working(farm, 1)
	r.breakWorkers(farm, 127, "desk1")
	r.placed(len(r.Jobs), "desk2:1")
	r.wait(time.Hour)
	r.breakWorkers(farm, 127, "desk2")
	r.placed(len(r.Jobs), "desk1:1")
	r.breakWorkers(farm, 127, "desk1", "desk2")
	r.is(farm, model.JobFailed, "exited with status 127")
	r.job(farm).Outcome, r.job(farm).Ended = nil, model.Job{}.Ended
	r.calm()
	r.working(farm, 1)
}

func TestAFarmWhoseDirectoryHasGoneFails(t *testing.T) {
	r := newRoom(t, 1, 1)
	farm := r.submitFarm("ann", 1)
	for range 30 {
		r.plan()
		for _, id := range r.workers(farm, func(job model.Job) bool { return len(job.Parts) > 0 && job.Parts[0].Placed() }) {
			r.refuse(id, 0, "no such directory", true)
		}
	}
	r.is(farm, model.JobFailed, "no such directory")
}

func TestAFarmFromABackupGoesOnWithOneResume(t *testing.T) {
	r := newRoom(t, 1, 1)
	farm := r.submitFarm("ann", 1)
	r.calm()
	backup := r.job(farm).Clone()
	r.progress(farm).Wanted = 3
	r.calm()
	r.evict(3, 0, 2)
	*r.job(farm) = backup
	for id := 1; id <= 4; id++ {
		known := r.job(id).Clone()
		if *r.job(id) = known.Recovered(1); id == 2 {
			r.job(id).Witness("desk1", known, &model.Resident{Epoch: 1})
		} else if id == 3 {
			r.job(id).Witness("desk2", known, nil)
		}
	}
	r.desk(1).Era, r.desk(2).Era = 1, 1
	r.set(model.HostFree, 2)
	r.calm()
	r.running("2")
	r.is(farm, model.JobRunning, "lull resume 1")
	r.must(lifecycle.Resume(r.job(farm), "ann", r.now))
	r.progress(farm).Wanted = 3
	r.calm()
	r.running("2 3")
	if open := r.job(farm).Series.Open; len(open) != 3 || open[2].Index != 4 {
		t.Errorf("the open workers are %v", open)
	}
}

func TestAFarmThatOneHostCannotRunWaitsForAnotherThatIsInUse(t *testing.T) {
	r := newRoom(t, 1, 1)
	r.set(model.HostInUse, 2)
	farm := r.submitFarm("ann", 1)
	r.breakWorkers(farm, 127, "desk1")
	r.is(farm, model.JobQueued, "desk1: could not start the farm's workers")
	r.set(model.HostFree, 2)
	r.calm()
	r.working(farm, 1)
}
