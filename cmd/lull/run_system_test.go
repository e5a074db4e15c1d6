//go:build system

package main

import (
	"os"
	"strings"
	"testing"

	"lull/model"
)

func TestRunPrintsAllOfItsOwnOutputAndNoOlder(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.write("out", "the last run\n")
	running := r.start("run", "--output", "out", "--", "true")
	r.awaitText(&running.stderr, "job 1 is queued")
	r.startOn(1, "desk2")
	r.refuses("logs 1", 1, "only just starting")
	r.write("out", "first\n")
	r.awaitText(&running.stdout, "first\n")
	last := strings.Repeat("a long last line", 1<<12)
	r.appendOutput(1, last)
	r.end(1, 3)
	running.exits(3).printsOnly("first\n" + last)

	running = r.start("run", "--output", "/dev/null", "--", "true")
	r.startOn(2, "desk2")
	r.end(2, 0)
	running.exits(0).printsOnly("")

	r.write("out", "the last run\n")
	r.write("adds.sh", "#SBATCH --open-mode=append --output=out\ntrue\n")
	running = r.start("run", "adds.sh")
	r.runTask(3, "added\n", 0)
	running.exits(0).printsOnly("added\n")
}

func TestCtrlCCancelsARun(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	queued := r.start("run", "--", "true")
	r.job(1)
	must(t, queued.cmd.Process.Signal(os.Interrupt))
	queued.exits(130)
	r.succeeds("show", "--json", "1").printsJSON(`{"state": "cancelled"}`)

	running := r.start("run", "--", "true")
	r.startOn(2, "desk2")
	r.appendOutput(2, "working\n")
	r.awaitText(&running.stdout, "working\n")
	must(t, running.cmd.Process.Signal(os.Interrupt))
	r.awaitJob(2, func(job model.Job) bool { return job.Outcome != nil })
	r.appendOutput(2, "tidied up\n")
	r.end(2, 143)
	running.exits(130).printsOnly("working\ntidied up\n")
}

func TestFollowingRidesOutARestartAndAnOutage(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.succeeds("submit", "--", "true")
	r.startOn(1, "desk2")
	r.appendOutput(1, "before\n")
	following := r.start("logs", "-f", "1")
	r.awaitText(&following.stdout, "before\n")
	output, err := os.OpenFile(r.job(1).Output, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)

	r.stopAgent()
	r.awaitText(&following.stderr, "still waiting for job 1")
	r.consul.Stop()
	r.serve(r.config)
	for _, line := range agentCommands() {
		r.refuses(line, 1, "cannot reach Consul", "systemctl start lull-consul")
	}
	_, err = output.WriteString("meanwhile\n")
	must(t, err, output.Close())
	r.awaitText(&following.stdout, "meanwhile\n")
	r.consul.Resume()
	r.end(1, 0)
	following.exits(0).says("still waiting").printsOnly("before\nmeanwhile\n")
}

func TestManyWaitersLeaveRoomForACancel(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.succeeds("submit", "--", "true")
	waiters := make([]*process, 80)
	for i := range waiters {
		waiters[i] = r.start("wait", "1")
	}
	r.succeeds("cancel", "1")
	for _, waiter := range waiters {
		waiter.exits(1).says("cancelled by root")
	}
}
