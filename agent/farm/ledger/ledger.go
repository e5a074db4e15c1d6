// Package ledger knows where each of a farm's tasks stands, and decides who runs what. It reads no
// clock. Each decision is a line of the journal, so replaying that gives the same ledger on another host.
//
// Commands and output stay in the journal. A task costs about 40 bytes here.
package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lull/agent/farm/journal"
	"lull/model"
)

// A Log is the journal.
type Log interface {
	Append(line []byte) journal.Ref
	Read(journal.Ref) ([]byte, error)
}

// A Ledger is for one goroutine at a time.
type Ledger struct {
	log   Log
	terms model.FarmTerms
	err   error

	tasks        []task
	commandBytes int
	round        int
	// counts has the number of tasks at each stage.
	counts                       [stages]int
	retries, backups, backupsWon int

	graph
	queue
	families
	workers map[model.JobID]*worker
	// holders has the workers that hold each task: one, or two with a backup.
	holders map[int32][]*worker
	recent  sample
	spool   spool
}

// New makes an empty ledger.
func New(log Log, terms model.FarmTerms) *Ledger {
	return &Ledger{
		log: log, terms: terms, graph: newGraph(), families: newFamilies(),
		workers: map[model.JobID]*worker{}, holders: map[int32][]*worker{},
	}
}

// Err is set once the log has failed. Nothing decided since may be acted on.
func (l *Ledger) Err() error { return l.err }

func (l *Ledger) fail(err error) { l.err = cmp.Or(l.err, err) }

// A Refusal is an error that is the caller's to put right.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

type stage uint8

const (
	blocked stage = iota
	ready
	held
	done
	failed
	lost
	skipped
	stages
)

type task struct {
	spec, outcome journal.Ref
	seconds       float32
	parent        int32
	// blockers counts what it is after that is not done. Cause is the task that it was skipped for.
	blockers, cause int32
	// gate is that of its name, or 0.
	gate  int32
	stage stage
	// setbacks counts the failures and losses of this round.
	setbacks uint8
	// A suspect was with a worker that died, and so runs alone. A listed task is in the queue.
	suspect, listed bool
}

func (t *task) hasOutcome() bool { return t.stage >= done }
func (t *task) hasFailed() bool  { return t.stage > done }

func (l *Ledger) task(id int32) *task { return &l.tasks[id-1] }

// Has reports whether there is such a task.
func (l *Ledger) Has(id int) bool { return id >= 1 && id <= len(l.tasks) }

func (l *Ledger) setStage(id int32, to stage) {
	t := l.task(id)
	l.counts[t.stage]--
	l.counts[to]++
	if t.stage = to; to == ready {
		l.enqueue(id)
	}
}

func (l *Ledger) applyClaim(c claim) {
	w := l.worker(c.Worker)
	w.host, w.serial = c.Host, c.Serial
	for _, id := range c.Tasks {
		backup := len(l.holders[id]) > 0
		if backup {
			l.backups++
		} else if l.task(id).setbacks > 0 {
			l.retries++
		}
		w.holds[id], l.holders[id] = &hold{since: c.At, backup: backup}, append(l.holders[id], w)
		l.setStage(id, held)
	}
}

// letGo makes a task ready again if no one else holds it, and it has no outcome.
func (l *Ledger) letGo(w *worker, id int32) {
	delete(w.holds, id)
	if l.holders[id] = slices.DeleteFunc(l.holders[id], func(other *worker) bool { return other == w }); len(l.holders[id]) > 0 {
		return
	}
	if delete(l.holders, id); l.task(id).stage == held {
		l.setStage(id, ready)
	}
}

func (l *Ledger) applyEnding(e ending, ref journal.Ref) {
	t, w := l.task(e.Task), l.worker(e.Worker)
	if e.State != model.TaskDone {
		t.setbacks++
	}
	if e.Again {
		t.suspect = t.suspect || e.State == model.TaskLost
		l.noteSetback(e.Task, e.Host, e.At)
		l.letGo(w, e.Task)
		return
	}
	t.outcome, t.seconds = ref, float32(e.Seconds)
	l.spool.add(e, ref)
	switch e.State {
	case model.TaskDone:
		if h := w.holds[e.Task]; h != nil && h.backup {
			l.backupsWon++
		}
		l.recent.add(e.Seconds)
		l.setStage(e.Task, done)
		l.unblockAfter(e.Task)
		delete(l.earlier, e.Task)
	case model.TaskLost:
		l.setStage(e.Task, lost)
		l.skipAfter(e.Task)
	default:
		l.setStage(e.Task, failed)
		l.skipAfter(e.Task)
	}
	for _, holder := range slices.Clone(l.holders[e.Task]) {
		l.letGo(holder, e.Task)
	}
}

// end records the end of a run, and whether the task may have another.
func (l *Ledger) end(w *worker, e ending, now time.Time) {
	tries := cmp.Or(l.terms.Tries, model.DefaultTries)
	e.Again = l.terms.Repeatable && e.State != model.TaskDone && int(l.task(e.Task).setbacks)+1 < tries
	if e.Worker, e.Host, e.At = w.id, w.host, now.UTC().Truncate(time.Millisecond); e.Again {
		e.Output = model.TaskOutput{}
	}
	l.record(entry{End: &e})
}

func (l *Ledger) applyRound(round int) {
	l.round = round
	for i := range l.gates {
		l.gates[i].cause = 0
	}
	for i := range l.tasks {
		if t := &l.tasks[i]; t.hasFailed() {
			t.outcome, t.setbacks, t.cause = 0, 0, 0
			l.admit(int32(i + 1))
		}
	}
}

// admit queues a task that has no outcome.
func (l *Ledger) admit(id int32) {
	if l.task(id).blockers > 0 {
		l.setStage(id, blocked)
	} else {
		l.setStage(id, ready)
	}
}

// Round is the last that the ledger has begun.
func (l *Ledger) Round() int { return l.round }

// Finished reports whether each task has an outcome, and the output file is whole.
func (l *Ledger) Finished(s Setting) bool {
	return l.counts[blocked]+l.counts[ready]+l.counts[held] == 0 && !l.spool.pending(s)
}
