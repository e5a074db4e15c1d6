//go:build system

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

const (
	lossEvictions = 3
	// workBetween is how long the job computes before each eviction.
	workBetween = 3 * time.Second
	// Ranks that spin would starve each other on a machine with fewer cores.
	fourRanks = "mpirun -n 4 --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 ./wave"
	// loggedWave adds each of its rounds to the file "rounds", with the time in microseconds.
	loggedWave = `#!/bin/bash
		set -o pipefail
		` + fourRanks + ` -u stop | while read -r line; do
			[[ $line != round* ]] || echo "$line at ${EPOCHREALTIME/./}" >>rounds
		done`
)

// An evictable is loggedWave under some scheduler.
type evictable struct {
	// rounds is the path of its log on this machine.
	rounds string
	// evict returns once the job has left its host, and finish when it has ended well.
	evict, finish func()
}

// BenchmarkLostWork evicts a four-rank solver that writes no restart files, and counts the rounds
// that it then computes again.
func BenchmarkLostWork(b *testing.B) {
	for _, system := range []struct {
		name   string
		submit func(*story) evictable
	}{{"Lull", (*story).waveUnderLull}, {"Slurm", (*story).waveUnderSlurm}, {"HTCondor", (*story).waveUnderCondor}} {
		b.Run(system.name, func(b *testing.B) {
			s := begin(b)
			s.must(programs.Wave().Build(s.ctx, s.Workspace))
			undisturbed := programs.Checksums(s.run("sh", "-c", fourRanks) + "\n")
			if len(undisturbed) != 1 {
				b.Fatalf("the undisturbed run gave the checksums %q", undisturbed)
			}
			s.write("job.sh", loggedWave)
			rounds, times := s.measureLoss(system.submit(s), undisturbed[0])
			fmt.Printf("\ncomputed twice for an eviction after %s, median of %d; aim: nothing\n", workBetween, lossEvictions)
			fmt.Printf("%-10s %4d rounds %s\n", system.name, lab.Median(rounds), spread(times))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(lab.Median(times).Seconds(), "s-lost")
		})
	}
}

// measureLoss gives the rounds that each eviction undid, and the time that they had taken.
func (s *story) measureLoss(wave evictable, checksum string) (rounds []int, times []time.Duration) {
	var log []loggedRound
	awaitLog := func(what string, enough func() bool) {
		s.eventually(what, func() error {
			if log = s.readRounds(wave.rounds, checksum); !enough() {
				return fmt.Errorf("the log has %d rounds", len(log))
			}
			return nil
		})
	}
	awaitLog("a first round", func() bool { return len(log) > 0 })
	for range lossEvictions {
		time.Sleep(workBetween)
		before := len(s.readRounds(wave.rounds, checksum))
		wave.evict()
		left := len(s.readRounds(wave.rounds, checksum))
		awaitLog("the job to go on", func() bool { return len(log) > left })
		undone := undoneAfter(log, before)
		rounds, times = append(rounds, len(undone)), append(times, timeTaken(undone))
	}
	furthest := 0
	for _, round := range log {
		furthest = max(furthest, round.number)
	}
	awaitLog("the job to make up for its losses", func() bool { return log[len(log)-1].number > furthest })
	wave.finish()
	s.readRounds(wave.rounds, checksum)
	return rounds, times
}

type loggedRound struct {
	number int
	ended  time.Time
}

// readRounds fails unless every round has the checksum, and none is skipped.
func (s *story) readRounds(path, checksum string) (log []loggedRound) {
	text, _ := os.ReadFile(path) // it may not be there yet
	last := 0
	for line := range strings.Lines(string(text)) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		var number int
		var microseconds int64
		if _, err := fmt.Sscanf(line, "round %d checksum "+checksum+" at %d", &number, &microseconds); err != nil || number > last+1 {
			s.Fatalf("after round %d, with the checksum %s, came %q", last, checksum, line)
		}
		log, last = append(log, loggedRound{number, time.UnixMicro(microseconds)}), number
	}
	return log
}

// undoneAfter gives the rounds that the job went back over, if it did so after so many lines of its log.
func undoneAfter(log []loggedRound, lines int) []loggedRound {
	for i := lines; i < len(log); i++ {
		if back := log[i-1].number + 1 - log[i].number; back > 0 {
			return log[i-back : i]
		}
	}
	return nil
}

// timeTaken leaves out the first round, whose beginning the log lacks.
func timeTaken(rounds []loggedRound) time.Duration {
	if len(rounds) == 0 {
		return 0
	}
	return rounds[len(rounds)-1].ended.Sub(rounds[0].ended)
}

func (s *story) waveUnderLull() evictable {
	wave := s.submit("--ranks", "4", "job.sh")
	moves := 0
	return evictable{
		rounds: s.File("rounds"),
		evict: func() {
			s.logout(wave.evict(moves % 2)...)
			moves++
		},
		finish: func() {
			s.write("stop", "")
			s.equal("moves", wave.awaitState(model.JobDone).Moves, lossEvictions)
		},
	}
}

// waveUnderSlurm is preempted by a job in a partition of higher priority.
func (s *story) waveUnderSlurm() evictable {
	m := s.startPeer(startSlurm, 4, tunedSlurm+`
		PreemptType=preempt/partition_prio
		PreemptMode=REQUEUE
		PartitionName=desk Nodes=ALL PriorityTier=2`)
	m.copyIn("wave", "job.sh")
	id := m.as(lab.Modeller, "sbatch --parsable --ntasks 4 job.sh")
	return evictable{
		rounds: m.file("rounds"),
		evict: func() {
			m.as(lab.Modeller, "srun --partition desk --ntasks 4 true")
			// A requeued job would wait for two minutes.
			m.as(lab.Root, "sleep 1; scontrol update JobId="+id+" StartTime=now")
		},
		finish: func() {
			m.as(lab.Modeller, `touch stop; until_ok '[ -z "$(squeue -h)" ]'`)
			s.contains(m.as(lab.Modeller, "scontrol show job "+id), "JobState=COMPLETED", fmt.Sprintf("Restarts=%d ", lossEvictions))
		},
	}
}

// waveUnderCondor is vacated, as by the desktop policy when the person stays.
func (s *story) waveUnderCondor() evictable {
	m := s.startPeer(startCondor, 4, tunedCondor+oneStaticSlot)
	m.copyIn("wave", "job.sh")
	m.as(lab.Modeller, condorSubmit("executable=job.sh request_cpus=4 getenv=true log=log error=errors"))
	evicted := 0
	return evictable{
		rounds: m.file("rounds"),
		evict: func() {
			evicted++
			m.as(lab.Root, fmt.Sprintf(`condor_vacate; until_ok '[ $(grep -c "Job was evicted" log) = %d ]'`, evicted))
			// Or the schedd would not ask for a host again for minutes.
			m.as(lab.Root, "sleep 1; condor_reschedule")
		},
		finish: func() {
			s.contains(m.as(lab.Modeller, "touch stop; condor_wait -wait 60 log; cat log"), "Normal termination (return value 0)")
		},
	}
}

// copyIn copies programs from the story's directory to peerDir.
func (m peerMachine) copyIn(names ...string) {
	for _, name := range names {
		m.story.must(os.WriteFile(m.file(name), []byte(m.story.Read(name)), 0o755))
	}
}
