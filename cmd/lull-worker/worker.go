package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lull/api"
	"lull/model"
)

const (
	// tick is the longest that the loop sleeps. A turn of over longestTurn is taken for a pause of the
	// pod, during which the clocks may go on, and only that much of it counts as running time.
	tick        = 100 * time.Millisecond
	longestTurn = 250 * time.Millisecond
	// limitGrace is from TERM to KILL.
	limitGrace = 2 * time.Second
)

// A worker's fields are the loop's alone.
type worker struct {
	id       model.JobID
	launcher *launcher
	courier  *courier
	inbox    inbox
	// barrier is for hearSignals.
	signals, barrier chan os.Signal

	// terms are the latest Orders.
	terms model.Orders
	// held has the number of each task in queue, runs or results, but for runs that were dropped.
	held  map[int]bool
	queue []model.Grant
	// runs have begun, and core is the one that is not waiting.
	runs    []*run
	core    *run
	results []result
	// unsent is the size of the output that the results have in memory.
	unsent int
	// usual is a moving mean of the tasks' running times.
	usual time.Duration
	calls calls

	now, cancelled time.Time
	// ended is set when the loop is to return failure, which may be nil.
	ended   bool
	failure error

	polled []unix.PollFd
	buffer []byte
}

func newWorker(agent *api.Client, farm, id model.JobID) (w *worker, err error) {
	w = &worker{
		id: id, courier: &courier{agent: agent, farm: farm, worker: id}, held: map[int]bool{}, now: time.Now(),
		signals: catchSignals(), barrier: make(chan os.Signal, 1), buffer: make([]byte, model.MaxInlineOutput),
	}
	if w.inbox, err = newInbox(); err != nil {
		return nil, err
	}
	socket, err := w.listenForWaits()
	if err != nil {
		return nil, err
	}
	w.launcher, err = newLauncher(farm, id, socket)
	return w, err
}

func (w *worker) loop() error {
	for !w.ended {
		if w.hearSignals(); w.cancelled.IsZero() {
			w.fillCore()
			if w.callIfDue(); w.ended {
				break
			}
		} else if len(w.runs) == 0 || w.now.Sub(w.cancelled) > cancelGrace {
			return errCancelled
		}
		if err := w.sleep(); err != nil {
			return err
		}
		w.reap()
		w.tendRuns()
	}
	return w.failure
}

func (w *worker) end(failure error) { w.ended, w.failure = true, failure }

// fillCore prefers a task that has waited to a new one.
func (w *worker) fillCore() {
	for _, r := range w.runs {
		if w.core == nil && !r.isWaiting() {
			w.resume(r)
		}
	}
	// What a dropped run leaves could not be told from a new run of its task.
	if slices.ContainsFunc(w.runs, func(r *run) bool { return r.dropped }) {
		return
	}
	// While the writer is away, output must not pile up.
	for w.core == nil && len(w.queue) > 0 && w.unsent < 4*model.MaxSyncOutput {
		grant := w.queue[0]
		w.queue = w.queue[1:]
		w.passTime()
		r, err := w.launcher.start(grant, w.terms.Repeatable)
		if err != nil {
			w.keep(result{TaskResult: model.TaskResult{Task: grant.Task, ExitCode: statusCannotRun, Reason: fmt.Sprintf("cannot start it: %v", err)}})
			continue
		}
		r.output = output{dir: w.terms.SpillDir, task: grant.Task}
		w.core, w.runs = r, append(w.runs, r)
	}
}

// sleep returns when there may be something to do, having taken in any output and posts.
func (w *worker) sleep() error {
	patience := tick
	if w.core != nil {
		// A task's end interrupts the poll, unless it comes just before.
		patience = min(tick, time.Millisecond+w.core.ran/8)
	}
	if !w.calls.underWay && w.cancelled.IsZero() {
		patience = max(0, min(patience, w.nextCall().Sub(w.now)))
	}
	w.polled = append(w.polled[:0], unix.PollFd{Fd: int32(w.inbox.bell), Events: unix.POLLIN})
	for _, r := range w.runs {
		w.polled = append(w.polled, unix.PollFd{Fd: int32(r.pipe), Events: unix.POLLIN})
	}
	if _, err := unix.Poll(w.polled, int((patience + time.Millisecond - 1).Milliseconds())); err != nil && !errors.Is(err, unix.EINTR) {
		return fmt.Errorf("cannot watch the tasks: %w", err)
	}
	w.passTime()
	for i, r := range w.runs {
		r.read(w.polled[i+1].Revents, w.buffer)
	}
	if w.polled[0].Revents != 0 {
		w.inbox.empty()
	}
	return nil
}

func (w *worker) passTime() {
	now := time.Now()
	turn := min(now.Sub(w.now), longestTurn)
	w.now = now
	for _, r := range w.runs {
		if len(r.waits) == 0 || r.killAt > 0 {
			r.ran += turn
		}
	}
}

func (w *worker) reap() {
	for alive := len(w.runs); alive > 0; alive-- {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil) // it fails if there is no child
		i := slices.IndexFunc(w.runs, func(r *run) bool { return r.pid == pid })
		if i < 0 {
			return
		}
		w.runs[i].exited, w.runs[i].status = true, status
	}
}

func (w *worker) tendRuns() {
	limit := time.Duration(w.terms.TimeLimitSeconds * float64(time.Second))
	for i := len(w.runs) - 1; i >= 0; i-- {
		r := w.runs[i]
		inGrace := r.killAt > r.ran
		switch {
		// A shell dies of TERM at once, while the program under it may be clearing up.
		case r.exited && (!inGrace || r.pipe < 0):
			w.runs = slices.Delete(w.runs, i, i+1)
			w.finish(r)
		case r.killAt > 0 && !inGrace:
			r.signal(syscall.SIGKILL)
		case r.killAt == 0 && limit > 0 && r.ran > limit:
			r.reason, r.killAt = fmt.Sprintf("it ran past its time limit of %v", limit), r.ran+limitGrace
			r.signal(syscall.SIGTERM)
		}
	}
}

func (w *worker) finish(r *run) {
	if w.core == r {
		w.core = nil
	}
	w.launcher.endLeftovers(r)
	r.drain(w.buffer)
	for _, wait := range r.waits {
		wait.caller.Close()
	}
	if r.dropped || !w.cancelled.IsZero() {
		r.output.discard()
		return
	}
	if w.usual == 0 {
		w.usual = r.ran
	}
	w.usual += (r.ran - w.usual) / 8
	w.keep(r.result())
}

func (w *worker) keep(r result) {
	w.results, w.unsent = append(w.results, r), w.unsent+len(r.Output.Text)
}

// drop forgets tasks, whatever has become of them.
func (w *worker) drop(tasks []int) {
	if len(tasks) == 0 {
		return
	}
	for _, task := range tasks {
		delete(w.held, task)
	}
	w.queue = slices.DeleteFunc(w.queue, func(g model.Grant) bool { return !w.held[g.Task] })
	for _, r := range w.runs {
		if !w.held[r.task] {
			r.dropped, r.killAt = true, 0
			r.signal(syscall.SIGKILL)
		}
	}
	w.results = slices.DeleteFunc(w.results, func(r result) bool {
		if !w.held[r.Task] {
			w.unsent -= len(r.Output.Text)
			r.discard()
		}
		return !w.held[r.Task]
	})
}

func (w *worker) dropAll() {
	for _, r := range w.runs {
		r.dropped = true
		w.finish(r)
	}
}
