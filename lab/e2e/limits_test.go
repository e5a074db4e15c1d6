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

// hog takes so many MiB, and keeps them until the story lets it go.
func hog(mebibytes int) string {
	return fmt.Sprintf(`perl -e '$| = 1; vec($m, (%d << 20) - 1, 8) = 1; print "ready\n"; select undef, undef, undef, 0.1 until -e "go"'`, mebibytes)
}

func TestAJobIsHeldToItsMemoryAndKeptFromTheDesks(t *testing.T) {
	s := begin(t)
	within := s.script(hog(100), "--mem", "128M")
	within.awaitOutput("ready")
	greedy := s.script("mpirun sh -c '[ $OMPI_COMM_WORLD_RANK = 0 ] || head -c 200M /dev/zero >/dev/shm/big; sleep 1000'", "--mem", "64M", "--ranks", "2", "--hosts", "2")
	s.contains(greedy.awaitState(model.JobFailed).Reason, "part 1", "memory", "asked for 64M", "raise --mem")

	// One desk keeps all but 150M for its user.
	desk := within.hosts()[0]
	s.equal("where it can move", within.awaitState(model.JobRunning).Parts[0].CanMoveTo, s.desksBut(desk))
	small := s.desksBut(desk)[0]
	var hosts []api.Host
	s.must(s.report(&hosts, "hosts", "--needs", fmt.Sprintf("name == %q", small)))
	s.restartWith(small, fmt.Sprint("memory_reserve: ", (hosts[0].MemBytes+1<<30-150<<20)>>20, "M"))
	s.awaitHost(small, model.HostFree, "")
	s.write("grow", "printenv GLIBC_TUNABLES; until [ -e grow.now ]; do sleep 0.1; done\n"+hog(200))
	growing := s.submit("--cpu-level", "V2", "grow")
	if growing.hosts()[0] != small {
		s.run("lull", "move", growing.id, "--to", small)
	}
	s.write("grow.now", "")
	growing.awaitRunningWithout(small)
	s.contains(s.run("lull", "show", growing.id), "the desk is short of memory")
	s.write("go", "")
	growing.awaitState(model.JobDone)
	s.contains(growing.output(), "-AVX2")
	within.awaitState(model.JobDone)
}

func TestAHostThatFailsJobAfterJobIsSetAside(t *testing.T) {
	s := begin(t)
	const desk, program = "desk1", "/usr/libexec/lull/lull-pod"
	s.root(lab.Head, "lull undrain "+desk) // forgives what earlier stories did to it
	s.undo(lab.Head, "lull undrain "+desk)
	s.undo(desk, "mv "+program+".away "+program)
	s.root(desk, "mv "+program+" "+program+".away")
	// Each is offered to that desk, and then runs well on another.
	for range 3 {
		shown := s.submit(prefer(desk), "--", "true").awaitState(model.JobDone)
		s.contains(fmt.Sprint(shown.History), desk+" could not take part 0")
	}
	s.awaitHost(desk, model.HostDrained, "3 jobs in a row failed here")
	s.contains(s.run("lull", "hosts", "--json"), "lull-pod", "lull undrain "+desk)
	if shown := s.submit(prefer(desk), "--", "true").awaitState(model.JobDone); strings.Contains(fmt.Sprint(shown.History), desk) {
		t.Errorf("it is still offered jobs: %v", shown.History)
	}
}
