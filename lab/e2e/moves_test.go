//go:build system

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

func TestTenMovesInARowOfAWorkerPartOfMpirunsAndOfBoth(t *testing.T) {
	s := begin(t)
	wave := s.solveWave()
	wave.evictOnly(1)
	wave.evictOnly(0)
	left := wave.evict(0, 1)
	s.logout(left...)
	// An order is quicker than a login, after which a desk takes seconds to be free.
	s.awaitHost(left[0], model.HostFree, "")
	for move := range 6 {
		wave.awaitProgress()
		s.run("lull", "move", wave.id, wave.hosts()[move%2])
	}
	s.equal("moves", wave.finish().Moves, 10)
}

// evictOnly sees one of two parts move and the other stay. The student leaves again.
func (s solver) evictOnly(part int) {
	s.Helper()
	hosts, other := s.hosts(), 1-part
	s.equal("hosts with mpirun", s.root(hosts[0], "pgrep -cx 'mpirun|prterun'")+s.root(hosts[1], "pgrep -cx 'mpirun|prterun' || :"), "10")
	// What must be gone afterwards can be seen now.
	s.contains(s.traces(hosts[part]), "processes:", "namespaces:", "mounts:", "network devices:", "firewall rules:", "scopes:", "files:")
	ranksThatStay := s.root(hosts[other], "pgrep -x wave")

	s.logout(s.evict(part)...)

	s.equal("host of the other part", s.hosts()[other], hosts[other])
	s.equal("its ranks", s.root(hosts[other], "pgrep -x wave"), ranksThatStay)
	s.awaitProgress()
}

func TestAJobWithNoFreeHostParksAndResumesOnOthers(t *testing.T) {
	s := begin(t)
	wave := s.solveWave()
	first := wave.hosts()
	others := s.desksBut(first...)
	s.login(others...)
	for _, desk := range others {
		s.awaitHost(desk, model.HostInUse, lab.Student)
	}

	s.login(first[1])
	wave.awaitState(model.JobParked)
	s.awaitHost(first[0], model.HostFree, "")
	s.contains(wave.awaitReason("2 hosts at once").Reason, "in use")
	for _, desk := range first {
		s.eventually("only the image to be left on "+desk, func() error {
			if traces := s.traces(desk); !strings.HasPrefix(traces, "files: ") || strings.Contains(traces, "/run/") {
				return fmt.Errorf("there are:\n%s", traces)
			}
			return nil
		})
	}

	s.login(first[0])
	s.awaitHost(first[0], model.HostInUse, lab.Student)
	s.logout(others...)
	s.equal("hosts", slices.Sorted(slices.Values(wave.hosts())), others)
	for _, desk := range first {
		s.awaitNoTrace(desk)
	}
	s.equal("moves", wave.finish().Moves, 2)
}

func TestAFortranProgramWithOpenMPMoves(t *testing.T) {
	s := begin(t)
	// The lab's desks share two real cores, on which a thread that spins would starve the others.
	shallow := s.solve(programs.Shallow(), "OMP_WAIT_POLICY=passive mpirun ./shallow", "stop", 2, "--threads", "2")
	s.contains(shallow.output(), "threads 2\n")
	shallow.evict(1)
	shallow.awaitProgress()
	shallow.evict(0)
	s.equal("moves", shallow.finish().Moves, 2)
}

func TestAnMPICHJobMoves(t *testing.T) {
	s := begin(t)
	// MPICH never yields while it polls, so it gets no more ranks than there are real cores.
	wave := s.solve(programs.WaveForMPICH(), "mpirun.mpich ./wave -s 50", "-u stop", 2, "--hosts", "2")
	wave.evict(1)
	wave.awaitProgress()
	wave.evict(0)
	s.equal("moves", wave.finish().Moves, 2)
}

func TestHPCCMovedMidRunSucceeds(t *testing.T) {
	s := begin(t)
	s.run("sh", "-c", `sed 's/^1000 *Ns/1500 Ns/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt`)
	hpcc := s.script("echo script >>starts\nmpirun hpcc\n", "--ranks", "4")
	s.awaitFile("hpccoutf.txt", "Begin of MPIRandomAccess section")
	hpcc.evict(1)
	s.awaitFile("hpccoutf.txt", "Begin of MPIRandomAccess_LCG section")
	hpcc.evict(0)
	if strings.Contains(s.Read("hpccoutf.txt"), "End of HPC Challenge tests") {
		t.Fatal("hpcc was over before it moved")
	}
	s.equal("moves", hpcc.awaitState(model.JobDone).Moves, 2)
	report := s.Read("hpccoutf.txt")
	s.contains(report, "\nSuccess=1\n", "\nCommWorldProcs=4\n")
	s.equal("starts", s.Read("starts"), "script\n")
	s.equal("reports begun", strings.Count(report, "This is the DARPA/DOE HPC Challenge Benchmark"), 1)
}

// waitToGo is the middle of a script that a story disturbs and then lets go on.
const waitToGo = "echo ready; until [ -e go ]; do sleep 0.1; done\n"

func TestWhatAScriptHoldsMovesWithIt(t *testing.T) {
	s := begin(t)
	serial := s.script(`
		exec 3>lock; flock 3
		echo deleted >gone; exec 4<gone; rm gone
		echo linked >/tmp/first; ln /tmp/first /tmp/second; exec 6</tmp/first; rm /tmp/first
		mkfifo /tmp/fifo; exec 5<>/tmp/fifo; echo piped >&5
		echo private >/tmp/note; echo shared >/dev/shm/note
		cp /usr/bin/sleep rebuilt; ./rebuilt 1000 & sleeper=$!
		touch followed; tail -f followed >/dev/null 2>&1 & follower=$!
		until grep -qs inotify /proc/$follower/fdinfo/*; do sleep 0.1; done
		before=$(cut -d. -f1 /proc/uptime) name=$(hostname) pid=$$ changed=$(stat -c %y /tmp/note)
		` + waitToGo + `
		cat - /tmp/note /dev/shm/note <&4; head -1 <&5; cat <&6
		flock -n lock true || echo locked
		sleep 0.2; kill -0 $sleeper && kill -0 $follower && echo alive
		[ "$name $pid $changed" = "$(hostname) $$ $(stat -c %y /tmp/note)" ] && [ "$(cut -d. -f1 /proc/uptime)" -ge "$before" ] && echo same`)
	serial.awaitOutput("ready")
	s.run("sh", "-c", "rm rebuilt; cp /usr/bin/true rebuilt")
	serial.evict(0)
	s.write("go", "")
	serial.awaitState(model.JobDone)
	s.equal("output", serial.output(), "ready\ndeleted\nprivate\nshared\npiped\nlinked\nlocked\nalive\nsame\n")
}

func TestAJobKeepsReadingAColleaguesFileThatWasReplaced(t *testing.T) {
	s := begin(t)
	s.root(lab.Head, "cd "+s.Path()+"; install -d -o student theirs; printf 'first\\nsecond\\n' >theirs/input; chown student theirs/input")
	serial := s.script("exec 3<theirs/input; read -r line <&3\n" + waitToGo + "cat - theirs/input <&3")
	serial.awaitOutput("ready")
	s.root(lab.Head, "cd "+s.Path()+"/theirs; echo newer >new; mv new input")
	serial.moveEveryPart()
	serial.moveEveryPart()
	s.equal("moves", serial.letGo().Moves, 2)
	s.equal("output", serial.output(), "ready\nsecond\nnewer\n")
}

func TestAJobThatWritesToAColleaguesDeletedFileIsSuspendedInPlace(t *testing.T) {
	s := begin(t)
	s.root(lab.Head, "install -m 666 -o student /dev/null "+s.Path()+"/log")
	suspendInPlace(s, "exec 3>>log; rm -f log", ":", "log, which was deleted and belongs to another user")
}

func TestAJobThatStartsProcessesAllTheTimeMoves(t *testing.T) {
	s := begin(t)
	busy := s.script(`#!/bin/sh
		n=0
		until [ -e go ]; do n=$((n + 1)); /lull/bin/rsh pod1 "/bin/echo $n" | cat; done`, "--ranks", "2", "--hosts", "2")
	busy.awaitOutput("3\n")
	for move := range 4 {
		s.logout(busy.evict(move % 2)...)
	}
	s.write("go", "")
	busy.awaitState(model.JobDone)
	for i, line := range strings.Fields(busy.output()) {
		if line != fmt.Sprint(i+1) {
			t.Fatalf("line %d is %q", i+1, line)
		}
	}
}

// Each move finds mpirun starting, forwarding more output than it can keep up with, or ending.
func TestAMoveAtAnyInstantOfMpirunLosesNoOutput(t *testing.T) {
	s := begin(t)
	s.must(programs.Wave().Build(s.ctx, s.Workspace))
	busy := s.script(`until [ -e go ]; do
		mpirun sh -c './wave -s 10 >/dev/null; seq 50000' | wc --bytes
	done`, "--ranks", "4")
	busy.awaitOutput("\n")
	for range 10 {
		s.run("lull", "move", busy.id)
	}
	s.write("go", "")
	s.equal("moves", busy.awaitState(model.JobDone).Moves, 20)
	each := len(s.run("seq", "50000")) + len("\n")
	s.equal("bytes from each run", slices.Compact(strings.Fields(busy.output())), []int{4 * each})
}

func TestAnOwnerMovesParksAndResumesAndAnAdminDrains(t *testing.T) {
	s := begin(t)
	wave := s.solveWave()
	hosts := wave.hosts()
	spare := s.desksBut(hosts...)

	s.run("lull", "move", wave.id, hosts[1], "--to", spare[1])
	s.equal("hosts after the move", wave.hosts(), []string{hosts[0], spare[1]})
	s.refused(lab.Modeller, lab.Head, fmt.Sprintf("lull move %s %s --to %s", wave.id, hosts[0], spare[1]), 1, "has a part of this job")

	s.run("lull", "park", wave.id)
	s.must(s.lab.WaitFree(s.ctx))
	s.contains(s.run("lull", "why", wave.id), "parked by modeller", "lull resume")
	s.run("lull", "resume", wave.id)
	s.equal("hosts after resuming", wave.hosts(), []string{hosts[0], spare[1]})

	s.undo(lab.Head, "lull undrain "+hosts[0])
	s.root(lab.Head, "lull drain --reason 'new disk' "+hosts[0])
	wave.awaitRunningWithout(hosts[0])
	s.awaitHost(hosts[0], model.HostDrained, "new disk")
	s.awaitNoTrace(hosts[0])
	s.equal("moves", wave.finish().Moves, 2)
}

func TestALoginOnTheTargetDuringARestoreSendsThePartOn(t *testing.T) {
	s := begin(t)
	serial := s.script("exec 3>lock; flock 3; echo finished >gone; exec 4<gone; rm gone\n" + waitToGo + "cat <&4")
	serial.awaitOutput("ready")
	source := serial.hosts()[0]
	// A restore waits to retake the job's lock, so holding that keeps it under way.
	s.run("lull", "park", serial.id)
	unlock := s.inBackground(lab.Modeller, lab.Head, "cd "+s.Path()+"; exec 3<lock; flock 3; echo held >held; exec sleep infinity")
	s.awaitFile("held", "held")
	s.login(source)
	s.awaitHost(source, model.HostInUse, lab.Student)
	s.run("lull", "resume", serial.id)
	target := serial.awaitReason("on its way").Parts[0].Host
	s.eventually("the restore to be under way", func() error {
		processes, err := os.ReadFile(serial.cgroup(target, 0, "cgroup.procs"))
		if err == nil && len(strings.Fields(string(processes))) < 3 {
			err = fmt.Errorf("the pod has only %q", processes)
		}
		return err
	})

	s.login(target)
	s.awaitNoTrace(target)
	unlock()

	serial.awaitRunningWithout(source, target)
	s.write("go", "")
	s.equal("moves", serial.awaitState(model.JobDone).Moves, 1)
	s.equal("output", serial.output(), "ready\nfinished\n")
	s.equal("what the restores left", s.run("find", "-name", "gone*"), "")
}

func TestAJobDoesNotFollowACleanerRoundTheRoom(t *testing.T) {
	s := begin(t)
	s.configure("short_stay: 1h", s.lab.Hosts()...)
	wave := s.solveWave()
	s.logout(wave.evict(1)...)
	s.login(wave.hosts()[1])
	wave.await("resting", func(shown api.Job) bool {
		return shown.State == model.JobParked && strings.Contains(shown.Reason, "rests for 15m")
	})
	for _, desk := range s.lab.Desks() {
		s.login(desk)
		s.logout(desk)
	}
	s.must(s.lab.WaitFree(s.ctx))
	s.equal("moves while resting", wave.awaitState(model.JobParked).Moves, 1)
	s.run("lull", "resume", wave.id)
	wave.finish()
}
