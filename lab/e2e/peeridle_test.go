//go:build system

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/lab"
)

const (
	peerWindows  = 3
	peerWindow   = 15 * time.Second
	peerSettling = 10 * time.Second
)

// A peerDaemon is a process of a peer, and what it used in each window.
type peerDaemon struct {
	name, proc string
	uses       []daemonUse
}

// A daemonUse is in MB, and in percent of a core.
type daemonUse struct{ rss, pss, cpu float64 }

// BenchmarkIdlePeers measures the daemons that a host needs to run the peers' jobs, while there are none.
func BenchmarkIdlePeers(b *testing.B) {
	s := begin(b)
	condor := s.startPeer(startCondor, 2, "").daemons("condor_master", "condor_startd", "condor_procd", "condor_shared_port")
	slurm := s.startPeer(startSlurm, 2, "").daemons("slurmd", "munged")
	time.Sleep(peerSettling)
	for range peerWindows {
		s.watchDaemons(slices.Concat(slurm, condor))
	}
	fmt.Printf("\n%-32s %9s %9s %10s\n", fmt.Sprintf("idle, median of %d times %s", peerWindows, peerWindow), "RSS", "PSS", "of a core")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(printDaemons("Slurm", slurm).rss, "MB-Slurm")
	b.ReportMetric(printDaemons("HTCondor", condor).rss, "MB-HTCondor")
}

func (m peerMachine) daemons(names ...string) (daemons []*peerDaemon) {
	for _, name := range names {
		// The kernel keeps 15 characters of a name.
		pid := m.as(lab.Root, fmt.Sprintf("pgrep --oldest --exact %.15s", name))
		daemons = append(daemons, &peerDaemon{name: name, proc: m.File("/proc/" + pid)})
	}
	return daemons
}

// watchDaemons adds a window to each daemon's uses.
func (s *story) watchDaemons(daemons []*peerDaemon) {
	var before []time.Duration
	for _, d := range daemons {
		before = append(before, s.daemonCPU(d))
	}
	time.Sleep(peerWindow)
	for i, d := range daemons {
		cpu := 100 * (s.daemonCPU(d) - before[i]).Seconds() / peerWindow.Seconds()
		d.uses = append(d.uses, daemonUse{s.daemonMB(d, "Rss"), s.daemonMB(d, "Pss"), cpu})
	}
}

func (s *story) daemonCPU(d *peerDaemon) (sum time.Duration) {
	threads, err := filepath.Glob(d.proc + "/task/*/schedstat")
	s.must(err)
	for _, thread := range threads {
		// A thread may have just ended.
		if text, err := os.ReadFile(thread); err == nil {
			var ran time.Duration
			_, err := fmt.Sscan(string(text), &ran)
			s.must(err)
			sum += ran
		}
	}
	return sum
}

func (s *story) daemonMB(d *peerDaemon, field string) float64 {
	text, err := os.ReadFile(d.proc + "/smaps_rollup")
	s.must(err)
	_, rest, _ := strings.Cut(string(text), "\n"+field+":")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	s.must(err)
	return kibibytes * 1024 / 1e6
}

// printDaemons prints a peer's total, which it returns, and then each daemon's share.
func printDaemons(peer string, daemons []*peerDaemon) daemonUse {
	totals := make([]daemonUse, peerWindows)
	for _, d := range daemons {
		for i, use := range d.uses {
			totals[i] = daemonUse{totals[i].rss + use.rss, totals[i].pss + use.pss, totals[i].cpu + use.cpu}
		}
	}
	total := printMedianUse(peer, totals)
	for _, d := range daemons {
		printMedianUse("  "+d.name, d.uses)
	}
	return total
}

func printMedianUse(name string, uses []daemonUse) daemonUse {
	var rss, pss, cpu []float64
	for _, use := range uses {
		rss, pss, cpu = append(rss, use.rss), append(pss, use.pss), append(cpu, use.cpu)
	}
	middle := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	use := daemonUse{middle(rss), middle(pss), middle(cpu)}
	fmt.Printf("%-32s %6.1f MB %6.1f MB %9.4f%%\n", name, use.rss, use.pss, use.cpu)
	return use
}
