package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"lull/model"
	. "lull/model/lifecycle"
)

func send(name string) func(*model.Job, string, time.Time) error {
	return func(job *model.Job, by string, now time.Time) error {
		return Signal(job, model.Signal{Name: name}, by, now)
	}
}

func TestASignalIsSentOnceThoughTheAgentRestartsAndThePartMoves(t *testing.T) {
	s := running(t)
	s.order(send("sigusr1"), "Send USR1, Report running")
	s.restart(Restarted{PodExists: true}, "Freeze, Watch, Connect, Thaw, Report running")
	s.on(DeskChanged{Taken: person}, "Save")
	s.on(Saved{Image: image}, "")
	s.on(Reported{Job: s.job.Clone()}, "Report waiting") // no earlier report has landed
	s.answer("")
	s.order(send("USR2"), "")
	s.on(DeskChanged{}, "")
	s.offer(0, desk1, "Arrive")
	s.on(Arrived{Epoch: 3}, "Watch, Report arriving")
	s.answer("KeepImages [abc], Connect, KeepImages [], Report running")
	s.answer("Thaw, Send USR2, Report running")
	s.answer("")
}

func TestTheRecordOfSignalsIsBounded(t *testing.T) {
	s := running(t)
	for serial := 1; serial <= 100; serial++ {
		s.order(send("HUP"), "Send HUP, Report running")
		s.answer("")
		s.hear(Report{Host: "desk2", Part: 1, Epoch: 1, State: model.PartRunning, Signalled: serial}, "")
	}
	if len(s.job.Signals) != 1 {
		t.Errorf("the record has %d signals", len(s.job.Signals))
	}
	s = saved(t)
	for range 16 {
		s.order(send("HUP"), "")
	}
	if err := send("HUP")(&s.job, "ann", s.now); err == nil || !strings.Contains(err.Error(), "16 earlier signals") {
		t.Errorf("a 17th gives %v", err)
	}
}

func TestASignalThatCannotArriveIsRefused(t *testing.T) {
	for want, err := range map[string]error{
		"no processes yet":    send("USR1")(&offered(t).job, "ann", time.Time{}),
		"wait until it runs":  send("USR1")(&model.Job{}, "ann", time.Time{}),
		"already ended":       send("USR1")(&stopping(t).job, "ann", time.Time{}),
		`or "lull park" and `: send("STOP")(&running(t).job, "ann", time.Time{}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func warned(t *testing.T, limit time.Duration, warning model.Warning) *story {
	s := running(t)
	s.record(func(job *model.Job) { job.Request.TimeLimit, job.Request.Warning = limit, warning }, "")
	return s
}

func (s *story) isWarnedAfter(length time.Duration) {
	s.Helper()
	s.wait(length-time.Second, "")
	s.wait(time.Second, "Report running")
	s.answer("Send USR1, Report running")
	s.answer("")
}

func TestAWarningComesOnceInRunningTimeAndAgainForARaisedLimit(t *testing.T) {
	s := warned(t, time.Hour, model.Warning{Signal: "USR1", Before: time.Minute})
	s.record(func(job *model.Job) { job.Parts[1].State = model.PartSaving }, "Freeze")
	s.wait(24*time.Hour, "")
	s.record(func(job *model.Job) { job.Parts[1].State = model.PartRunning }, "Thaw")
	s.isWarnedAfter(59 * time.Minute)
	if unreached := s.job.Signals[0].Unreached; len(unreached) != 1 || unreached[0] != 1 {
		t.Errorf("it has yet to reach %v", unreached)
	}
	s.order(send("HUP"), "Send HUP, Report running")
	s.answer("")
	s.wait(30*time.Second, "")
	s.record(func(job *model.Job) { job.Request.TimeLimit = 2 * time.Hour }, "")
	s.isWarnedAfter(time.Hour - 30*time.Second)
	s.wait(time.Minute, "Report running")
	s.answer("Terminate")
}

func TestAWarningLongerThanTheLimitComesHalfway(t *testing.T) {
	s := warned(t, time.Minute, model.Warning{Signal: "USR1", Before: time.Hour, ScriptOnly: true})
	s.isWarnedAfter(30 * time.Second)
	if signal := s.job.Signals[0]; len(signal.Unreached) > 0 || !signal.ScriptOnly {
		t.Errorf("the signal is %+v", signal)
	}
	warned(t, 0, model.Warning{Signal: "USR1", Before: time.Minute}).wait(time.Hour, "")
}
