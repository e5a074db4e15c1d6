package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lull/api"
	"lull/model"
)

const patience = 30 * time.Second

// TestMain lets the test binary serve as the worker, and as a task's "await N...".
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "lull-worker":
		main()
	case "await":
		var tasks []int
		for _, word := range os.Args[1:] {
			task, _ := strconv.Atoi(word)
			tasks = append(tasks, task)
		}
		self, _ := api.InsideTask()
		resumption, err := self.Wait(context.Background(), tasks...)
		fmt.Println(resumption.Failed, err)
	default:
		// Orphans then come here, as they do to a pod's init.
		if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
			panic(err)
		}
		m.Run()
	}
}

// An agent is played by a test, for one real worker. Calls are answered only while the test takes them.
type agent struct {
	testing.TB
	dir    string
	calls  chan call
	terms  model.Orders
	worker *exec.Cmd
	stderr bytes.Buffer
	exited chan struct{}
	// results are those of the calls that were answered.
	results []model.TaskResult
	last    model.Sync
}

type call struct {
	model.Sync
	answer chan any
}

func startWorker(t testing.TB, terms model.Orders) *agent {
	// The test's own directory can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "lull")
	a := &agent{TB: t, dir: dir, calls: make(chan call), terms: terms, exited: make(chan struct{})}
	a.must(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	a.terms.SpillDir = a.path("spill")
	listener, err := net.Listen("unix", a.path("agent"))
	a.must(err)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/farms/41/sync", a.serve)
	server := &http.Server{Handler: routes}
	go server.Serve(listener) //nolint:errcheck // it ends by being closed
	t.Cleanup(func() { server.Close() })

	self, err := os.Executable()
	a.must(err)
	a.must(os.Symlink(self, a.path("await")))
	a.worker = &exec.Cmd{
		Path: self, Args: []string{"lull-worker", a.path("agent")}, Dir: dir, Stderr: &a.stderr, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		Env: []string{"PATH=" + dir + ":/usr/bin:/bin", "PWD=" + dir, "LULL_ARRAY_ID=41", "LULL_JOB_ID=42", "LULL_TASK_ID=9", "LULL_ATTEMPT=9", "odd-name=1"},
	}
	a.must(a.worker.Start())
	go func() { _ = a.worker.Wait(); close(a.exited) }()
	t.Cleanup(func() {
		a.signal(syscall.SIGCONT)
		for {
			select {
			case c := <-a.calls:
				c.answer <- model.Orders{Stop: true}
			case <-a.exited:
				return
			}
		}
	})
	return a
}

// inline gives the terms of a usual farm.
func inline() model.Orders { return model.Orders{Inline: model.MaxInlineOutput} }

func (a *agent) serve(w http.ResponseWriter, r *http.Request) {
	c := call{answer: make(chan any, 1)}
	if err := json.NewDecoder(r.Body).Decode(&c.Sync); err != nil {
		return
	}
	select {
	case a.calls <- c:
	case <-r.Context().Done():
		return
	}
	select {
	case answer := <-c.answer:
		if refusal, ok := answer.(api.Error); ok {
			w.WriteHeader(refusal.Status)
		}
		_ = json.NewEncoder(w).Encode(answer)
	case <-r.Context().Done():
	}
}

func (a *agent) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *agent) equal(what string, got, want any) {
	a.Helper()
	if got, want := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); got != want {
		a.Fatalf("%s: got %.500s, want %.500s", what, got, want)
	}
}

func (a *agent) path(name string) string { return filepath.Join(a.dir, name) }

func (a *agent) read(name string) string {
	text, _ := os.ReadFile(a.path(name))
	return string(text)
}

func (a *agent) write(name, text string, mode os.FileMode) {
	// A file that a child of this process still had open could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	a.must(os.WriteFile(a.path(name), []byte(text), mode))
}

func (a *agent) spills() []string {
	names, _ := filepath.Glob(a.path("spill/*"))
	return names
}

func (a *agent) signal(s syscall.Signal) { _ = a.worker.Process.Signal(s) }

func (a *agent) next() call {
	a.Helper()
	select {
	case c := <-a.calls:
		if c.Worker != 42 || c.Serial <= a.last.Serial {
			a.Fatalf("the call %+v follows %+v", c.Sync, a.last)
		}
		a.last = c.Sync
		return c
	case <-a.exited:
		a.Fatalf("the worker ended with %v: %s", a.worker.ProcessState, &a.stderr)
	case <-time.After(patience):
		a.Fatal("the worker does not call")
	}
	return call{}
}

func (a *agent) answer(c call, orders model.Orders) {
	orders.Repeatable, orders.TimeLimitSeconds, orders.Inline, orders.SpillDir = a.terms.Repeatable, a.terms.TimeLimitSeconds, a.terms.Inline, a.terms.SpillDir
	a.results = append(a.results, c.Results...)
	c.answer <- orders
}

// until gives no orders, and leaves unanswered the first call at which the condition holds.
func (a *agent) until(condition func(model.Sync) bool) call {
	a.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		c := a.next()
		if condition(c.Sync) {
			return c
		}
		a.answer(c, model.Orders{})
	}
	a.Fatalf("the worker still says %+v", a.last)
	return call{}
}

func (a *agent) untilFile(name string) call {
	a.Helper()
	return a.until(func(model.Sync) bool { return a.read(name) != "" })
}

// grants numbers the commands from first on.
func grants(first int, commands ...string) (orders model.Orders) {
	for i, command := range commands {
		orders.Grants = append(orders.Grants, model.Grant{Task: first + i, Command: command, Attempt: 2})
	}
	return orders
}

// finish gives all results so far, by task, once the worker holds nothing.
func (a *agent) finish() []model.TaskResult {
	a.Helper()
	a.answer(a.until(func(s model.Sync) bool { return s.Running+len(s.Queued)+len(s.Waiting) == 0 }), model.Orders{})
	return slices.SortedFunc(slices.Values(a.results), func(a, b model.TaskResult) int { return a.Task - b.Task })
}

func (a *agent) run(commands ...string) []model.TaskResult {
	a.Helper()
	a.answer(a.next(), grants(1, commands...))
	results := a.finish()
	a.equal("results", len(results), len(commands))
	return results
}

func brief(results ...model.TaskResult) (lines []string) {
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("%d:%d:%s:%s", r.Task, r.ExitCode, r.Reason, strings.TrimSpace(string(r.Output.Text))))
	}
	return lines
}

// awaitExit gives each further call the same answer.
func (a *agent) awaitExit(answer any, status int, words string) {
	a.Helper()
	for deadline := time.After(patience); ; {
		select {
		case c := <-a.calls:
			a.results = append(a.results, c.Results...)
			c.answer <- answer
		case <-deadline:
			a.Fatal("the worker does not end")
		case <-a.exited:
			if a.worker.ProcessState.ExitCode() != status || !strings.Contains(a.stderr.String(), words) {
				a.Fatalf("the worker ended with %v and %q, not %d and %q", a.worker.ProcessState, &a.stderr, status, words)
			}
			return
		}
	}
}

// awaitDeath takes a file that names a process. A zombie has an empty command line.
func (a *agent) awaitDeath(name string) {
	a.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(a.read(name)))
	a.must(err)
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(line) == 0 {
			return
		} else if time.Now().After(deadline) {
			a.Fatalf("the process in %s still runs", name)
		}
	}
}

// gate is a command that ends once the file is there.
func gate(name string) string { return "until [ -s " + name + " ]; do sleep 0.01; done" }
