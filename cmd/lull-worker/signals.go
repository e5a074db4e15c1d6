package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// cancelGrace is as long as the agent gives a cancelled job.
const cancelGrace = 10 * time.Second

var errCancelled = errors.New("cancelled")

// catchSignals ignores none, because tasks would inherit that. It leaves out those that come all the time.
func catchSignals() chan os.Signal {
	const last = 64
	caught := make(chan os.Signal, last)
	for s := syscall.Signal(1); s <= last; s++ {
		if s != syscall.SIGCHLD && s != syscall.SIGURG {
			signal.Notify(caught, s)
		}
	}
	return caught
}

// hearSignals takes TERM for a cancel. Any other is for the script, which here is the task.
func (w *worker) hearSignals() {
	// Stop returns once the runtime has passed on all that it has caught. So a cancel is known before
	// the end of a task that it killed.
	signal.Notify(w.barrier, syscall.SIGTERM)
	signal.Stop(w.barrier)
	for len(w.signals) > 0 {
		// PIPE is the worker's own, from a caller that hung up.
		if s := (<-w.signals).(syscall.Signal); s == syscall.SIGTERM {
			w.cancel()
		} else if w.core != nil && s != syscall.SIGPIPE {
			w.core.signal(s)
		}
	}
}

// cancel lets the tasks clear up. The agent has signalled them too, but for one that was just starting.
func (w *worker) cancel() {
	if !w.cancelled.IsZero() {
		return
	}
	w.cancelled = w.now
	for _, r := range w.runs {
		if r.killAt = r.ran + cancelGrace; r.ran <= tick {
			r.signal(syscall.SIGTERM)
		}
	}
}
