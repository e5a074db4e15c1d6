package main

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/model"
)

const (
	// A busy worker calls every shortestGap while it has news, and ever less often during one task.
	shortestGap = 200 * time.Millisecond
	longestGap  = 10 * time.Second
	// lookAhead is how much work is left when a repeatable farm's worker asks for more.
	lookAhead = 2 * shortestGap
	// idleGap matters only if the writer answers at once that it has nothing.
	idleGap      = 50 * time.Millisecond
	firstBackoff = 25 * time.Millisecond
	lastBackoff  = 2 * time.Second
	// maxRefusals is how often in a row a call is sent that the agent finds fault with.
	maxRefusals = 5
)

// calls is what the worker knows of its talk with the writer.
type calls struct {
	underWay bool
	serial   int
	// began is of the latest call, and gap how long after that a busy worker without news calls again.
	began time.Time
	gap   time.Duration
	// fruitless is set if that call got nothing to do, and urgent if a task has begun to wait since.
	fruitless, urgent bool
	// backoff is zero unless that call failed, at failed.
	backoff  time.Duration
	failed   time.Time
	refusals int
	// spooled and opened are reported until a call that has them is answered.
	spooled int64
	opened  bool
	// spoolFailure ends the worker, once that costs no task.
	spoolFailure error
}

func (w *worker) nextCall() time.Time {
	c := &w.calls
	switch {
	case c.backoff > 0:
		return c.failed.Add(c.backoff)
	case c.urgent, len(w.results) >= model.MaxSyncResults, w.unsent >= model.MaxSyncOutput:
		return c.began
	case w.core == nil && c.fruitless && len(w.results) == 0:
		return c.began.Add(idleGap)
	case w.core == nil:
		return c.began
	case len(w.results) > 0, c.spooled > 0, c.opened, w.isHungry():
		return c.began.Add(shortestGap)
	}
	return c.began.Add(c.gap)
}

func (w *worker) isHungry() bool {
	switch {
	// It is to leave, unless a task waits for others that no one else might run.
	case w.calls.spoolFailure != nil && !slices.ContainsFunc(w.runs, (*run).isWaiting):
		return false
	case w.core == nil:
		return len(w.queue) == 0
	}
	// Tasks should not queue behind a long one while other workers are idle.
	return w.terms.Repeatable && w.usual > 0 && w.core.ran < lookAhead && time.Duration(len(w.queue)+1)*w.usual < lookAhead
}

func (w *worker) callIfDue() {
	c := &w.calls
	if c.underWay || w.now.Before(w.nextCall()) {
		return
	}
	if c.spoolFailure != nil && len(w.held) == 0 {
		w.end(c.spoolFailure)
		return
	}
	c.underWay, c.urgent, c.serial, c.began, c.gap = true, false, c.serial+1, w.now, shortestGap
	if w.core != nil {
		c.gap = min(max(w.core.ran, shortestGap), longestGap)
	}
	sync, waits := w.report()
	terms := w.terms
	go func() {
		orders, err := w.courier.call(sync, terms)
		w.inbox.post(func() { w.answered(sync, waits, orders, err) })
		if err == nil && orders.Spool != nil {
			err := writeSpool(orders.Spool)
			w.inbox.post(func() { w.spooled(orders, err) })
		}
	}()
}

// report also gives the waits that the Sync lists, by task.
func (w *worker) report() (model.Sync, map[int]*wait) {
	sync := model.Sync{Worker: w.id, Serial: w.calls.serial, Hungry: w.isHungry(), Spooled: w.calls.spooled, Opened: w.calls.opened}
	others, waits := maps.Clone(w.held), map[int]*wait{}
	size := 0
	for _, r := range w.results[:min(len(w.results), model.MaxSyncResults)] {
		if size += len(r.Output.Text); size > model.MaxSyncOutput {
			break
		}
		sync.Results = append(sync.Results, r.TaskResult)
		delete(others, r.Task)
	}
	for _, r := range w.runs {
		switch {
		case r.dropped:
		case r == w.core:
			sync.Running, sync.RunSeconds = r.task, r.ran.Seconds()
			delete(others, r.task)
		// The writer must first see that a wait was given up, or it would take the next for the same.
		case r.isWaiting() && (r.listed == nil || r.listed == r.waits[0]):
			r.listed = r.waits[0]
			sync.Waiting, waits[r.task] = append(sync.Waiting, r.listed.Wait), r.listed
			delete(others, r.task)
		}
	}
	sync.Queued = slices.Sorted(maps.Keys(others))
	return sync, waits
}

func (w *worker) answered(sync model.Sync, waits map[int]*wait, orders model.Orders, err error) {
	// The courier may have packed some.
	for i, sent := range sync.Results {
		w.unsent += len(sent.Output.Text) - len(w.results[i].Output.Text)
		w.results[i].TaskResult = sent
	}
	c := &w.calls
	if err != nil {
		c.underWay = false
		w.backOff(err)
		return
	}
	for _, sent := range w.results[:len(sync.Results)] {
		w.unsent -= len(sent.Output.Text)
		if delete(w.held, sent.Task); slices.Contains(orders.Drop, sent.Task) {
			sent.discard()
		}
	}
	w.results = slices.Delete(w.results, 0, len(sync.Results))
	c.backoff, c.refusals, c.spooled, c.opened = 0, 0, 0, false
	c.underWay = orders.Spool != nil
	c.fruitless = len(orders.Grants)+len(orders.Resumptions) == 0 && orders.Spool == nil
	w.obey(orders, waits)
}

func (w *worker) obey(orders model.Orders, waits map[int]*wait) {
	w.terms = model.Orders{Repeatable: orders.Repeatable, TimeLimitSeconds: orders.TimeLimitSeconds, Inline: orders.Inline, SpillDir: orders.SpillDir}
	w.drop(orders.Drop)
	w.wake(waits, orders.Resumptions)
	for _, grant := range orders.Grants {
		if !w.held[grant.Task] {
			w.held[grant.Task], w.queue = true, append(w.queue, grant)
		}
	}
	if orders.Stop && orders.Spool == nil {
		w.end(nil)
	}
}

func (w *worker) spooled(orders model.Orders, err error) {
	c, s := &w.calls, orders.Spool
	c.underWay, c.spoolFailure = false, nil
	if err != nil {
		c.spoolFailure = fmt.Errorf("cannot write the farm's output: %w", err)
	} else {
		c.spooled, c.opened = s.Offset+int64(len(s.Text)), s.Fresh
	}
	if orders.Stop {
		w.end(c.spoolFailure)
	}
}

func (w *worker) backOff(err error) {
	c := &w.calls
	c.failed, c.backoff = w.now, min(max(2*c.backoff, firstBackoff), lastBackoff)
	refusal, refused := errors.AsType[*api.Error](err)
	if api.Temporary(err) {
		return
	}
	err = fmt.Errorf("the farm refuses this worker: %w", err)
	if refused && refusal.Status < http.StatusInternalServerError && !api.NoMember(err) {
		c.refusals++
	}
	final := refused && slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusGone}, refusal.Status)
	// No one reads a worker's output, so only its end can tell of a call that will never do.
	if final || c.refusals >= maxRefusals && w.core == nil {
		w.end(err)
	} else {
		complain(err)
	}
}
