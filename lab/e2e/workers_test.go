//go:build system

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lull/api"
	"lull/model"
)

// firstWorker starts a farm one of whose tasks writes LULL_WORKER_ID to the file "worker", and gives that worker too.
func (s *story) firstWorker(tasks string, options ...string) (farm, worker job) {
	s.Helper()
	s.write("tasks", tasks)
	farm = job{s, s.run(slices.Concat([]string{"lull", "farm"}, options, []string{"tasks"})...)}
	s.Cleanup(func() {
		if s.Failed() {
			shown, _ := s.Run(s.ctx, "sh", "-c", `lull show $0; lull tasks $0 --failed; tail lull-$0.out; lull show $(cat worker)`, farm.id)
			s.Log(shown)
		}
	})
	farm.await("under way", func(api.Job) bool { return strings.HasSuffix(s.Read("worker"), "\n") })
	return farm, job{s, strings.TrimSpace(s.Read("worker"))}
}

func (j job) awaitGrowth(name string) {
	j.Helper()
	size := len(j.Read(name))
	j.await("adding to "+name, func(api.Job) bool { return len(j.Read(name)) > size })
}

func TestTasksAppendToOneFileWhileTheirWorkersParkAndMove(t *testing.T) {
	s := begin(t)
	const count = 300
	// The first has the file open throughout, also as C's "a+" does. The others are slow for as long as it takes.
	s.write("first.sh", "echo $LULL_WORKER_ID >worker; until [ -e stop ]; do sleep 0.05; done; echo 1")
	tasks := `perl -e 'open(F, "+>>all.csv") or die; exit(system("sh first.sh") != 0)' >>all.csv` + "\n" +
		strings.Repeat("{ [ -e stop ] || sleep 0.2; echo $LULL_TASK_ID; } >>all.csv\n", count-1)
	farm, worker := s.firstWorker(tasks, "--max-workers", "3")

	s.run("lull", "park", worker.id)
	farm.awaitGrowth("all.csv")
	s.run("lull", "resume", worker.id)
	for range 2 {
		desk := worker.hosts()[0]
		s.login(desk)
		worker.awaitRunningWithout(desk)
		s.logout(desk)
	}
	s.write("stop", "")
	farm.awaitState(model.JobDone)

	times := map[string]int{}
	for line := range strings.Lines(s.Read("all.csv")) {
		times[line]++
	}
	s.equal("different lines", len(times), count)
	for task := 1; task <= count; task++ {
		s.equal(fmt.Sprint("lines of task ", task), times[fmt.Sprintln(task)], 1)
	}
}

func TestABusyWorkerMovesAgainAndAgainWithAWaitingParent(t *testing.T) {
	s := begin(t)
	const moves = 3
	s.write("parent.sh", `echo start >>starts; echo $LULL_WORKER_ID >worker
		until [ -e stop ]; do
			yes /usr/bin/printenv LULL_TASK_ID | head -200 | lull task add - >>added && lull task wait || exit 1
		done`)
	farm, worker := s.firstWorker("sh parent.sh\n", "--repeatable", "--max-workers", "1")
	for range moves {
		farm.awaitGrowth("added")
		s.run("lull", "move", worker.id)
	}
	s.equal("moves", worker.awaitState(model.JobRunning).Moves, moves)
	s.write("stop", "")
	farm.awaitState(model.JobDone)
	s.equal("starts of the parent", s.Read("starts"), "start\n")
	s.equal("the farm's output, sorted", s.run("sort", "-n", "lull-"+farm.id+".out"), strings.TrimSpace(s.Read("added")))
}

func TestATreeOfTasksIsDeeperThanThereAreCores(t *testing.T) {
	s := begin(t)
	const depth = 4
	s.write("count.sh", `set -e; echo $LULL_WORKER_ID >>worker
		if [ $1 = 0 ]; then echo 1 >sum.$LULL_TASK_ID; exit; fi
		left=$(lull task add -- sh count.sh $(($1 - 1))); right=$(lull task add -- sh count.sh $(($1 - 1)))
		lull task wait
		echo $(($(cat sum.$left) + $(cat sum.$right))) >sum.$LULL_TASK_ID`)
	farm, _ := s.firstWorker(fmt.Sprintf("sh count.sh %d\nlull task wait $(lull task add -- false)\n", depth), "--max-workers", "2")
	farm.awaitState(model.JobFailed)
	s.equal("leaves", s.Read("sum.1"), strconv.Itoa(1<<depth)+"\n")
	s.contains(s.run("lull", "logs", farm.id, "--task", "2"), "1 awaited task failed")
	s.contains(s.run("lull", "show", farm.id), "2 of 33 tasks failed")
}

func TestAWorkerPassesSignalsOnAndEndsWhatATaskLeaves(t *testing.T) {
	s := begin(t)
	farm, worker := s.firstWorker(`setsid sh -c 'echo $$ >daemon; exec sleep 600' & until [ -s daemon ]; do sleep 0.01; done
		while kill -0 $(cat daemon); do sleep 0.01; done 2>/dev/null
		trap 'echo heard; exit' USR1; echo $LULL_WORKER_ID >worker; while :; do sleep 0.05; done
		trap 'echo cleared >up; exit 0' TERM; echo ready >up; while :; do sleep 0.05; done
		touch begun`, "--max-workers", "1")
	s.run("lull", "signal", worker.id, "USR1")
	farm.awaitOutput("heard")
	s.awaitFile("up", "ready")
	s.run("lull", "cancel", farm.id)
	s.awaitFile("up", "cleared")
	worker.await("over", api.Job.Over)
	s.equal("what the last task made", s.run("find", "-name", "begun"), "")
	s.eventually("the last two tasks to count as failed", func() error {
		var tasks []model.FarmTask
		err := s.report(&tasks, "tasks", farm.id, "--failed")
		if err == nil && len(tasks) != 2 {
			err = fmt.Errorf("these do: %+v", tasks)
		}
		return err
	})
}
