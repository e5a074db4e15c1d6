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
