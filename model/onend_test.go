package model

import (
	"slices"
	"testing"
	"time"
)

func endedWithCommand(outcome Outcome) Job {
	return Job{ID: 41, Ended: time.Unix(100, 0), Outcome: &outcome, OnEnd: &EndCommand{State: JobQueued}}
}

func TestAnEndCommandIsClaimedOnlyOnceAndOnlyAtTheEnd(t *testing.T) {
	now := time.Unix(200, 0)
	running := Job{OnEnd: &EndCommand{State: JobQueued}}
	if running.ClaimCommand("head", now); running.CommandRunsOn("head") || running.DueCommand() != nil {
		t.Error("the command of an unfinished job is due")
	}
	job := endedWithCommand(Outcome{State: JobCancelled})
	job.ClaimCommand("head", now)
	job.ClaimCommand("desk1", now)
	job.ExplainCommand("late news")
	job.FinishCommand("", EndCommand{Reason: "no host can run it"}, now)
	job.FinishCommand("desk1", EndCommand{}, now)
	if !job.CommandRunsOn("head") || job.OnEnd.Reason != "" {
		t.Fatalf("others have changed it: %+v", job.OnEnd)
	}
	job.FinishCommand("head", EndCommand{Reason: "it exited with status 4"}, now)
	if job.ClaimCommand("desk1", now); job.OnEnd.State != JobFailed || job.DueCommand() != nil || job.State() != JobCancelled {
		t.Errorf("got %+v of a job that is %s", job.OnEnd, job.State())
	}
}

func TestOnlyTheRunsOfARecurringJobGetItsEndCommand(t *testing.T) {
	for series, each := range map[*Series]bool{{Every: Calendar{Text: "daily"}}: true, {Array: Array{Spans: []Span{{1, 2, 1}}}}: false, {Farm: &Farm{}}: false} {
		job := endedWithCommand(Outcome{State: JobCancelled})
		job.Series = series
		if task := job.MakeTasks(1, 42, time.Time{})[0]; (task.OnEnd != nil) != each || (job.DueCommand() == nil) != each || !job.NeedsLaunch() {
			t.Errorf("%+v: its task has %v, and it has %v", series, task.OnEnd, job.DueCommand())
		}
	}
}

func TestAnEndCommandThatMayHaveRunSinceABackupIsNotRun(t *testing.T) {
	restored, later := time.Unix(1000, 0), time.Unix(2000, 0)
	givenUp, exited := &Outcome{State: JobFailed}, &Outcome{State: JobFailed, ExitCode: new(3)}
	for story, c := range map[string]struct {
		resident *Resident
		outcome  *Outcome
		ended    time.Time
		runs     bool
	}{
		"it had ended":              {nil, exited, restored.Add(-time.Second), false},
		"no host knew of it":        {nil, givenUp, later, false},
		"it was resumed, and ended": {nil, exited, later, true},
		"a host still had it":       {&Resident{}, givenUp, later, true},
	} {
		saved := Job{OnEnd: &EndCommand{State: JobQueued}}
		job := saved.Recovered(restored.UnixMilli())
		saved.Revision++
		job.Witness("desk1", saved, c.resident)
		job.Outcome, job.Ended = c.outcome, c.ended
		if job.ClaimCommand("head", later); job.CommandRunsOn("head") != c.runs || job.OnEnd.State == JobQueued {
			t.Errorf("%s: got %+v", story, job.OnEnd)
		}
	}
}

func TestAnEndCommandIsToldOfItsJobOnlyInVariables(t *testing.T) {
	job := endedWithCommand(Outcome{State: JobFailed, Reason: "a\x00b"})
	job.Name = "$(reboot)"
	_, launch := job.CommandJob(Launch{OnEnd: []byte("true"), Args: [][]byte{[]byte("model")}, Input: "/in", Env: [][]byte{[]byte("SEA=north")}}, "/out")
	if string(launch.Script) != "#!/bin/sh\ntrue\n" || launch.Args != nil || launch.Input != "" {
		t.Errorf("got %+v", launch)
	}
	for _, want := range []string{"SEA=north", "LULL_JOB_NAME=$(reboot)", "LULL_JOB_EXIT_CODE=", "LULL_JOB_REASON=ab"} {
		if !slices.ContainsFunc(launch.Env, func(variable []byte) bool { return string(variable) == want }) {
			t.Errorf("no %s in %q", want, launch.Env)
		}
	}
}
