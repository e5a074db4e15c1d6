package ledger

import (
	"slices"
	"time"

	"lull/model"
)

const (
	// batchSeconds is how much work a repeatable farm's worker gets at a time.
	batchSeconds  = 0.5
	maxBatch      = 500
	maxBatchBytes = 256 << 10
	quickest      = batchSeconds / maxBatch

	// A task is a straggler once it has taken so much longer than the median, and at least slowStart.
	stragglerFactor = 1.5
	sampleSize      = 101
)

func (l *Ledger) grant(w *worker, s model.Sync, now time.Time) (grants []model.Grant) {
	var tasks []int32
	bytes := 0
	add := func(id int32) {
		g := model.Grant{Task: int(id), Command: l.read(l.task(id).spec).Task.Command, Attempt: int(l.task(id).setbacks) + 1}
		grants, tasks, bytes = append(grants, g), append(tasks, id), bytes+len(g.Command)
	}
	busy, may := w.busyWith(), l.mayHave(w, s)
	if slices.ContainsFunc(busy, func(id int32) bool { return l.task(id).suspect }) {
		return nil
	}
	for room := l.appetite(w, len(busy), s); len(tasks) < room && bytes < maxBatchBytes; {
		if i := l.nextAgain(w, may, now); i >= 0 && l.task(l.again[i]).suspect {
			// The worker runs dry for it, so that its death would show whose fault that was.
			if len(busy)+len(tasks) == 0 {
				add(l.takeAgain(i))
			}
			break
		} else if i >= 0 {
			add(l.takeAgain(i))
		} else if id := l.takeFresh(may); id != 0 {
			add(id)
		} else {
			break
		}
	}
	if len(busy)+len(tasks) == 0 {
		stragglers := l.stragglers(now)
		if i := slices.IndexFunc(stragglers, func(id int32) bool { return may(id) && l.holders[id][0].host != w.host }); i >= 0 {
			add(stragglers[i])
		}
	}
	if len(tasks) > 0 {
		l.record(entry{Claim: &claim{Worker: w.id, Serial: s.Serial, Host: w.host, At: now.UTC(), Tasks: tasks}})
	}
	return grants
}

// mayHave leaves out what the worker still speaks of, or a result that it sent again would pass for a new one.
func (l *Ledger) mayHave(w *worker, s model.Sync) func(int32) bool {
	has := mentioned(s)
	for _, id := range w.missed {
		has[int(id)] = true
	}
	if !l.isRetiring(w) {
		return func(id int32) bool { return !has[int(id)] }
	}
	// A retiring worker cannot leave before its waiting parents do, so it helps them along. They may
	// wait for any task, but it takes the owner's only if the farm would otherwise stand still.
	parenting := len(w.holds) > len(w.busyWith())
	stalled := parenting && !l.anyWorker(func(other *worker) bool {
		return other.isBusy() || !l.isRetiring(other) && !other.dismissed && other.host != ""
	})
	return func(id int32) bool { return !has[int(id)] && parenting && (l.task(id).parent != 0 || stalled) }
}

// appetite is how many more tasks a worker should hold. Outside a repeatable farm a claim means a
// start, so that the loss of a host loses only what ran there.
func (l *Ledger) appetite(w *worker, busy int, s model.Sync) int {
	batch := 1
	if l.terms.Repeatable && w.pace > 0 && s.RunSeconds < batchSeconds {
		// Batches shrink towards the end, so that the workers finish together.
		batch = min(int(batchSeconds/w.pace), l.counts[ready]/(2*len(l.workers)))
	}
	if batch <= 1 {
		return 1 - busy
	}
	return min(batch, 2*batch-busy)
}

// stragglers lists the tasks that deserve a backup, the oldest first.
func (l *Ledger) stragglers(now time.Time) (tasks []int32) {
	if !l.terms.Repeatable || l.terms.NoBackups || l.counts[ready] > 0 || l.counts[done] == 0 {
		return nil
	}
	patience := max(time.Duration(stragglerFactor*l.recent.median()*float64(time.Second)), slowStart)
	since := func(id int32) time.Time { return l.holders[id][0].holds[id].since }
	for id, holders := range l.holders {
		// A parent's time says nothing of its host.
		if len(holders) == 1 && holders[0].holds[id].brood == nil && !l.task(id).suspect && now.Sub(since(id)) >= patience {
			tasks = append(tasks, id)
		}
	}
	slices.Sort(tasks)
	slices.SortStableFunc(tasks, func(a, b int32) int { return since(a).Compare(since(b)) })
	return tasks
}

// A sample has the running times of the latest tasks that succeeded.
type sample struct {
	seconds [sampleSize]float64
	count   int
}

func (s *sample) add(seconds float64) {
	s.seconds[s.count%sampleSize] = seconds
	s.count++
}

func (s *sample) median() float64 {
	sorted := slices.Sorted(slices.Values(s.seconds[:min(s.count, sampleSize)]))
	return sorted[len(sorted)/2]
}
