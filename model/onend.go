package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits of an end command.
const (
	MaxEndCommandBytes = 16 << 10
	// EndCommandTime counts from its start, even while it is frozen.
	EndCommandTime = time.Hour
	// EndCommandPatience is how long it waits for a host.
	EndCommandPatience = 7 * 24 * time.Hour
	EndCommandMemory   = 1 << 30
)

// An EndCommand is what the shared record knows of the command that runs when the job ends.
// Its text is in the Launch.
type EndCommand struct {
	// State is queued until a host takes the command, and then running, done or failed.
	State JobState `json:"state"`
	// Reason says why it waits, or why it failed.
	Reason string `json:"reason,omitempty"`
	// Host is the one that took it.
	Host     string `json:"host,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	// Output is the file that has what it wrote, if it wrote anything.
	Output  string    `json:"output,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// A DueCommand is an end command that needs a host or has one, in brief.
type DueCommand struct {
	Job      JobID  `json:"job"`
	UID      uint32 `json:"uid"`
	OnlyHost string `json:"only_host,omitempty"`
	// Host is set once it runs.
	Host string `json:"host,omitempty"`
	// Since is when it fell due, or started.
	Since time.Time `json:"since"`
}

// Recurs reports whether the job is a recurring one. Its end command is then for each of its runs.
func (j Job) Recurs() bool { return j.Series != nil && j.Series.Every.Text != "" }

// DueCommand is nil unless the job's end command waits for a host, or runs.
func (j Job) DueCommand() *DueCommand {
	switch {
	case j.OnEnd == nil || j.Recurs():
	case j.OnEnd.State == JobRunning:
		return &DueCommand{Job: j.ID, UID: j.Owner.UID, Host: j.OnEnd.Host, Since: j.OnEnd.Started}
	case j.OnEnd.State == JobQueued && j.Over():
		return &DueCommand{Job: j.ID, UID: j.Owner.UID, OnlyHost: j.OnlyHost, Since: j.Ended}
	}
	return nil
}

// NeedsLaunch reports whether anything may yet read the job's Launch. A farm can be retried for as
// long as its record is kept, and a recurring job may end before its last run's command begins.
func (j Job) NeedsLaunch() bool {
	return !j.Over() || j.Farm() != nil || j.OnEnd != nil && j.OnEnd.State == JobQueued
}

func (j Job) commandWaits() bool {
	due := j.DueCommand()
	return due != nil && due.Host == ""
}

// CommandRunsOn reports whether the host has taken the end command, and has yet to say how that ended.
func (j Job) CommandRunsOn(host string) bool {
	return j.OnEnd != nil && j.OnEnd.State == JobRunning && j.OnEnd.Host == host
}

// ExplainCommand says why the end command waits, if it does.
func (j *Job) ExplainCommand(reason string) {
	if j.commandWaits() {
		j.OnEnd = &EndCommand{State: JobQueued, Reason: reason}
	}
}

// ClaimCommand gives the host an end command that waits. Nothing undoes that, so it never runs twice.
func (j *Job) ClaimCommand(host string, now time.Time) {
	switch {
	case !j.commandWaits():
	case j.OnEndInDoubt && !j.finishedSinceRestoration():
		j.FinishCommand("", EndCommand{Reason: "it is not run, since it may have run after the backup that was restored"}, now)
	default:
		j.OnEnd = &EndCommand{State: JobRunning, Host: host, Started: now}
	}
}

// finishedSinceRestoration tells a job that has since run to its end from one that was only given up.
func (j Job) finishedSinceRestoration() bool {
	return j.Ended.After(time.UnixMilli(j.Era)) && (j.Outcome.ExitCode != nil || j.Outcome.State == JobDone)
}

// FinishCommand ends the command that the host runs, or with no host one that waits. It has failed if the result has a reason.
func (j *Job) FinishCommand(host string, result EndCommand, now time.Time) {
	if due := j.DueCommand(); due == nil || due.Host != host {
		return
	}
	result.State, result.Host, result.Started, result.Ended = JobDone, host, j.OnEnd.Started, now
	if j.OnEnd = &result; result.Reason == "" {
		j.Note(now, "its end command ran on %s", host)
	} else {
		result.State = JobFailed
		j.Note(now, "its end command failed: %s", result.Reason)
	}
	if j.OnEndAgain {
		j.RenewCommand()
	}
}

// RenewCommand has the end command of a farm that opens again run at its next end too.
func (j *Job) RenewCommand() {
	if j.OnEnd == nil {
		return
	}
	if j.OnEndAgain, j.OnEndInDoubt = j.OnEnd.State == JobRunning, false; !j.OnEndAgain {
		j.OnEnd = &EndCommand{State: JobQueued}
	}
}

// CommandJob gives the job and launch of the pod that runs the end command, which writes to output.
func (j Job) CommandJob(launch Launch, output string) (Job, Launch) {
	var exitCode string
	if j.Outcome.ExitCode != nil {
		exitCode = strconv.Itoa(*j.Outcome.ExitCode)
	}
	ownOutput := j.Output
	if j.Series != nil && j.Farm() == nil {
		ownOutput = "" // each task has its own
	}
	env := slices.Clip(launch.Env)
	for name, value := range map[string]string{
		"LULL_JOB_NAME": j.Name, "LULL_JOB_STATE": string(j.Outcome.State), "LULL_JOB_EXIT_CODE": exitCode,
		"LULL_JOB_REASON": j.Outcome.Reason, "LULL_JOB_OUTPUT": ownOutput,
	} {
		env = append(env, fmt.Appendf(nil, "%s=%s", name, strings.ReplaceAll(value, "\x00", "")))
	}
	// As a script, the text is not among the arguments that anyone can list.
	script := slices.Concat([]byte("#!/bin/sh\n"), launch.OnEnd, []byte("\n"))
	j.Parts, j.Request.CheckpointEvery = []Part{{Ranks: j.Request.Ranks}}, 0
	j.Output, j.ErrorOutput, j.Append = output, "", true
	return j, Launch{Script: script, Env: env, Umask: launch.Umask, StackLimit: launch.StackLimit, Secret: launch.Secret}
}
