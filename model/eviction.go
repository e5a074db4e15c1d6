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

// An Eviction is a job's choice of what happens when it must leave a host.
type Eviction struct {
	Kind EvictionKind `json:"kind,omitempty"`
	// Signal, such as USR1, and Grace go with EvictSignal.
	Signal string        `json:"signal,omitempty"`
	Grace  time.Duration `json:"grace,omitempty"`
}

// Saves reports whether the eviction frees the host and loses no work.
func (e Eviction) Saves() bool { return e.Kind == EvictMigrate || e.Kind == EvictPark }

// ParseEviction reads the value of --on-evict.
func ParseEviction(text string) (Eviction, error) {
	kind, signal, _ := strings.Cut(text, ":")
	if kind == "migrate" {
		kind = ""
	}
	e := Eviction{Kind: EvictionKind(kind), Signal: signal}
	return e, e.Validate()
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
	switch e.Kind {
	case EvictMigrate, EvictPark, EvictSuspend, EvictRestart, EvictSignal:
		return nil
	}
	return fmt.Errorf("--on-evict is %q; give migrate, park, suspend, restart or signal:NAME", e)
}
