//go:build system

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// farmFrom submits the tasks on a host.
func (s *story) farmFrom(host, tasks, options string) job {
	s.Helper()
	s.write("tasks", tasks)
	j := job{s, s.as(lab.Modeller, host, fmt.Sprintf("cd %s; lull farm %s tasks", s.run("pwd"), options))}
	s.Cleanup(func() {
		if s.Failed() {
			shown, _ := s.Run(s.ctx, "lull", "show", j.id)
			s.Log(shown)
		}
	})
	return j
}

// awaitMoreDone returns when so many more tasks are done than at the call.
func (j job) awaitMoreDone(count int) api.Job {
	j.Helper()
	target := j.await("a farm", func(shown api.Job) bool { return shown.Tasks != nil }).Tasks.Done + count
	return j.await(fmt.Sprint("past task ", target), func(shown api.Job) bool { return shown.Tasks.Done >= target })
}

func (j job) awaitWorkers(count int) api.Job {
	j.Helper()
	return j.await(fmt.Sprint("running with workers: ", count), func(shown api.Job) bool {
		return len(shown.Parts) == count && !slices.ContainsFunc(shown.Parts, func(p api.Part) bool { return p.State != model.PartRunning })
	})
}

func (j job) farmTasks() (tasks []model.FarmTask) {
	j.Helper()
	j.must(json.Unmarshal([]byte(j.run("lull", "tasks", j.id, "--json")), &tasks))
	return tasks
}

// cutPower crashes the hosts. They boot when the result is called, or the story ends.
func (s *story) cutPower(hosts ...string) (restore func()) {
	s.Helper()
	restore = sync.OnceFunc(func() {
		failures := make(chan error, len(hosts))
		for _, host := range hosts {
			go func() { failures <- s.lab.Boot(s.ctx, host) }()
		}
		for range hosts {
			s.must(<-failures)
		}
	})
	s.Cleanup(restore)
	for _, host := range hosts {
		s.must(s.lab.Crash(host))
	}
	return restore
}

// timesEach counts the lines of a text, each of which is a task's number.
func (s *story) timesEach(text string) map[int]int {
	times := map[int]int{}
	for line := range strings.Lines(text) {
		id, err := strconv.Atoi(strings.TrimSuffix(line, "\n"))
		s.must(err)
		times[id]++
	}
	return times
}

func TestTenThousandRepeatableTasksHaveOneResultEachThroughLoginsAndCrashes(t *testing.T) {
	const count = 10_000
	s := begin(t)
	// With the server's agent away, a desk is both the planner and the farm's writer, and can be lost while Consul lives.
	s.undo(lab.Head, "systemctl start lull")
	s.root(lab.Head, "systemctl stop lull")
	var planner string
	s.eventually("a desk to be the planner", func() error {
		if planner, _ = s.planner(); planner == lab.Head {
			return fmt.Errorf("it is %s", planner)
		}
		return nil
	})
	// Each fault lets more tasks go just before it strikes. So work is left however slow the story is.
	after := func(file string, count int) string {
		return strings.Repeat(fmt.Sprintf("until [ -e %s ]; do sleep 0.1; done; echo $LULL_TASK_ID\n", file), count)
	}
	farm := s.farmFrom(planner, after("tasks", 2000)+after("logins", 4000)+after("crashes", 3500)+after("end", 500), "--repeatable")
	s.root(lab.Head, "systemctl start lull")
	farm.awaitWorkers(8)
	keepers := farm.await("on two hosts", func(shown api.Job) bool { return len(shown.Farm.Keepers) == 2 }).Farm.Keepers
	s.equal("the writer", keepers[0], planner)
	others := s.desksBut(planner, keepers[1])

	s.write("logins", "")
	s.login(others[0], keepers[1])
	farm.awaitWorkers(4)
	s.awaitNoTrace(others[0])
	s.logout(others[0], keepers[1])
	farm.awaitWorkers(8)

	s.write("crashes", "")
	s.cutPower(planner, others[1])
	farm.await("written by its copy", func(shown api.Job) bool { return shown.Farm.Keepers[0] != planner })
	s.write("end", "")
	s.equal("tasks", *farm.awaitState(model.JobDone).ExitCode, 0)

	listed, written := farm.farmTasks(), s.timesEach(farm.output())
	s.equal("tasks, and those in the output", fmt.Sprint(len(listed), len(written)), fmt.Sprint(count, count))
	for i, task := range listed {
		if task.ID != i+1 || task.State != model.TaskDone || written[task.ID] != 1 {
			t.Fatalf("task %d is %+v, and is in the output %d times", i+1, task, written[i+1])
		}
	}
	s.equal("the first task's output", s.run("lull", "logs", farm.id, "--task", "1"), 1)
}

func TestNoTaskStartsTwiceThoughTheServerAndADeskLosePower(t *testing.T) {
	const count = 400
	s := begin(t)
	victim := s.lab.Desks()[0]
	// A task on that desk lasts until the power goes.
	s.undo(victim, "rm -f /etc/slow")
	s.root(victim, "touch /etc/slow")
	task := "echo $LULL_TASK_ID >>starts; [ ! -e /etc/slow ] || { echo $LULL_TASK_ID >>stuck; sleep 1000; }; " +
		"until [ -e go ]; do sleep 0.1; done; [ -e hurry ] || sleep 0.3; echo $LULL_TASK_ID\n"
	farm := s.farmFrom(lab.Head, strings.Repeat(task, count), "")
	farm.awaitWorkers(8)
	farm.await("stuck in two tasks", func(api.Job) bool { return strings.Count(s.Read("stuck"), "\n") == 2 })
	s.write("go", "")
	farm.await("under way", func(shown api.Job) bool { return shown.Tasks.Done > 0 })

	s.root(victim, "rm /etc/slow")
	s.cutPower(lab.Head, victim)()
	s.write("hurry", "")
	s.contains(farm.awaitState(model.JobFailed).Reason, "2 of 400 tasks failed")

	starts, stuck, written := s.timesEach(s.Read("starts")), s.timesEach(s.Read("stuck")), s.timesEach(farm.output())
	for _, task := range farm.farmTasks() {
		want := "done 1 1\n"
		if stuck[task.ID] > 0 {
			want = "lost 1 0\n"
			s.contains(task.Reason, victim)
		}
		s.equal(fmt.Sprintf("the state, starts and outputs of task %d", task.ID), fmt.Sprintln(task.State, starts[task.ID], written[task.ID]), want)
	}
	s.run("sh", "-c", "mv lull-$0.out first.out; lull retry $0", farm.id)
	s.equal("done after a retry", farm.awaitState(model.JobDone).Tasks.Done, count)
	s.equal("starts by then", strings.Count(s.Read("starts"), "\n"), count+2)
	s.equal("the new output file", s.timesEach(farm.output()), stuck)
}

func TestBackupsFinishWhatASlowHostHoldsAndATaskThatKillsWorkersFailsAlone(t *testing.T) {
	s := begin(t)
	slow := s.lab.Desks()[0]
	s.undo(slow, "rm /etc/slow")
	s.root(slow, "touch /etc/slow")
	task := "[ ! -e /etc/slow ] || { echo slow; touch stuck; sleep 1000; }; until [ -e stuck ]; do sleep 0.1; done; echo $LULL_TASK_ID\n"
	poison := "#LULL --after first\nkill -KILL $PPID\n"
	farm := s.farmFrom(lab.Head, strings.Repeat("#LULL --name first\n"+task, 20)+poison, "--repeatable --tries 2")
	farm.awaitState(model.JobFailed)
	var summary model.FarmSummary
	s.must(json.Unmarshal([]byte(s.run("lull", "tasks", farm.id, "--summary", "--json")), &summary))
	s.equal("states", summary.States, "map[done:20 lost:1]")
	s.equal("some backups won", summary.BackupsWon > 0, true)
	s.equal("tasks in the output", fmt.Sprint(len(s.timesEach(farm.output())), strings.Count(farm.output(), "\n")), "20 20")
	s.equal("tries of the last", farm.farmTasks()[20].Tries, 2)
}
