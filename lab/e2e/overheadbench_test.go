//go:build system

package e2e

import (
	"flag"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

var overheadScale = flag.Float64("overhead.scale", 1, "how many pairs of runs BenchmarkOverhead makes, as a multiple of the usual number")

const (
	// pinned gives each rank a real core. Open MPI would give each host's first rank the same one, since the hosts share a machine.
	pinned = `exec taskset -c "$(lscpu -p=CORE,CPU | sed -n "s/^$OMPI_COMM_WORLD_RANK,//p" | head -1)" "$@"`
	// plainMpirun leaves all but the binding and the choice of TCP and shared memory to Open MPI.
	plainMpirun = "mpirun --bind-to none --mca pml ob1 --prtemca plm_ssh_agent 'ssh -F ssh_config' --host "

	// The first second or so is not timed. In it the agents still record the start, which a long job pays for once.
	haloCommand = "./halo 2048 200 150"
	// hpcc's other tests cannot be left out, and take twice as long from an order of 1449.
	hplOrder, hplSolves = 1440, 10
	// fewestPairs is the least that gives an interval of 95%.
	fewestPairs = 6
)

// A layout is the host of each of two ranks.
type layout []string

// BenchmarkOverhead runs MPI programs by turns in pods and under a plain mpirun, on the same hosts and cores.
func BenchmarkOverhead(b *testing.B) {
	s := begin(b)
	apart, together := layout{"desk1", "desk2"}, layout{"desk1", "desk1"}
	s.must(programs.Halo().Build(s.ctx, s.Workspace))
	s.must(programs.PingPong().Build(s.ctx, s.Workspace))
	s.write("pinned", pinned)
	s.run("sh", "-c", fmt.Sprintf(`sed -E 's/^1( +# of problems)/%d\1/; s/^1000 +Ns/%s Ns/; s/^2( +Ps)/1\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt`,
		hplSolves, strings.Repeat(fmt.Sprint(hplOrder, " "), hplSolves)))
	s.serveSSH(apart[1])

	fmt.Printf("\n%-24s %5s %9s %9s %9s  %s\n", "two ranks", "pairs", "plain", "in pods", "slower by", "95% interval (aim: 2%)")
	b.Run("Halo", func(b *testing.B) {
		s := s.within(b)
		s.compareHalo("halo, two hosts", apart, 36)
		s.compareHalo("halo, one host", together, 16)
	})
	b.Run("HPL", func(b *testing.B) {
		s := s.within(b)
		printOverhead(b, "HPL, two hosts", inPairs(13, s.timeHPL(s.plainly(apart)), s.timeHPL(s.inPods(apart))))
	})
	b.Run("Link", func(b *testing.B) { s.within(b).compareLinks(apart) })
}

// within gives the story to a part of its benchmark.
func (s story) within(b *testing.B) *story {
	b.ReportMetric(0, "ns/op")
	s.TB = b
	return &s
}

// serveSSH lets mpirun reach a host with no login session, which would keep the pods away for a while.
func (s *story) serveSSH(host string) {
	s.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
	s.write("ssh_config", fmt.Sprintf("Port 2222\nIdentityFile %s/key\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n", s.Path()))
	s.inBackground(lab.Modeller, host, fmt.Sprintf(
		"exec /usr/sbin/sshd -D -f /dev/null -p 2222 -h %[1]s/key -o AuthorizedKeysFile=%[1]s/key.pub -o StrictModes=no -o PidFile=none", s.Path()))
	s.eventually("sshd on "+host, func() error {
		_, err := s.Run(s.ctx, "ssh", "-F", "ssh_config", host, "true")
		return err
	})
}

// A launch runs a command as two ranks, and gives its output.
type launch func(command string) string

func (s *story) plainly(hosts layout) launch {
	return func(command string) string {
		return s.as(lab.Modeller, hosts[0], fmt.Sprintf("cd %s; %s%s sh pinned %s", s.Path(), plainMpirun, strings.Join(hosts, ","), command))
	}
}

func (s *story) inPods(hosts layout) launch {
	return func(command string) string { return s.submitRanks(hosts, command).quietOutput() }
}

func (s *story) submitRanks(hosts layout, command string, options ...string) job {
	used := len(slices.Compact(slices.Clone(hosts)))
	where := fmt.Sprintf("name in [%q, %q]", hosts[0], hosts[1])
	return s.script("mpirun sh pinned "+command, append(options, "--ranks", "2", "--hosts", fmt.Sprint(used), "--prefers", where)...)
}

// quietOutput waits for the job to succeed. Asking again and again would take CPU time from it.
func (j job) quietOutput() string {
	j.run("lull", "wait", j.id)
	j.awaitState(model.JobDone)
	j.must(j.lab.WaitFree(j.ctx))
	return j.output()
}

// pairs holds a figure of each plain run, and of the run in pods that was next to it.
type pairs struct{ plain, pods []float64 }

// inPairs has each side go first in every other pair, so that a drift favours neither.
func inPairs(usual int, plain, pods func() float64) (p pairs) {
	for pair := range max(int(float64(usual)**overheadScale), fewestPairs) {
		if pair%2 == 0 {
			p.plain = append(p.plain, plain())
		}
		p.pods = append(p.pods, pods())
		if pair%2 == 1 {
			p.plain = append(p.plain, plain())
		}
	}
	return p
}

// medianInterval is the sign test's, which assumes nothing of how the values are spread.
func medianInterval(values []float64) (low, high float64) {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	// The median is below sorted[i] if at most i values are, which goes by the toss of a coin for each.
	exactly := math.Pow(0.5, float64(n))
	for i, atMost := 0, exactly; atMost <= 0.025; i++ {
		low, high = sorted[i], sorted[n-1-i]
		exactly *= float64(n-i) / float64(i+1)
		atMost += exactly
	}
	return low, high
}

func printOverhead(b testing.TB, name string, seconds pairs) {
	var percents []float64
	for i, plain := range seconds.plain {
		percents = append(percents, 100*(seconds.pods[i]/plain-1))
	}
	low, high := medianInterval(percents)
	fmt.Printf("%-24s %5d %7.3f s %7.3f s %+8.1f%%  %+.1f%% to %+.1f%%\n",
		name, len(percents), lab.Median(seconds.plain), lab.Median(seconds.pods), lab.Median(percents), low, high)
	b.(*testing.B).ReportMetric(lab.Median(percents), "%-"+strings.NewReplacer(", ", "-", " ", "-").Replace(name))
}

func (s *story) compareHalo(name string, hosts layout, usual int) {
	var want string
	var swaps []float64
	timed := func(run launch, noteSwaps bool) func() float64 {
		return func() float64 {
			output := run(haloCommand) + "\n"
			seconds, sums := s.figures(output, `seconds (\S+)`, 1)[0], fmt.Sprint(programs.Checksums(output))
			if want == "" {
				want = sums
			}
			s.equal("checksum", sums, want)
			if noteSwaps {
				swaps = append(swaps, 100*s.figures(output, `swapping (\S+) checksum`, 1)[0]/seconds)
			}
			return seconds
		}
	}
	printOverhead(s.TB, name, inPairs(usual, timed(s.plainly(hosts), true), timed(s.inPods(hosts), false)))
	fmt.Printf("  a plain run spends %.1f%% of its time on swaps\n", lab.Median(swaps))
}

// timeHPL goes by the rate that HPL gives for each solve, which has more digits than its time.
func (s *story) timeHPL(run launch) func() float64 {
	return func() float64 {
		s.run("rm", "-f", "hpccoutf.txt")
		run("hpcc")
		report := s.Read("hpccoutf.txt")
		s.contains(report, "\nSuccess=1\n", "\nCommWorldProcs=2\n", fmt.Sprintf(" %d tests completed and passed residual checks", hplSolves))
		gigaflops := lab.Median(s.figures(report, fmt.Sprintf(`(?m)^WR\w+ +%d .* (\S+)$`, hplOrder), hplSolves))
		return (2.0/3*hplOrder + 1.5) * hplOrder * hplOrder / 1e9 / gigaflops
	}
}

// compareLinks has each job in pods measure again after its second part has moved.
func (s *story) compareLinks(hosts layout) {
	const runs = 5
	var plain, before, after string
	for range runs {
		plain += s.plainly(hosts)("./pingpong") + "\n"
		s.run("rm", "-f", "moved")
		j := s.submitRanks(hosts, "./pingpong moved")
		first := s.awaitLine(s.File("lull-" + j.id + ".out"))
		left := j.hosts()[1]
		s.login(left)
		j.awaitRunningWithout(left)
		s.write("moved", "")
		s.run("lull", "wait", j.id)
		before, after = before+first, after+strings.TrimPrefix(j.output(), first)
		s.logout(left)
		s.must(s.lab.WaitFree(s.ctx))
	}
	fmt.Printf("\n%-24s %9s %12s\n", fmt.Sprintf("two hosts, %d runs", runs), "latency", "bandwidth")
	for _, row := range [][2]string{{"plain", plain}, {"in pods", before}, {"in pods, after a move", after}} {
		fmt.Printf("%-24s %6.1f us %7.0f MB/s\n", row[0],
			lab.Median(s.figures(row[1], `latency (\S+)`, runs)), lab.Median(s.figures(row[1], `bandwidth (\S+)`, runs)))
	}
}

// figures gives the number in each match of a pattern, of which there must be so many.
func (s *story) figures(text, pattern string, want int) (numbers []float64) {
	s.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		number, err := strconv.ParseFloat(match[1], 64)
		s.must(err)
		numbers = append(numbers, number)
	}
	if len(numbers) != want {
		s.Fatalf("want %d of %q in:\n%s", want, pattern, text)
	}
	return numbers
}
