//go:build system

package e2e

import (
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

func TestAJobHasItsSubmittersSurroundingsOnEveryHost(t *testing.T) {
	s := begin(t)
	s.write("job.sh", `
		echo "$(ulimit -s) $(ulimit -Sn)"
		ulimit -s 20000; ulimit -Sn 777
		greet() { echo hello; }; export -f greet
		mpirun bash -c 'echo "$(hostname) $(id -un) $PWD $(umask) $(ulimit -s) $(ulimit -Sn) $OMP_NUM_THREADS ${DISPLAY-none} $ODD $(greet) $(cat)."' | sort
		echo to stderr >&2
		exit 7`)
	out := s.run("bash", "-c", `umask 027; ulimit -Ss 12345; DISPLAY=:0 ODD='a,"b" é' lull run --ranks 2 --threads 2 job.sh; echo status $?`)
	rank := " modeller " + s.Path() + ` 0027 20000 777 2 none a,"b" é hello .` + "\n"
	s.equal("output", withoutLauncherWarning(out), "12345 1024\npod0"+rank+"pod1"+rank+"to stderr\nstatus 7")
}

func TestAJobHasOnlyItsOwnersRightsAndGivesWay(t *testing.T) {
	s := begin(t)
	s.root("desk1", "touch /tmp/hosts-own")
	out := s.run("lull", "run", prefer("desk1"), "--", "sh", "-c", `
		grep -E '^(Uid|CapEff|NoNewPrivs)' /proc/self/status; chrt -p $$; cat /proc/self/oom_score_adj /proc/self/cgroup
		echo "tmp: $(ls -A /tmp)."; ls /var/lib/lull 2>&1; echo "run: $(ls -A /run/lull)."; touch /usr/x /x 2>&1; :`)
	s.contains(out, "Uid:\t1000\t1000\t1000\t1000", "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "SCHED_IDLE", "\n1000\n", "/lull.slice/lull-part-",
		"tmp: .", "'/var/lib/lull': No such", "run: agent.sock.", "'/usr/x': Read-only", "'/x': Permission denied")
}

func TestJobsTakeTurnsAndSayWhyTheyWait(t *testing.T) {
	s := begin(t)
	first := s.script(waitToGo, "--ranks", "6")
	s.equal("hosts", len(first.hosts()), 3)
	wide := s.submit("--ranks", "8", "--", "sh", "-c", "echo wide >>order")
	small := s.submit("--", "sh", "-c", "echo small >>order")
	wide.awaitReason("it needs 8 cores")
	small.awaitReason("waits its turn")
	s.contains(s.run("lull", "why", small.id), "behind 1 job", "kept for job "+wide.id)
	s.contains(s.run("lull", "why", wide.id), "short of cores")
	s.contains(s.run("lull", "jobs"), "running", "queued")
	s.refused(lab.Student, "desk4", "lull cancel "+wide.id, 1, "modeller")
	s.refused(lab.Modeller, lab.Head, "lull submit --ranks 9 -- true", 2, "8")

	s.write("go", "")
	s.run("lull", "wait", small.id)
	s.equal("order", s.Read("order"), "wide\nsmall\n")
}

func TestCancelGivesAScriptTimeToTidyUp(t *testing.T) {
	s := begin(t)
	tidy := s.script("trap 'echo tidied; exit 3' TERM; echo ready; sleep 1000 & wait")
	tidy.awaitOutput("ready")
	stubborn := s.script("trap '' TERM; echo ready; sleep 1000")
	stubborn.awaitOutput("ready")
	s.run("lull", "cancel", tidy.id, stubborn.id)
	tidy.awaitState(model.JobCancelled)
	s.equal("logs", s.run("lull", "logs", tidy.id), "ready\ntidied")
	s.refused(lab.Modeller, lab.Head, "lull wait "+stubborn.id, 1, "cancelled by modeller")
}

func TestAJobEndsAtItsTimeLimitAndShowsItsPeakMemory(t *testing.T) {
	s := begin(t)
	greedy := s.submit("--", "perl", "-e", `$x = "x" x (64 << 20); sleep`)
	greedy.await("measured", func(shown api.Job) bool { return shown.PeakBytes >= 64<<20 })
	s.contains(s.submit("--time", "1s", "--", "sleep", "1000").awaitState(model.JobFailed).Reason, "time limit")
}

func TestAScriptThatCannotRunFailsWithTheCause(t *testing.T) {
	s := begin(t)
	shown := s.script("#!/usr/bin/no-such-shell\n").awaitState(model.JobFailed)
	s.contains(shown.Reason, "interpreter is missing")
	s.refused(lab.Modeller, lab.Head, "lull submit missing.sh", 2, "missing.sh")
	s.refused(lab.Modeller, lab.Head, "lull submit --rnaks 4 job.sh", 2, "--rnaks", "--help")
}

func TestAJobThatCanMoveCannotWriteToOneHostsDisk(t *testing.T) {
	s := begin(t)
	s.undo("desk1", "rm -r /srv/scratch")
	s.root("desk1", "install -d -o modeller /srv/scratch; echo local >/srv/scratch/input")
	s.configure("shared_dirs: [/home, /srv/scratch]", "desk1")
	out := s.run("lull", "run", prefer("desk1"), "--", "sh", "-c", "cat /srv/scratch/input; touch ~/.writable /srv/scratch/result; :")
	s.equal("output", out, "local\ntouch: cannot touch '/srv/scratch/result': Read-only file system")
}

func TestAJobInAnUnsharedDirectoryStaysOnItsHost(t *testing.T) {
	s := begin(t)
	for _, host := range s.lab.Hosts() {
		s.undo(host, "rm -r /var/tmp/run")
		s.as(lab.Modeller, host, "mkdir /var/tmp/run")
	}
	s.refused(lab.Modeller, lab.Head, "cd /var/tmp/run; lull submit -- true", 2, "/var/tmp/run")
	out := s.as(lab.Modeller, "desk3", "cd /var/tmp/run; lull submit -- sh -c '"+waitToGo+"echo finished' 2>&1")
	s.contains(out, "desk3")
	lines := strings.Split(out, "\n")
	local := job{s, lines[len(lines)-1]}
	s.equal("hosts", local.hosts(), []string{"desk3"})

	s.login("desk3")
	s.contains(local.awaitState(model.JobParked).Reason, "desk3: in use")
	s.logout("desk3")
	s.as(lab.Modeller, "desk3", "touch /var/tmp/run/go")
	s.equal("moves", local.awaitState(model.JobDone).Moves, 0)
	s.equal("logs", s.as(lab.Modeller, "desk3", "lull logs "+local.id), "ready\nfinished")
}
