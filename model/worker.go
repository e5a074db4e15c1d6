package model

import "time"

// What a farm's workers and its writer say to each other. A worker may be paused for days, and any
// message may be lost or come late, so each Sync gives the worker's whole state.

const (
	// SyncHold is the longest that the writer keeps a Sync waiting for work. A pod cannot be saved meanwhile.
	SyncHold = 700 * time.Millisecond
	// MaxInlineOutput is the most of a task's output that the journal takes.
	MaxInlineOutput = 64 << 10
	// MaxSyncOutput bounds the output in one Sync, and MaxSyncResults its results.
	MaxSyncOutput  = 512 << 10
	MaxSyncResults = 1000
	// WorkerFailed is the exit status of a worker that gives up, as when it cannot write the farm's output.
	WorkerFailed = 2
)

// LastWordsPath is where a farm's worker, in its pod, says why it fails. That becomes its job's reason.
const LastWordsPath = "/lull/run/last-words"

// A Sync is a worker's report. It has one under way at a time.
type Sync struct {
	Worker JobID `json:"worker"`
	// Serial grows with each call, also with one that repeats a failed one.
	Serial int `json:"serial"`
	// Results are sent until a Sync that has them is answered.
	Results []TaskResult `json:"results,omitempty"`
	// Running is the task that has the worker's core, if any, and RunSeconds how long it has run.
	Running    int     `json:"running,omitempty"`
	RunSeconds float64 `json:"run_time_s,omitempty"`
	// Waiting lists the tasks that have given up the core until others end.
	Waiting []Wait `json:"waiting,omitempty"`
	// Queued lists the other tasks that it holds: unbegun, woken, or with a result for a later Sync.
	// A task that was granted, and is nowhere in a Sync, never arrived or was dropped.
	Queued []int `json:"queued,omitempty"`
	// Hungry asks for tasks. Outside a repeatable farm it is set only while the core is free.
	Hungry bool `json:"hungry,omitempty"`
	// Spooled is where the last Spool that it has written and synced ends.
	Spooled int64 `json:"spooled,omitempty"`
	// Opened is set once it has carried out a Fresh one.
	Opened bool `json:"opened,omitempty"`
}

// A TaskResult is how a run ended.
type TaskResult struct {
	Task     int `json:"task"`
	ExitCode int `json:"exit_code"`
	// Reason is set if the worker ended the task, or could not start it or keep its output. It has then failed.
	Reason     string     `json:"reason,omitempty"`
	RunSeconds float64    `json:"run_time_s"`
	Output     TaskOutput `json:"output,omitzero"`
}

// A Wait is a task's wish to go on when others have ended: those in For, or with none all that it added.
type Wait struct {
	Task int   `json:"task"`
	For  []int `json:"for,omitempty"`
}

// A Resumption ends a Wait. It is repeated for as long as that is.
type Resumption struct {
	Task int `json:"task"`
	// Failed counts the awaited tasks that failed, and First is the lowest of them.
	Failed int `json:"failed,omitempty"`
	First  int `json:"first,omitempty"`
	// Refusal says why the wait could never end, if it could not.
	Refusal string `json:"refusal,omitempty"`
}

// Orders answer a Sync, once all that they rest on is in the journal and its copy.
type Orders struct {
	// Grants are to be run in order. Outside a repeatable farm there is at most one.
	Grants      []Grant      `json:"grants,omitempty"`
	Resumptions []Resumption `json:"resumptions,omitempty"`
	// Drop lists tasks to forget, and to kill if they have begun. They are to give no result.
	Drop []int `json:"drop,omitempty"`
	// Spool is to be written to the farm's output file.
	Spool *Spool `json:"spool,omitempty"`
	// Stop tells the worker to exit with 0. It holds nothing of use.
	Stop bool `json:"stop,omitempty"`

	Repeatable bool `json:"repeatable,omitempty"`
	// TimeLimitSeconds is for each task's running time, or 0 for none.
	TimeLimitSeconds float64 `json:"time_limit_s,omitempty"`
	// Inline is the most of a task's output that a result may carry. More goes into a file in SpillDir.
	Inline   int    `json:"inline"`
	SpillDir string `json:"spill_dir"`
}

// A Grant is a task for a worker to run.
type Grant struct {
	Task    int    `json:"task"`
	Command string `json:"command"`
	// Attempt counts from 1.
	Attempt int `json:"attempt"`
}

// A Spool is a stretch of the farm's output file. The journal fixes its text, so writing it twice does no harm.
type Spool struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Text   []byte `json:"text"`
	// Fresh has the file made, or cut to Offset if it is longer; the next Sync's Spooled is then its size.
	// It comes first, with no text, to a worker that has no task.
	Fresh bool `json:"fresh,omitempty"`
}
