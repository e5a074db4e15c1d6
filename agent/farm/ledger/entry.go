package ledger

import (
	"encoding/json"
	"fmt"
	"time"

	"lull/agent/farm/journal"
	"lull/model"
)

// An entry is a line of the journal. It has one field set, except for a task's Parent.
type entry struct {
	Task    *model.TaskSpec `json:"task,omitempty"`
	Parent  int32           `json:"parent,omitempty"`
	Added   *addition       `json:"added,omitempty"`
	Claim   *claim          `json:"claim,omitempty"`
	Release *release        `json:"release,omitempty"`
	End     *ending         `json:"end,omitempty"`
	Dismiss model.JobID     `json:"dismiss,omitempty"`
	Spooled *spooled        `json:"spooled,omitempty"`
	Round   int             `json:"round,omitempty"`
	// Reopen has the output file looked at anew, since its owner may have removed it after the farm ended.
	Reopen bool `json:"reopen,omitempty"`
}

// An addition follows its tasks, or names those that an earlier run of their parent added.
type addition struct {
	model.Added
	Key    string      `json:"key"`
	Digest string      `json:"digest"`
	Parent int32       `json:"parent,omitempty"`
	Worker model.JobID `json:"worker,omitempty"`
	Reused bool        `json:"reused,omitempty"`
}

// A claim gives tasks to a worker.
type claim struct {
	Worker model.JobID `json:"worker"`
	Serial int         `json:"serial"`
	Host   string      `json:"host"`
	At     time.Time   `json:"at"`
	Tasks  []int32     `json:"tasks"`
}

// A release takes tasks back, at no cost to their tries.
type release struct {
	Worker model.JobID `json:"worker"`
	Tasks  []int32     `json:"tasks"`
	// Suspect is set if one of them may have killed the worker.
	Suspect bool `json:"suspect,omitempty"`
}

// An ending is that of a run. It is the task's outcome, unless the task is to run Again.
type ending struct {
	Task     int32            `json:"task"`
	Worker   model.JobID      `json:"worker"`
	Host     string           `json:"host"`
	At       time.Time        `json:"at"`
	State    model.TaskState  `json:"state"`
	ExitCode *int             `json:"exit,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Seconds  float64          `json:"s,omitempty"`
	Output   model.TaskOutput `json:"output,omitzero"`
	Again    bool             `json:"again,omitempty"`
}

// spooled says that the output file exists, has the output of Count more tasks, and ends at End.
type spooled struct {
	Count int   `json:"count"`
	End   int64 `json:"end"`
}

// record is the only way in which a decision changes what must outlast the writer.
func (l *Ledger) record(e entry) {
	line, err := json.Marshal(e)
	if err != nil {
		l.fail(err)
		return
	}
	l.apply(e, l.log.Append(append(line, '\n')))
}

// Replay applies a line that an earlier writer recorded.
func (l *Ledger) Replay(line []byte, ref journal.Ref) error {
	var e entry
	if err := json.Unmarshal(line, &e); err != nil {
		return fmt.Errorf("cannot read the journal: %w", err)
	}
	l.apply(e, ref)
	return nil
}

func (l *Ledger) read(ref journal.Ref) entry {
	var e entry
	line, err := l.log.Read(ref)
	if err == nil {
		err = json.Unmarshal(line, &e)
	}
	if err != nil {
		l.fail(err)
		return entry{Task: &model.TaskSpec{}, End: &ending{}}
	}
	return e
}

func (l *Ledger) apply(e entry, ref journal.Ref) {
	switch {
	case e.Task != nil:
		l.applyTask(*e.Task, e.Parent, ref)
	case e.Added != nil:
		l.applyAddition(*e.Added)
	case e.Claim != nil:
		l.applyClaim(*e.Claim)
	case e.Release != nil:
		for _, id := range e.Release.Tasks {
			l.task(id).suspect = l.task(id).suspect || e.Release.Suspect
			l.letGo(l.worker(e.Release.Worker), id)
		}
	case e.End != nil:
		l.applyEnding(*e.End, ref)
	case e.Dismiss != 0:
		l.worker(e.Dismiss).dismissed = true
	case e.Spooled != nil:
		l.spool.apply(*e.Spooled)
	case e.Round != 0:
		l.applyRound(e.Round)
	case e.Reopen:
		l.spool.opened, l.spool.loan = false, nil
	}
}
