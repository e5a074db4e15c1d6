package model

import (
	"fmt"
	"strings"
	"time"
)

// An EvictionKind is one of the things that an eviction can do to a job.
type EvictionKind string

// The kinds of eviction.
const (
	// EvictMigrate saves the part, and goes on with it wherever there is room.
	EvictMigrate EvictionKind = ""
	// EvictPark saves every part, and goes on when the same hosts are free again.
	EvictPark EvictionKind = "park"
	// EvictSuspend freezes the job where it is.
	EvictSuspend EvictionKind = "suspend"
	// EvictRestart ends the job, and starts it again.
	EvictRestart EvictionKind = "restart"
	// EvictSignal does so too, once the job has had a signal and some time to write its own restart files.
	EvictSignal EvictionKind = "signal"
)

// DefaultGrace is the grace of a job that names none.
const DefaultGrace = 30 * time.Second

// An Eviction is a job's choice of what happens when it must leave a host.
type Eviction struct {
	Kind EvictionKind `json:"kind,omitempty"`
	// Signal, such as USR1, and Grace go with EvictSignal. A Grace of 0 stands for DefaultGrace.
	Signal string        `json:"signal,omitempty"`
	Grace  time.Duration `json:"grace,omitempty"`
}

// Saves reports whether the eviction frees the host and loses no work.
func (e Eviction) Saves() bool { return e.Kind == EvictMigrate || e.Kind == EvictPark }

// Restarts reports whether the job starts again after an eviction.
func (e Eviction) Restarts() bool { return e.Kind == EvictRestart || e.Kind == EvictSignal }

// ParseEviction reads the value of --on-evict.
func ParseEviction(text string) (Eviction, error) {
	kind, signal, hasSignal := strings.Cut(text, ":")
	e := Eviction{Kind: EvictionKind(strings.ToLower(strings.TrimSpace(kind)))}
	switch {
	case e.Kind == "" || hasSignal && e.Kind != EvictSignal:
		return Eviction{}, unknownEviction(text)
	case e.Kind == "migrate":
		e.Kind = EvictMigrate
	case strings.TrimSpace(signal) != "":
		var err error
		if e.Signal, err = ParseSignal(signal); err != nil {
			return Eviction{}, fmt.Errorf("--on-evict: %w", err)
		}
	}
	return e, e.Validate()
}

func unknownEviction(text string) error {
	return fmt.Errorf("--on-evict is %q; give migrate, park, suspend, restart or signal:NAME", text)
}

// String gives what ParseEviction reads.
func (e Eviction) String() string {
	if e.Kind == EvictMigrate {
		return "migrate"
	}
	return strings.TrimSuffix(string(e.Kind)+":"+e.Signal, ":")
}

// Validate reports what is wrong with the choice.
func (e Eviction) Validate() error {
	switch {
	case !e.Saves() && !e.Restarts() && e.Kind != EvictSuspend:
		return unknownEviction(e.String())
	case e.Kind != EvictSignal && (e.Signal != "" || e.Grace != 0):
		return fmt.Errorf("--on-evict %s takes no signal and no grace; leave them out, or give --on-evict signal:NAME", Eviction{Kind: e.Kind})
	case e.Kind != EvictSignal:
		return nil
	case e.Signal == "":
		return fmt.Errorf("--on-evict signal names no signal; give one, as in signal:USR1")
	case e.Grace < 0:
		return fmt.Errorf("the grace is %s; give a positive time, or leave it out for %s", e.Grace, DefaultGrace)
	}
	return checkSignal(e.Signal)
}

// A Notice tells every part of a job that it is being evicted under EvictSignal.
type Notice struct {
	Signal string        `json:"signal"`
	Grace  time.Duration `json:"grace"`
	// Cause names the host, and why the job must leave it.
	Cause string `json:"cause"`
}
