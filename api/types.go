// Package api is the agent's HTTP interface: its types, a client for it, and its OpenAPI description.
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
	// SiteConsul is set if the cluster uses the site's Consul, whose tokens Lull cannot revoke.
	SiteConsul bool `json:"site_consul,omitempty"`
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
	model.Fate
	Moves int `json:"moves"`
	// Restarts counts the times that the job started again, or went back to a checkpoint.
	Restarts int `json:"restarts"`
	// Checkpoint is when the latest one that is kept was taken.
	Checkpoint  time.Time     `json:"checkpoint,omitzero"`
	Request     Request       `json:"request"`
	WorkDir     string        `json:"work_dir"`
	Output      string        `json:"output"`
	ErrorOutput string        `json:"error_output,omitempty"`
	Append      bool          `json:"append,omitempty"`
	Dialect     model.Dialect `json:"dialect,omitempty"`
	Queue       string        `json:"queue,omitempty"`
	// Tasks is set on an array, a recurring job or a farm, and Task on each job that is made of one.
	Tasks *Tasks      `json:"tasks,omitempty"`
	Task  *model.Task `json:"task,omitempty"`
	Farm  *Farm       `json:"farm,omitempty"`
	// Held says who holds the job, if anyone does.
	Held string `json:"held,omitempty"`
	// Begin and After are what the job must still wait for.
	Begin time.Time          `json:"begin,omitzero"`
	After []model.Dependency `json:"after,omitempty"`
	// OnlyHost is the one host that has the working directory, if that is not shared.
	OnlyHost string `json:"only_host,omitempty"`
	// KeptParked is set while the job is to stay parked until someone resumes it.
	KeptParked bool      `json:"kept_parked"`
	Submitted  time.Time `json:"submitted"`
	Started    time.Time `json:"started,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
	// RunSeconds leaves out the job's pauses. For a farm it is all the time since its start.
	RunSeconds float64 `json:"run_time_s"`
	// PeakBytes is the sum of the parts' peaks.
	PeakBytes int64 `json:"peak_mem_bytes"`
	// Parts has, for a farm, one for each worker that has a host. Only Client.Job and Client.Jobs
	// fill those in, and count their Moves.
	Parts   []Part        `json:"parts"`
	History []model.Event `json:"history"`
	// Stays says where each part has been, the oldest first.
	Stays []model.Stay `json:"stays"`
	// OnEnd is set if the owner gave a command to run when the job ends. It never has the command's text.
	OnEnd *model.EndCommand `json:"on_end,omitempty"`
}

// Over reports whether the job has ended. One that failed but is KeptParked can still be resumed.
func (j Job) Over() bool { return !j.Ended.IsZero() }

// RunTime is RunSeconds as a duration.
func (j Job) RunTime() time.Duration { return seconds(j.RunSeconds) }

// Tasks counts those of an array or a farm, or the runs of a recurring job so far.
type Tasks struct {
	Total  int `json:"total"`
	Done   int `json:"done"`
	Failed int `json:"failed"`
	// Running is set for a farm.
	Running *int `json:"running,omitempty"`
	// Made counts those that have become jobs, in order of index. The jobs of a farm are its workers.
	Made  int            `json:"made"`
	Array model.Array    `json:"array,omitzero"`
	Every model.Calendar `json:"every,omitzero"`
	Next  time.Time      `json:"next,omitzero"`
	// Open lists those that are jobs now, and Failures the first that failed.
	Open     []model.OpenTask `json:"open"`
	Failures []model.OpenTask `json:"failures"`
}

// A Part is a job's share of one host. The first runs the script and rank 0.
type Part struct {
	// Host has the part or is about to.
	Host  string          `json:"host"`
	State model.PartState `json:"state"`
	Ranks int             `json:"ranks"`
	// Worker is the job that a farm's part belongs to.
	Worker model.JobID `json:"worker,omitempty"`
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
