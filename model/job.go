// Package model holds the records that Lull's programs share: jobs, their parts, and hosts.
// It does no I/O.
package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Format is the version of the stored records. An agent refuses a newer one.
const Format = 1

// A JobID numbers jobs in the order of submission, from 1.
type JobID int64

// ParseJobID reads a job's id as a user gives it, or as qsub prints it.
func ParseJobID(text string) (JobID, error) {
	id, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSuffix(text, ".lull"), "[]"), 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf(`%q is not a job id; give a number from "lull jobs --all"`, text)
	}
	return JobID(id), nil
}

// A Job is the shared record of one submission. What is private to its owner is in Launch.
type Job struct {
	ID JobID `json:"id"`
	// Revision grows with every stored change. The catalog sets it.
	Revision uint64 `json:"revision"`
	// Era grows when a backup is restored, after which revisions may begin again lower down.
	Era int64 `json:"era,omitempty"`
	// Recovery is set from then until the record is known to be the latest. Hosts ignore such a record.
	Recovery *Recovery `json:"recovery,omitempty"`

	Name    string    `json:"name"`
	Owner   Owner     `json:"owner"`
	Request Request   `json:"request"`
	WorkDir Directory `json:"work_dir"`
	// Output is an absolute path. It takes both output streams, unless there is an ErrorOutput.
	Output      string `json:"output"`
	ErrorOutput string `json:"error_output,omitempty"`
	// Append keeps what those files hold when the job starts.
	Append bool `json:"append,omitempty"`
	// Dialect is that of its script, and Queue the one that the script named.
	Dialect Dialect `json:"dialect,omitempty"`
	Queue   string  `json:"queue,omitempty"`
	// OnlyHost is the submitting host, if no other host shares the working directory.
	OnlyHost string `json:"only_host,omitempty"`

	// Series is set on an array or a recurring job, and Task on each job that is made of one.
	Series *Series `json:"series,omitempty"`
	Task   *Task   `json:"task,omitempty"`
	// A job does not start while it is Held, which says by whom, or before Begin, or while any of After is left.
	Held  string       `json:"held,omitempty"`
	Begin time.Time    `json:"begin,omitzero"`
	After []Dependency `json:"after,omitempty"`
	// Favoured is set if an admin gave the priority, which then counts against other owners' jobs too.
	Favoured bool `json:"favoured,omitempty"`
	// Signals are the latest that users have sent.
	Signals []Signal `json:"signals,omitempty"`

	// Turn is when the job came to the front of the queue. It keeps that place until it has hosts.
	Turn time.Time `json:"turn,omitzero"`
	// Overtook lists the jobs whose turn it was when this one got its hosts. It gives way to them.
	Overtook []JobID `json:"overtook,omitempty"`
	// Thwarted is when a job that overtook this one was last in its way, and could not be preempted.
	Thwarted time.Time `json:"thwarted,omitzero"`
	// Preempting is set while other jobs leave for this one, which then has first call on their room.
	Preempting bool `json:"preempting,omitempty"`
	// Seated is when, by the planner's clock, it first got hosts, or got them back after a preemption.
	Seated time.Time `json:"seated,omitzero"`
	// Displaced is set from when the job is preempted until it has hosts again.
	Displaced bool `json:"displaced,omitempty"`
	// Retiring says why a farm's worker is to take no more tasks, if it is. It is cleared if the cause goes.
	Retiring      string    `json:"retiring,omitempty"`
	RetiringSince time.Time `json:"retiring_since,omitzero"`
	// Unsavable is set once preempting the job has failed.
	Unsavable bool `json:"unsavable,omitempty"`

	Submitted time.Time `json:"submitted"`
	Started   time.Time `json:"started,omitzero"`
	// Ended is set once the outcome is known and no part is left to stop.
	Ended   time.Time `json:"ended,omitzero"`
	Outcome *Outcome  `json:"outcome,omitempty"`

	// Parts is empty until the planner first places the job. Parts[0] runs the script.
	Parts []Part `json:"parts,omitempty"`
	Moves int    `json:"moves,omitempty"`
	// Stays has the oldest first.
	Stays []Stay `json:"stays,omitempty"`
	// OnEnd is set if the owner gave a command to run when the job ends. It is replaced, never changed.
	OnEnd *EndCommand `json:"on_end,omitempty"`
	// OnEndAgain is set if a farm was opened again while that ran, and OnEndInDoubt if it may have run since a backup.
	OnEndAgain   bool `json:"on_end_again,omitempty"`
	OnEndInDoubt bool `json:"on_end_in_doubt,omitempty"`

	// RunningSince is set while every part is known to run, and PausedSince while a started job does not.
	RunningSince time.Time `json:"running_since,omitzero"`
	PausedSince  time.Time `json:"paused_since,omitzero"`
	// RanFor is the running time before RunningSince.
	RanFor time.Duration `json:"ran_for,omitempty"`
	Meter  Meter         `json:"meter,omitzero"`
	// RecentStays holds the lengths of the last few stretches, if an eviction ended each.
	RecentStays []time.Duration `json:"recent_stays,omitempty"`

	// Lease is how long a host may run a restartable job without reading this record.
	Lease time.Duration `json:"lease,omitempty"`
	// Restarting says what was lost, while the parts that are left are being ended.
	Restarting string `json:"restarting,omitempty"`
	// Restarts counts the times that the job has gone back, and Setbacks those since its last checkpoint.
	Restarts int `json:"restarts,omitempty"`
	Setbacks int `json:"setbacks,omitempty"`
	// Checkpoints has the latest last. An older one stays only until that has been copied.
	Checkpoints []Checkpoint `json:"checkpoints,omitempty"`
	// Checkpointing is set from when part 0 stops for a checkpoint until the files are saved too.
	Checkpointing bool `json:"checkpointing,omitempty"`
	// CheckpointTried is how long part 0 had run at the last checkpoint, whether or not it worked.
	CheckpointTried time.Duration `json:"checkpoint_tried,omitempty"`
	// Rewinding is set until part 0's next host has put a checkpoint's files back.
	Rewinding bool `json:"rewinding,omitempty"`

	// Parking is set while the planner wants every part saved, to free the job's hosts.
	Parking bool `json:"parking,omitempty"`
	// Silent is set while the host of a live part is down. No lease is renewed meanwhile.
	Silent bool `json:"silent,omitempty"`
	// KeptParked says why the job stays parked until someone resumes it, if it does.
	KeptParked string `json:"kept_parked,omitempty"`
	// Stranded is when the job was kept parked for an image that will not restore. It shows as failed.
	Stranded time.Time `json:"stranded,omitzero"`
	// Waiting is the planner's account of what the job waits for, and what would end the wait.
	Waiting string  `json:"waiting,omitempty"`
	History []Event `json:"history,omitempty"`
}

// An Owner is the account that a job runs as.
type Owner struct {
	Name   string   `json:"name"`
	UID    uint32   `json:"uid"`
	GID    uint32   `json:"gid"`
	Groups []uint32 `json:"groups,omitempty"`
	// GroupNames are those of GID and Groups, for the admin's shares and limits.
	GroupNames []string `json:"group_names,omitempty"`
	Home       string   `json:"home"`
}

// A Directory is a path, with what tells it from another host's directory of that name.
type Directory struct {
	Path  string `json:"path"`
	Inode uint64 `json:"inode"`
	// Born is zero where the file system does not say.
	Born    time.Time `json:"born,omitzero"`
	Changed time.Time `json:"changed"`
}

// SameAs reports whether seen, looked at later and perhaps from another host, is this directory.
// Machines imaged from one disk agree on inodes and birth times, but only the real directory
// carries the change that submitting made to it.
func (d Directory) SameAs(seen Directory) bool {
	bornApart := !d.Born.IsZero() && !seen.Born.IsZero() && !d.Born.Equal(seen.Born)
	return d.Inode == seen.Inode && !bornApart && !seen.Changed.Before(d.Changed)
}

// Beneath reports whether path is dir or lies under it. Both are clean, absolute paths.
func Beneath(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// An Outcome is how a job ended.
type Outcome struct {
	State JobState `json:"state"`
	// ExitCode is the script's status, or 128 plus its fatal signal. It is nil if there was none.
	ExitCode *int   `json:"exit_code,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Fate
}

// A Fate is what an exit code leaves open: a script may itself exit with 137, or with 127.
type Fate struct {
	// Signal names the one that killed the script, without SIG.
	Signal     string `json:"signal,omitempty"`
	CoreDumped bool   `json:"core_dumped,omitempty"`
	// NeverRan is set if the script or command could not be started.
	NeverRan bool `json:"never_ran,omitempty"`
}

// An Event is one line of a job's history.
type Event struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

const historyLength = 100

// Note adds to the history, which keeps its first event and the latest ones.
func (j *Job) Note(now time.Time, format string, args ...any) {
	j.History = append(j.History, Event{At: now, Text: fmt.Sprintf(format, args...)})
	if len(j.History) > historyLength {
		j.History = slices.Delete(j.History, 1, 2)
	}
}

// Clone returns a copy whose parts and history can be changed without changing j.
func (j Job) Clone() Job {
	j.Parts = slices.Clone(j.Parts)
	for i := range j.Parts {
		j.Parts[i].Refusals = slices.Clone(j.Parts[i].Refusals)
	}
	j.History, j.Stays = slices.Clone(j.History), slices.Clone(j.Stays)
	j.Checkpoints = slices.Clone(j.Checkpoints)
	j.RecentStays = slices.Clone(j.RecentStays)
	j.After, j.Signals = slices.Clone(j.After), slices.Clone(j.Signals)
	if j.Series != nil {
		j.Series = new(*j.Series)
		j.Series.Open, j.Series.Failures = slices.Clone(j.Series.Open), slices.Clone(j.Series.Failures)
		if j.Series.Farm != nil {
			j.Series.Farm = new(*j.Series.Farm)
		}
	}
	return j
}

// NewerThan reports whether this version of the record came after the other.
func (j Job) NewerThan(other Job) bool {
	return cmp.Or(cmp.Compare(j.Era, other.Era), cmp.Compare(j.Revision, other.Revision)) > 0
}

// Replaces reports whether a host should go by this version in place of the other.
func (j Job) Replaces(other Job) bool { return j.Recovery == nil && j.NewerThan(other) }

// Over reports whether the job has reached its last state.
func (j Job) Over() bool { return !j.Ended.IsZero() }

// AllRunning reports whether every part is in place, which is when any of them may run.
func (j Job) AllRunning() bool {
	return len(j.Parts) > 0 && !slices.ContainsFunc(j.Parts, func(p Part) bool { return p.State != PartRunning })
}

// RunTime is how long the job has run, without its pauses.
func (j Job) RunTime(now time.Time) time.Duration {
	if j.RunningSince.IsZero() {
		return j.RanFor
	}
	return j.RanFor + max(now.Sub(j.RunningSince), 0)
}

// Hosts lists the hosts that hold, or are offered, a part or an image of the job, or the journal of a farm that is not over.
func (j Job) Hosts() []string {
	var hosts []string
	if farm := j.Farm(); farm != nil && !j.Over() {
		hosts = farm.Keepers.Names()
	}
	for i, p := range j.Parts {
		if p.Live() {
			hosts = append(hosts, p.Host.Name)
		}
		for _, image := range j.Images(i) {
			for _, holder := range image.Holders {
				if !holder.Failed {
					hosts = append(hosts, holder.Name)
				}
			}
		}
		if p.Target.Name != "" {
			hosts = append(hosts, p.Target.Name)
		}
		if p.Heir != "" {
			hosts = append(hosts, p.Heir)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
