package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"lull/model"
	. "lull/model/lifecycle"
)

func (s *story) renew(want string) {
	s.Helper()
	s.on(Renewed{Job: s.job.Clone(), Sent: s.now}, want)
}

// leased runs a job that may be rerun, with a lease of a minute.
func leased(t *testing.T) *story {
	s := claiming(t)
	s.job.Request.Rerun, s.job.Lease = true, time.Minute
	s.answer("KeepImages [], Connect, Report running")
	s.answer("")
	s.renew("Thaw")
	return s
}

func TestARestartablePartIsFrozenBeforeItsLeaseEnds(t *testing.T) {
	s := leased(t)
	s.wait(57*time.Second, "")
	s.wait(time.Second, "Freeze")
	s.wait(time.Hour, "")
	s.renew("Thaw")
}

func TestALeaseCountsFromWhenItWasAskedForAndNotWhileTheJobIsSilent(t *testing.T) {
	s := leased(t)
	asked := s.now
	s.wait(time.Minute, "Freeze")
	s.on(Renewed{Job: s.job.Clone(), Sent: asked}, "")
	s.record(func(job *model.Job) { job.Silent = true }, "")
	s.renew("")
}

func TestAHostThatFindsItselfSupersededKillsItsPart(t *testing.T) {
	s := leased(t)
	s.wait(time.Hour, "Freeze")
	s.record(func(job *model.Job) { Restart(job, nil, s.now) }, "Remove")
	s.on(Removed{}, "KeepImages []")
	s.forgotten()
}

func TestARestoredJobIsNotCheckpointedBeforeItsConnectionsHaveResent(t *testing.T) {
	s := claiming(t)
	s.job.Request.CheckpointEvery, s.job.Lease = time.Second, time.Hour
	s.answer("KeepImages [], Connect, Report running")
	s.answer("")
	s.wait(10*time.Second, "")
	s.renew("Thaw")
	s.wait(13*time.Second, "")
	s.wait(time.Second, "Save, Report saving")
}

func TestALossIsNotHiddenByTheExitThatItCaused(t *testing.T) {
	s := leased(t)
	s.on(Exited{Epoch: 2, Outcome: new(Exit(1))}, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	Apply(&s.job, Report{Host: desk2.Name, Part: 1, Epoch: 1, State: model.PartEnded}, s.now)
	if s.job.Outcome != nil || !strings.Contains(s.job.Restarting, "part 1 was lost on desk2") {
		t.Errorf("the outcome is %+v, and restarting is %q", s.job.Outcome, s.job.Restarting)
	}
}

func TestTheTimeLimitCountsOnlyRunningOnEveryHost(t *testing.T) {
	s := claiming(t)
	s.state.Ran, s.job.Request.TimeLimit = 20*time.Minute, time.Hour // as counted by the last host
	s.answer("KeepImages [], Connect, Report running")
	s.answer("Thaw")
	s.wait(20*time.Minute, "")
	s.record(func(job *model.Job) { job.Parts[1].State = model.PartSaving }, "Freeze")
	s.wait(24*time.Hour, "")
	s.record(func(job *model.Job) { job.Parts[1].State = model.PartRunning }, "Thaw")
	s.wait(19*time.Minute, "")
	s.wait(time.Minute, "Report running")
	s.answer("Terminate")
	if !strings.Contains(s.job.Outcome.Reason, "time limit of 1h") || s.job.Parts[0].Ran != time.Hour {
		t.Errorf("it ran for %s, and ends with %+v", s.job.Parts[0].Ran, s.job.Outcome)
	}
}

func TestAPartOverItsMemoryEndsWithThatReason(t *testing.T) {
	for event, want := range map[Event]string{Measured{Bytes: 3 << 30}: "used 3G of memory, and asked for 1G", Starved{AtLimit: true}: "ran out of memory on desk1"} {
		s := running(t)
		s.record(func(job *model.Job) { job.Request.MemPerRank, job.Parts[0].Ranks = 1<<30, 2 }, "")
		s.on(Measured{Bytes: 2 << 30}, "Report running")
		s.answer("")
		s.on(event, "Remove")
		// mpirun, on another host, may well be the first to say that something is wrong.
		s.hear(Report{Host: desk2.Name, Part: 1, Epoch: 1, State: model.PartEnded, Outcome: new(Exit(137))}, "")
		s.on(Removed{}, "KeepImages [], Report ended")
		s.answer("")
		s.is(model.JobFailed, want)
	}
}

func TestAPartThatCrowdsTheDeskLeavesOrEnds(t *testing.T) {
	s := running(t)
	s.on(Crowded{}, "Save, Report saving")
	s.answer("")
	s.on(Saved{Image: image}, "Report waiting")
	s.answer("")
	if refusals := s.job.Parts[0].Refusals; len(refusals) != 1 || refusals[0].Host != desk1.Name {
		t.Errorf("it would come straight back: %+v", refusals)
	}

	s = running(t)
	s.on(Crowded{}, "Save, Report saving")
	s.answer("")
	s.on(NotSaved{Cause: "the disk is full"}, "Watch, Report suspended")
	s.answer("KeepImages [], Connect, Report running")
	s.answer("Thaw")
	s.on(Crowded{}, "")
	s.on(Crowded{Outgrown: true}, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	s.answer("")
	s.contains(s.job.Outcome.Reason, "threatened the memory that desk1 keeps for its desk")
}

func TestAJobThatMayBeginAgainOutlivesAHostThatRanOutOfMemory(t *testing.T) {
	s := leased(t)
	s.on(Starved{}, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	// Its owner could do as much with kill, so that is no strike against the host.
	if strikes := Blame(s.job, *s.unanswered, s.now); len(strikes) > 0 {
		t.Errorf("the strikes are %+v", strikes)
	}
	s.answer("")
	s.contains(s.job.Restarting, "part 0 was lost on desk1")
}

func TestACrashIsAStrikeAgainstItsHost(t *testing.T) {
	s := running(t)
	s.restart(Restarted{}, "Remove")
	s.on(Removed{}, "KeepImages [], Report ended")
	if strikes := Blame(s.job, *s.unanswered, s.now); len(strikes) != 1 || strikes[0].Kind != model.StrikeLost {
		t.Errorf("the strikes are %+v", strikes)
	}
}

func (s *story) contains(text, want string) {
	s.Helper()
	if !strings.Contains(text, want) {
		s.Errorf("want %q in %q", want, text)
	}
}

func TestWorkIsAtRiskUntilASecondHostHasIt(t *testing.T) {
	if s := running(t); !s.state.AtRisk() {
		t.Error("a running part is safe")
	}
	s := saved(t)
	second := model.Holder{Place: desk3}
	s.record(func(job *model.Job) { job.SetHolders(0, image.Hash, append(job.Parts[0].Image.Holders, second)) }, "")
	if !s.state.AtRisk() {
		t.Error("an image that is being copied is safe")
	}
	s.hear(Report{Host: desk3.Name, Stowed: &Stowed{Hash: image.Hash}}, "")
	if s.state.AtRisk() {
		t.Error("an image on two hosts is at risk")
	}
}

func TestOneBrokenBatchSetsNoHostAside(t *testing.T) {
	now := time.Now()
	job := model.Job{Name: "sweep", Submitted: now, Started: now, Ended: now, Outcome: new(Exit(1)), Parts: []model.Part{{Host: desk2}}}
	good := job
	good.Outcome = new(Exit(0))
	unrelated := good
	unrelated.Name = "other"
	if DoesWellElsewhere(job, desk1.Name, []model.Job{job, unrelated}, now) || DoesWellElsewhere(job, desk2.Name, []model.Job{good}, now) {
		t.Error("the host is blamed for no reason")
	}
	if !DoesWellElsewhere(job, desk1.Name, []model.Job{job, good}, now) {
		t.Error("the host is not blamed")
	}
}
