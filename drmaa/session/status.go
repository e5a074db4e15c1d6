package session

import (
	"cmp"
	"fmt"
	"time"

	"lull/api"
	"lull/model"
)

// A Status is how a job ended, packed into C's int. Its lowest byte is what a shell would give.
type Status int

const (
	exited Status = 1 << (8 + iota)
	signaled
	coreDumped
	aborted
	signalBase = 128
)

// Exited reports whether the command ended by itself.
func (s Status) Exited() bool { return s&exited != 0 }

// Signaled reports whether it was killed.
func (s Status) Signaled() bool { return s&signaled != 0 }

// CoreDumped reports whether it then left a core.
func (s Status) CoreDumped() bool { return s&coreDumped != 0 }

// Aborted reports whether it never ran.
func (s Status) Aborted() bool { return s&aborted != 0 }

// ExitCode is 0 only for success, since many programs look at nothing else.
func (s Status) ExitCode() int { return int(s & 0xff) }

// Signal names the one that killed the command, if one did.
func (s Status) Signal() string {
	if !s.Signaled() {
		return ""
	}
	return "SIG" + model.SignalName(s.ExitCode()-signalBase)
}

func killedBy(signal string) Status { return signaled | Status(signalBase+model.SignalNumber(signal)) }

func statusOf(job api.Job) Status {
	switch code := Status(*cmp.Or(job.ExitCode, new(1)) & 0xff); {
	case job.NeverRan || job.ExitCode == nil && job.Started.IsZero():
		return aborted | code
	case job.CoreDumped:
		return killedBy(job.Signal) | coreDumped
	case job.Signal != "":
		return killedBy(job.Signal)
	case job.ExitCode != nil:
		return exited | code
	case job.State == model.JobCancelled:
		return killedBy("TERM")
	}
	// It passed a limit or lost a host. With no flag set, ruffus would take that for success.
	return killedBy("KILL")
}

// An End is what a wait tells of a job.
type End struct {
	ID     string
	Status Status
	// Usage has items NAME=VALUE, under Grid Engine's names where it has any. It is nil for a job that the cluster has forgotten.
	Usage []string
}

func endOf(job api.Job) End {
	status := statusOf(job)
	seconds := func(t time.Time) int64 { return max(t.Unix(), 0) }
	return End{ID: fmt.Sprint(job.ID), Status: status, Usage: []string{
		fmt.Sprint("submission_time=", seconds(job.Submitted)), fmt.Sprint("start_time=", seconds(job.Started)), fmt.Sprint("end_time=", seconds(job.Ended)),
		fmt.Sprintf("ru_wallclock=%.3f", job.RunSeconds), fmt.Sprint("maxvmem=", job.PeakBytes),
		fmt.Sprint("exit_status=", status.ExitCode()), fmt.Sprint("moves=", job.Moves),
	}}
}
