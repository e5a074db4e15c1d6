//go:build system

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

const mendableTasks = `# as saved on Windows
#LULL --name first
echo "one of $LULL_TASK_ID" | tee -a starts

#LULL --name fragile --after first
echo two >>starts; cat input || exit 3
#LULL --after fragile
echo three | tee -a starts
seq 30000`

func TestAFarmsFailuresAreFoundAndRunAgain(t *testing.T) {
	s := begin(t)
	s.write("tasks.txt", "\ufeff"+strings.ReplaceAll(mendableTasks, "\n", "\r\n"))
	id, status, _ := strings.Cut(s.run("sh", "-c", "lull farm --max-workers 2 --wait - <tasks.txt 2>summary; echo $?"), "\n")
	s.equal("the status of the wait", status, 1)
	s.contains(s.Read("summary"), "4 (2 done, 1 failed, 1 skipped)", "median", "cat input", "lull retry "+id, "2 of 4 tasks failed")

	var failed []model.FarmTask
	s.must(json.Unmarshal([]byte(s.run("lull", "tasks", id, "--failed", "--json")), &failed))
	if len(failed) != 2 || failed[0].Name != "fragile" || failed[0].ExitCode == nil || *failed[0].ExitCode != 3 || failed[1].State != model.TaskSkipped {
		s.Fatalf("the failed tasks are %+v", failed)
	}
	s.equal("the output of task 1", s.run("lull", "logs", id, "--task", "1"), "one of 1")
	s.contains(s.run("lull", "logs", id+"[2]"), "input: No such file")
	s.run("sh", "-ec", "lull logs "+id+" --task 4 >large; seq 30000 | cmp - large")
	s.refused(lab.Modeller, lab.Head, "lull logs --task 5 "+id, 2, "no task 5")
	for _, command := range []string{"tasks", "tasks --summary", "logs --task 1", "retry"} {
		s.refused(lab.Student, lab.Head, "lull "+command+" "+id, 1, "its owner, modeller")
	}
	s.refused(lab.Student, lab.Head, "lull wait "+id, 1, "2 of 4 tasks failed")

	s.write("input", "mended\n")
	s.equal("the id that retry prints", s.run("sh", "-c", "lull retry "+id+" 2>/dev/null"), id)
	// script gives the command a terminal.
	s.contains(s.run("script", "-qec", "lull wait "+id, "/dev/null"), "\r[#", "4 (4 done)")
	s.equal("the starts", s.Read("starts"), "one of 1\ntwo\ntwo\nthree\n")
	output := s.run("lull", "logs", id)
	s.contains(output, "one of 1\n", "the output of task 4", "mended\nthree")
	s.equal("the lines of the farm's output", strings.Count(output, "\n")+1, 5)
	s.refused(lab.Modeller, lab.Head, "lull retry "+id, 1, "none of its tasks has failed")
}
