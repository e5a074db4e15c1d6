package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Limits of a farm.
const (
	MaxFarmTasks = 2_000_000
	// MaxFarmBytes bounds the commands of all its tasks together.
	MaxFarmBytes = 512 << 20
	// MaxCommandBytes is the longest argument that Linux gives to a shell.
	MaxCommandBytes  = 128<<10 - 1
	MaxTaskNameBytes = 64
	// MaxTaskAfter bounds what one task waits for. A name counts once, however many tasks have it.
	MaxTaskAfter = 1000
	DefaultTries = 3
	MaxTries     = 100
)

// WorkerPath is the program that a farm's Launch runs.
const WorkerPath = "/usr/libexec/lull/lull-worker"

// A Farm is a series whose jobs are workers, each of which runs one task after another. The farm's
// Request is that of a task. The tasks themselves are in a journal, and never in Consul.
type Farm struct {
	Terms    FarmTerms    `json:"terms"`
	Keepers  Keepers      `json:"keepers"`
	Progress FarmProgress `json:"progress"`
	// Round counts the times that the owner has asked for the failed tasks to run again.
	Round int `json:"round,omitempty"`
}

// FarmTerms are what the owner chooses.
type FarmTerms struct {
	// Repeatable lets a task start more than once.
	Repeatable bool `json:"repeatable,omitempty"`
	// Tries is how often a repeatable task may fail or be lost. 0 stands for DefaultTries.
	Tries int `json:"tries,omitempty"`
	// NoBackups forgoes second copies of the last slow tasks.
	NoBackups bool `json:"no_backups,omitempty"`
	// MaxWorkers is how many tasks may run at once, or 0 for any number.
	MaxWorkers int `json:"max_workers,omitempty"`
}

// Validate reports what is wrong with the terms.
func (t FarmTerms) Validate() error {
	switch {
	case t.Tries < 0 || t.Tries > MaxTries:
		return fmt.Errorf("--tries is %d; give a number from 1 to %d", t.Tries, MaxTries)
	case t.Tries > 1 && !t.Repeatable:
		return errors.New("--tries would start a task twice; add --repeatable if that is safe")
	case t.MaxWorkers < 0:
		return fmt.Errorf("--max-workers is %d; give a positive number, or leave it out", t.MaxWorkers)
	}
	return nil
}

// Keepers are the hosts that have a farm's journal.
type Keepers struct {
	// Journal names it on both.
	Journal string `json:"journal"`
	// Epoch grows with each term of a writer. The copy refuses any other.
	Epoch  int   `json:"epoch"`
	Writer Place `json:"writer"`
	Copy   Place `json:"copy,omitzero"`
	// Copies counts those that have been made, so that a late write of Copy cannot undo a later one.
	Copies int `json:"copies,omitempty"`
}

// Names lists the hosts that have the journal.
func (k Keepers) Names() []string {
	return slices.DeleteFunc([]string{k.Writer.Name, k.Copy.Name}, func(name string) bool { return name == "" })
}

// FarmProgress is the writer's latest count. Each task that has an outcome is Done or Failed.
type FarmProgress struct {
	Total   int `json:"total"`
	Done    int `json:"done"`
	Failed  int `json:"failed"`
	Running int `json:"running"`
	// Wanted is how many workers, in all, the farm has work for.
	Wanted int `json:"wanted"`
	// Avoid names hosts on which a new worker would be of no use, since it is wanted to back up their tasks.
	Avoid []string `json:"avoid,omitempty"`
	// Trouble says why the writer can hand out no tasks, if it cannot.
	Trouble string `json:"trouble,omitempty"`
}

// A TaskSpec is what a task is made from. Tasks are numbered in order, from 1.
type TaskSpec struct {
	// Command runs under /bin/sh -c.
	Command string `json:"command"`
	// Name may be shared by many tasks.
	Name string `json:"name,omitempty"`
	// After has the numbers or names of earlier tasks that must succeed first. A name stands for
	// every earlier task that has it.
	After []string `json:"after,omitempty"`
}

// Validate reports what is wrong with the task by itself.
func (t TaskSpec) Validate() error {
	switch {
	case strings.TrimSpace(t.Command) == "":
		return errors.New("it has no command; give one")
	case len(t.Command) > MaxCommandBytes:
		return fmt.Errorf("its command is over %d bytes, which no shell can be given; put it in a script", MaxCommandBytes)
	case !utf8.ValidString(t.Command) || strings.ContainsRune(t.Command, 0):
		return errors.New("its command is not UTF-8 text; save the file as UTF-8")
	case len(t.After) > MaxTaskAfter:
		return fmt.Errorf("it waits for over %d others; give those one name, and wait for that", MaxTaskAfter)
	case t.Name != "" && !isTaskName(t.Name):
		return fmt.Errorf("its name, %q, will not do; use a letter and then letters, digits, _, - or ., up to %d in all", t.Name, MaxTaskNameBytes)
	}
	return nil
}

func isTaskName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return len(name) <= MaxTaskNameBytes && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789_-.") == ""
}

// An Addition is more tasks for a farm that has not ended.
type Addition struct {
	// Key is new for each addition, and the same when one is sent again.
	Key string `json:"key"`
	// Parent is the task that adds them, if one does, and Worker the job that runs it. A parent that
	// runs again and adds the same tasks gets those of its earlier run.
	Parent int        `json:"parent,omitempty"`
	Worker JobID      `json:"worker,omitempty"`
	Tasks  []TaskSpec `json:"tasks"`
}

// Added gives the numbers of an Addition's tasks, which follow each other.
type Added struct {
	First int `json:"first"`
	Count int `json:"count"`
}

// A TaskState is where a farm's task stands.
type TaskState string

// The states of a task. The last four are outcomes, and the last three count as failed.
const (
	TaskQueued  TaskState = "queued"
	TaskRunning TaskState = "running"
	// TaskWaiting has begun, and waits for tasks that it added.
	TaskWaiting TaskState = "waiting"
	TaskDone    TaskState = "done"
	TaskFailed  TaskState = "failed"
	// TaskLost went with its worker, and may have done any part of its work.
	TaskLost TaskState = "lost"
	// TaskSkipped never started, since one that it was after failed, or the farm was cancelled.
	TaskSkipped TaskState = "skipped"
)

// A FarmTask is what a farm's owner may know of a task.
type FarmTask struct {
	ID int `json:"id"`
	TaskSpec
	Parent int       `json:"parent,omitempty"`
	State  TaskState `json:"state"`
	Reason string    `json:"reason,omitempty"`
	// ExitCode is null unless the task ran to its end. It is 128 plus the signal that ended it, if one did.
	ExitCode *int `json:"exit_code"`
	// Host is where it runs, or ended.
	Host string `json:"host,omitempty"`
	// Tries counts the runs that failed or were lost, and the one that succeeded.
	Tries      int       `json:"tries"`
	RunSeconds float64   `json:"run_time_s"`
	Ended      time.Time `json:"ended,omitzero"`
}

// A TaskQuery asks for up to Limit tasks with numbers above After.
type TaskQuery struct {
	After  int  `json:"after"`
	Limit  int  `json:"limit"`
	Failed bool `json:"failed"`
}

// A TaskPage answers a TaskQuery. It may be short though more follow. Next is the following query's After, or 0 at the end.
type TaskPage struct {
	Tasks []FarmTask `json:"tasks"`
	Next  int        `json:"next"`
}

// A TaskOutput is both streams of a task's recorded run: either Text, or a stretch of a file.
type TaskOutput struct {
	Text []byte `json:"text,omitempty"`
	// File is an absolute path.
	File   string `json:"file,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Length int64  `json:"length,omitempty"`
}

// A FarmSummary sums up the tasks so far.
type FarmSummary struct {
	Total int `json:"total"`
	// States counts the tasks in each state that any is in.
	States map[TaskState]int `json:"states"`
	// Retries counts runs after a failure or a loss. Backups counts second copies, and BackupsWon those that finished first.
	Retries    int `json:"retries"`
	Backups    int `json:"backups"`
	BackupsWon int `json:"backups_won"`
	// RunSeconds is of the tasks that ran to their end.
	RunSeconds Percentiles `json:"run_time_s"`
}

// Farm gives the job's farm, or nil if it is none.
func (j Job) Farm() *Farm {
	if j.Series == nil {
		return nil
	}
	return j.Series.Farm
}

// IsWorker reports whether the job was made of a farm.
func (j Job) IsWorker() bool { return j.Task != nil && j.Task.Worker }
