package schedule_test

import (
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

func (r *room) submitArray(indices string) {
	array, err := model.ParseArray(indices)
	r.must(err)
	job := r.submitAs("ann", model.Request{Ranks: 1})
	job.Series, job.Output = &model.Series{Array: array}, "/100%%/%A.%a.%j"
}

func (r *room) fail(id int) {
	r.report(id, 0, lifecycle.Report{State: model.PartEnded, Outcome: new(lifecycle.Exit(3))})
	r.settle()
}

func TestAnArrayRunsEachTaskOnceWithinItsLimit(t *testing.T) {
	r := newRoom(t, 4)
	r.submitArray("10-30:10,7%2")
	r.submitAs("ann", model.Request{Ranks: 1}).After = []model.Dependency{{Job: 1, When: model.AfterAny}}
	r.settle()
	r.running("3 4")
	r.finish(3)
	r.fail(4)
	r.running("5 6")
	r.is(1, model.JobRunning, "1 of 4 tasks done, 1 failed")
	r.finish(5)
	r.finish(6)
	r.is(1, model.JobFailed, "1 of 4 tasks failed, first task 10, which was job 4")
	r.settle()
	r.running("2")
	if got := r.job(6).Output; got != "/100%/1.30.6" {
		t.Errorf("the last task writes to %s", got)
	}
}

func TestAHugeArrayIsAFewJobsAndEndsWithItsTasks(t *testing.T) {
	r := newRoom(t, 2)
	r.submitArray("1-1000000")
	r.settle()
	r.job(1).Held = "held by ann"
	r.finish(2)
	r.running("3")
	r.is(4, model.JobQueued, "job 1, of which it is a task, is held by ann")
	r.must(lifecycle.Cancel(r.job(1), "ann", r.now))
	r.plan()
	if r.job(1).Over() || len(r.Jobs) > 20 {
		t.Errorf("there are %d jobs, and the array ended at %s", len(r.Jobs), r.job(1).Ended)
	}
	r.settle()
	for id := 3; id <= len(r.Jobs); id++ {
		r.is(id, model.JobCancelled, "by ann")
	}
	r.is(1, model.JobCancelled, "by ann")
}

func TestARecurringJobNeverOverlapsItselfOrCatchesUp(t *testing.T) {
	r := newRoom(t, 4)
	r.submitAs("ann", model.Request{Ranks: 1}).Series = &model.Series{Every: model.Calendar{Text: "1h"}, Next: noon.Add(time.Hour)}
	for _, want := range []string{"", "2", "2"} {
		r.settle()
		r.running(want)
		r.now = r.now.Add(time.Hour)
	}
	r.now = r.now.Add(-time.Minute)
	r.finish(2)
	r.is(1, model.JobQueued, "next run is due at 2026-03-02 15:00:00")
	r.wait(10 * time.Hour)
	r.finish(3)
	r.settle()
	if len(r.Jobs) != 3 {
		t.Errorf("%d runs were made", len(r.Jobs)-1)
	}
}

func TestAJobWaitsForItsHoldItsTimeAndItsDependencies(t *testing.T) {
	r := newRoom(t, 8)
	r.submitAs("ann", model.Request{Ranks: 1}).Held = "held by ann"
	r.submitAs("ann", model.Request{Ranks: 1}).Begin = noon.Add(time.Hour)
	for _, when := range []model.Condition{model.AfterOK, model.AfterFail, model.AfterAny} {
		r.submitAs("ann", model.Request{Ranks: 1}).After = []model.Dependency{{Job: 2, When: when}}
	}
	r.settle()
	r.running("")
	r.is(1, model.JobHeld, "lull release 1")
	r.is(2, model.JobQueued, "until 2026-03-02 13:00:00")
	r.is(3, model.JobQueued, "it waits for job 2 to succeed")
	r.wait(time.Hour)
	r.settle()
	r.submitAs("ann", model.Request{Ranks: 1}).After = []model.Dependency{{Job: 2, When: model.AfterStart}}
	r.settle()
	r.running("2 6")
	r.fail(2)
	r.running("4 5 6")
	r.is(3, model.JobCancelled, "it waited for job 2 to succeed, and that ended as failed")
}

func TestAnArrayFromABackupMakesNoTaskTwice(t *testing.T) {
	r := newRoom(t, 4)
	r.submitArray("1-2")
	backup := r.job(1).Clone()
	r.calm()
	r.running("2 3")
	*r.job(1) = backup.Recovered(1)
	for id := 2; id <= 3; id++ {
		known := r.job(id).Clone()
		*r.job(id) = known.Recovered(1)
		r.job(id).Witness("desk1", known, &model.Resident{Epoch: 1})
	}
	r.desk(1).Era = 1
	r.calm()
	r.must(lifecycle.Resume(r.job(1), "ann", r.now))
	r.calm()
	r.running("2 3")
}
