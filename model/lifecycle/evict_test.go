package lifecycle_test

import (
	"testing"
	"time"

	"lull/model"
	. "lull/model/lifecycle"
)

const class = "it is reserved for a class"

func oust(reason string) func(*model.Job) {
	return func(job *model.Job) { job.Parts[0].Ousted = reason }
}

func TestAnOustedPartLeavesAndIsNotMadeToRest(t *testing.T) {
	s := running(t)
	s.record(oust(class), "Save, Report saving")
	s.answer("")
	s.is(model.JobMoving, class)
	s.on(Saved{Image: image}, "Report waiting")
	s.answer("")
	if len(s.job.RecentStays) > 0 {
		t.Errorf("the stays are %v", s.job.RecentStays)
	}
	s.offer(0, desk1, "Arrive")
	s.on(Arrived{Epoch: 3}, "Watch, Report arriving")
	s.answer("KeepImages [abc], Connect, KeepImages [], Report running")
	s.answer("Thaw")
}

func TestAnOustedPartThatCannotBeSavedStaysFrozenUntilTheNeedPasses(t *testing.T) {
	s := running(t)
	s.record(oust(class), "Save, Report saving")
	s.answer("")
	s.on(NotSaved{Cause: "it holds a GPU"}, "Watch, Report suspended")
	s.answer("")
	s.wait(time.Minute, "")
	s.is(model.JobSuspended, "it holds a GPU")
	s.record(oust(""), "KeepImages [], Connect, Report running")
	s.answer("Thaw")
}

func choosing(t *testing.T, choice string) *story {
	s := running(t)
	s.state.MaxGrace = time.Minute
	s.choose(choice, "")
	return s
}

func (s *story) choose(choice, want string) {
	s.Helper()
	eviction, err := model.ParseEviction(choice)
	if err != nil {
		s.Fatal(err)
	}
	s.record(func(job *model.Job) { job.Request.OnEvict = eviction }, want)
}

func suspended(t *testing.T) *story {
	s := choosing(t, "suspend")
	s.on(DeskChanged{Taken: person}, "Halt, SwapOut, Report suspended")
	s.answer("")
	return s
}

const graceBegins = "Send USR1, Thaw, Announce, Report saving"

func inGrace(t *testing.T) *story {
	s := choosing(t, "signal:USR1")
	s.on(DeskChanged{Taken: person}, graceBegins)
	s.answer("")
	return s
}

// theirs is the notice of a login at desk2.
var theirs = model.Notice{Signal: "USR1", Grace: 5 * time.Minute, Cause: "it was evicted from desk2: " + person}

// startsAgain sees the part go, and the job wait for its second attempt once the other has too.
func (s *story) startsAgain() {
	s.Helper()
	s.on(Removed{}, "KeepImages [], Report ended")
	if strikes := Blame(s.job, *s.unanswered, s.now); len(strikes) > 0 {
		s.Errorf("the host is blamed: %v", strikes)
	}
	s.answer("")
	s.forgotten()
	if !Evicted(&s.job) || s.job.Restarts != 0 || MayDoWithout(&s.job) {
		s.Fatalf("with a part left, the job is %+v", s.job)
	}
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, Departures: s.job.Parts[1].Departures, State: model.PartEnded}, "")
	s.is(model.JobQueued, "waiting for a host")
	if s.job.Restarts != 1 || s.job.Setbacks != 0 || s.job.Outcome != nil || len(s.job.Signals)+len(s.job.Checkpoints) > 0 {
		s.Fatalf("the job is %+v", s.job)
	}
}

func TestAJobThatChoseToBeSuspendedWaitsInPlace(t *testing.T) {
	s := suspended(t)
	s.wait(24*time.Hour, "")
	s.is(model.JobSuspended, "frozen on desk1 until that host is free: "+person)
	s.restart(Restarted{PodExists: true, Taken: person}, "Freeze, Watch")
	s.on(DeskChanged{}, "KeepImages [], Connect, Report running")
	s.answer("Thaw")
}

func TestASuspendedPartIsSavedAfterAll(t *testing.T) {
	const saves = "Save, Report saving"
	choosing(t, "suspend").on(DeskChanged{Taken: ShuttingDown}, saves)
	suspended(t).on(DeskChanged{Taken: ShuttingDown}, saves)
	suspended(t).on(Crowded{}, saves)
	suspended(t).order(Park, saves)
	suspended(t).choose("migrate", saves)
	if !suspended(t).state.AtRisk() {
		t.Error("a shutdown would not wait for it")
	}
}

func TestAParkThatCrossesASuspensionStands(t *testing.T) {
	s := choosing(t, "suspend")
	s.on(DeskChanged{Taken: person}, "Halt, SwapOut, Report suspended")
	s.job.KeptParked = "parked by ann"
	s.answer("Save, Report saving")
}

func TestAJobThatChoseToRestartStartsAgainAndRests(t *testing.T) {
	s := choosing(t, "restart")
	s.on(DeskChanged{Taken: person}, "Halt, Remove")
	s.startsAgain()
	if len(s.job.RecentStays) != 1 {
		t.Errorf("the stays are %v", s.job.RecentStays)
	}
	choosing(t, "restart").record(oust(class), "Halt, Remove")
}

func TestAJobThatChoseToRestartStillFailsWithItsHost(t *testing.T) {
	s := choosing(t, "restart")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartEnded}, "Terminate")
	if s.job.Outcome == nil || s.job.Outcome.State != model.JobFailed {
		t.Errorf("the outcome is %+v", s.job.Outcome)
	}
}

func TestAGraceEndsByTheHostsOwnClock(t *testing.T) {
	s := choosing(t, "signal:USR1")
	s.on(DeskChanged{Taken: person}, graceBegins)
	s.wait(model.DefaultGrace-time.Second, "")
	s.wait(time.Second, "Halt, Remove")
	s.answer("")
	s.is(model.JobMoving, "has 30s from SIGUSR1")
	s.startsAgain()
}

func TestAHostCapsTheGrace(t *testing.T) {
	for taken, grace := range map[string]time.Duration{person: time.Minute, ShuttingDown: 20 * time.Second, GoingToSleep: 2 * time.Second} {
		s := choosing(t, "signal:USR1")
		s.record(func(job *model.Job) { job.Request.OnEvict.Grace = time.Hour }, "")
		s.on(DeskChanged{Taken: taken}, graceBegins)
		s.wait(grace-time.Second, "")
		s.wait(time.Second, "Halt, Remove")
	}
	s := choosing(t, "signal:USR1")
	s.state.MaxGrace = 0
	s.on(DeskChanged{Taken: person}, "Halt, Remove")
	s.startsAgain()
}

func TestNoExitInTheGraceEndsTheJob(t *testing.T) {
	for _, status := range []int{0, 138} {
		s := inGrace(t)
		s.on(Exited{Epoch: 2, Outcome: new(Exit(status))}, "Halt, Remove")
		s.startsAgain()
	}
}

func TestAJobThatHasFinishedIsNotStartedAgain(t *testing.T) {
	s := choosing(t, "signal:USR1")
	s.on(Exited{Epoch: 2, Outcome: new(Exit(0))}, "Remove")
	s.on(DeskChanged{Taken: person}, "")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartEnded, Outcome: s.job.Outcome}, "")
	s.is(model.JobDone, "")
}

func TestAnExitThatAnEvictionMayHaveCausedDoesNotCount(t *testing.T) {
	s := choosing(t, "restart")
	s.on(Exited{Epoch: 2, Outcome: new(Exit(1))}, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartEnded, Notice: model.Notice{Cause: theirs.Cause}}, "")
	s.is(model.JobQueued, "")
}

func TestACancelInTheGraceStands(t *testing.T) {
	s := inGrace(t)
	s.order(Cancel, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartEnded, Notice: theirs}, "")
	s.is(model.JobCancelled, "")
}

func TestAGraceOutlastsAnAgentAndIsNotGivenTwice(t *testing.T) {
	s := inGrace(t)
	s.now = s.now.Add(20 * time.Second)
	s.restart(Restarted{PodExists: true, Taken: person}, "Freeze, Watch, Connect, Thaw")
	s.wait(10*time.Second, "Halt, Remove")

	s = inGrace(t)
	s.now = s.now.Add(time.Hour)
	s.restart(Restarted{PodExists: true, Taken: person}, "Freeze, Watch, Halt, Remove")

	s = inGrace(t)
	s.restart(Restarted{}, "Remove")
	s.startsAgain()
}

func TestAGraceDoesNotOutlastALease(t *testing.T) {
	s := leased(t)
	s.state.MaxGrace = time.Minute
	s.choose("signal:USR1", "")
	s.wait(50*time.Second, "")
	s.on(DeskChanged{Taken: person}, graceBegins)
	s.wait(8*time.Second, "Freeze")
}

func TestTheOtherPartsGetTheSignalOnceAndRunOn(t *testing.T) {
	straight := func(s *story, want string) { s.on(Departure{Part: 1, Epoch: 1, Departures: 1, Notice: theirs}, want) }
	recorded := func(s *story, want string) {
		s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, Departures: 1, State: model.PartSaving, Notice: theirs}, want)
	}
	for _, ways := range [][2]func(*story, string){{straight, recorded}, {recorded, straight}} {
		s := choosing(t, "signal:USR1")
		ways[0](s, "Send USR1, Thaw, Report saving")
		s.answer("")
		ways[1](s, "")
		s.wait(2*time.Minute, "")
		s.on(DeskChanged{Taken: person}, "Thaw")
		s.wait(time.Minute, "Halt, Remove")
		s.startsAgain()
	}
}

func TestAGraceEndsWithTheFirstPartToGo(t *testing.T) {
	inGrace(t).on(Departure{Part: 1, Epoch: 1, Departures: 1}, "Freeze, Remove")
	inGrace(t).on(Crowded{}, "Halt, Remove")
}

func TestAJobThatCannotActOnItsSignalIsSaved(t *testing.T) {
	s := choosing(t, "signal:USR1")
	s.on(Departure{Part: 1, Epoch: 1, Departures: 1}, "Freeze")
	s.on(DeskChanged{Taken: person}, "Save, Report saving")
}
