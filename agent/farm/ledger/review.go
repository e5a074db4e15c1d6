package ledger

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"lull/model"
)

const (
	// shortTask is the most work that a repeatable farm drops, rather than wait for a worker to move.
	shortTask = time.Minute
	// briefSilence rides out the restart of an agent.
	briefSilence = 3 * time.Second
	// maxWanted keeps a long farm's record from changing with each task.
	maxWanted = 4000
)

// Workers lists those that the ledger knows of.
func (l *Ledger) Workers() []model.JobID { return slices.Sorted(maps.Keys(l.workers)) }

// Entrusted reports whether a worker has a task or the output file, or may yet be given one.
func (l *Ledger) Entrusted(id model.JobID) bool {
	w := l.workers[id]
	return w != nil && (!w.dismissed || len(w.holds) > 0 || l.spool.borrower == w)
}

// Review brings the ledger into line with the records of the farm's workers. It gives the reason for
// each of those that are to be ended. A worker that is left out stays as it is.
func (l *Ledger) Review(jobs []model.Job, setting Setting, now time.Time) (unwanted map[model.JobID]string) {
	unwanted = map[model.JobID]string{}
	for _, job := range jobs {
		if len(job.Parts) == 0 && l.workers[job.ID] == nil {
			continue
		}
		w := l.worker(job.ID)
		if w.retiring = job.Retiring != ""; len(job.Parts) > 0 && job.Parts[0].Host.Name != "" {
			w.host = job.Parts[0].Host.Name
		}
		if !job.Silent {
			w.silent = time.Time{}
		} else if w.silent.IsZero() {
			w.silent = now
		}
		l.review(w, job, setting, now)
		switch {
		case job.Over():
			delete(l.workers, w.id)
		case w.dismissed && job.Outcome == nil && (job.Silent || !job.AllRunning()):
			unwanted[w.id] = "the farm has no more use for this worker"
		}
	}
	// Workers that a cancel ended are written off first, so that their tasks are among those run again.
	if setting.Round > l.round {
		if l.record(entry{Round: setting.Round}); len(l.workers) == 0 {
			l.record(entry{Reopen: true})
		}
	}
	l.breakDeadlock()
	return unwanted
}

func (l *Ledger) review(w *worker, job model.Job, setting Setting, now time.Time) {
	switch {
	case job.Outcome != nil:
		cause := job.Outcome.Reason
		if cause == "" {
			cause = "it exited"
		}
		l.spool.noteLoss(w, job)
		l.writeOff(w, fmt.Sprintf("its worker, job %d on %s, ended: %s", w.id, w.host, cause), now)
	case job.Silent:
		// The host may only be cut off, so the more work it has, the longer it is given.
		worth := w.longestRun(w.silent)
		patience := max(setting.Lease, worth)
		if l.terms.Repeatable || len(w.holds) == 0 {
			patience = max(min(setting.Lease, worth), briefSilence)
		}
		if now.Sub(w.silent) >= patience {
			l.writeOff(w, w.host+" went down while it had the task", now)
		}
	case job.Started.IsZero() || job.AllRunning() || job.Recovery != nil:
	case len(w.holds) == 0 || l.terms.Repeatable && w.longestRun(now) < shortTask && !w.isParenting():
		l.release(w, w.held(), false)
		l.dismiss(w)
	}
}

// writeOff deals with the tasks of a worker that has died. Of several, any may have been the cause.
// One that has a second copy is left to that.
func (l *Ledger) writeOff(w *worker, reason string, now time.Time) {
	busy := w.busyWith()
	for _, id := range w.held() {
		switch isBusy := w.holds[id].wait == nil; {
		case !l.terms.Repeatable, isBusy && len(l.holders[id]) == 1 && (len(busy) == 1 || l.task(id).suspect):
			l.end(w, ending{Task: id, State: model.TaskLost, Reason: reason}, now)
		default:
			l.release(w, []int32{id}, isBusy)
		}
	}
	l.dismiss(w)
}

// Progress counts the tasks, and the workers that there is work for.
func (l *Ledger) Progress(setting Setting, now time.Time) model.FarmProgress {
	p := model.FarmProgress{Total: len(l.tasks), Done: l.counts[done], Failed: l.counts[failed] + l.counts[lost] + l.counts[skipped]}
	for _, w := range l.workers {
		if p.Wanted += min(len(w.holds), 1); w.isBusy() {
			p.Running++
		}
	}
	if l.spool.isBroken() {
		return p
	}
	stragglers := l.stragglers(now)
	for _, id := range stragglers {
		if host := l.holders[id][0].host; !slices.Contains(p.Avoid, host) {
			p.Avoid = append(p.Avoid, host)
		}
	}
	// With stragglers on two hosts, a worker on either can back up the other's.
	if len(p.Avoid) > 1 {
		p.Avoid = nil
	}
	if p.Wanted = min(p.Wanted+l.counts[ready]+len(stragglers), maxWanted); l.spool.pending(setting) {
		p.Wanted = max(p.Wanted, 1)
	}
	return p
}
