package model

import "time"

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
