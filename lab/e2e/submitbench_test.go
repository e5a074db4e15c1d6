//go:build system

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lull/lab"
	"lull/model"
)

const (
	submissions = 15
	// readClock is the whole job.
	readClock = "/bin/date +%s%N"
)

// BenchmarkSubmit times a job on an idle system, from just before the command that submits it
// until its first command reads the clock.
func BenchmarkSubmit(b *testing.B) {
	b.Run("Lull", func(b *testing.B) {
		s := begin(b)
		var direct []time.Duration
		for range submissions {
			direct = append(direct, s.timeDirectStart())
		}
		one := whenWarm(submissions, time.Second/2, time.Second, func() time.Duration { return s.timeSubmission(1) })
		four := whenWarm(submissions, time.Second/2, time.Second, func() time.Duration { return s.timeSubmission(4) })
		printSubmitHeading(submissions)
		printRow("Lull, 1 host", one, "ahead of the peers")
		printRow("Lull, 4 hosts", four, "200 ms")
		printRow("  baseline: started directly", direct, "")
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(inMilliseconds(lab.Median(one)), "ms-1-host")
		b.ReportMetric(inMilliseconds(lab.Median(four)), "ms-4-hosts")
	})
	for _, p := range peerSubmissions() {
		b.Run(p.name, func(b *testing.B) { benchmarkPeerSubmission(b, p) })
	}
}

func printSubmitHeading(runs int) {
	fmt.Printf("\n%-32s %9s %9s  aim\n", fmt.Sprintf("submit to running, %d times", runs), "median", "95th")
}

// whenWarm discards a first run. Before each of the others it rests, and then waits for a growing
// share of period, so that they do not keep step with a scheduler's timers.
func whenWarm(runs int, rest, period time.Duration, measure func() time.Duration) (times []time.Duration) {
	measure()
	for run := range runs {
		time.Sleep(rest + period*time.Duration(run)/time.Duration(runs))
		times = append(times, measure())
	}
	return times
}

func (s *story) timeDirectStart() time.Duration {
	began, ran, _ := strings.Cut(s.run("sh", "-ec", readClock+"; "+readClock+"; :"), "\n")
	return s.between(began, ran)
}

func (s *story) timeSubmission(hosts int) time.Duration {
	line := fmt.Sprintf("cd %s; %s; lull submit --ranks %d --hosts %[3]d -- %[2]s", s.Path(), readClock, hosts)
	began, id, _ := strings.Cut(s.as(lab.Modeller, lab.Head, line), "\n")
	// Asking Lull anything before the job has run would take CPU time from it.
	took := s.between(began, s.awaitLine(s.File("lull-"+id+".out")))
	used := hostsOf(job{s, id}.awaitState(model.JobDone))
	s.equal("hosts", len(slices.Compact(slices.Sorted(slices.Values(used)))), hosts)
	s.must(s.lab.WaitFree(s.ctx))
	return took
}

// awaitLine gives the content of a file on this machine, once that ends a line.
func (s *story) awaitLine(path string) string {
	s.Helper()
	var text []byte
	s.eventually(path, func() (err error) {
		if text, err = os.ReadFile(path); err == nil && !strings.HasSuffix(string(text), "\n") {
			err = fmt.Errorf("it has %q", text)
		}
		return err
	})
	return string(text)
}

// between gives the time from one output of readClock to another.
func (s *story) between(earlier, later string) time.Duration {
	s.Helper()
	from, err := strconv.ParseInt(strings.TrimSpace(earlier), 10, 64)
	s.must(err)
	to, err := strconv.ParseInt(strings.TrimSpace(later), 10, 64)
	s.must(err)
	return time.Duration(to - from)
}
