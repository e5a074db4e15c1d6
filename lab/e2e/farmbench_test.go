//go:build system

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"lull/lab"
	"lull/model"
)

var (
	farmRuns  = flag.Int("farm.runs", 3, "how often the benchmarks of farms repeat each figure")
	farmScale = flag.Float64("farm.scale", 1, "the fraction of their tasks that they run")
)

func scaled(tasks int) int { return max(int(float64(tasks)**farmScale), 2) }

// timeOn times a line of shell on the host itself, as the modeller in the story's directory. The line's output is in "said".
func (s *story) timeOn(host, line string) time.Duration {
	s.Helper()
	var took time.Duration
	_, err := fmt.Sscan(s.as(lab.Modeller, host, "cd "+s.Path()+"; began=$(date +%s%N); "+line+" >said; echo $(($(date +%s%N) - began))"), &took)
	s.must(err)
	return took
}

func (s *story) saidFarm() job {
	id, _, _ := strings.Cut(s.Read("said"), "\n")
	return job{s, id}
}

func (j job) requireAllDone(tasks int) (summary model.FarmSummary) {
	j.Helper()
	j.must(json.Unmarshal([]byte(j.run("lull", "tasks", j.id, "--summary", "--json")), &summary))
	if summary.States[model.TaskDone] != tasks {
		j.Fatalf("of %d tasks, farm %s has %v", tasks, j.id, summary.States)
	}
	return summary
}

// BenchmarkFarmRate runs /bin/true in as many slots as the machine has cores, from submitting to the end.
func BenchmarkFarmRate(b *testing.B) {
	s := begin(b)
	slots := min(runtime.NumCPU(), 2*len(s.lab.Desks()))
	many, fewer := scaled(20_000), scaled(5000)
	s.write("many", strings.Repeat("/bin/true\n", many))
	s.write("fewer", strings.Repeat("/bin/true\n", fewer))
	xargs, farm := fmt.Sprintf("xargs -P %d -I LINE -a many ", slots), fmt.Sprintf("lull farm --wait --max-workers %d ", slots)
	rows := []struct {
		name, line string
		tasks      int
		times      []time.Duration
	}{
		{name: "xargs", line: xargs + "/bin/true", tasks: many},
		{name: "xargs, with a shell", line: xargs + "/bin/sh -c LINE", tasks: many},
		{name: "Lull, repeatable", line: farm + "--repeatable many", tasks: many},
		{name: "Lull, by default", line: farm + "fewer", tasks: fewer},
	}
	// In turns, so that a slow spell of the machine falls on all alike.
	for range *farmRuns {
		for i, row := range rows {
			if rows[i].times = append(row.times, s.timeOn(lab.Head, row.line)); strings.HasPrefix(row.line, farm) {
				s.saidFarm().requireAllDone(row.tasks)
			}
		}
	}
	rate := func(tasks int, times []time.Duration) float64 { return float64(tasks) / lab.Median(times).Seconds() }
	baseline := rate(many, rows[0].times)
	report := func(name string, tasks int, times []time.Duration, version string) {
		fmt.Printf("%-22s %6d %9.1f %7.1f%%  %s  %s\n", name, tasks, rate(tasks, times), 100*rate(tasks, times)/baseline, spread(times), version)
	}
	fmt.Printf("\n/bin/true in %d slots    tasks  a second  of xargs  median of %d\n", slots, *farmRuns)
	for _, row := range rows {
		report(row.name, row.tasks, row.times, "")
	}
	for _, p := range peers() {
		version, times := s.timePeer(p, slots, scaled(p.tasks))
		report(p.name, scaled(p.tasks), times, version)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*rate(many, rows[2].times)/baseline, "%-of-xargs")
}

func (s *story) timePeer(p peer, slots, tasks int) (version string, times []time.Duration) {
	said, err := schedulers().Run(s.ctx, os.Stderr, s.TempDir(), p.script(slots, tasks, *farmRuns))
	s.must(err)
	for line := range strings.Lines(said) {
		var took time.Duration
		var succeeded int
		if text, found := strings.CutPrefix(line, "version "); found {
			version = strings.TrimSpace(text)
		} else if _, err := fmt.Sscanf(line, "run %d %d", &took, &succeeded); err == nil && succeeded == tasks {
			times = append(times, took)
		}
	}
	if len(times) != *farmRuns {
		s.Fatalf("%s did not run all of %d tasks each time:\n%s", p.name, tasks, said)
	}
	return version, times
}

// BenchmarkFarmOfAMillion submits unlike tasks to agents that have just started, and reads their memory once some have run.
func BenchmarkFarmOfAMillion(b *testing.B) {
	s := begin(b)
	tasks := scaled(1_000_000)
	s.run("sh", "-c", fmt.Sprintf("seq -f '/bin/true --seed %%.0f --input ocean.nc' %d >tasks", tasks))
	var times []time.Duration
	var idle, peak, held []float64
	for range *farmRuns {
		for _, host := range s.lab.Hosts() {
			s.root(host, "systemctl restart lull")
		}
		s.must(s.lab.WaitFree(s.ctx))
		idle = append(idle, s.largestAgent("VmRSS", s.lab.Hosts()))
		times = append(times, s.timeOn(lab.Head, "lull farm --repeatable tasks"))
		farm := s.saidFarm()
		s.equal("tasks", farm.awaitMoreDone(tasks/500).Tasks.Total, tasks)
		peak, held = append(peak, s.largestAgent("VmHWM", s.lab.Hosts())), append(held, s.largestAgent("VmRSS", s.lab.Hosts()))
		s.run("lull", "cancel", farm.id)
		farm.awaitState(model.JobCancelled)
	}
	fmt.Printf("\na farm of %d tasks is accepted in %s\n", tasks, spread(times))
	fmt.Printf("the largest agent has %.0f MB before, %.0f MB at its peak, and %.0f MB while the farm runs; aim: 300 MB\n",
		lab.Median(idle), lab.Median(peak), lab.Median(held))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(lab.Median(peak), "MB-peak")
}

// steps takes 50 steps of a millisecond. It sleeps through each, so that every slot of the lab is as
// good as a core, and a host that is seldom let run gets through few of them.
// It prints its seconds if it was slow.
const steps = `#include <stdio.h>
#include <time.h>
#include <unistd.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
int main(void) {
	double began = now();
	for (int i = 0; i < 50; i++) usleep(1000);
	if (now() - began > 0.5) printf("%f\n", now() - began);
}
`

// BenchmarkFarmWithASlowHost throttles one desk from when every slot has a worker.
func BenchmarkFarmWithASlowHost(b *testing.B) {
	for _, period := range []time.Duration{100 * time.Millisecond, time.Second} {
		b.Run(period.String(), func(b *testing.B) { benchmarkSlowHost(b, period) })
	}
}

// benchmarkSlowHost lets the desk run for a millisecond in each period.
func benchmarkSlowHost(b *testing.B, period time.Duration) {
	s := begin(b)
	tasks := scaled(1000)
	s.write("steps.c", steps)
	s.run("gcc", "-O", "-o", "steps", "steps.c")
	s.write("tasks", strings.Repeat("./steps\n", tasks))
	times := map[string][]time.Duration{}
	var slowest float64
	for range *farmRuns {
		for _, option := range []string{"--no-backups", ""} {
			began := time.Now()
			farm := job{s, s.run("sh", "-c", "lull farm --repeatable "+option+" tasks")}
			farm.awaitWorkers(2 * len(s.lab.Desks()))
			restore := s.throttle(s.lab.Desks()[0], time.Millisecond, period)
			s.run("lull", "wait", farm.id)
			times[option] = append(times[option], time.Since(began))
			restore()
			summary := farm.requireAllDone(tasks)
			for word := range strings.FieldsSeq(farm.output()) {
				seconds, err := strconv.ParseFloat(word, 64)
				s.must(err)
				slowest = max(slowest, seconds)
			}
			b.Logf("%q: %d backups, of which %d won", option, summary.Backups, summary.BackupsWon)
		}
	}
	sooner := 100 * (1 - lab.Median(times[""]).Seconds()/lab.Median(times["--no-backups"]).Seconds())
	fmt.Printf("\n%d tasks of 50 ms, with one desk of %d running for 1 ms in every %s: a task there took up to %.1f s\n", tasks, len(s.lab.Desks()), period, slowest)
	fmt.Printf("without backups %s\nwith backups    %s  %.0f%% sooner; aim: 30%%\n", spread(times["--no-backups"]), spread(times[""]), sooner)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(sooner, "%-sooner")
}

// throttle slows a desk's jobs until the result is called, or the story ends.
func (s *story) throttle(desk string, running, period time.Duration) (restore func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	ended := make(chan error, 1)
	go func() {
		defer close(ended)
		ended <- s.lab.Throttle(ctx, desk, running, period)
	}()
	restore = func() {
		cancel()
		s.must(<-ended)
	}
	s.Cleanup(restore)
	return restore
}
