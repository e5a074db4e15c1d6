package ledger

import (
	"maps"
	"slices"
	"time"

	"lull/model"
)

type worker struct {
	id    model.JobID
	host  string
	holds map[int32]*hold
	// serial is that of its latest Sync.
	serial int
	// A dismissed worker gets nothing more.
	dismissed bool

	// The rest is learnt anew by each writer.
	retiring bool
	// missed has what its latest Sync gave back. It may be too slow to hear any answer, so others get the first chance.
	missed []int32
	// pace is the recent running time of its tasks, in seconds, or 0.
	pace              float64
	idleSince, silent time.Time
}

// A hold is a worker's claim on a task.
type hold struct {
	// since is when the task was granted, or began to run.
	since  time.Time
	backup bool
	wait   *wait
	// brood is set once the task has added or awaited others.
	brood *brood
}

func (l *Ledger) worker(id model.JobID) *worker {
	if l.workers[id] == nil {
		l.workers[id] = &worker{id: id, holds: map[int32]*hold{}}
	}
	return l.workers[id]
}

// Knows reports whether a Review has shown the worker.
func (l *Ledger) Knows(id model.JobID) bool { return l.workers[id] != nil && l.workers[id].host != "" }

// Known counts the workers that a Review has shown.
func (l *Ledger) Known() (count int) {
	for id := range l.workers {
		if l.Knows(id) {
			count++
		}
	}
	return count
}

func (l *Ledger) holdOf(w *worker, id int) *hold {
	if !l.Has(id) {
		return nil
	}
	return w.holds[int32(id)]
}

func (w *worker) held() []int32 { return slices.Sorted(maps.Keys(w.holds)) }

// busyWith lists the tasks that have the worker's core, or will.
func (w *worker) busyWith() []int32 {
	return slices.DeleteFunc(w.held(), func(id int32) bool { return w.holds[id].wait != nil })
}

func (l *Ledger) anyWorker(is func(*worker) bool) bool {
	for _, w := range l.workers {
		if is(w) {
			return true
		}
	}
	return false
}

func (w *worker) anyHold(is func(*hold) bool) bool {
	for _, h := range w.holds {
		if is(h) {
			return true
		}
	}
	return false
}

func (w *worker) isBusy() bool { return w.anyHold(func(h *hold) bool { return h.wait == nil }) }

func (w *worker) isParenting() bool { return w.anyHold(func(h *hold) bool { return h.brood != nil }) }

func (w *worker) longestRun(now time.Time) (longest time.Duration) {
	for _, h := range w.holds {
		longest = max(longest, now.Sub(h.since))
	}
	return longest
}
