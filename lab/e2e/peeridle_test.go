//go:build system

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"lull/lab"
)

// peerWindow makes the windows a minute in all, which is the period of condor_procd's look at processes.
const peerWindow = time.Minute / idleWindows

// BenchmarkIdlePeers is the baseline for BenchmarkIdleAgent: the daemons that a host needs to run
// the peers' jobs, while there are none.
func BenchmarkIdlePeers(b *testing.B) {
	s := begin(b)
	slurm := s.startPeer(startSlurm, 2, "").daemons("slurmd", "munged")
	condor := s.startPeer(startCondor, 2, "").daemons("condor_master", "condor_startd", "condor_procd", "condor_shared_port")
	time.Sleep(idleSettling)
	all := slices.Concat(slurm, condor)
	for range idleWindows {
		for _, d := range all {
			d.beginWindow()
		}
		time.Sleep(peerWindow)
		for _, d := range all {
			d.endWindow()
		}
	}
	slurmTotal, condorTotal := together("Slurm", slurm), together("HTCondor", condor)
	fmt.Printf("\n%d idle windows of %-17s resident  proportional  anonymous   of a core  (busiest)\n", idleWindows, peerWindow)
	for _, d := range slices.Concat([]*idleDaemon{slurmTotal}, slurm, []*idleDaemon{condorTotal}, condor) {
		fmt.Printf("%-36s %5.1f MB %10.1f MB %7.1f MB %10.4f%% %9.4f%%\n", d.name,
			lab.Median(d.resident), lab.Median(d.proportional), lab.Median(d.anonymous), lab.Median(d.percent), slices.Max(d.percent))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(lab.Median(slurmTotal.resident), "MB-Slurm")
	b.ReportMetric(lab.Median(condorTotal.resident), "MB-HTCondor")
}

func (m peerMachine) daemons(names ...string) (daemons []*idleDaemon) {
	for _, name := range names {
		// The kernel keeps 15 characters of a name.
		pid := m.as(lab.Root, fmt.Sprintf("pgrep --oldest --exact %.15s", name))
		daemons = append(daemons, &idleDaemon{story: m.story, name: "  " + name, proc: m.File("/proc/" + pid)})
	}
	return daemons
}

// together adds up the daemons' figures, window by window.
func together(name string, daemons []*idleDaemon) *idleDaemon {
	total := &idleDaemon{name: name}
	for window := range idleWindows {
		var resident, proportional, anonymous, percent float64
		for _, d := range daemons {
			resident += d.resident[window]
			proportional += d.proportional[window]
			anonymous += d.anonymous[window]
			percent += d.percent[window]
		}
		total.resident, total.proportional = append(total.resident, resident), append(total.proportional, proportional)
		total.anonymous, total.percent = append(total.anonymous, anonymous), append(total.percent, percent)
	}
	return total
}
