//go:build system

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lull/lab"
)

const keystrokes = 7

// desktopPolicy leaves HTCondor's answer to a key as it is. It ignores the load, which is the whole
// lab's, and resumes a job without the policy's 10 s of suspension at the least.
const desktopPolicy = oneStaticSlot + `
	use POLICY : Desktop
	BackgroundLoad = 1000
	HighLoad = 1000
	CONTINUE = KeyboardIdle > $(ContinueIdleTime)
`

// BenchmarkDesktopPolicy is the baseline for BenchmarkEviction's time to frozen.
func BenchmarkDesktopPolicy(b *testing.B) {
	for _, setting := range []struct {
		name, settings string
		polling        time.Duration
	}{
		{"HTCondor", "", 5 * time.Second},
		{"HTCondor tuned", "POLLING_INTERVAL = 1", time.Second},
	} {
		b.Run(setting.name, func(b *testing.B) {
			times := begin(b).timeDesktopPolicy(setting.settings, setting.polling)
			fmt.Printf("\n%-32s %9s %9s\n", fmt.Sprintf("key to stopped, %d times", keystrokes), "median", "95th")
			printRow(setting.name, times, "")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(inMilliseconds(lab.Median(times)), "ms-to-stopped-median")
			b.ReportMetric(inMilliseconds(lab.Percentile(times, 95)), "ms-to-stopped-p95")
		})
	}
}

// timeDesktopPolicy gives the times from a key on the console until every process of an HTCondor
// job has stopped. The keys are spread evenly over the startd's period of polling.
func (s *story) timeDesktopPolicy(settings string, polling time.Duration) (times []time.Duration) {
	m := s.bootPeerMachine()
	console := m.openConsole()
	console.leave()
	m.as(lab.Root, peerSetup(startCondor, 1, desktopPolicy+settings))
	// Sleeping processes leave the cores to HTCondor.
	m.as(lab.Modeller, `echo 'for _ in 1 2 3 4; do /bin/sleep 600 & pids="$pids $!"; done; echo $$ $pids; wait' >job`)
	m.as(lab.Modeller, condorSubmit("executable=/bin/sh arguments=job output=pids"))
	job := strings.Fields(s.awaitLine(m.file("pids")))

	// The first key only finds the moment of a poll. A job also resumes at one.
	for key := -1; key < keystrokes; key++ {
		time.Sleep(max(polling*time.Duration(2*key+1)/(2*keystrokes), 0))
		if stopped := m.countStopped(job); stopped != 0 {
			s.Fatalf("%d processes were stopped before the key", stopped)
		}
		pressed := time.Now()
		console.press()
		m.awaitStopped(job, len(job))
		times = append(times, time.Since(pressed))
		console.leave()
		m.awaitStopped(job, 0)
	}
	return times[1:]
}

// A console is a real terminal at a peer's /dev/console, whose access time condor_startd reads.
type console struct {
	story            *story
	keyboard, reader *os.File
}

func (m peerMachine) openConsole() console {
	s := m.story
	open := func(path string) *os.File {
		file, err := os.OpenFile(m.File(path), os.O_RDWR|unix.O_NOCTTY, 0)
		s.must(err)
		s.Cleanup(func() { file.Close() })
		return file
	}
	keyboard := open("/dev/pts/ptmx")
	s.must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	// The machine's first terminal has the number 0.
	m.as(lab.Root, "ln -sf pts/0 /dev/console")
	return console{s, keyboard, open("/dev/console")}
}

// press types a key and reads it, as a shell would, at which the kernel sets the access time.
func (c console) press() {
	_, err := c.keyboard.WriteString("\n")
	c.story.must(err)
	_, err = c.reader.Read(make([]byte, 1))
	c.story.must(err)
}

// leave makes the last key an hour old, in place of waiting out the policy's idle times.
func (c console) leave() {
	c.story.must(os.Chtimes(c.reader.Name(), time.Now().Add(-time.Hour), time.Time{}))
}

func (m peerMachine) countStopped(pids []string) (stopped int) {
	for _, pid := range pids {
		stat, err := os.ReadFile(m.File("/proc/" + pid + "/stat"))
		m.story.must(err)
		stopped += strings.Count(string(stat), ") T ")
	}
	return stopped
}

// awaitStopped looks far more often than story.eventually.
func (m peerMachine) awaitStopped(pids []string, want int) {
	for began := time.Now(); m.countStopped(pids) != want; time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > patience {
			m.story.Fatalf("%d processes of the job are stopped, not %d", m.countStopped(pids), want)
		}
	}
}
