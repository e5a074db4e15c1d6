//go:build system

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"lull/api"
	"lull/lab/programs"
	"lull/model"
)

const untilStopped = "echo attempt ${LULL_ATTEMPT:-only}\nuntil [ -e stop ]; do sleep 0.1; done\n"

func TestEachJobChoosesWhatALoginDoesToIt(t *testing.T) {
	s := begin(t)
	s.must(programs.Tally().Build(s.ctx, s.Workspace))
	parks := s.script(untilStopped, "--on-evict", "park", "--mem", "64M")
	home := parks.hosts()[0]
	suspends := s.script("trap 'echo hung up' HUP\n"+untilStopped, "--on-evict", "suspend", "--needs", fmt.Sprintf("name == %q", home))
	suspends.awaitOutput("attempt only")
	parks.checkThatItsMemoryLimitFollows(home)
	// Neither the shell nor tee would live through the signal.
	saves := s.script("#!/bin/bash\ntrap 'echo tidied' EXIT\nmpirun ./tally | tee -a log\n", "--on-evict", "signal:usr1", "--ranks", "2", "--hosts", "2")
	restarts := s.script(untilStopped, "--on-evict", "restart", "--ranks", "2", "--hosts", "2")
	restarts.awaitOutput("attempt 1")
	saves.awaitEachRank("begins at step 0")
	s.run("lull", "signal", saves.id, "USR2")
	saves.awaitEachRank("has had SIGUSR2 1 times")
	// On three desks, the two jobs have one in common. One without the script asks more of Lull.
	shared := saves.hosts()[1]
	if !slices.Contains(restarts.hosts(), shared) {
		shared = saves.hosts()[0]
	}

	s.login(home, shared)
	s.contains(suspends.awaitState(model.JobSuspended).Reason, "until that host is free")
	suspends.awaitFrozen(home, 0)
	s.run("lull", "signal", suspends.id, "hup")
	parks.awaitState(model.JobParked)
	restarts.awaitOutput("attempt 2")
	saves.awaitEachRank("saved, having had SIGUSR1 1 times")
	saves.awaitEachRank("begins at step " + s.Read("restart.0"))
	saves.awaitRunningWithout(home, shared)
	s.awaitNoTrace(shared)
	s.equal("output while suspended", suspends.output(), "attempt only\n")

	// The parked job passes over a desk that is free.
	s.logout(shared)
	s.awaitHost(shared, model.HostFree, "")
	s.logout(home)
	suspends.awaitOutput("hung up")
	s.write("stop", "")
	for j, want := range map[job]string{parks: "attempt only\n", suspends: "attempt only\nhung up\n", restarts: "attempt 1\nattempt 2\n"} {
		s.equal("moves of job "+j.id, j.awaitState(model.JobDone).Moves, 0)
		s.equal("its output", j.output(), want)
	}
	s.equal("restarts", saves.awaitState(model.JobDone).Restarts, 1)
	s.equal("scripts that ran to their end", strings.Count(saves.output(), "tidied"), 2)
	s.equal("answers to SIGUSR2", strings.Count(saves.output(), "SIGUSR2"), 2)
}

func (j job) checkThatItsMemoryLimitFollows(host string) {
	j.Helper()
	limit := func() string { return j.root(host, "systemctl show --value -p MemoryMax lull-part-"+j.id+"-0.scope") }
	// With the launcher's 64M, an eighth and 32M more.
	j.equal("the limit for 64M", limit(), 176<<20)
	j.run("lull", "alter", j.id, "--mem", "192M")
	j.await("held to its new limit", func(api.Job) bool { return limit() == fmt.Sprint(320<<20) })
}

func (j job) awaitEachRank(words string) {
	j.Helper()
	j.await("one whose ranks say: "+words, func(api.Job) bool { return strings.Count(j.output(), words) == 2 })
}

func TestAGraceEndsThoughTheJobGoesOnAndTheDeskIsCutOff(t *testing.T) {
	s := begin(t)
	stubborn := s.script("trap 'echo not now' TERM\n"+untilStopped, "--on-evict", "signal:TERM", "--grace", "1s")
	stubborn.awaitOutput("attempt 1")
	desk := stubborn.hosts()[0]
	// Meanwhile another desk warns a script of its time limit, and spares its child.
	warned := s.script("#!/bin/bash\n#SBATCH --time=1 --signal=B:USR1@58\ntrap 'kill $! && echo warned' USR1\n(trap 'echo child' USR1; until [ -e never ]; do sleep 0.1; done) &\nwait; :\n",
		"--output", "warned.out", "--needs", fmt.Sprintf("name != %q", desk))
	s.must(s.lab.Cut(desk))
	s.Cleanup(func() { s.must(s.lab.Heal(desk)) })

	s.login(desk)
	s.eventually("the job to end on "+desk, func() error {
		if traces := s.traces(desk); strings.Contains(traces, "processes") {
			return fmt.Errorf("there are:\n%s", traces)
		}
		return nil
	})
	s.must(s.lab.Heal(desk))
	stubborn.awaitOutput("attempt 2")
	s.write("stop", "")
	stubborn.awaitState(model.JobDone)
	s.equal("output", stubborn.output(), "attempt 1\nnot now\nattempt 2\n")
	warned.awaitState(model.JobDone)
	s.equal("output of the warned script", strings.TrimSpace(s.Read("warned.out")), "warned")
}

// At an eviction the other hosts' daemons are frozen. A rank that waited for one would accept no connection, and could not be saved.
func TestRanksFirstTalkWithoutAskingAnotherHostsDaemon(t *testing.T) {
	s := begin(t)
	s.must(programs.Greet().Build(s.ctx, s.Workspace))
	j := s.script("mpirun ./greet", "--ranks", "2", "--hosts", "2")
	j.awaitState(model.JobDone)
	s.contains(j.output(), "rank 0 heard 1", "rank 1 heard 0")
}
