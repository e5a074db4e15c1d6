package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func TestATasksSurroundings(t *testing.T) {
	t.Parallel()
	for repeatable, attempt := range map[bool]string{false: "none", true: "2"} {
		a := startWorker(t, model.Orders{Inline: 100, Repeatable: repeatable})
		a.equal("results", brief(a.run(
			`echo $LULL_TASK_ID $LULL_JOB_ID $LULL_WORKER_ID ${LULL_ATTEMPT:-none}`,
			`cat; echo -n a; echo -n b >&2; echo c >/dev/stdout; exit 3`,
			`exec >&- 2>&-; sleep 0.05; exit 4`,
			`kill 0`,
		)...), []string{"1:0::1 41 42 " + attempt, "2:3::abc", "3:4::", "4:143::"})
	}
}

func TestALineThatNeedsNoShellDoesJustWhatTheShellWould(t *testing.T) {
	t.Parallel()
	a := startWorker(t, inline())
	a.write("bare", "echo no first line", 0o755)
	a.write("locked", "#!/bin/sh\n", 0o644)
	a.write("orphan", "#!/no/such\n", 0o755)
	a.write("killed", "#!/bin/sh\nkill -9 $$\n", 0o755)
	a.write("parent", "#!/bin/sh\necho $PPID\n", 0o755)
	a.write("late", "#!/bin/sh\nsleep 0.05; exit 7\n", 0o755)
	for _, name := range []string{"echo", "A=1", "cd"} {
		a.write(name, "#!/bin/sh\n/bin/echo impostor\n", 0o755)
	}
	lines := []string{
		"/bin/echo a \t b=c 50% x,y", "expr 1 + 1", "/bin/false", "missing", "./missing", "bare", "./locked", "locked", "./orphan", "/usr",
		"killed", "echo -e a", "A=1 printenv A", "cd /nowhere", "exit 5", "if", "printenv odd-name", "setsid ./late", "/bin/echo ba*e #c",
	}
	results := a.run(append(lines, "parent")...)
	for i, line := range lines {
		sh := exec.Command(shell, "-c", line)
		sh.Dir, sh.Env = a.dir, a.worker.Env
		output, _ := sh.CombinedOutput()
		a.equal(line, fmt.Sprint(results[i].ExitCode, string(results[i].Output.Text)), fmt.Sprint(sh.ProcessState.ExitCode(), string(output)))
	}
	a.equal("the parent of a plain line", string(results[len(lines)].Output.Text), fmt.Sprintln(a.worker.Process.Pid))
}

func TestWhatATaskLeavesRunningEndsWithIt(t *testing.T) {
	t.Parallel()
	a := startWorker(t, inline())
	a.run(`env -i sleep 600 & echo $! >grouped; setsid sh -c 'echo $$ >daemon; exec sleep 600' & ` + gate("daemon"))
	a.awaitDeath("grouped")
	a.awaitDeath("daemon")
}

func TestTheTimeLimit(t *testing.T) {
	t.Parallel()
	a := startWorker(t, model.Orders{Inline: 100, TimeLimitSeconds: 0.3})
	// On a very busy machine the second may get TERM before it has set its trap.
	results := a.run("sleep 600", "trap '' TERM; sleep 600")
	const reason = "it ran past its time limit of 300ms"
	a.equal("the first", brief(results[0]), []string{"1:143:" + reason + ":"})
	a.equal("the reason of the second", results[1].Reason, reason)
	if r := results[1]; r.ExitCode != 137 && r.ExitCode != 143 || r.ExitCode == 137 && r.RunSeconds < limitGrace.Seconds() {
		t.Errorf("the second had no grace: %+v", r)
	}
}

func TestAPauseIsNotRunningTime(t *testing.T) {
	t.Parallel()
	a := startWorker(t, inline())
	began := time.Now()
	a.answer(a.next(), grants(1, "echo >begun; "+gate("go")))
	a.answer(a.untilFile("begun"), model.Orders{})
	const pause = time.Second
	a.signal(syscall.SIGSTOP)
	time.Sleep(pause)
	a.signal(syscall.SIGCONT)
	a.write("go", "1", 0o644)
	if ran := a.finish()[0].RunSeconds; ran <= 0 || ran > (time.Since(began)-pause/2).Seconds() {
		t.Errorf("it ran for %v s of %v", ran, time.Since(began))
	}
}

func TestSignalsGoToTheTaskAndACancelEndsAll(t *testing.T) {
	t.Parallel()
	a := startWorker(t, inline())
	a.answer(a.next(), grants(1, "trap 'exit 9' USR1; echo >first; "+gate("never"), "trap 'exit 0' TERM; echo $$ >second; "+gate("never"), "echo >third"))
	a.answer(a.untilFile("first"), model.Orders{})
	a.signal(syscall.SIGUSR1)
	a.answer(a.until(func(s model.Sync) bool { return s.Running == 2 && a.read("second") != "" }), model.Orders{})
	a.signal(syscall.SIGTERM)
	_ = exec.Command("sh", "-c", "kill "+a.read("second")).Run() // the worker may have been quicker
	a.awaitExit(a.terms, 143, "")
	a.equal("results", len(a.results), 1)
	a.equal("the first's status", a.results[0].ExitCode, 9)
	a.equal("what the third wrote", a.read("third"), "")
}

func TestOutputGoesByItsSize(t *testing.T) {
	t.Parallel()
	a := startWorker(t, model.Orders{Inline: 4, Repeatable: true})
	results := a.run("echo abc", "echo abcd", "true", "seq 100000", "echo efghi", "seq 100000")
	var large strings.Builder
	for i := range 100000 {
		fmt.Fprintln(&large, i+1)
	}
	for i, want := range []string{"abc\n", "abcd\n", "", large.String(), "efghi\n", large.String()} {
		o := results[i].Output
		if a.equal("whether it is in a file", o.File != "", len(want) > 4); o.File != "" {
			text, err := os.ReadFile(o.File)
			a.must(err)
			o.Text = text[o.Offset : o.Offset+o.Length]
		}
		a.equal("the output", string(o.Text), want)
	}
	a.equal("the file of a second small output", results[4].Output.File, results[1].Output.File)
	a.equal("files", len(a.spills()), 3)
}

func TestOutputThatCannotBeKeptFailsItsTask(t *testing.T) {
	t.Parallel()
	a := startWorker(t, model.Orders{})
	a.write("spill", "", 0o644)
	for _, r := range a.run("echo small", "seq 100000") {
		if r.ExitCode != 0 || !strings.Contains(r.Reason, "cannot keep its output: mkdir "+a.path("spill")) {
			t.Errorf("got %+v", r)
		}
	}
}

func TestACallIsBoundedAndRepeatedUntilAnswered(t *testing.T) {
	t.Parallel()
	a := startWorker(t, model.Orders{Inline: model.MaxInlineOutput, Repeatable: true})
	const count = 40
	all := grants(1, slices.Repeat([]string{"echo $LULL_TASK_ID >>starts; head -c 65536 /dev/zero"}, count)...)
	a.answer(a.next(), all)
	lost := a.until(func(s model.Sync) bool { return len(s.Results) > 0 })
	lost.answer <- api.Error{Status: http.StatusServiceUnavailable, Message: "away"}
	for len(a.results) < count {
		c := a.next()
		if len(c.Results) > model.MaxSyncOutput/model.MaxInlineOutput {
			t.Fatalf("a call has %d results", len(c.Results))
		}
		a.equal("tasks accounted for", len(a.results)+len(c.Results)+len(c.Queued)+min(c.Running, 1), count)
		// All that it still holds is granted again.
		a.answer(c, model.Orders{Grants: all.Grants[len(a.results)+len(c.Results):]})
	}
	a.equal("results", len(a.finish()), count)
	a.equal("starts", strings.Count(a.read("starts"), "\n"), count)
}

func TestOnlyARepeatableFarmsWorkerAsksAhead(t *testing.T) {
	t.Parallel()
	for _, repeatable := range []bool{false, true} {
		w := worker{terms: model.Orders{Repeatable: repeatable}, usual: time.Millisecond, core: &run{}, queue: make([]model.Grant, 100)}
		if w.isHungry() != repeatable {
			t.Errorf("repeatable is %v, and hungry is not", repeatable)
		}
		if w.core.ran = time.Second; w.isHungry() {
			t.Error("it asks for tasks to queue behind a long one")
		}
	}
	a := startWorker(t, inline())
	a.answer(a.next(), grants(1, gate("go")))
	c := a.next()
	a.equal("a busy worker's call", []any{c.Running, c.Hungry}, []any{1, false})
	a.answer(c, model.Orders{})
	a.write("go", "1", 0o644)
	c = a.until(func(s model.Sync) bool { return s.Running == 0 })
	a.equal("the next", []any{len(c.Results), c.Hungry}, []any{1, true})
	a.answer(c, model.Orders{})
}

func TestADroppedTaskLeavesNothing(t *testing.T) {
	t.Parallel()
	a := startWorker(t, model.Orders{Inline: 100, Repeatable: true})
	a.answer(a.next(), grants(1, "seq 100000; echo $$ >pid; sleep 600", "echo >second", "seq 100000"))
	c := a.untilFile("pid")
	a.equal("files", len(a.spills()), 1)
	a.answer(c, model.Orders{Drop: []int{1, 2}})
	a.awaitDeath("pid")
	c = a.until(func(s model.Sync) bool { return len(s.Results) > 0 })
	a.equal("files", a.spills(), []string{c.Results[0].Output.File})
	a.answer(c, model.Orders{Drop: []int{3}})
	a.equal("results", brief(a.finish()...), []string{"3:0::"})
	a.equal("files", a.spills(), []string{})
	a.equal("what the second wrote", a.read("second"), "")
}

func TestSpooling(t *testing.T) {
	t.Parallel()
	a := startWorker(t, inline())
	a.write("out", "an older and longer text", 0o644)
	c := a.next()
	for _, step := range []struct {
		spool *model.Spool
		want  string
	}{
		{&model.Spool{Fresh: true}, "0 true "},
		{&model.Spool{Text: []byte("one")}, "3 false one"},
		{&model.Spool{Offset: 3, Text: []byte("two")}, "6 false onetwo"},
		{&model.Spool{Text: []byte("one")}, "3 false onetwo"},
		{nil, "0 false onetwo"},
	} {
		if step.spool != nil {
			step.spool.File = a.path("out")
		}
		a.answer(c, model.Orders{Spool: step.spool})
		c = a.next()
		a.equal("the report and the file", fmt.Sprint(c.Spooled, c.Opened, " ", a.read("out")), step.want)
	}
	orders := grants(1, "echo kept")
	orders.Spool = &model.Spool{File: "/dev/full", Text: []byte("more")}
	a.answer(c, orders)
	a.awaitExit(a.terms, model.WorkerFailed, "cannot write the farm's output: write /dev/full: no space left")
	a.equal("results", brief(a.results...), []string{"1:0::kept"})
}

func TestHowAWorkerEnds(t *testing.T) {
	t.Parallel()
	startWorker(t, inline()).awaitExit(model.Orders{Stop: true}, 0, "")
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusBadRequest} {
		startWorker(t, inline()).awaitExit(api.Error{Status: status, Message: "not you"}, model.WorkerFailed, "not you")
	}
	if err := (&exec.Cmd{Path: "/proc/self/exe", Args: []string{"lull-worker"}, Env: []string{}}).Run(); !errors.As(err, new(*exec.ExitError)) {
		t.Errorf("outside a farm: %v", err)
	}
}

func isWaiting(s model.Sync) bool { return len(s.Waiting) > 0 }

func TestAWaitingParentGivesUpTheCoreAndGetsItBackFirst(t *testing.T) {
	t.Parallel()
	a := startWorker(t, inline())
	a.answer(a.next(), grants(1, "setsid sleep 600 & await 7 8; kill $! && echo parent >>order"))
	c := a.until(isWaiting)
	a.equal("the call", []any{c.Waiting, c.Running, c.Hungry}, []any{[]model.Wait{{Task: 1, For: []int{7, 8}}}, 0, true})
	a.answer(c, grants(2, gate("go")+"; echo child >>order"))
	orders := grants(3, "echo new >>order")
	orders.Resumptions = []model.Resumption{{Task: 1, Failed: 2}}
	a.answer(a.next(), orders)
	c = a.next()
	a.equal("the call", []any{c.Waiting, c.Running, c.Queued}, []any{[]model.Wait{}, 2, []int{1, 3}})
	a.answer(c, model.Orders{})
	a.write("go", "1", 0o644)
	a.equal("results", brief(a.finish()...), []string{"1:0::2 <nil>", "2:0::", "3:0::"})
	a.equal("the order", a.read("order"), "child\nparent\nnew\n")
}

func TestAWaitIsNotRunningTime(t *testing.T) {
	t.Parallel()
	a := startWorker(t, inline())
	began := time.Now()
	a.answer(a.next(), grants(1, "await"))
	a.answer(a.until(isWaiting), model.Orders{})
	const wait = 500 * time.Millisecond
	time.Sleep(wait)
	a.answer(a.next(), model.Orders{Resumptions: []model.Resumption{{Task: 1, Refusal: "never"}}})
	r := a.finish()[0]
	a.equal("the result", brief(r), []string{"1:0::0 cannot wait: never"})
	if r.RunSeconds > (time.Since(began) - wait).Seconds() {
		t.Errorf("it ran for %v s of %v", r.RunSeconds, time.Since(began))
	}
}

func TestAWaitThatWasGivenUpIsNotTakenForTheNext(t *testing.T) {
	t.Parallel()
	a := startWorker(t, inline())
	a.answer(a.next(), grants(1, "await 7 & "+gate("go")+"; kill $!; await 8"))
	a.answer(a.until(isWaiting), model.Orders{})
	a.write("go", "1", 0o644)
	c := a.until(func(s model.Sync) bool { return !isWaiting(s) || s.Waiting[0].For[0] != 7 })
	a.equal("waits in between", c.Waiting, []model.Wait{})
	a.answer(c, model.Orders{Resumptions: []model.Resumption{{Task: 1, Failed: 7}}})
	a.answer(a.until(isWaiting), model.Orders{Resumptions: []model.Resumption{{Task: 1, Failed: 8}}})
	a.equal("results", brief(a.finish()...), []string{"1:0::8 <nil>"})
}

// BenchmarkTasks gives the cost of one /bin/true on one core, with an agent that costs next to nothing.
func BenchmarkTasks(b *testing.B) {
	b.Run("worker", func(b *testing.B) {
		a := startWorker(b, model.Orders{Repeatable: true})
		c := a.next()
		b.ResetTimer()
		for granted := 0; len(a.results)+len(c.Results) < b.N; c = a.next() {
			count := 0
			if c.Hungry {
				count = min(500, b.N-granted)
			}
			a.answer(c, grants(granted+1, slices.Repeat([]string{"/bin/true"}, count)...))
			granted += count
		}
		b.StopTimer()
		a.answer(c, model.Orders{})
	})
	b.Run("xargs", func(b *testing.B) {
		xargs := exec.Command("xargs", "-n1", "-P1", "/bin/true")
		xargs.Stdin, xargs.Env = strings.NewReader(strings.Repeat("x\n", b.N)), []string{"PATH=/usr/bin"}
		if err := xargs.Run(); err != nil {
			b.Fatal(err)
		}
	})
}
