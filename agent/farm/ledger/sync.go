package ledger

import (
	"maps"
	"slices"
	"time"

	"lull/model"
)

const (
	// slowStart is how long a task runs before those behind it are taken back. In any case they are after queueStay.
	slowStart = time.Second
	queueStay = 3 * time.Second
	// idleStay is how long a worker is kept with nothing to do.
	idleStay       = 3 * time.Second
	maxReasonBytes = 1000
	maxPathBytes   = 4096
	maxRunSeconds  = 1e9
)

// A Setting is what the ledger must know of the farm's record and its host.
type Setting struct {
	// Output is the farm's output file, or empty for none.
	Output    string
	SpillDir  string
	Inline    int
	TimeLimit time.Duration
	// Lease is how long a host may be silent before its task is lost.
	Lease time.Duration
	Round int
}

// Report takes in a known worker's Sync. It is false for one that a later one has overtaken.
func (l *Ledger) Report(s model.Sync, now time.Time) bool {
	w := l.workers[s.Worker]
	if s.Serial <= w.serial {
		return false
	}
	// A worker that calls is alive, whatever Consul says of its host.
	w.serial, w.silent = s.Serial, time.Time{}
	for _, r := range s.Results {
		if l.holdOf(w, r.Task) != nil {
			l.takeResult(w, r, now)
		}
	}
	l.noteWaits(w, s.Waiting)
	if h := l.holdOf(w, s.Running); h != nil {
		h.since = now.Add(-time.Duration(min(max(s.RunSeconds, 0), maxRunSeconds) * float64(time.Second)))
	}
	kept := mentioned(s)
	if l.terms.Repeatable && s.Running != 0 {
		for _, id := range s.Queued {
			// One that has added or awaited tasks has begun.
			if h := l.holdOf(w, id); h != nil && h.brood == nil && (s.RunSeconds >= slowStart.Seconds() || now.Sub(h.since) >= queueStay) {
				delete(kept, id)
			}
		}
	}
	w.missed = slices.DeleteFunc(w.held(), func(id int32) bool { return kept[int(id)] })
	l.release(w, w.missed, false)
	l.acknowledgeSpool(w, s)
	return true
}

func (l *Ledger) release(w *worker, tasks []int32, suspect bool) {
	if len(tasks) > 0 {
		l.record(entry{Release: &release{Worker: w.id, Tasks: tasks, Suspect: suspect}})
	}
}

func mentioned(s model.Sync) map[int]bool {
	ids := map[int]bool{s.Running: true}
	for _, id := range s.Queued {
		ids[id] = true
	}
	for _, wait := range s.Waiting {
		ids[wait.Task] = true
	}
	for _, r := range s.Results {
		ids[r.Task] = true
	}
	return ids
}

func (l *Ledger) takeResult(w *worker, r model.TaskResult, now time.Time) {
	e := ending{
		Task: int32(r.Task), State: model.TaskDone, ExitCode: &r.ExitCode, Reason: r.Reason[:min(len(r.Reason), maxReasonBytes)],
		Seconds: min(max(r.RunSeconds, 0), maxRunSeconds), Output: r.Output,
	}
	if len(r.Output.Text) > model.MaxInlineOutput || len(r.Output.File) > maxPathBytes {
		e.Output, e.Reason = model.TaskOutput{}, "its worker sent more output than the journal takes"
	}
	if r.ExitCode != 0 || e.Reason != "" {
		e.State = model.TaskFailed
	}
	// A slow task counts at once, and quick ones by degrees.
	w.pace = max(e.Seconds, w.pace*0.75+e.Seconds*0.25, quickest)
	l.end(w, e, now)
}

func (l *Ledger) noteWaits(w *worker, waits []model.Wait) {
	waiting := map[*hold]bool{}
	for _, asked := range waits {
		if h := l.holdOf(w, asked.Task); h != nil {
			// What is kept of a worker's waits is no more than one call can carry.
			if waiting[h] = true; h.wait == nil || h.wait.named != len(asked.For) {
				h.wait = l.newWait(h, asked)
			}
		}
	}
	for _, h := range w.holds {
		if !waiting[h] {
			h.wait = nil
		}
	}
}

// Orders answers a Sync that Report took. Unless they are urgent, a hungry worker can wait and ask again.
func (l *Ledger) Orders(s model.Sync, setting Setting, now time.Time) (orders model.Orders, urgent bool) {
	orders = model.Orders{
		Repeatable: l.terms.Repeatable, TimeLimitSeconds: setting.TimeLimit.Seconds(), Inline: setting.Inline, SpillDir: setting.SpillDir,
	}
	w := l.workers[s.Worker]
	if w == nil || w.serial != s.Serial {
		return orders, true
	}
	has := mentioned(s)
	for _, r := range s.Results {
		// A Drop has the worker remove the file of a run that does not count.
		if r.Output.File == "" || l.isRecorded(r) {
			delete(has, r.Task)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(has)) {
		if id != 0 && l.holdOf(w, id) == nil {
			orders.Drop = append(orders.Drop, id)
		}
	}
	if !w.dismissed {
		orders.Spool = l.lendSpool(w, setting, now)
	}
	orders.Resumptions = l.resumptions(w)
	opening := orders.Spool != nil && orders.Spool.Fresh
	if s.Hungry && !w.dismissed && !opening && len(orders.Resumptions) == 0 {
		orders.Grants = l.grant(w, s, now)
	}
	if len(w.holds) > 0 || orders.Spool != nil {
		w.idleSince = time.Time{}
	} else {
		orders.Stop = l.dismissIfIdle(w, now)
	}
	return orders, orders.Stop || orders.Spool != nil || len(orders.Drop)+len(orders.Resumptions)+len(orders.Grants) > 0
}

func (l *Ledger) isRecorded(r model.TaskResult) bool {
	return l.Has(r.Task) && l.task(int32(r.Task)).outcome != 0 && l.read(l.task(int32(r.Task)).outcome).End.Output.File == r.Output.File
}

func (l *Ledger) resumptions(w *worker) (due []model.Resumption) {
	for _, id := range w.held() {
		if h := w.holds[id]; h.wait != nil {
			if r, isDue := l.resumption(id, h.wait); isDue {
				due, h.wait = append(due, r), nil
			}
		}
	}
	return due
}

func (l *Ledger) isRetiring(w *worker) bool { return w.retiring || l.spool.isBroken() }

func (l *Ledger) dismissIfIdle(w *worker, now time.Time) bool {
	if w.idleSince.IsZero() {
		w.idleSince = now
	}
	if l.isRetiring(w) || now.Sub(w.idleSince) >= idleStay && l.counts[ready] == 0 {
		l.dismiss(w)
	}
	return w.dismissed
}

func (l *Ledger) dismiss(w *worker) {
	if !w.dismissed {
		l.record(entry{Dismiss: w.id})
	}
}
