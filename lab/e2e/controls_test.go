//go:build system

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// The stories overlap, since each spends most of its time waiting.
func TestArraysDependenciesStartTimesAndRecurringJobs(t *testing.T) {
	s := begin(t)
	recurring := s.submit("--every", "2s", "--", "sh", "-c", "echo run $LULL_TASK_ID")
	later := s.submit("--begin", "1d", "--", "true")
	soon := time.Now().Add(3 * time.Second).Truncate(time.Second)
	punctual := s.submit("--begin", soon.Format(time.RFC3339), "--", "true")

	// A task finds the directory of its slot free only if no more than two run at once.
	array := s.script(`mkdir slot.a 2>/dev/null && slot=a || { mkdir slot.b && slot=b; } || exit 9
		echo "task $LULL_TASK_ID"; sleep 0.3; rmdir slot.$slot; [ "$LULL_TASK_ID" != 3 ]`, "--array", "1-5%2", "--hold")
	ifWell := s.submit("--after", array.id, "--", "true")
	ifNot := s.submit("--after", "fail:"+array.id, "--", "sh", "-c", "ls -d slot.* 2>/dev/null; echo tidied")
	array.awaitState(model.JobHeld)
	ifNot.awaitReason("job " + array.id + " to fail")
	s.run("lull", "release", array.id)

	tasks := array.awaitState(model.JobFailed).Tasks
	s.equal("tasks in all, done and failed", []int{tasks.Total, tasks.Done, tasks.Failed, tasks.Failures[0].Index}, "[5 4 1 3]")
	s.equal("their output", s.run("lull", "logs", array.id), "task 1\ntask 2\ntask 3\ntask 4\ntask 5")
	s.refused(lab.Modeller, lab.Head, "lull wait "+array.id, 1, "1 of 5 tasks failed")
	s.equal("start of the job that needed success", ifWell.awaitState(model.JobCancelled).Started.IsZero(), true)
	ifNot.awaitState(model.JobDone)
	s.equal("output after the failure", ifNot.output(), "tidied\n")

	s.equal("an early start", punctual.awaitState(model.JobDone).Started.Before(soon), false)
	s.equal("tomorrow's job", later.awaitState(model.JobQueued).Begin.After(soon), true)
	s.run("lull", "alter", later.id, "--begin", "now")
	later.awaitState(model.JobDone)

	recurring.await("run twice", func(shown api.Job) bool { return shown.Tasks.Done >= 2 })
	s.equal("the second run", s.run("lull", "logs", recurring.id, "--task", "2"), "run 2")
	s.run("lull", "cancel", recurring.id)
	recurring.awaitState(model.JobCancelled)
}

func TestARunningJobIsHeldReleasedSignalledAndGivenAnotherTimeLimit(t *testing.T) {
	s := begin(t)
	j := s.script("trap 'echo signalled' USR1; echo started; while :; do sleep 0.1; done 2>/dev/null", "--time", "1h")
	j.awaitOutput("started")
	s.run("lull", "hold", j.id)
	j.awaitState(model.JobParked)
	var limit string
	s.run("lull", "alter", j.id, "--time", "2h")
	s.run("lull", "signal", j.id, "USR1")
	s.run("lull", "release", j.id)
	j.awaitOutput("signalled")

	// However slow this is, a limit just past the time that the job has run is accepted in the end.
	s.eventually("a short limit to be taken", func() error {
		limit = fmt.Sprintf("%ds", int(j.awaitState(model.JobRunning).RunSeconds)+2)
		_, err := s.Run(s.ctx, "lull", "alter", j.id, "--time", limit)
		return err
	})
	s.contains(j.awaitState(model.JobFailed).Reason, "time limit of "+limit)
	s.equal("output", j.output(), "started\nsignalled\n")
}

func TestAReservationClearsItsHostsWithNoWorkLost(t *testing.T) {
	s := begin(t)
	s.undo(lab.Head, "for name in gentle exam; do lull reserve cancel $name 2>/dev/null || :; done")
	wave := s.solveWave()
	first := wave.hosts()
	spare := s.desksBut(first...)

	// With --let-finish the job stays, and no other joins it.
	s.root(lab.Head, "lull reserve --name gentle --hosts all --let-finish 2>&1")
	kept := s.submit("--", "true")
	kept.awaitReason("reserved for gentle")
	wave.awaitProgress()
	s.equal("hosts under --let-finish", wave.hosts(), first)
	s.awaitHost(spare[0], model.HostDrained, "reserved for gentle")
	s.root(lab.Head, "lull reserve cancel gentle")
	kept.awaitState(model.JobDone)

	// Three of four desks leave too few for the job, so it is parked.
	var exam api.Reservation
	s.must(s.report(&exam, "reserve", "--name", "exam", "--hosts", "3"))
	s.equal("hosts held", len(exam.Held), 3)
	for _, desk := range exam.Held {
		s.equal("ranks left on "+desk, s.root(desk, "pgrep -cx wave || :"), 0)
		s.awaitHost(desk, model.HostDrained, "reserved for exam")
	}
	s.contains(wave.awaitReason("reserved for exam").Reason, exam.Held...)

	// With just the job's own two reserved, it goes on at the others.
	s.root(lab.Head, "lull reserve --name gentle "+strings.Join(first, " ")+"; lull reserve cancel exam")
	s.equal("hosts afterwards", slices.Sorted(slices.Values(hostsOf(wave.awaitRunningWithout(first...)))), spare)
	s.equal("moves", wave.finish().Moves, 2)
}
