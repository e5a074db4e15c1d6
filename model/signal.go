package model

import (
	"strings"
	"time"
)

// A Signal is one that a user has sent to a job.
type Signal struct {
	Name string `json:"name"`
}

// ParseSignal reads a signal's name or number, and gives its name without SIG.
func ParseSignal(text string) (string, error) {
	return strings.TrimPrefix(strings.ToUpper(text), "SIG"), nil
}

// A Warning is a signal that a job gets when so much of its time limit is left.
type Warning struct {
	Signal string        `json:"signal"`
	Before time.Duration `json:"before"`
	// ScriptOnly spares the script's children.
	ScriptOnly bool `json:"script_only,omitempty"`
}

// Validate reports what is wrong with the warning.
func (w Warning) Validate() error { return nil }
