//go:build system

package e2e

import (
	"fmt"
	"strings"
	"time"

	"lull/lab/programs"
	"lull/model"
)

// rideOutConsul stops all of Consul while every desk is full and a job is queued.
func rideOutConsul(s *story, outage time.Duration) {
	wave := s.solveWave()
	waveHosts := wave.hosts()
	rerun, readRerun := s.submitIn("rerun", ledger, "--rerun", "--ranks", "2")
	evicted, readEvicted := s.submitIn("evicted", strings.Replace(ledger, "${LULL_ATTEMPT-}", "1", 1), "--ranks", "2")
	rerunDesk, evictedDesk := rerun.hosts()[0], evicted.hosts()[0]
	queued := s.script("echo ran")
	queued.awaitReason("starts when that much is free")

	restartConsul := s.stopConsul()
	over := time.After(outage)
	rerun.awaitFrozen(rerunDesk, 0)
	linesWhenFrozen := readRerun("lines")
	s.login(evictedDesk)
	s.eventually("the evicted part's memory to be freed", func() error {
		if traces := s.traces(evictedDesk); !strings.HasPrefix(traces, "files: ") {
			return fmt.Errorf("there are:\n%s", traces)
		}
		return nil
	})
	<-over

	wave.awaitOutput(fmt.Sprint("round ", len(programs.Checksums(wave.output()))+2, " "))
	s.equal("what the --rerun job did without a lease", strings.TrimPrefix(readRerun("lines"), linesWhenFrozen), "")
	s.equal("output of the queued job", queued.output(), "")
	restartConsul()

	s.awaitFile("rerun/lines", fmt.Sprintln(len(strings.Fields(linesWhenFrozen))+2))
	s.equal("hosts of the plain job", wave.hosts(), waveHosts)
	s.equal("moves of the plain job", wave.finish().Moves, 0)
	evicted.awaitRunningWithout(evictedDesk)
	s.write("go", "")
	s.equal("restarts of the --rerun job", rerun.awaitState(model.JobDone).Restarts, 0)
	evicted.awaitState(model.JobDone)
	queued.awaitState(model.JobDone)
	s.checkLedger(readRerun)
	s.checkLedger(readEvicted)
	s.equal("output of the queued job", queued.output(), "ran\n")
	s.Logf("Consul was stopped for %s, and no job was lost", outage)
}
