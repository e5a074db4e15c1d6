package session

import (
	"maps"
	"slices"
	"sync"

	"lull/api"
	"lull/model"
)

// A ledger is what a session knows of its jobs. Each is in one of open, ended and reaped.
type ledger struct {
	mu     sync.Mutex
	open   idSet
	ended  map[model.JobID]End
	reaped idSet
	// order has the ended jobs as they became known. It may still have reaped ones.
	order []model.JobID
	// unsure has the open jobs whose end the stream of events may have missed.
	unsure idSet
	// changed is closed and replaced when there is news for a wait.
	changed chan struct{}
}

type idSet = map[model.JobID]bool

func newLedger() *ledger {
	return &ledger{open: idSet{}, ended: map[model.JobID]End{}, reaped: idSet{}, unsure: idSet{}, changed: make(chan struct{})}
}

func (l *ledger) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *ledger) read(look func()) (changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	look()
	return l.changed
}

func (l *ledger) has(id model.JobID) bool {
	_, ended := l.ended[id]
	return ended || l.open[id] || l.reaped[id]
}

func (l *ledger) add(ids ...model.JobID) {
	l.change(func() {
		for _, id := range ids {
			if !l.has(id) {
				l.open[id], l.unsure[id] = true, true
			}
		}
	})
}

// note takes in any job's record.
func (l *ledger) note(job api.Job) {
	if job.Over() {
		l.end(job.ID, endOf(job))
	}
}

func (l *ledger) end(id model.JobID, end End) {
	l.change(func() {
		if l.open[id] {
			delete(l.open, id)
			delete(l.unsure, id)
			l.ended[id], l.order = end, append(l.order, id)
		}
	})
}

func (l *ledger) unfinished() (ids idSet) {
	l.read(func() { ids = maps.Clone(l.open) })
	return ids
}

func (l *ledger) doubtAll() { l.change(func() { l.unsure = maps.Clone(l.open) }) }

// takeUnsure hands those jobs to a caller who will ask about them, or else call doubtAll.
func (l *ledger) takeUnsure() (ids []model.JobID) {
	l.read(func() { ids, l.unsure = slices.Sorted(maps.Keys(l.unsure)), idSet{} })
	return ids
}

// reap is called with the lock held.
func (l *ledger) reap(id model.JobID) (End, bool) {
	end, ended := l.ended[id]
	if ended {
		delete(l.ended, id)
		l.reaped[id] = true
	}
	return end, ended
}

// reapFirst is called with the lock held.
func (l *ledger) reapFirst() (end End, found bool) {
	for ; !found && len(l.order) > 0; l.order = l.order[1:] {
		end, found = l.reap(l.order[0])
	}
	return end, found
}
