package model

import "time"

// An Explanation is the full account of why a job waits for hosts.
type Explanation struct {
	Reason string `json:"reason"`
	// Position is the job's place among those that wait for hosts, from 1, or 0 if it waits for something else.
	Position int `json:"position"`
	// Expected is when it starts if every job ahead uses all its time and no one sits down. It is zero if unknown.
	Expected time.Time `json:"expected_start,omitzero"`
	// Hosts counts those that take jobs. Failures counts them again under each condition that they fail.
	Hosts    int       `json:"hosts"`
	Failures []Failure `json:"conditions"`
}

// A Failure is a condition, and the hosts that fail it.
type Failure struct {
	Condition string   `json:"condition"`
	Hosts     []string `json:"hosts"`
}
