package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"lull/model"
	. "lull/model/lifecycle"
)

func (s *story) takes(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func TestAHoldWithdrawsTheHostsOfAJobThatHasJustBeenGivenThem(t *testing.T) {
	s := offered(t)
	s.job.Parts = s.job.Parts[:1]
	s.takes(Hold(&s.job, "ada", s.now))
	s.ignores(Report{Host: "desk1", Epoch: 1, State: model.PartArriving})
	if s.job.State() != model.JobHeld || !strings.Contains(s.job.Reason(), "lull release") {
		t.Errorf("the job is %s: %s", s.job.State(), s.job.Reason())
	}
	if s.takes(Release(&s.job, "ada", true, s.now)); s.job.State() != model.JobQueued || s.job.KeptParked != "" {
		t.Errorf("once released the job is %s: %s", s.job.State(), s.job.Reason())
	}
}

func TestAnAdminsHoldIsNotTheOwnersToUndo(t *testing.T) {
	s := running(t)
	s.job.Owner.Name = "ada"
	for _, by := range []string{"ada", "root", "ada"} {
		s.takes(Hold(&s.job, by, s.now))
	}
	for _, err := range []error{Release(&s.job, "ada", false, s.now), Resume(&s.job, "ada", s.now)} {
		if err == nil || !strings.Contains(err.Error(), "held by root") {
			t.Errorf("got %v; want a refusal", err)
		}
	}
	if s.takes(Release(&s.job, "bob", true, s.now)); s.job.Held+s.job.KeptParked != "" {
		t.Errorf("the job is still kept: %s", s.job.Reason())
	}
}

func TestAReleaseLeavesAnEarlierParkAndAResumeEndsBoth(t *testing.T) {
	s := running(t)
	s.job.Owner.Name = "ada"
	s.takes(Park(&s.job, "ada", s.now))
	s.takes(Hold(&s.job, "ada", s.now))
	if s.takes(Release(&s.job, "ada", false, s.now)); s.job.KeptParked != "parked by ada" {
		t.Errorf("the job is kept parked for %q", s.job.KeptParked)
	}
	s.takes(Hold(&s.job, "ada", s.now))
	if s.takes(Resume(&s.job, "ada", s.now)); s.job.Held+s.job.KeptParked != "" {
		t.Errorf("the job is still kept: %s", s.job.Reason())
	}
}

func TestAnAlterationThatChangesNothingLeavesNoTrace(t *testing.T) {
	s := running(t)
	s.job.Request.TimeLimit = time.Second
	events := len(s.job.History)
	if s.takes(Alter(&s.job, s.job, "ada", s.now.Add(time.Hour))); len(s.job.History) != events {
		t.Errorf("the history is %v", s.job.History)
	}
}

func TestARecurringJobWhoseStartTimeIsTakenAwayRunsNow(t *testing.T) {
	now := time.Date(2027, 3, 1, 20, 0, 0, 0, time.UTC)
	job := model.Job{Begin: now.Add(time.Hour), Series: &model.Series{Every: model.Calendar{Text: "6h"}, Next: now.Add(time.Hour)}}
	if err := Alter(&job, model.Job{}, "ada", now); err != nil || !job.Series.Next.Equal(now) {
		t.Errorf("its next run is at %s: %v", job.Series.Next, err)
	}
}
