package model

import (
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func TestADirectoryIsToldFromItsNamesakes(t *testing.T) {
	born, later := noon.Add(-time.Hour), noon.Add(time.Hour)
	submitted := Directory{Inode: 7, Born: born, Changed: noon}
	for name, c := range map[string]struct {
		seen Directory
		same bool
	}{
		"itself":                         {submitted, true},
		"written to since":               {Directory{Inode: 7, Born: born, Changed: later}, true},
		"over NFS, with no birth time":   {Directory{Inode: 7, Changed: noon}, true},
		"from another time zone":         {Directory{Inode: 7, Born: born.In(time.FixedZone("", 3600)), Changed: noon}, true},
		"another inode":                  {Directory{Inode: 8, Born: born, Changed: noon}, false},
		"made again with the same inode": {Directory{Inode: 7, Born: later, Changed: later}, false},
		"on a clone of the disk":         {Directory{Inode: 7, Born: born, Changed: born}, false},
	} {
		if submitted.SameAs(c.seen) != c.same {
			t.Errorf("%s: SameAs is %t", name, !c.same)
		}
	}
}

func TestStateAndReason(t *testing.T) {
	desk1, desk2 := Place{Name: "desk1"}, Place{Name: "desk2"}
	var (
		running = Part{State: PartRunning, Host: desk1}
		saving  = Part{State: PartSaving, Host: desk1, Reason: "bo logged in"}
		stuck   = Part{State: PartSuspended, Host: desk1, Reason: "it holds a GPU"}
		image   = Part{State: PartWaiting, Host: desk1, Image: &Image{}}
		offered = Part{State: PartWaiting, Host: desk1, Target: desk2}
	)
	started := func(job Job, parts ...Part) Job {
		job.ID, job.Started, job.Parts = 7, noon, parts
		return job
	}
	cancelled := &Outcome{State: JobCancelled, Reason: "cancelled by ann"}
	for _, c := range []struct {
		job    Job
		state  JobState
		reason string
	}{
		{Job{}, JobQueued, "it waits its turn"},
		{Job{Waiting: "it needs 4 cores"}, JobQueued, "it needs 4 cores"},
		{Job{Parts: []Part{offered}}, JobQueued, "part 0 is on its way to desk2"},
		{started(Job{}, running, running), JobRunning, ""},
		{started(Job{}, running, saving), JobMoving, "part 1 is being saved on desk1: bo logged in"},
		{started(Job{}, running, image), JobMoving, "part 1 is waiting for a host"},
		{started(Job{}, running, Part{State: PartArriving, Host: desk2}), JobMoving, "part 1 is on its way to desk2"},
		{started(Job{Parking: true}, image, saving), JobMoving, "part 1 is being saved"},
		{started(Job{Parking: true}, image, stuck), JobSuspended, "part 1 is frozen on desk1 until that host is free: it holds a GPU"},
		{started(Job{Silent: true, Waiting: "desk1 is down"}, running), JobSuspended, "desk1 is down"},
		{started(Job{Parking: true, Waiting: "it needs 2 hosts"}, image, image), JobParked, "it needs 2 hosts"},
		{started(Job{KeptParked: "parked by ann"}, image), JobParked, `parked by ann; "lull resume 7"`},
		{started(Job{Outcome: cancelled}, running), JobRunning, "ending"},
		{Job{Outcome: cancelled, Ended: noon}, JobCancelled, "cancelled by ann"},
	} {
		state, reason := c.job.State(), c.job.Reason()
		if state != c.state || !strings.HasPrefix(reason, c.reason) || c.reason == "" && reason != "" {
			t.Errorf("got %s (%s), not %s (%s)", state, reason, c.state, c.reason)
		}
	}
}

func TestTheHistoryKeepsItsFirstAndLatestEvents(t *testing.T) {
	var job Job
	for i := range 1000 {
		job.Note(noon, "event %d", i)
	}
	if h := job.History; len(h) != historyLength || h[0].Text != "event 0" || h[len(h)-1].Text != "event 999" {
		t.Errorf("the history is %v", h)
	}
}
