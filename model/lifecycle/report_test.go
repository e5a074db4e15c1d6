package lifecycle_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"lull/model"
	. "lull/model/lifecycle"
)

func (s *story) ignores(report Report) {
	s.Helper()
	before := s.job.Clone()
	if Apply(&s.job, report, s.now.Add(time.Minute)); !reflect.DeepEqual(s.job, before) {
		s.Errorf("%+v changed the record from\n%+v\nto\n%+v", report, before, s.job)
	}
}

func TestARepeatedReportChangesNothing(t *testing.T) {
	s := restoring(t)
	for _, report := range []Report{
		{Epoch: 2, State: model.PartArriving},
		{Epoch: 2, State: model.PartRunning, PeakBytes: 5},
		{Epoch: 2, State: model.PartSaving, Departures: 1, Evicted: true, Reason: person},
		{Epoch: 2, State: model.PartSuspended, Departures: 1, Reason: "the disk is full"},
		{Epoch: 2, State: model.PartWaiting, Departures: 2, Image: &image},
		{Epoch: 3, State: model.PartEnded, Refusal: &model.Refusal{Host: "desk1"}},
	} {
		if report.Host = "desk1"; report.Epoch == 3 {
			s.job.Parts[0].Target, s.job.Parts[0].Offer = desk1, 3
		}
		before := s.job.Clone()
		if Apply(&s.job, report, s.now); reflect.DeepEqual(s.job, before) {
			t.Errorf("%+v was ignored", report)
		}
		s.ignores(report)
	}
	if s.job.Moves != 1 {
		t.Errorf("the job has %d moves", s.job.Moves)
	}
}

func TestARepeatedReportDoesNotUndoAnOrder(t *testing.T) {
	s := stuck(t)
	s.order(Park, "")
	s.ignores(Report{Host: "desk1", Epoch: 2, State: model.PartSuspended, Departures: 1, Reason: s.job.Parts[0].Reason})
}

func TestAStaleReportChangesNothing(t *testing.T) {
	s := saving(t)
	s.ignores(Report{Host: "desk1", Epoch: 2, State: model.PartRunning})
	s.ignores(Report{Host: "desk1", Epoch: 2, State: model.PartArriving, Departures: 1})
	s.ignores(Report{Host: "desk1", Epoch: 1, State: model.PartEnded, Departures: 1, Outcome: new(Exit(1))})
	s.ignores(Report{Host: "desk3", Epoch: 2, State: model.PartArriving})
	saved(t).ignores(Report{Host: "desk1", Epoch: 2, State: model.PartSaving, Departures: 1})
	restoring(t).ignores(Report{Host: "desk1", Epoch: 1, State: model.PartArriving})
}

func TestAnOrderThatCannotBeFollowedSaysWhy(t *testing.T) {
	move := func(from, to string) func(*model.Job, string, time.Time) error {
		return func(job *model.Job, by string, now time.Time) error { return Move(job, from, to, by, now) }
	}
	bound := running(t)
	bound.job.OnlyHost = "desk1"
	for _, c := range []struct {
		story *story
		order func(*model.Job, string, time.Time) error
		want  string
	}{
		{stopping(t), Cancel, "cannot cancel job 7: it has already ended (cancelled)"},
		{offered(t), Park, "it has not started"},
		{running(t), Resume, "it is running, not parked"},
		{saving(t), move("", ""), "it is moving; wait until it runs"},
		{bound, move("", ""), "only desk1 has its working directory"},
		{running(t), move("", "desk3"), "it has 2 parts"},
		{running(t), move("desk3", ""), "it has no part on desk3"},
	} {
		before := c.story.job.Clone()
		if err := c.order(&c.story.job, "ann", c.story.now); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, not %q", err, c.want)
		}
		if !reflect.DeepEqual(c.story.job, before) {
			t.Errorf("the order that gave %q changed the record", c.want)
		}
	}
}

func TestAPartLeavesForAUserOnlyOnceTheMoveIsGranted(t *testing.T) {
	s := running(t)
	s.order(func(job *model.Job, by string, now time.Time) error { return Move(job, "desk1", "", by, now) }, "")
	s.record(func(job *model.Job) { job.Parts[0].Move = &model.Move{To: "desk3", Granted: true} }, "Save, Report saving")
	s.answer("")
	if len(s.job.RecentStays) > 0 {
		t.Error("the move counts as an eviction")
	}
}
