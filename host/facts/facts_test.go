package facts

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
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
	if facts.Cores < 1 || facts.Sockets < 1 || facts.Sockets > facts.Cores || facts.Cores > facts.Threads || facts.Threads != runtime.NumCPU() || facts.MemBytes < 64<<20 ||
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

func TestGPUsAreThoseThatCanCompute(t *testing.T) {
	root := fstest.MapFS{"usr/share/misc/pci.ids": {Data: []byte(
		"# list\n1002  AMD\n\t2204  Another maker's\n10de  NVIDIA Corporation\n# note\n\t1111  Other\n\t\t2204 0001  A board\n\t2204  GA102 [GeForce RTX 3090]\n")}}
	for slot, device := range map[string]string{
		"0000:00:02.0": "0x030000 0x8086 0x3e92", // in the processor
		"0000:01:00.0": "0x030000 0x10de 0x2204",
		"0000:01:00.1": "0x040300 0x10de 0x1aef", // its sound
		"0000:02:00.0": "0x030200 0x10de 0x9999",
		"0000:03:00.0": "0x030000 0x1a03 0x2000", // a BMC's
	} {
		for i, name := range []string{"class", "vendor", "device"} {
			root[pciDevices+"/"+slot+"/"+name] = &fstest.MapFile{Data: []byte(strings.Fields(device)[i] + "\n")}
		}
	}
	if got := strings.Join(gpus(root), "; "); got != "NVIDIA GA102 [GeForce RTX 3090]; NVIDIA 10de:9999" {
		t.Errorf("got %s", got)
	}
}

func TestACoarseAmountIsNeverOverstatedAndComesToRest(t *testing.T) {
	const unit = 256 << 20
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1") // it is a number
	}
	rapid.Check(t, func(t *rapid.T) {
		level := rapid.Int64Range(unit, 1<<42).Draw(t, "level")
		shown, changes := Coarse(rapid.Int64Range(0, 1<<42).Draw(t, "shown"), level, unit), 0
		for _, wobble := range rapid.SliceOfN(rapid.Int64Range(-unit/4, unit/4), 20, 20).Draw(t, "wobbles") {
			measured := level + wobble
			next := Coarse(shown, measured, unit)
			if next > measured || next < measured-max(3*unit, measured/10) {
				t.Fatalf("%d is shown for %d", next, measured)
			}
			if next != shown {
				shown, changes = next, changes+1
			}
		}
		if changes > 1 {
			t.Fatalf("it changed %d times", changes)
		}
	})
}

func TestSpeedIsMeasuredUnlessSomeoneComes(t *testing.T) {
	if speed, err := MeasureSpeed(t.Context()); err != nil || speed < speedStep || speed%speedStep != 0 {
		t.Errorf("got %d, %v", speed, err)
	}
	interrupted, stop := context.WithCancel(t.Context())
	stop()
	if speed, err := MeasureSpeed(interrupted); err == nil {
		t.Errorf("got %d", speed)
	}
}

func BenchmarkSpeed(b *testing.B) {
	var speed int
	for b.Loop() {
		speed, _ = MeasureSpeed(b.Context())
	}
	b.ReportMetric(float64(speed), "speed")
}
