//go:build system

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// tellEnd adds a line to a file that is named for the job.
const tellEnd = `echo "$LULL_JOB_NAME|$LULL_JOB_STATE|$LULL_JOB_EXIT_CODE|$LULL_JOB_REASON|$SEA|$(id -un)" >>ended-$LULL_JOB_ID`

func (j job) awaitCommand(state model.JobState, reason string) (command model.EndCommand) {
	j.Helper()
	j.eventually(fmt.Sprintf("the end command of job %s to be %s", j.id, state), func() error {
		shown, err := j.lab.Show(j.ctx, j.id)
		if err != nil {
			return err
		}
		if command = *shown.OnEnd; command.State == state && strings.Contains(command.Reason, reason) {
			return nil
		} else if !command.Ended.IsZero() {
			j.Fatalf("the end command of job %s is %+v; it wrote %q", j.id, command, j.Read("lull-"+j.id+".end"))
		}
		return fmt.Errorf("it is %+v", command)
	})
	return command
}

func (j job) awaitCommandFrozen(host string) {
	j.Helper()
	j.eventually("the command to freeze", func() error {
		events, err := os.ReadFile(filepath.Join(j.lab.CgroupDir(host), "lull.slice", "lull-part-"+j.id+"-end.scope/pod/cgroup.events"))
		if err == nil && !strings.Contains(string(events), "frozen 1") {
			err = fmt.Errorf("its cgroup says %q", events)
		}
		return err
	})
}

func TestACommandRunsOnceWhenAJobEndsAndTheJournalTellsOfIt(t *testing.T) {
	s := begin(t)
	const name = `$(touch pasted); 'x`
	failing := s.submit("--name", name, "--env", "SEA=north", "--on-end", tellEnd+"; grep NoNewPrivs /proc/self/status; exit 4", "--", "sh", "-c", "exit 3")
	held := s.submit("--hold", "--on-end", tellEnd, "--", "true")
	array := s.submit("--array", "1-2", "--on-end", tellEnd, "--", "true")
	s.write("tasks", "true\ntrue\n")
	farm := job{s, s.run("lull", "farm", "--max-workers", "1", "--on-end", tellEnd, "tasks")}
	moved := s.script(waitToGo, "--on-end", ": secret-command; "+tellEnd+"; until [ -e leave ]; do sleep .1; done")
	s.run("lull", "cancel", held.id)

	command := failing.awaitCommand(model.JobFailed, "status 4")
	s.equal("what the command was told", s.Read("ended-"+failing.id), name+"|failed|3|exited with status 3|north|modeller\n")
	s.equal("its output", s.Read(filepath.Base(command.Output)), "NoNewPrivs:\t1\n")
	s.equal("its host", command.Host, lab.Head)
	for j, want := range map[job]string{held: "true|cancelled||", array: "true|done|", farm: "tasks|done|"} {
		s.equal("the file of a silent command", j.awaitCommand(model.JobDone, "").Output, "")
		s.contains(s.Read("ended-"+j.id), want)
	}
	for _, series := range []job{array, farm} {
		s.contains(s.run("curl", "-sf", "--unix-socket", api.SocketPath, "http://lull/v1/page?job="+series.id), `<figure class="timeline">`)
	}

	moved.awaitOutput("ready")
	left := moved.evict(0)[0]
	arrived := moved.hosts()[0]
	s.undo(lab.Head, "lull undrain "+lab.Head)
	s.root(lab.Head, "lull drain "+lab.Head)
	s.write("go", "")
	desk := moved.awaitCommand(model.JobRunning, "").Host
	if desk == left || desk == lab.Head {
		s.Fatalf("the command runs on %s", desk)
	}
	s.awaitFile("ended-"+moved.id, "done")
	s.login(desk)
	moved.awaitCommandFrozen(desk)
	s.contains(s.as(lab.Student, desk, "lull here | grep '^"+moved.id+" '"), "(end command)", lab.Modeller, "frozen")
	if seen := s.as(lab.Student, desk, "cat /proc/[0-9]*/cmdline || :; systemctl show 'lull*'; lull show --json "+moved.id) + s.root(desk, "journalctl -o export"); strings.Contains(seen, "secret-command") {
		s.Error("the command's text can be seen")
	}
	s.root(desk, "systemctl restart lull")
	s.logout(desk)
	s.write("leave", "")
	moved.awaitCommand(model.JobDone, "")
	s.equal("the commands that ran, and what they left", s.run("sh", "-c", "cat ended-* | wc -l; ls *.end pasted 2>/dev/null || :"), "5\nlull-"+failing.id+".end")

	events := func(host string) string {
		return s.root(host, "journalctl --sync; journalctl -u lull -o cat --output-fields LULL_EVENT LULL_PART=0 LULL_JOB="+moved.id+" | xargs")
	}
	s.equal("the events on the desk that it left", events(left), "start thaw freeze save")
	s.equal("the events on the other", events(arrived), "restore thaw end")
	s.contains(s.root(left, "journalctl -u lull"), `msg="saved a part" event=save job=`+moved.id+" part=0")
	warnings := s.root(lab.Head, "journalctl --sync; journalctl -q -u lull -p warning -o cat LULL_JOB="+failing.id)
	s.equal("the warnings", warnings, `level=WARN msg="an end command ended" event=on-end-end job=`+failing.id+` state=failed reason="it exited with status 4"`)
}

func TestAnEndCommandGivesWayToAPersonAtTheServer(t *testing.T) {
	s := begin(t)
	s.Cleanup(func() { s.logout(lab.Head) })
	late := s.submit("--time", "1s", "--on-end", tellEnd+"; until [ -e leave ]; do sleep .1; done", "--", "sleep", "1000")
	held := s.submit("--hold", "--on-end", tellEnd, "--", "true")
	s.equal("its host", late.awaitCommand(model.JobRunning, "").Host, lab.Head)
	s.awaitFile("ended-"+late.id, "time limit")

	s.login(lab.Head)
	s.run("lull", "cancel", held.id)
	if held.awaitCommand(model.JobDone, "").Host == lab.Head {
		s.write("leave", "")
		s.Fatal("a command ran beside the person at the server")
	}
	late.awaitCommandFrozen(lab.Head)
	s.logout(lab.Head)
	s.write("leave", "")
	late.awaitCommand(model.JobDone, "")
	s.awaitSuccess(lab.Head, "test ! -e /run/lull/pods/lull-part-"+late.id+"-end")
}
