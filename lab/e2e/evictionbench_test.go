//go:build system

package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lull/lab"
)

const evictions = 40

// BenchmarkEviction has a student take a desk that has half of a four-rank solver, again and again.
func BenchmarkEviction(b *testing.B) {
	b.Run("login", func(b *testing.B) {
		s := begin(b)
		s.configure(brisk, s.lab.Hosts()...)
		wave := s.solveWave()
		wave.timeEvictions(b, "login", func(desk string) time.Duration {
			loggedIn, _ := wave.timeMove(desk)
			return loggedIn
		})
	})
	b.Run("key", func(b *testing.B) {
		s := begin(b)
		keyboards := map[string]*os.File{}
		for _, desk := range s.lab.Desks() {
			keyboards[desk] = s.plugKeyboardIn(desk)
		}
		s.configure(brisk+"idle_after: 2s\n", s.lab.Hosts()...)
		s.login(s.lab.Desks()...)
		wave := s.solveWave()
		wave.timeEvictions(b, "key", func(desk string) time.Duration {
			pressed := monotonic()
			s.must(pressKey(keyboards[desk]))
			// Asking Lull anything now would take CPU time from the agent.
			time.Sleep(200 * time.Millisecond)
			wave.awaitRunningWithout(desk)
			return pressed
		})
	})
}

// timeEvictions has evict give the time of its event, once the job has left that desk.
func (s solver) timeEvictions(b *testing.B, event string, evict func(desk string) time.Duration) {
	var toFrozen, bareFreeze []time.Duration
	for eviction := range evictions {
		part := eviction % 2
		desk := s.hosts()[part]
		bareFreeze = append(bareFreeze, s.timeBareFreeze(desk, part))
		s.awaitProgress()
		frozenAt := s.whenFrozen(desk, part)
		at := evict(desk)
		toFrozen = append(toFrozen, <-frozenAt-at)
		s.awaitProgress()
	}
	s.equal("moves", s.finish().Moves, evictions)
	fmt.Printf("\n%d evictions                        median     95th   aim\n", evictions)
	printRow(event+" to frozen", toFrozen, "50 ms at the 95th percentile")
	printRow("  baseline: freezing by hand", bareFreeze, "")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(inMilliseconds(lab.Percentile(toFrozen, 95)), "ms-to-frozen-p95")
}

func (j job) timeBareFreeze(host string, part int) time.Duration {
	frozenAt, start := j.whenFrozen(host, part), monotonic()
	j.must(os.WriteFile(j.cgroup(host, part, "cgroup.freeze"), []byte("1"), 0))
	took := <-frozenAt - start
	j.must(os.WriteFile(j.cgroup(host, part, "cgroup.freeze"), []byte("0"), 0))
	return took
}

// plugKeyboardIn gives a desk a pipe in place of a keyboard, since a lab's kernel may have no uinput.
func (s *story) plugKeyboardIn(desk string) *os.File {
	inside := filepath.Join(s.Path(), "keyboard-"+desk)
	s.run("mkfifo", inside)
	keyboard, err := os.OpenFile(filepath.Join(s.lab.HomeDir(), strings.TrimPrefix(inside, "/home/")), os.O_RDWR, 0)
	s.must(err)
	s.Cleanup(func() { keyboard.Close() })
	s.undo(desk, "rm -r /dev/input; umount /sys/class/input")
	s.root(desk, `mount -t tmpfs tmpfs /sys/class/input; mkdir -p /dev/input /sys/class/input/event0/device/capabilities
		cd /sys/class/input/event0/device; echo 0 >properties; echo 0 >capabilities/rel; echo fffe >capabilities/key
		ln -s `+inside+` /dev/input/event0`)
	return keyboard
}

func pressKey(keyboard *os.File) error {
	type inputEvent struct {
		At         unix.Timeval
		Type, Code uint16
		Value      int32
	}
	return binary.Write(keyboard, binary.NativeEndian, []inputEvent{{Type: unix.EV_KEY, Code: 1, Value: 1}, {Type: unix.EV_SYN}})
}
