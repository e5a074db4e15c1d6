//go:build system

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"lull/lab"
)

func printRow(name string, times []time.Duration, aim string) {
	fmt.Printf("%-32s %6.1f ms %6.1f ms  %s\n", name, inMilliseconds(lab.Median(times)), inMilliseconds(lab.Percentile(times, 95)), aim)
}

func inMilliseconds(length time.Duration) float64 { return length.Seconds() * 1000 }

// timeMove has a student visit a desk until the job has gone on elsewhere. It gives the time at which
// logind opened the session, and the pause that the job saw.
func (s solver) timeMove(desk string) (loggedIn, pause time.Duration) {
	printed := len(s.output())
	session, err := s.lab.Login(s.ctx, desk, lab.Student)
	s.must(err)
	// Asking Lull anything now would take CPU time from the move.
	s.eventually("the job to pause and go on", func() error {
		if longestPause(s.output()[printed:]) == 0 {
			return errors.New("it has printed no pause")
		}
		return nil
	})
	s.awaitRunningWithout(desk)
	s.awaitProgress()
	opened, err := strconv.ParseInt(s.root(desk, "loginctl show-session -P TimestampMonotonic "+session), 10, 64)
	s.must(err)
	s.logout(desk)
	return time.Duration(opened)*time.Microsecond - s.lab.ExtraUptime(desk), longestPause(s.output()[printed:])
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
	return j.whenCgroupSays(host, part, "frozen 1")
}

// noProcesses is what a cgroup says once the last of its processes has given up its memory.
const noProcesses = "populated 0"

func (j job) whenCgroupSays(host string, part int, event string) <-chan time.Duration {
	events, err := os.Open(j.cgroup(host, part, "cgroup.events"))
	j.must(err)
	frozenAt := make(chan time.Duration, 1)
	go func() {
		defer events.Close()
		defer close(frozenAt)
		for state := make([]byte, 256); ; {
			n, _ := events.ReadAt(state, 0)
			if n == 0 && event != noProcesses {
				j.Errorf("part %d left %s before its cgroup was seen to say %q", part, host, event)
				return
			}
			if n == 0 || strings.Contains(string(state[:n]), event) {
				frozenAt <- monotonic()
				return
			}
			// The kernel tells of no change in a cgroup that is removed at once.
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(events.Fd()), Events: unix.POLLPRI}}, 5)
		}
	}()
	return frozenAt
}

func spread(times []time.Duration) string {
	return fmt.Sprintf("%6.2f s (%.2f to %.2f)", lab.Median(times).Seconds(), slices.Min(times).Seconds(), slices.Max(times).Seconds())
}

// largestAgent gives the highest value, in MB, of a line in the agents' status files.
func (s *story) largestAgent(field string, hosts []string) (most float64) {
	for _, host := range hosts {
		var kibibytes float64
		_, err := fmt.Sscanf(s.root(host, "grep ^"+field+": /proc/$(systemctl show -P MainPID lull)/status"), field+": %f", &kibibytes)
		s.must(err)
		most = max(most, kibibytes*1024/1e6)
	}
	return most
}
