package schedule_test

import (
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

// checkStays holds for every write to the catalog.
func (w *world) checkStays(before, job model.Job) {
	w.require(len(job.Stays) <= len(job.Parts)+lifecycle.EarlierStays, "job %d has %d stays", job.ID, len(job.Stays))
	for i, part := range job.Parts {
		var last model.Stay
		for _, stay := range job.Stays {
			if stay.Part != i {
				continue
			}
			follows := last.Host == "" || !last.Until.IsZero() && !stay.From.Before(last.Until) && last.Left != ""
			if last = stay; !follows || !stay.Until.IsZero() && stay.Until.Before(stay.From) {
				w.fail("the stays of part %d of job %d are out of order, or lack a reason: %+v", i, job.ID, job.Stays)
			}
		}
		if open := last.Host != "" && last.Until.IsZero(); open != part.Live() || open && (last.Host != part.Host.Name || last.Left != "") {
			w.fail("part %d of job %d is %s on %s, and its last stay is %+v", i, job.ID, part.State, part.Host.Name, last)
		}
		if part.Live() && i < len(before.Parts) && !before.Parts[i].Live() {
			w.note("a stay through a checkpoint", len(job.Stays) == len(before.Stays))
		}
	}
}

// checkMeter holds for every write too: the meter gains just the time for which the job ran, and has every move.
func (w *world) checkMeter(before, job model.Job) {
	sums := func(job model.Job) (ran time.Duration, moves int) {
		for _, run := range job.Runs(job.RunningSince) {
			ran, moves = ran+time.Duration(run.Length-run.Paused)*time.Millisecond, moves+run.Moves
		}
		return ran, moves
	}
	want, _ := sums(before)
	if !before.RunningSince.IsZero() && job.RunningSince.IsZero() {
		want += max(job.PausedSince.Sub(before.RunningSince), 0)
	}
	if ran, moves := sums(job); ran != want || len(job.Parts) > 0 && !job.Started.IsZero() && moves != job.Moves {
		w.fail("job %d has run for %s with %d moves, and its meter has %s and %d", job.ID, want, job.Moves, ran, moves)
	}
}

func TestAnOfferIsWithdrawnBeforeItsRoomGoesToAnotherJob(t *testing.T) {
	r := newRoom(t, 2, 2, 2)
	r.submit(model.Request{Ranks: 2})
	r.job(1).Held = "held"
	r.submit(model.Request{Ranks: 6, Rerun: true})
	r.plan()
	r.report(2, 0, lifecycle.Report{State: model.PartArriving})
	r.set(model.HostDown, 1)
	r.plan()
	r.job(1).Held, r.job(1).Favoured, r.job(1).Request.Priority = "", true, 1
	r.now = r.now.Add(lease + lifecycle.LeaseMargin)
	for _, change := range schedule.Plan(r.snapshot(), r.now).Changes {
		r.Jobs[change.After.ID-1] = change.After
		if len(r.job(1).Parts) > 0 && r.job(2).Parts[1].Placed() {
			t.Fatalf("both jobs have %s", r.job(1).Parts[0].Target.Name)
		}
	}
	r.placed(1, "desk2:2")
}

func TestAJobsWaitBeginsWhenItCouldStart(t *testing.T) {
	r := newRoom(t, 2)
	r.set(model.HostInUse, 1)
	r.submitAs("ann", model.Request{Ranks: 1}).Begin = r.now.Add(time.Hour)
	r.submit(model.Request{Ranks: 1})
	r.must(lifecycle.Hold(r.job(2), "ann", r.now))
	r.wait(time.Hour)
	r.wait(2 * time.Minute)
	r.must(lifecycle.Release(r.job(2), "ann", false, r.now))
	r.wait(3 * time.Minute)
	r.set(model.HostFree, 1)
	r.settle()
	r.job(1).History = nil
	if first, second := r.job(1).Wait(), r.job(2).Wait(); first != 5*time.Minute || second != 3*time.Minute {
		t.Errorf("they waited %s and %s", first, second)
	}
}
