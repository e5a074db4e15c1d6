package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"lull/model"
)

// maxWaitBytes keeps a worker's waits within what a call may carry.
const maxWaitBytes = 256 << 10

// A wait lasts until its task has the core again, or its caller hangs up.
type wait struct {
	model.Wait
	caller     net.Conn
	resumption *model.Resumption
}

func (r *run) isWaiting() bool { return len(r.waits) > 0 && r.waits[0].resumption == nil }

// listenForWaits gives the name of its socket. That is abstract, and so is seen only in the pod.
func (w *worker) listenForWaits() (string, error) {
	name := "@lull-worker-" + rand.Text()
	listener, err := net.Listen("unix", name)
	if err != nil {
		return "", err
	}
	go func() {
		for {
			if caller, err := listener.Accept(); err == nil {
				go w.serveWait(caller)
			} else {
				time.Sleep(tick) // for a descriptor to come free
			}
		}
	}()
	return name, nil
}

// serveWait sets no timeout, since the pod may be paused at any point.
func (w *worker) serveWait(caller net.Conn) {
	defer caller.Close()
	wait := &wait{caller: caller}
	_, _ = io.WriteString(caller, "\n") // the read fails too
	if err := json.NewDecoder(io.LimitReader(caller, maxWaitBytes)).Decode(&wait.Wait); err != nil {
		wait.answer(model.Resumption{Refusal: "the list of tasks is too long; wait for fewer at a time, or give none to wait for all that this task added"})
	} else {
		w.inbox.post(func() { w.beginWait(wait) })
		defer w.inbox.post(func() { w.forgetWait(wait) })
	}
	_, _ = io.Copy(io.Discard, caller) // until either side hangs up
}

func (wait *wait) answer(resumption model.Resumption) {
	_ = json.NewEncoder(wait.caller).Encode(resumption) // the caller may have gone
	wait.caller.Close()
}

func (w *worker) beginWait(wait *wait) {
	i := slices.IndexFunc(w.runs, func(r *run) bool { return r.task == wait.Task && !r.dropped })
	if i < 0 {
		wait.answer(model.Resumption{Refusal: fmt.Sprintf("task %d is not running here", wait.Task)})
		return
	}
	r := w.runs[i]
	r.waits, w.calls.urgent = append(r.waits, wait), true
	if w.core == r {
		w.core = nil
	}
}

func (w *worker) forgetWait(gone *wait) {
	for _, r := range w.runs {
		r.waits = slices.DeleteFunc(r.waits, func(other *wait) bool { return other == gone })
	}
}

// wake takes the answer to a call that listed the given waits.
func (w *worker) wake(listed map[int]*wait, resumptions []model.Resumption) {
	for _, resumption := range resumptions {
		if wait := listed[resumption.Task]; wait != nil {
			wait.resumption = &resumption
			delete(listed, resumption.Task)
		}
	}
	for _, r := range w.runs {
		if r.listed = listed[r.task]; !r.dropped && r.isWaiting() && r.listed != r.waits[0] {
			w.calls.urgent = true
		}
	}
}

// resume gives the core to a task that has waited, unless another of its processes waits too.
func (w *worker) resume(r *run) {
	if len(r.waits) > 0 {
		r.waits[0].answer(*r.waits[0].resumption)
		r.waits = r.waits[1:]
	}
	if len(r.waits) > 0 {
		w.calls.urgent = true
	} else {
		w.core = r
	}
}
