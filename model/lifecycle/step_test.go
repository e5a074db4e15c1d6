package lifecycle_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"lull/model"
	. "lull/model/lifecycle"
)

func TestAPartStartsRunsAndEnds(t *testing.T) {
	s := offered(t)
	s.on(Ticked{}, "Arrive")
	s.on(Arrived{Epoch: 1}, "Watch, Report arriving")
	s.answer("KeepImages [], Connect, Report running")
	s.answer("Thaw")
	s.is(model.JobRunning, "")
	s.on(Exited{Epoch: 1, Outcome: new(Exit(3))}, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.forgotten()
	s.is(model.JobRunning, "ending")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartEnded, Outcome: new(Exit(0))}, "")
	s.is(model.JobFailed, "exited with status 3")
}

func TestAnEvictionNeedsNoCatalog(t *testing.T) {
	s := running(t)
	s.on(DeskChanged{Taken: person}, "Save, Report saving")
	s.on(Saved{Image: image}, "")
	s.wait(time.Hour, "")
	s.answer("Report waiting")
	s.is(model.JobMoving, "is being saved on desk1: "+person)
	s.answer("")
	if got := s.job.Parts[0].Image; got == nil || got.Hash != image.Hash {
		t.Errorf("the record's image is %v", got)
	}
}

func TestAPartIsFrozenWhileItsPeerMoves(t *testing.T) {
	s := running(t)
	departure := Departure{Part: 1, Epoch: 1, Departures: 1}
	s.on(departure, "Freeze")
	s.record(func(job *model.Job) { job.Name = "a record from before the departure" }, "")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, Departures: 1, State: model.PartWaiting, Image: &image}, "Connect")
	s.offer(1, desk3, "Connect")
	if want := []netip.Addr{{}, desk3.Address}; !slices.Equal(s.state.Routes, want) {
		t.Errorf("the routes are %v", s.state.Routes)
	}
	s.hear(Report{Host: "desk3", Part: 1, Epoch: 2, State: model.PartArriving}, "")
	s.hear(Report{Host: "desk3", Part: 1, Epoch: 2, State: model.PartRunning}, "Thaw")
	s.on(departure, "")
	s.on(Departure{Part: 9}, "")
}

func TestAFailedEffectIsTriedAgain(t *testing.T) {
	running(t).on(Faltered{}, "Freeze, Connect, Thaw")
	claiming(t).on(Faltered{}, "")
}

func TestATakenDeskDeclinesAnOffer(t *testing.T) {
	s := offered(t)
	s.on(DeskChanged{Taken: person}, "Report ended")
	s.answer("")
	s.forgotten()
	s.is(model.JobQueued, "part 0 is waiting for a host")
}

func TestALoginDuringARestore(t *testing.T) {
	s := restoring(t)
	s.on(DeskChanged{Taken: person}, "Remove")
	s.on(Arrived{Epoch: 2, Refusal: &model.Refusal{Host: "desk1", Reason: "cut short"}}, "")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.forgotten()
	s.stillOnDesk3()
	if refusals := s.job.Parts[0].Refusals; len(refusals) > 0 {
		t.Errorf("a login counts as a failure: %v", refusals)
	}
}

func TestALoginBetweenRestoreAndClaim(t *testing.T) {
	t.Run("the claim goes through", func(t *testing.T) {
		s := claiming(t)
		s.on(DeskChanged{Taken: person}, "Save")
		s.on(Saved{Image: model.Image{Hash: "new"}}, "")
		s.answer("Report waiting")
		s.answer("")
		if part := s.job.Parts[0]; part.Host != desk1 || part.Image.Hash != "new" {
			t.Errorf("the record has %+v", part)
		}
	})
	t.Run("the offer was withdrawn", func(t *testing.T) {
		s := claiming(t)
		s.on(DeskChanged{Taken: person}, "Save")
		s.job.Parts[0].Target = model.Place{}
		s.answer("")
		s.on(Saved{Image: model.Image{Hash: "new"}}, "KeepImages []")
		s.forgotten()
		s.stillOnDesk3()
	})
}

func TestAPodWhoseOfferWentElsewhereNeverRuns(t *testing.T) {
	s := claiming(t)
	s.offer(0, desk3, "Remove")
	s.answer("")
	s.on(Removed{}, "KeepImages []")
	s.forgotten()
}

func TestAFailedRestoreIsRecordedAndLeavesTheImage(t *testing.T) {
	s := restoring(t)
	s.on(Arrived{Epoch: 2, Refusal: &model.Refusal{Host: "desk1", Reason: "it is damaged"}}, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.stillOnDesk3()
	if got := s.job.Parts[0].Refusals; len(got) != 1 || got[0].Reason != "it is damaged" {
		t.Errorf("the refusals are %v", got)
	}
}

func TestAPartThatCannotBeSavedStaysFrozenUntilTheDeskIsFree(t *testing.T) {
	s := stuck(t)
	s.is(model.JobSuspended, "the disk is full")
	s.wait(time.Minute, "")
	s.wait(time.Second, "Save, Report saving")
	s.answer("")
	s.on(NotSaved{Cause: "the disk is full"}, "Watch, Report suspended")
	s.answer("")
	s.on(DeskChanged{}, "KeepImages [], Connect, Report running")
	s.answer("Thaw")
}

func TestAPartThatCannotBeParkedRunsOn(t *testing.T) {
	s := running(t)
	for range 2 {
		s.order(Park, "Save, Report saving")
		s.answer("")
		s.on(NotSaved{Cause: "it holds a GPU"}, "Watch, Report suspended")
		s.answer("KeepImages [], Connect, Report running")
		s.answer("Thaw")
	}
}

func TestAFailedSaveIsNotRepeatedAtOnce(t *testing.T) {
	t.Run("with the catalog away", func(t *testing.T) {
		s := stuck(t)
		s.order(Park, "")
		s.now = s.now.Add(2 * time.Minute)
		s.on(DeskChanged{}, "KeepImages [], Save, Report saving")
		s.on(NotSaved{Cause: "it holds a GPU"}, "Watch, KeepImages [], Connect")
	})
	t.Run("for a peer that cannot be restored", func(t *testing.T) {
		s := stuck(t)
		s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, Departures: 1, State: model.PartWaiting, Image: &image}, "")
		// The planner says so again each time that a failed save clears it.
		s.record(func(job *model.Job) { job.KeptParked = "part 1 could not be restored" }, "")
		s.on(DeskChanged{}, "KeepImages [], Connect, Report running")
		s.answer("")
		s.wait(2*time.Minute, "Save, Report saving")
	})
}

func TestARestartInEachPhase(t *testing.T) {
	for name, c := range map[string]struct {
		begin func(*testing.T) *story
		event Restarted
		want  string
	}{
		"arriving":             {restoring, Restarted{PodExists: true}, "Remove"},
		"claiming":             {claiming, Restarted{PodExists: true}, "Freeze, Watch, Report arriving"},
		"resident":             {running, Restarted{PodExists: true}, "Freeze, Watch, Connect, Thaw"},
		"resident, with login": {running, Restarted{PodExists: true, Taken: person}, "Freeze, Watch, Save, Report saving"},
		"saving":               {saving, Restarted{PodExists: true}, "Save"},
		"saved unawares":       {saving, Restarted{}, "Save"},
		"stuck":                {stuck, Restarted{PodExists: true, Taken: person}, "Freeze, Watch"},
		"stopping":             {stopping, Restarted{PodExists: true}, "Freeze, Watch, Remove"},
	} {
		t.Run(name, func(t *testing.T) { c.begin(t).restart(c.event, c.want) })
	}
}

func TestARebootFailsTheJobRatherThanRunItAgain(t *testing.T) {
	s := running(t)
	s.restart(Restarted{}, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartEnded}, "")
	s.is(model.JobFailed, "part 0 was lost on desk1")
}

func TestAHostWithNoMemoryOfItsPartSaysSo(t *testing.T) {
	s := running(t)
	s.state = State{Host: "desk1", Job: s.job.Clone()}
	s.on(Ticked{}, "Report ended")
	s.answer("")
	s.is(model.JobRunning, "ending")
}

func TestCancelGivesARunningScriptItsGrace(t *testing.T) {
	s := stopping(t)
	s.wait(StopGrace, "")
	s.wait(time.Second, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartEnded}, "")
	s.is(model.JobCancelled, "cancelled by ann")

	stopping(t).on(DeskChanged{Taken: person}, "Remove")
	stuck(t).order(Cancel, "Remove")
	restoring(t).order(Cancel, "Remove")
}

func TestAnImageIsKeptUntilItIsSpent(t *testing.T) {
	s := saved(t)
	s.restart(Restarted{}, "Remove")
	s.on(Removed{}, "KeepImages [abc]")
	s.offer(0, desk1, "Arrive")
	s.on(Arrived{Epoch: 3, Refusal: &model.Refusal{Host: "desk1"}}, "Remove")
	s.on(Removed{}, "KeepImages [abc], Report ended")
	s.answer("")
	s.offer(0, desk3, "")
	s.wait(365*24*time.Hour, "")
	s.hear(Report{Host: "desk3", Epoch: 4, State: model.PartArriving}, "KeepImages []")
	s.forgotten()
}

func TestACancelledJobsImageIsDropped(t *testing.T) {
	s := saved(t)
	s.order(Cancel, "")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartEnded}, "KeepImages []")
	s.forgotten()
}

func TestOldNewsChangesNothingOnAHost(t *testing.T) {
	s := claiming(t)
	old := s.job.Clone()
	s.answer("KeepImages [], Connect, Report running")
	s.answer("Thaw")
	s.on(Recorded{Job: old}, "")
	s.on(Arrived{Epoch: 1}, "")
	s.on(Exited{Epoch: 1}, "")
}

func TestMemoryIsReportedOnlyWhenItHasGrownByATenth(t *testing.T) {
	s := running(t)
	s.on(Measured{Bytes: 1000}, "Report running")
	s.answer("")
	s.on(Measured{Bytes: 1100}, "")
	s.on(Measured{Bytes: 1101}, "Report running")
}
