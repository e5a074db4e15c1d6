package model

import (
	"slices"
	"strings"
	"time"
)

// A Meter has what a job has had of the lab. Unlike RanFor, it never goes back with the job.
type Meter struct {
	// Waited is the job's Wait, kept here since its history may not be.
	Waited time.Duration `json:"waited,omitempty"`
	// Runs has those that are over, oldest first. It is replaced, never changed.
	Runs []Run `json:"runs,omitempty"`
}

// A Run is a stretch of time in which every part of a job ran. It is in milliseconds, to keep records small.
type Run struct {
	From   int64 `json:"from"`
	Length int64 `json:"ms"`
	// Paused is set if several runs have been made one, and counts the pauses between them.
	Paused int64 `json:"paused,omitempty"`
	// Moves are those that came just before it.
	Moves int `json:"moves,omitempty"`
}

// Until is when the run ended.
func (r Run) Until() int64 { return r.From + r.Length }

// Runs lists the job's runs up to now. Moves after which it has yet to run make one of no length.
func (j Job) Runs(now time.Time) []Run {
	if len(j.Parts) == 0 || j.Started.IsZero() {
		return nil
	}
	runs := slices.Clone(j.Meter.Runs)
	if len(runs) == 0 && j.RanFor > 0 {
		// An earlier release kept only the sum.
		ran := j.RanFor.Milliseconds()
		length := max(ran, j.stoppedUntil().Sub(j.Started).Milliseconds())
		runs = []Run{{From: j.Started.UnixMilli(), Length: length, Paused: length - ran, Moves: j.Moves}}
	}
	last := Run{From: j.stoppedUntil().UnixMilli(), Moves: j.Moves}
	for _, run := range runs {
		last.Moves -= run.Moves
	}
	if !j.RunningSince.IsZero() {
		last.From = j.RunningSince.UnixMilli()
		last.Length = max(now.UnixMilli()-last.From, 0)
	}
	if !j.RunningSince.IsZero() || last.Moves > 0 {
		runs = append(runs, last)
	}
	return runs
}

// stoppedUntil is when the job last began or ceased to run.
func (j Job) stoppedUntil() time.Time {
	return slices.MaxFunc([]time.Time{j.Started, j.PausedSince, j.RunningSince}, time.Time.Compare)
}

// How the events of a job's history begin, after which it could start.
const (
	MayStart   = "it may start now"
	ReleasedBy = "released by "
	ResumedBy  = "resumed by "
)

// Wait is the time from when a job that has started could have, until it did.
func (j Job) Wait() time.Duration {
	if j.Meter.Waited > 0 || len(j.Meter.Runs) > 0 {
		return j.Meter.Waited
	}
	ready := j.Submitted
	for _, event := range j.History {
		freed := event.Text == MayStart || strings.HasPrefix(event.Text, ReleasedBy) || strings.HasPrefix(event.Text, ResumedBy)
		if freed && !event.At.After(j.Started) {
			ready = event.At
		}
	}
	return max(j.Started.Sub(ready), 0)
}
