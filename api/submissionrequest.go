package api

import (
	"errors"
	"fmt"

	"lull/model"
	"lull/model/cpu"
	"lull/model/needs"
)

// A Request is the room that a job asks for. Each 0 means what it does in model.Request.
type Request struct {
	Ranks            int           `json:"ranks"`
	Threads          int           `json:"threads"`
	Hosts            int           `json:"hosts"`
	MemPerRank       int64         `json:"mem_per_rank_bytes"`
	MemOnlyPlaces    bool          `json:"mem_only_places,omitempty"`
	TimeLimitSeconds float64       `json:"time_limit_s"`
	Needs            string        `json:"needs,omitempty"`
	PerHost          int           `json:"per_host,omitempty"`
	Groups           []model.Group `json:"groups,omitempty"`
	Prefers          string        `json:"prefers,omitempty"`
	Same             string        `json:"same,omitempty"`
	Priority         int           `json:"priority"`
	// OnEvict is as --on-evict takes it. An empty one is migrate.
	OnEvict           string  `json:"on_evict"`
	GraceSeconds      float64 `json:"grace_s,omitempty"`
	Warning           Warning `json:"warning,omitzero"`
	CPULevel          string  `json:"cpu_level,omitempty"`
	Rerun             bool    `json:"rerun"`
	CheckpointSeconds float64 `json:"checkpoint_every_s"`
}

// A Warning is a signal that a job gets when so much of its time limit is left.
type Warning struct {
	Signal        string  `json:"signal"`
	BeforeSeconds float64 `json:"before_s"`
	ScriptOnly    bool    `json:"script_only,omitempty"`
}

// NewRequest converts from the stored form.
func NewRequest(r model.Request) Request {
	return Request{
		Ranks: r.Ranks, Threads: r.Threads, Hosts: r.Hosts, MemPerRank: r.MemPerRank, TimeLimitSeconds: r.TimeLimit.Seconds(), Needs: r.Needs,
		PerHost: r.PerHost, Groups: r.Groups, Prefers: r.Prefers, Same: r.Same, Priority: r.Priority, MemOnlyPlaces: r.MemOnlyPlaces,
		OnEvict: r.OnEvict.String(), GraceSeconds: r.OnEvict.Grace.Seconds(),
		Warning:  Warning{r.Warning.Signal, r.Warning.Before.Seconds(), r.Warning.ScriptOnly},
		CPULevel: r.CPULevel, Rerun: r.Rerun, CheckpointSeconds: r.CheckpointEvery.Seconds(),
	}
}

// Model converts a valid request to the stored form.
func (r Request) Model() model.Request {
	onEvict, _ := r.eviction() // Validate reports the error.
	return model.Request{
		Ranks: r.Ranks, Threads: r.Threads, Hosts: r.Hosts, MemPerRank: r.MemPerRank, TimeLimit: seconds(r.TimeLimitSeconds), Needs: r.Needs,
		PerHost: r.PerHost, Groups: r.Groups, Prefers: r.Prefers, Same: r.Same, Priority: r.Priority, MemOnlyPlaces: r.MemOnlyPlaces, OnEvict: onEvict,
		Warning:  model.Warning{Signal: r.Warning.Signal, Before: seconds(r.Warning.BeforeSeconds), ScriptOnly: r.Warning.ScriptOnly},
		CPULevel: r.CPULevel, Rerun: r.Rerun, CheckpointEvery: seconds(r.CheckpointSeconds),
	}
}

func (r Request) eviction() (e model.Eviction, err error) {
	if r.OnEvict != "" {
		e, err = model.ParseEviction(r.OnEvict)
	}
	if r.GraceSeconds != 0 {
		e.Grace = seconds(r.GraceSeconds)
	}
	return e, err
}

// Validate reports the first thing that is wrong with the request on any cluster.
func (r Request) Validate() error {
	switch longest := MaxTimeLimit.Seconds(); {
	case r.TimeLimitSeconds > longest:
		return errors.New("--time is over ten years; leave it out for a job with no limit")
	case r.CheckpointSeconds > longest:
		return errors.New("--checkpoint-every is over ten years; give a time such as 2h")
	case r.GraceSeconds < 0 || r.GraceSeconds > longest:
		return errors.New("--grace is out of range; give a time such as 30s")
	case r.Warning.BeforeSeconds < 0 || r.Warning.BeforeSeconds > longest:
		return errors.New("the time of the warning signal is out of range; give one that is less than the time limit")
	}
	if level, err := cpu.ParseLevel(r.CPULevel); r.CPULevel != "" && (err != nil || level != r.CPULevel) {
		return fmt.Errorf("--cpu-level is %q; give x86-64-v2 or x86-64-v3", r.CPULevel)
	}
	if _, err := r.eviction(); err != nil {
		return err
	}
	// This comes first, since it bounds the number of groups.
	if err := r.Model().Validate(); err != nil {
		return err
	}
	return r.validateMatching()
}

func (r Request) validateMatching() error {
	if _, err := needs.Parse(r.Needs); err != nil {
		return fmt.Errorf("cannot use --needs: %w", err)
	}
	if _, err := needs.Parse(r.Prefers); err != nil {
		return fmt.Errorf("cannot use --prefers: %w", err)
	}
	if len(r.Same) > MaxNameBytes {
		return fmt.Errorf("--same is over %d bytes; name one fact, such as cpu.model", MaxNameBytes)
	}
	if r.Same != "" {
		if err := needs.CheckFact(r.Same); err != nil {
			return fmt.Errorf("cannot use --same: %w", err)
		}
	}
	for _, group := range r.Groups {
		if _, err := needs.Parse(group.Needs); err != nil {
			return fmt.Errorf("cannot use --group: %w", err)
		}
	}
	return nil
}
