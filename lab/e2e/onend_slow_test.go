//go:build system && slow

package e2e

import (
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

func TestSlowSetupWithThreeServersRunsEachEndCommandOnce(t *testing.T) {
	s := begin(t)
	servers := []string{"desk3", "desk4"}
	s.Cleanup(func() {
		for _, host := range servers {
			s.awaitSuccess(host, "lull leave")
		}
		s.onEach("lull join "+s.root(lab.Head, "lull invite"), servers...)
	})
	s.onEach("lull leave; lull join --server "+s.root(lab.Head, "lull invite --server"), servers...)
	s.must(s.lab.WaitFree(s.ctx))
	var jobs []job
	cancel := []string{"lull", "cancel"}
	for range 12 {
		held := s.submit("--hold", "--on-end", tellEnd, "--", "true")
		jobs, cancel = append(jobs, held), append(cancel, held.id)
	}
	last := s.submit("--hold", "--on-end", tellEnd, "--", "true")
	s.run(cancel...)
	for _, j := range jobs {
		j.awaitCommand(model.JobDone, "")
	}

	// The servers that joined later make offers too.
	s.undo(lab.Head, "systemctl start lull")
	s.root(lab.Head, "systemctl stop lull")
	s.as(lab.Modeller, "desk1", "lull cancel "+last.id)
	s.awaitFile("ended-"+last.id, "cancelled")
	s.root(lab.Head, "systemctl start lull")
	last.awaitCommand(model.JobDone, "")
	for _, j := range append(jobs, last) {
		s.equal("the runs of job "+j.id+"'s command", strings.Count(s.Read("ended-"+j.id), "\n"), 1)
	}
}

func TestSlowSetupLosesADeskWithAJobAndAnEndCommand(t *testing.T) {
	s := begin(t)
	lost := s.script(waitToGo, "--on-end", tellEnd, prefer("desk1"))
	lost.awaitOutput("ready")
	s.equal("the job's hosts", lost.hosts(), "[desk1]")
	s.undo(lab.Head, "lull undrain "+lab.Head)
	s.root(lab.Head, "lull drain "+lab.Head)
	cutOff := s.submit("--on-end", tellEnd+"; sleep 1000", "--", "true")
	s.equal("the command's host", cutOff.awaitCommand(model.JobRunning, "").Host, "desk1")
	s.awaitFile("ended-"+cutOff.id, "done")

	s.Cleanup(func() {
		s.must(s.lab.Boot(s.ctx, "desk1"))
		s.awaitSuccess("desk1", "test ! -e "+clusterDir+"/key.pem; ! systemctl -q is-active lull-leave")
		s.root("desk1", "lull join "+s.root(lab.Head, "lull invite"))
	})
	s.must(s.lab.Crash("desk1"))
	s.root(lab.Head, "lull remove --force desk1")
	cutOff.awaitCommand(model.JobFailed, "desk1 was removed")
	lost.awaitCommand(model.JobDone, "")
	s.contains(s.Read("ended-"+lost.id), "|failed||", "desk1")
	s.equal("the commands that ran", s.run("sh", "-c", "cat ended-* | wc -l"), 2)
	s.awaitSuccess(lab.Head, "curl -sf http://127.0.0.1:8500/v1/catalog/services >/tmp/services; grep -q lull-desk2 /tmp/services; ! grep -q lull-desk1 /tmp/services")
}
