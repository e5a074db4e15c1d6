//go:build system

package e2e

import (
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

// No story lasts for preempt_after, so only workers that retire can make this room.
func TestAFarmMakesRoomForAWideJobAndSharesTheLabWithAnother(t *testing.T) {
	s := begin(t)
	s.undo(lab.Head, "rm -rf ~student/farm")
	s.write("tasks", strings.Repeat("sleep 0.3\n", 20_000))
	first := job{s, s.run("lull", "farm", "tasks")}
	first.awaitWorkers(8)

	wide := job{s, s.as(lab.Student, lab.Head, "mkdir farm; cd farm; lull submit --ranks 8 -- true")}
	wide.awaitState(model.JobDone)
	second := job{s, s.as(lab.Student, lab.Head, "cd farm; yes 'sleep 0.3' | head -20000 | lull farm -")}
	second.awaitWorkers(4)
	first.awaitWorkers(4)
	shown := first.awaitMoreDone(4)
	s.equal("its failed tasks and its moves", []int{shown.Tasks.Failed, shown.Moves}, "[0 0]")
}

func TestAFarmWhoseDirectoryHasGoneFails(t *testing.T) {
	s := begin(t)
	farm := job{s, s.run("sh", "-ec", "mkdir gone; cd gone; yes true | head -3 | lull farm --hold -")}
	s.run("rm", "-r", "gone")
	s.run("lull", "release", farm.id)
	s.contains(farm.awaitState(model.JobFailed).Reason, "its workers cannot start", "/gone")
}
