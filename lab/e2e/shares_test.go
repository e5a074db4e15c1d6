//go:build system

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// The student fills the lab with jobs that never end by themselves, and the modeller, who has three
// times the weight, comes later with short ones.
func TestTwoUsersConvergeOnTheirShares(t *testing.T) {
	s := begin(t)
	s.configure("shares: {modeller: 3}\npreempt_after: 1s\n", lab.Head)
	s.undo(lab.Head, "rm -r ~student/shares")
	const counter = `i=0; until [ -e stop ]; do i=$((i+1)); echo $i; sleep 0.2; done`
	long := job{s, s.as(lab.Student, lab.Head, "mkdir shares; cd shares; lull submit --array 1-8 --output %a.out -- sh -c '"+counter+"'")}
	s.awaitTasks("map[student running:8]")

	short := s.submit("--array", "1-1000", "--", "sleep", "1")
	s.awaitTasks("map[modeller running:6 student parked:6 student running:2]")
	// Each of the modeller's tasks frees a core, which the student's parked jobs must not get.
	target := short.await("counted", func(api.Job) bool { return true }).Tasks.Done + 12
	short.await("twelve tasks on", func(shown api.Job) bool { return shown.Tasks.Done >= target })
	s.awaitTasks("map[modeller running:6 student parked:6 student running:2]")

	s.run("lull", "cancel", short.id)
	s.awaitTasks("map[student running:8]")
	s.as(lab.Student, lab.Head, "touch shares/stop")
	s.equal("tasks done", long.awaitState(model.JobDone).Tasks.Done, 8)
	for task := 1; task <= 8; task++ {
		for i, line := range strings.Fields(s.as(lab.Student, lab.Head, fmt.Sprintf("cat shares/%d.out", task))) {
			s.equal(fmt.Sprint("a count of task ", task), line, i+1)
		}
	}
}

// awaitTasks waits for so many tasks of each owner to be in each state but queued.
func (s *story) awaitTasks(want string) {
	s.Helper()
	s.eventually(want, func() error {
		var jobs []api.Job
		counts, err := map[string]int{}, s.report(&jobs, "jobs")
		for _, job := range jobs {
			if job.Task != nil && job.State != model.JobQueued {
				counts[fmt.Sprint(job.Owner, " ", job.State)]++
			}
		}
		if err == nil && fmt.Sprint(counts) != want {
			err = fmt.Errorf("there are %v", counts)
		}
		return err
	})
}
