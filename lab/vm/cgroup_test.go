//go:build system && slow

package vm

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"lull/api"
	"lull/lab"
	"lull/model"
)

func doctorPassesAndJobsHaveIdleWeights(s story) {
	desk := s.desks[0]
	var checks []model.Check
	must(s.T, json.Unmarshal([]byte(s.as(lab.Modeller, desk, "lull doctor --json")), &checks))
	for _, check := range checks {
		if check.Result != model.CheckPassed {
			s.Errorf("lull doctor says %+v", check)
		}
	}
	if !slices.ContainsFunc(checks, func(check model.Check) bool { return check.Name == "idle weight" }) {
		s.Errorf("lull doctor does not check the idle weight: %+v", checks)
	}
	if got, want := s.root(desk, "cd /sys/fs/cgroup/lull.slice; cat cpu.idle io.weight"), "1\ndefault 1"; got != want {
		s.Errorf("the slice's cpu.idle and io.weight are %q, not %q", got, want)
	}
}

const untilStop = "until grep -q stop orders; do sleep 2; done"

func theKernelHoldsAJobToItsMemory(s story) {
	// An emulated CPU fills memory so slowly that the agent would see it first. So this calls
	// memfd_create and fallocate, whose pages belong to no process.
	const take400M = `perl -e "syscall 285, syscall(319, my \$name = q(hoard), 0), 0, 0, 400 << 20"`
	greedy := s.submit("greedy", "echo work >orders", "--mem 64M -- sh -c '"+untilStop+"; "+take400M+"'")
	desk := greedy.host(0)
	greedy.checkLimit(desk)
	greedy.order("stop")
	if reason := greedy.awaitState(model.JobFailed).Reason; !strings.Contains(reason, "memory") || !strings.Contains(reason, "--mem") {
		s.Errorf("the reason is %q", reason)
	}
	if kills := s.root(desk, "dmesg | grep oom-kill: || :"); !strings.Contains(kills, "oom_memcg="+greedy.scope()) {
		s.Errorf("the scope's limit did not stop the job; the kernel says %q", kills)
	}
}

func aJobWithinItsMemoryMoves(s story) {
	// dd keeps its block until the other end of the pipe has taken it all.
	modest := s.submit("modest", "echo work >orders", "--mem 64M --cpu-level x86-64-v2 -- sh -c "+
		"'dd if=/dev/zero bs=40M count=1 status=none | { head -c 1 >first; "+untilStop+"; wc -c; }'")
	modest.await("holding its memory", func(api.Job) bool { return modest.onServer("test ! -s first || echo yes") == "yes" })
	modest.evict(0)
	modest.checkLimit(modest.host(0))
	modest.order("stop")
	modest.awaitState(model.JobDone)
	if got, want := modest.onServer("cat output"), strconv.Itoa(40<<20-1); got != want {
		s.Errorf("the job printed %q, not %s", got, want)
	}
}

// checkLimit is for a job of --mem 64M. The kernel's limit leaves room for a launcher and for its own needs.
func (j job) checkLimit(desk *machine) {
	j.Helper()
	limit, err := strconv.ParseInt(j.root(desk, "cat /sys/fs/cgroup"+j.scope()+"/memory.max"), 10, 64)
	must(j.T, err)
	if limit < 64<<20 || limit > 256<<20 {
		j.Errorf("the job's memory.max on %s is %s", desk.name, model.FormatSize(limit))
	}
}

func (j job) scope() string { return "/lull.slice/lull-part-" + j.id + "-0.scope" }
