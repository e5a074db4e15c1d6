//go:build system && slow

package vm

import (
	"strconv"
	"strings"

	"lull/api"
	"lull/lab"
	"lull/model"
)

const ledger = "--cpu-level x86-64-v2 --ranks 2 --hosts 2 -- mpirun ../ledger"

func anMPIJobOnNFSMovesThereAndBack(s story) {
	if out := s.root(s.desks[0], "ls /home/modeller 2>&1 || :"); !strings.Contains(out, "Permission denied") {
		s.Fatalf("root is not squashed, and sees %q", out)
	}
	moved := s.submit("moved", "mkdir notes signs; echo work >orders", `--prefers 'name == "`+s.desks[0].name+`"' `+ledger)
	home := moved.host(0)
	if home != s.desks[0] {
		s.Fatalf("the job began on %s, so it would not move to a poorer CPU and back", home.name)
	}
	moved.awaitSteps()
	if written := moved.onServer("stat -c %s ledger.0"); written != "0" {
		s.Fatalf("the client should hold all that the job has written, but the server has %s bytes", written)
	}

	moved.evict(0)
	// The first desk remembers that the rank's sign is missing, and how long its notes are.
	moved.order("sign")
	moved.awaitSteps()
	moved.evict(0)
	if now := moved.host(0); now != home {
		s.Fatalf("the part is on %s, not back on %s", now.name, home.name)
	}
	moved.awaitSteps()
	moved.order("stop")
	if shown := moved.awaitState(model.JobDone); shown.Moves != 2 {
		s.Errorf("the job moved %d times, not twice", shown.Moves)
	}

	calm := s.submit("calm", "mkdir notes signs; echo work >orders", ledger+" "+strconv.Itoa(moved.steps()))
	calm.awaitState(model.JobDone)
	// Open MPI prints this harmless line whenever its child gets to run before it does.
	const compare = "diff --recursive --exclude=orders --exclude=signs --ignore-matching-lines='plm:ssh: Warning: setpgid' . ../moved"
	if differences := calm.onServer(compare + " 2>&1 | head -n 40"); differences != "" {
		s.Errorf("the moved job's files differ from an undisturbed run's:\n%s", differences)
	}
}

func (j job) order(word string) {
	j.Helper()
	j.as(lab.Modeller, j.server, "echo "+word+" 1<>~/"+j.dir+"/orders")
}

// steps counts the steps of rank 0, which adds a byte to its notes at each.
func (j job) steps() int {
	j.Helper()
	steps, err := strconv.Atoi(j.onServer("stat -c %s notes/0 || echo 0"))
	must(j.T, err)
	return steps
}

func (j job) awaitSteps() {
	j.Helper()
	target := j.steps() + 3
	j.await("making progress", func(api.Job) bool { return j.steps() >= target })
}
