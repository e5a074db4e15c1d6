package facts

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

func TestReadAgreesWithTheKernel(t *testing.T) {
	facts, err := Read()
	if err != nil {
		t.Fatal(err)
	}
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	if err != nil {
		t.Fatal(err)
	}
	if facts.Cores < 1 || facts.Cores > runtime.NumCPU() || facts.MemBytes < 64<<20 ||
		facts.CPUModel == "" || facts.CPU == "" || facts.Kernel != strings.TrimSpace(string(release)) {
		t.Errorf("got %+v", facts)
	}
}

func TestCoresArePhysicalAndAllowed(t *testing.T) {
	// Two cores with two threads each, and two with one.
	cpus := fstest.MapFS{}
	for cpu, threads := range []string{"0,2", "1,3", "0,2", "1,3", "4", "5"} {
		cpus[fmt.Sprintf("cpu%d/topology/thread_siblings_list", cpu)] = &fstest.MapFile{Data: []byte(threads + "\n")}
	}
	for want, cpuset := range map[int][]int{4: {0, 1, 2, 3, 4, 5}, 1: {0, 2}, 2: {3, 5}} {
		var allowed unix.CPUSet
		for _, cpu := range cpuset {
			allowed.Set(cpu)
		}
		if got, err := distinct(cpus, allowed, coreFile); err != nil || got != want {
			t.Errorf("CPUs %v: got %d, %v; want %d", cpuset, got, err, want)
		}
	}
}
