//go:build system

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

func TestWithConsulStoppedALoginStillFreesTheDesk(t *testing.T) {
	s := begin(t)
	wave := s.solveWave()
	hosts := wave.hosts()
	restartConsul := s.stopConsul()
	s.refused(lab.Modeller, lab.Head, "lull jobs", 1, "Consul", "systemctl start lull-consul")
	rounds := strings.Count(wave.output(), "round")
	wave.awaitOutput(fmt.Sprint("round ", rounds+2))

	s.login(hosts[1])

	wave.awaitFrozen(hosts[0], 0)
	s.eventually("the part's memory to be freed", func() error {
		if traces := s.traces(hosts[1]); !strings.HasPrefix(traces, "files: ") {
			return fmt.Errorf("there are:\n%s", traces)
		}
		return nil
	})
	restartConsul()
	wave.awaitRunningWithout(hosts[1])
	s.awaitNoTrace(hosts[1])
	wave.finish()
}

func TestNoPartRunsWithoutAnAgentAndTheNextAdoptsIt(t *testing.T) {
	s := begin(t)
	wave := s.solveWave()
	hosts := wave.hosts()
	ranks := s.root(hosts[1], "pgrep -x wave")
	s.root(hosts[1], "systemctl kill --kill-whom main --signal KILL lull")
	wave.awaitProgress()
	s.awaitHost(hosts[1], model.HostWorking, "job "+wave.id)
	s.equal("ranks after a restart", s.root(hosts[1], "pgrep -x wave"), ranks)

	s.undo(hosts[1], "systemctl start lull")
	s.root(hosts[1], "systemctl stop lull")
	wave.awaitFrozen(hosts[1], 1)
	s.refused(lab.Modeller, hosts[1], "lull jobs", 1, "agent", "systemctl")
	wave.awaitReason(hosts[1] + ", which has part 1, is down")
	s.login(hosts[1])
	s.root(hosts[1], "systemctl start lull")
	wave.awaitRunningWithout(hosts[1])
	wave.finish()
}

func TestAnUpgradeLeavesAJobRunning(t *testing.T) {
	s := begin(t)
	deb, err := lab.BuildDeb(s.ctx, t.TempDir())
	s.must(err)
	wave := s.solveWave()
	hosts := wave.hosts()
	s.must(s.lab.Install(s.ctx, hosts[0], deb))
	wave.awaitProgress()
	s.equal("hosts", wave.hosts(), hosts)
	wave.evict(0)
	wave.finish()
}

func TestWhatCannotBeSavedIsSuspendedInPlace(t *testing.T) {
	for name, c := range map[string]struct{ script, meanwhile, cause string }{
		"System V IPC":        {"ipcmk --shmem 4096 >/dev/null", ":", "System V shared memory"},
		"a withdrawn file":    {"exec 3</etc/issue.net", "cd /etc; cp -p issue.net new; chmod 600 issue.net; mv new issue.net", "issue.net was replaced"},
		"a half-deleted file": {"touch a; ln a b; exec 3<a; rm a", ":", "has another link"},
		"a protected output":  {"exec 3>result; chmod a-w result", ":", "result: permission denied"},
		"a container":         {"unshare --user sh -c 'touch inside; exec sleep 1000' & until [ -e inside ]; do sleep 0.1; done", ":", "user namespace"},
	} {
		t.Run(strings.ReplaceAll(name, " ", "-"), func(t *testing.T) { suspendInPlace(begin(t), c.script, c.meanwhile, c.cause) })
	}
}

func suspendInPlace(s *story, script, meanwhile, cause string) {
	serial := s.script(script + "\n" + waitToGo + "echo finished")
	serial.awaitOutput("ready")
	desk := serial.hosts()[0]
	s.root(desk, meanwhile)
	s.login(desk)
	s.contains(serial.awaitState(model.JobSuspended).Reason, desk, cause)
	serial.awaitFrozen(desk, 0)
	s.write("go", "")
	s.logout(desk)
	s.equal("moves", serial.awaitState(model.JobDone).Moves, 0)
	s.equal("output", serial.output(), "ready\nfinished\n")
}

func TestADumpOutlivesItsAgentButNotItsCRIU(t *testing.T) {
	s := begin(t)
	// CRIU waits for tar, so a tar that waits holds the dump in the middle.
	const slowTar = `printf '#!/bin/sh\nuntil [ -e /run/go-on ]; do sleep 0.1; done; exec /usr/bin/tar "$@"' >/usr/sbin/tar; chmod +x /usr/sbin/tar`
	holdDump := func(j job) (desk, criu string) {
		j.awaitOutput("ready")
		desk = j.hosts()[0]
		s.undo(desk, "touch /run/go-on; while pgrep -x tar; do sleep 0.1; done; rm -f /usr/sbin/tar /run/go-on")
		s.root(desk, slowTar)
		s.login(desk)
		s.eventually("the dump", func() (err error) {
			criu, err = s.lab.Run(s.ctx, desk, lab.Root, "sh", "-ec", "ps -o ppid= -p $(pgrep -ox tar)")
			return err
		})
		return desk, criu
	}
	serial := s.script(waitToGo + "echo finished")
	desk, _ := holdDump(serial)
	s.root(desk, "systemctl kill --kill-whom main --signal KILL lull")
	s.root(desk, "systemctl restart lull; touch /run/go-on")
	serial.awaitRunningWithout(desk)

	desk, criu := holdDump(serial)
	s.root(desk, "kill -KILL "+criu)
	s.contains(serial.awaitState(model.JobFailed).Reason, "part 0 was lost on "+desk)
}

func TestAFullDiskLeavesTheJobWholeAndFrozen(t *testing.T) {
	s := begin(t)
	wave := s.solveWave()
	desk := wave.hosts()[1]
	store := "/var/lib/lull/images/lull-part-" + wave.id + "-1"
	s.root(desk, "mkdir "+store+"; mount -t tmpfs -o size=4m tmpfs "+store)
	s.undo(desk, "! mountpoint -q "+store+" || umount "+store)
	s.login(desk)
	s.contains(wave.awaitState(model.JobSuspended).Reason, desk, "the disk is full")
	wave.awaitFrozen(desk, 1)
	s.root(desk, "umount "+store)
	s.logout(desk)
	wave.finish()
}

// Open MPI's mpirun exits with 0 when it loses a host.
func TestAJobThatLosesAPartIsNeverDone(t *testing.T) {
	s := begin(t)
	killed := s.script("mpirun sh -c 'echo ready; exec sleep 1000'; true", "--ranks", "4")
	killed.awaitOutput(strings.Repeat("ready\n", 4))
	desk := killed.hosts()[1]
	s.root(desk, "systemctl kill --signal KILL lull-part-"+killed.id+"-1.scope")
	s.contains(killed.awaitState(model.JobFailed).Reason, "part 1 was lost on "+desk)
}
