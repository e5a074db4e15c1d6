//go:build system

package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

// smallWave is for two ranks on two desks. It has little to save, and short rounds.
const smallWave = "wave -m 1"

func (s *story) solveSmallWave() solver {
	s.Helper()
	return s.solve(programs.Wave(), "mpirun ./"+smallWave, "-u stop", 2, "--hosts", "2")
}

// brisk lets a story evict a job again and again, without its resting or waiting for a desk.
const brisk = "idle_after_logout: 100ms\nshort_stay: 1ms\n"

// killAgent returns when the agent is dead, and gives a function that waits for the next.
func (s *story) killAgent(host string) (awaitNext func()) {
	s.Helper()
	const mainPID = "$(systemctl show --value --property MainPID lull)"
	pid := s.root(host, "pid="+mainPID+`; [ "$pid" -gt 0 ]; kill -KILL "$pid"; echo "$pid"`)
	s.awaitOn(host, "[ "+mainPID+" != "+pid+" ]")
	return func() { s.awaitOn(host, "systemctl is-active lull") }
}

// planner gives the host that was elected last, and when.
func (s *story) planner() (planner string, elected float64) {
	for _, host := range s.lab.Hosts() {
		// This fails on a host that has never been the planner.
		line, _ := s.lab.Journal(s.ctx, host, "--unit=lull.service", "--grep=is now the planner", "--lines=1", "--output=short-unix")
		stamp, _, _ := strings.Cut(line, " ")
		if at, err := strconv.ParseFloat(stamp, 64); err == nil && at > elected {
			planner, elected = host, at
		}
	}
	if planner == "" {
		s.Fatal("no journal tells of an election")
	}
	return planner, elected
}

func TestAKilledAgentAtEachStepOfAMoveLosesNothing(t *testing.T) {
	s := begin(t)
	// If the job parked, its other part would be moving too.
	s.configure(brisk+"park_after: 1h\n", s.lab.Hosts()...)
	wave := s.solveSmallWave()
	hosts := wave.hosts()
	spare := s.desksBut(hosts...)
	target, taken := spare[0], spare[1]
	s.login(taken)
	s.awaitHost(taken, model.HostInUse, lab.Student)
	s.installWaitingTar(s.desksBut(taken)...)

	steps := []struct {
		name string
		hold func(heldMove) (release func())
	}{
		{"just frozen", heldMove.holdFrozen},
		{"in the dump", heldMove.holdDump},
		{"saved, not reported", heldMove.holdSavedUnreported},
		{"being sent", heldMove.holdSending},
		{"being restored", heldMove.holdRestore},
		{"restored, not claimed", heldMove.holdRestoredUnclaimed},
		{"claimed, not thawed", heldMove.holdClaimedUnthawed},
		{"thawed, with the image left", heldMove.holdThawedWithImageLeft},
	}
	for side, whose := range []string{"source", "target"} {
		for i, step := range steps {
			began, part := time.Now(), (side+i)%2
			source := hosts[part]
			victim := []string{source, target}[side]
			s.awaitHost(target, model.HostFree, "")

			release := step.hold(heldMove{wave, part, source, target})
			s.killAgent(victim)
			s.root(victim, "systemctl start lull") // sooner than systemd would
			release()

			hosts[part], target = target, source
			s.equal("hosts", hostsOf(wave.awaitRunningWithout(source)), hosts)
			wave.awaitProgress()
			s.awaitNoTrace(source)
			s.logout(source)
			s.Logf("%s: killed the %s's agent (%s)", step.name, whose, time.Since(began).Round(100*time.Millisecond))
		}
	}
	s.equal("moves", wave.finish().Moves, 2*len(steps))
	s.awaitNothingLeft()
}

// awaitNothingLeft is for stories that restart the agents as they end, which would sweep traces away.
func (s *story) awaitNothingLeft() {
	s.Helper()
	for _, desk := range s.lab.Desks() {
		s.awaitNoTrace(desk)
	}
	s.eventually("the copies of images to go", func() error {
		if left := s.root(lab.Head, "find /var/lib/lull/images /var/lib/lull/parts -name 'lull-part-*'"); left != "" {
			return fmt.Errorf("there are:\n%s", left)
		}
		return nil
	})
}

func TestAMoveOutlivesThePlannersAgent(t *testing.T) {
	s := begin(t)
	wave := s.solveSmallWave()
	move := heldMove{solver: wave, part: 1, source: wave.hosts()[1]}
	// The part has no target yet, so only the next planner can see the move through.
	release := move.holdFrozen()
	planner, elected := s.planner()
	awaitNext := s.killAgent(planner)
	release()

	awaitNext()
	wave.awaitRunningWithout(move.source)
	s.eventually("another election", func() error {
		if _, latest := s.planner(); latest == elected {
			return errors.New("the journals tell of none")
		}
		return nil
	})
	wave.finish()
}
