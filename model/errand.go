package model

import "time"

// Limits of "lull each".
const (
	MaxErrandBytes = 8 << 10
	// MaxErrandOutput is how much of the end of its output a host passes on.
	MaxErrandOutput = 16 << 10
	// The newest KeptErrands are kept, and older ones while a host has yet to run them.
	KeptErrands, MaxErrands = 50, 200
)

// An Errand is a command that an admin has given to hosts with "lull each".
type Errand struct {
	ID   int      `json:"id"`
	Args []string `json:"args"`
	// Hosts are those that met its needs when it was given.
	Hosts []string `json:"hosts"`
	// Now has it run even on a host that is in use.
	Now   bool          `json:"now,omitempty"`
	Limit time.Duration `json:"limit"`
	By    string        `json:"by"`
	At    time.Time     `json:"at"`
	// Cancelled keeps it from hosts that have not begun it.
	Cancelled bool `json:"cancelled,omitempty"`
}

// An ErrandState is how far a host has got with an errand.
type ErrandState string

// The states of an errand on a host.
const (
	ErrandWaiting   ErrandState = "waiting"
	ErrandRunning   ErrandState = "running"
	ErrandDone      ErrandState = "done"
	ErrandFailed    ErrandState = "failed"
	ErrandCancelled ErrandState = "cancelled"
)

// An ErrandResult is one host's part in an errand.
type ErrandResult struct {
	Host   string      `json:"host"`
	State  ErrandState `json:"state"`
	Reason string      `json:"reason"`
	// ExitCode is nil unless the command has exited.
	ExitCode *int      `json:"exit_code"`
	Output   string    `json:"output"`
	Began    time.Time `json:"began,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
}

// Over reports whether the host has no more to do.
func (r ErrandResult) Over() bool { return r.State != ErrandWaiting && r.State != ErrandRunning }
