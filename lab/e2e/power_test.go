//go:build system

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/lab/supplies"
	"lull/model"
)

// bootLater has the desk running again when the story ends, if not before.
func (s *story) bootLater(desk string) {
	s.Cleanup(func() {
		if !s.lab.IsUp(desk) {
			s.must(s.lab.Boot(s.ctx, desk))
		}
	})
}

func TestAShutdownLosesNoWork(t *testing.T) {
	s := begin(t)
	wave := s.solveWave()
	first := wave.hosts()[1]
	s.bootLater(first)
	s.must(s.lab.Shutdown(s.ctx, first))
	hosts := hostsOf(wave.awaitRunningWithout(first))
	s.awaitHost(first, model.HostDown, "shut down")

	// With no desk to go to, the image must be elsewhere before its host is gone.
	spare := s.desksBut(hosts[0], hosts[1], first)[0]
	s.login(spare)
	s.awaitHost(spare, model.HostInUse, lab.Student)
	s.bootLater(hosts[0])
	s.must(s.lab.Shutdown(s.ctx, hosts[0]))
	s.logout(spare)
	wave.awaitRunningWithout(hosts[0])
	s.equal("restarts", wave.finish().Restarts, 0)
}

func TestAHostWithWorkStaysAwakeAndSavesItIfMadeToSleep(t *testing.T) {
	s := begin(t)
	serial := s.script(waitToGo + "echo finished")
	serial.awaitOutput("ready")
	desk := serial.hosts()[0]
	awaitBlocked := func(want bool) {
		s.eventually("the inhibitor", func() error {
			if held := s.root(desk, "systemd-inhibit --list --mode block --no-legend"); strings.Contains(held, "Lull") != want {
				return fmt.Errorf("logind has %q", held)
			}
			return nil
		})
	}
	awaitBlocked(true)

	// It takes polkit to overrule an inhibitor. The rule stands in for an admin's password.
	mirror, err := s.lab.Mirror(s.ctx, supplies.Polkit()...)
	s.must(err)
	const rule = "/etc/polkit-1/rules.d/story.rules"
	debs := strings.TrimPrefix(mirror, "file:") + "/*.deb"
	s.undo(desk, "systemctl stop polkit; rm "+rule+"; for deb in "+debs+"; do dpkg-deb --field $deb Package; done | xargs dpkg --purge")
	s.must(s.lab.WriteFile(s.ctx, desk, lab.Root, rule, strings.NewReader(`polkit.addRule(function (action, subject) {
		if (action.id == "org.freedesktop.login1.suspend-ignore-inhibit" && subject.user == "root") return polkit.Result.YES;
	});`), 0o644))
	s.root(desk, "dpkg --install "+debs)
	s.suspendable(desk)
	s.undo(desk, "rm -f /run/suspended")
	s.root(desk, `if systemctl suspend --check-inhibitors=yes; then exit 1; fi
		systemctl suspend --check-inhibitors=no`)
	serial.awaitRunningWithout(desk)
	s.awaitHost(desk, model.HostDrained, "going to sleep")
	s.awaitOn(desk, "rm /run/suspended")
	s.awaitHost(desk, model.HostFree, "")
	awaitBlocked(false)
	s.write("go", "")
	serial.awaitState(model.JobDone)
	s.equal("output", serial.output(), "ready\nfinished\n")
}

// ledger keeps its count in memory, rewrites it in place in one file, and appends it to another.
const ledger = `#!/bin/bash
	echo "attempt ${LULL_ATTEMPT-}"; : >lines; n=0
	until [ -e ../go ]; do
		n=$((n + 1))
		read -r total <total; printf '%09d\n' $((10#$total + n)) 1<>total
		echo $n >>lines
		sleep 0.05
	done
	echo "counted to $n"`

// submitIn starts a script in a directory of its own, and gives a function to read its files.
func (s *story) submitIn(dir, script string, options ...string) (job, func(name string) string) {
	s.Helper()
	s.run("mkdir", dir)
	s.write(dir+"/job.sh", script)
	s.write(dir+"/total", "000000000\n")
	id := s.run(slices.Concat([]string{"env", "--chdir", dir, "lull", "submit", "--output", "out"}, options, []string{"job.sh"})...)
	s.awaitFile(dir+"/lines", "3\n")
	return job{s, id}, func(name string) string { return s.Read(dir + "/" + name) }
}

// checkLedger wants each number once, whatever was lost and done again.
func (s *story) checkLedger(read func(string) string) {
	s.Helper()
	lines := strings.Fields(read("lines"))
	for i, line := range lines {
		if line != fmt.Sprint(i+1) {
			s.Fatalf("line %d is %q", i+1, line)
		}
	}
	n := len(lines)
	s.equal("total", read("total"), fmt.Sprintf("%09d\n", n*(n+1)/2))
	s.equal("output", read("out"), fmt.Sprintf("attempt 1\ncounted to %d\n", n))
}

func (j job) awaitRestart(restarts int) api.Job {
	j.Helper()
	return j.await("going on again", func(shown api.Job) bool { return shown.Restarts == restarts && shown.State == model.JobRunning })
}

func TestACutOffHostStopsBeforeItsJobsGoOnWithoutIt(t *testing.T) {
	s := begin(t)
	saved, readSaved := s.submitIn("saved", ledger, "--checkpoint-every", "2s")
	desk := saved.hosts()[0]
	// It notes each beat with its attempt, in a file that the cut-off host can still write.
	rerun, readRerun := s.submitIn("rerun", `echo "attempt $LULL_ATTEMPT"; echo 3 >lines
		until [ -e ../go ]; do echo "$LULL_ATTEMPT" >>beats; sleep 0.05; done`, "--rerun", prefer(desk))
	s.equal("the desk of the second job", rerun.hosts()[0], desk)
	// Meanwhile another desk loses its power, under a job that may not run again.
	wave := s.solveWave()
	dead := wave.hosts()[1]
	saved.await("safe and running", func(shown api.Job) bool { return len(shown.Parts[0].ImageOn) == 2 && shown.State == model.JobRunning })

	s.bootLater(dead)
	s.Cleanup(func() { s.must(s.lab.Heal(desk)) })
	s.must(s.lab.Cut(desk))
	s.must(s.lab.Crash(dead))

	s.awaitHost(dead, model.HostDown, "vanished")
	wave.awaitReason(dead + ", which has part 1, is down")
	s.must(s.lab.Boot(s.ctx, dead))
	s.contains(wave.awaitState(model.JobFailed).Reason, "part 1 was lost on "+dead)
	s.equal("starts of the script", strings.Count(s.Read("starts"), "script"), 1)

	rerun.awaitFrozen(desk, 0)
	rerun.awaitRestart(1)
	saved.awaitRestart(1)
	s.awaitFile("rerun/beats", "2\n2\n")
	s.must(s.lab.Heal(desk))
	s.awaitHost(desk, model.HostFree, "")
	s.write("go", "")
	rerun.awaitState(model.JobDone)
	saved.awaitState(model.JobDone)
	if strings.Contains(readRerun("beats"), "2\n1\n") {
		t.Error("the first attempt ran on after the second had begun")
	}
	s.equal("output of the rerun", readRerun("out"), "attempt 1\nattempt 2\n")
	s.checkLedger(readSaved)
}

func TestAnMPIJobGoesBackToItsCheckpointAfterAPowerCut(t *testing.T) {
	s := begin(t)
	s.refused(lab.Modeller, lab.Head, "lull submit --checkpoint-every 1h -- true", 2, "your whole home")
	// The ledger is kept by the rank on the second desk, and mpirun relays its output.
	script := "#!/bin/sh\ntouch ../outside 2>/dev/null\ncat >/tmp/ledger <<'EOF'\n" + ledger + "\nEOF\ncp /tmp/ledger ledger.sh\n" +
		`mpirun sh -c '[ $OMPI_COMM_WORLD_RANK = 0 ] || bash ledger.sh' 2>/dev/null`
	saved, read := s.submitIn("run", script, "--checkpoint-every", "2s", "--ranks", "2", "--hosts", "2")
	s.refused(lab.Modeller, lab.Head, "cd "+s.Path()+"; lull submit --checkpoint-every 1h -- true", 2, "job "+saved.id+" works in")
	s.refused(lab.Modeller, lab.Head, "cd "+s.Path()+"/run; lull submit -- true", 2, "job "+saved.id+" works in")
	saved.awaitCopies()
	desk := saved.hosts()[1]
	s.awaitFile("run/lines", fmt.Sprintln(len(strings.Fields(read("lines")))+2))

	s.bootLater(desk)
	s.must(s.lab.Crash(desk))
	s.must(s.lab.Boot(s.ctx, desk))

	saved.awaitRestart(1)
	s.write("go", "")
	saved.awaitState(model.JobDone)
	s.checkLedger(read)
	s.contains(s.run("ls", "run/lull-aside-"+saved.id+"-1"), "lines", "total")
	s.equal("what it wrote outside its directory", s.run("find", "-name", "outside"), "")
}
