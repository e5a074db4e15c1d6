// Package api is the agent's local HTTP interface: its types, and a client for it.
// Every path begins with /v1. Within that version fields may be added, but never change
// their meaning. An array is never null.
package api

import (
	"time"

	"lull/model"
)

// SocketPath is where an agent listens.
const SocketPath = "/run/lull/agent.sock"

// Status describes the agent that answered.
type Status struct {
	Host    string `json:"host"`
	Version string `json:"version"`
	Member  bool   `json:"member"`
}

// A Host is one machine of the cluster.
type Host struct {
	Name   string          `json:"name"`
	State  model.HostState `json:"state"`
	Reason string          `json:"reason"`
	// Cores and MemBytes are what the host offers to jobs, or its hardware if it offers nothing.
	Cores    int               `json:"cores"`
	MemBytes int64             `json:"mem_bytes"`
	CPUModel string            `json:"cpu_model"`
	Roles    []string          `json:"roles"`
	Labels   map[string]string `json:"labels"`
	Version  string            `json:"version"`
	LastSeen time.Time         `json:"last_seen,omitzero"`
}

// A Job is what anyone may know of a submission.
type Job struct {
	ID model.JobID `json:"id"`
	// Revision grows with every change. See Client.WatchJob.
	Revision uint64         `json:"revision"`
	Name     string         `json:"name"`
	Owner    string         `json:"owner"`
	State    model.JobState `json:"state"`
	Reason   string         `json:"reason"`
	// ExitCode is null until the job ends, and if it ends without its script having exited.
	ExitCode *int `json:"exit_code"`
	Moves    int  `json:"moves"`
	// Restarts counts the times that the job started again, or went back to a checkpoint.
	Restarts int `json:"restarts"`
	// Checkpoint is when the latest one that is kept was taken.
	Checkpoint time.Time `json:"checkpoint,omitzero"`
	Request    Request   `json:"request"`
	WorkDir    string    `json:"work_dir"`
	Output     string    `json:"output"`
	// OnlyHost is the one host that has the working directory, if that is not shared.
	OnlyHost string `json:"only_host,omitempty"`
	// KeptParked is set while the job is to stay parked until someone resumes it.
	KeptParked bool      `json:"kept_parked"`
	Submitted  time.Time `json:"submitted"`
	Started    time.Time `json:"started,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
	// RunSeconds leaves out the job's pauses.
	RunSeconds float64 `json:"run_time_s"`
	// PeakBytes is the sum of the parts' peaks.
	PeakBytes int64         `json:"peak_mem_bytes"`
	Parts     []Part        `json:"parts"`
	History   []model.Event `json:"history"`
}

// Over reports whether the job has ended. One that failed but is KeptParked can still be resumed.
func (j Job) Over() bool { return !j.Ended.IsZero() }

// RunTime is RunSeconds as a duration.
func (j Job) RunTime() time.Duration { return seconds(j.RunSeconds) }

// A Part is a job's share of one host. The first runs the script and rank 0.
type Part struct {
	// Host has the part or is about to.
	Host  string          `json:"host"`
	State model.PartState `json:"state"`
	Ranks int             `json:"ranks"`
	// MoveAsked is set until a user's wish for another host is met or turned down.
	MoveAsked bool `json:"move_asked"`
	// ImageOn lists the hosts that have the part's image, or if it is live that of its latest checkpoint.
	ImageOn []string `json:"image_on"`
	// CanMoveTo lists the other hosts that would suit the part if they were free. Only Client.Job fills it.
	CanMoveTo []string `json:"can_move_to"`
}

// A Move asks for a job's part on the host From, or for every part, to go to the host To, or to any.
type Move struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// A Drain is an admin's order for a host to take no jobs.
type Drain struct {
	Reason string `json:"reason,omitempty"`
}

// DrainedBy begins the reason of a host that an admin has drained.
const DrainedBy = "drained by "

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
