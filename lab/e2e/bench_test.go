//go:build system

package e2e

import (
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lull/lab"
	"lull/lab/programs"
)

const (
	evictions = 20
	partMiB   = 200
)

// BenchmarkEviction logs a student in on a desk that has half of a four-rank solver, again and
// again. Beside each figure is what the machine needs for the bare operation.
func BenchmarkEviction(b *testing.B) {
	s := begin(b)
	wave := s.solve(programs.Wave(), fmt.Sprintf("mpirun ./wave -m %d -s 20", partMiB/2), "-u stop", 4)
	var toFrozen, bareFreeze, pauses, bareWrite []time.Duration
	for eviction := range evictions {
		part := eviction % 2
		desk := wave.hosts()[part]
		bareFreeze = append(bareFreeze, wave.timeBareFreeze(desk, part))
		bareWrite = append(bareWrite, s.timeBareWrite())
		wave.awaitProgress()
		printed := len(wave.output())

		frozenAt := wave.whenFrozen(desk, part)
		session, err := s.lab.Login(s.ctx, desk, lab.Student)
		s.must(err)
		// Asking Lull anything now would take CPU time from the move.
		s.awaitFile("lull-"+wave.id+".out", fmt.Sprintf("round %d ", len(programs.Checksums(wave.output()))+3))
		wave.awaitRunningWithout(desk)
		wave.awaitProgress()

		opened, err := strconv.ParseInt(s.root(desk, "loginctl show-session -P TimestampMonotonic "+session), 10, 64)
		s.must(err)
		toFrozen = append(toFrozen, <-frozenAt-time.Duration(opened)*time.Microsecond+s.lab.ExtraUptime(desk))
		pauses = append(pauses, longestPause(wave.output()[printed:]))
		s.logout(desk)
	}
	s.equal("moves", wave.finish().Moves, evictions)

	fmt.Printf("\n%d evictions of a %d MiB part      median     95th   aim\n", evictions, partMiB)
	printRow("login to frozen", toFrozen, "100 ms at the 95th percentile")
	printRow("  baseline: freezing by hand", bareFreeze, "")
	printRow("pause that the job saw", pauses, "1500 ms")
	printRow("  baseline: writing and syncing", bareWrite, "")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentile(toFrozen, 95), "ms-to-frozen-p95")
	b.ReportMetric(percentile(pauses, 50), "ms-pause-median")
}

func printRow(name string, times []time.Duration, aim string) {
	fmt.Printf("%-32s %6.1f ms %6.1f ms  %s\n", name, percentile(times, 50), percentile(times, 95), aim)
}

// percentile is by nearest rank, in milliseconds.
func percentile(times []time.Duration, p float64) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return sorted[int(math.Ceil(p/100*float64(len(sorted))))-1].Seconds() * 1000
}

func longestPause(output string) (longest time.Duration) {
	for line := range strings.Lines(output) {
		var seconds float64
		if _, err := fmt.Sscanf(line, "pause %f s", &seconds); err == nil {
			longest = max(longest, time.Duration(seconds*float64(time.Second)))
		}
	}
	return longest
}

// monotonic reads the clock that logind stamps sessions with.
func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return time.Duration(now.Nano())
}

// whenFrozen gives the time at which the kernel next says that the part's last process has stopped.
func (j job) whenFrozen(host string, part int) <-chan time.Duration {
	events, err := os.Open(j.cgroup(host, part, "cgroup.events"))
	j.must(err)
	frozenAt := make(chan time.Duration, 1)
	go func() {
		defer events.Close()
		defer close(frozenAt)
		for state := make([]byte, 256); ; {
			n, _ := events.ReadAt(state, 0)
			if n == 0 {
				j.Errorf("part %d left %s without being seen frozen", part, host)
				return
			}
			if strings.Contains(string(state[:n]), "frozen 1") {
				frozenAt <- monotonic()
				return
			}
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(events.Fd()), Events: unix.POLLPRI}}, 1000)
		}
	}()
	return frozenAt
}

func (j job) timeBareFreeze(host string, part int) time.Duration {
	frozenAt, start := j.whenFrozen(host, part), monotonic()
	j.must(os.WriteFile(j.cgroup(host, part, "cgroup.freeze"), []byte("1"), 0))
	took := <-frozenAt - start
	j.must(os.WriteFile(j.cgroup(host, part, "cgroup.freeze"), []byte("0"), 0))
	return took
}

// timeBareWrite writes a part's worth of bytes to the disk that holds the lab.
func (s *story) timeBareWrite() time.Duration {
	block := make([]byte, 1<<20)
	rand.Read(block)
	file, err := os.Create(filepath.Join(s.lab.HomeDir(), "baseline"))
	s.must(err)
	defer os.Remove(file.Name())
	defer file.Close()
	start := time.Now()
	for range partMiB {
		_, err := file.Write(block)
		s.must(err)
	}
	s.must(file.Sync())
	return time.Since(start)
}
