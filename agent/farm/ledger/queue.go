package ledger

import (
	"slices"
	"time"
)

const (
	// elsewhereWait is how long a task that has failed is kept for another host.
	elsewhereWait = 5 * time.Second
	// setbacksSearched bounds the work of one grant.
	setbacksSearched = 256
)

// The queue lists the ready tasks.
type queue struct {
	// first has those of the owner, in order.
	first []int32
	// added has those of other tasks. The latest go first, so that few parents wait at a time.
	added []int32
	// again has those that have failed, or are suspects.
	again    []int32
	setbacks map[int32]setback
}

type setback struct {
	host string
	at   time.Time
}

func (l *Ledger) noteSetback(id int32, host string, at time.Time) {
	if l.setbacks == nil {
		l.setbacks = map[int32]setback{}
	}
	l.setbacks[id] = setback{host, at}
}

func (l *Ledger) enqueue(id int32) {
	t := l.task(id)
	switch {
	case t.listed:
	case t.setbacks > 0 || t.suspect:
		l.again = append(l.again, id)
	case t.parent != 0:
		l.added = append(l.added, id)
	default:
		l.first = append(l.first, id)
	}
	t.listed = true
}

// Begin follows a replay. It drops what that has left in the queue, and puts each task in its right list.
func (l *Ledger) Begin() {
	l.first, l.added, l.again = nil, nil, nil
	for i := range l.tasks {
		if l.tasks[i].listed = false; l.tasks[i].stage == ready {
			l.enqueue(int32(i + 1))
		}
	}
	for id := range l.setbacks {
		if l.task(id).stage != ready {
			delete(l.setbacks, id)
		}
	}
}

// nextAgain finds a task that has had trouble and suits the worker. It gives its place in the list, or -1.
func (l *Ledger) nextAgain(w *worker, may func(int32) bool, now time.Time) int {
	alone := len(l.again) > 0 && !l.anyWorker(func(other *worker) bool { return other.host != w.host && !other.dismissed })
	return slices.IndexFunc(l.again[:min(len(l.again), setbacksSearched)], func(id int32) bool {
		last := l.setbacks[id]
		return may(id) && (alone || last.host != w.host || now.Sub(last.at).Abs() >= elsewhereWait)
	})
}

func (l *Ledger) takeAgain(i int) int32 {
	id := l.again[i]
	l.again[i] = l.again[0]
	l.again, l.task(id).listed = l.again[1:], false
	delete(l.setbacks, id)
	return id
}

// takeFresh gives the next task that has had no trouble, or 0.
func (l *Ledger) takeFresh(may func(int32) bool) (id int32) {
	switch n := len(l.added); {
	case n > 0 && may(l.added[n-1]):
		id, l.added = l.added[n-1], l.added[:n-1]
	case len(l.first) > 0 && may(l.first[0]):
		id, l.first = l.first[0], l.first[1:]
	default:
		return 0
	}
	l.task(id).listed = false
	return id
}
