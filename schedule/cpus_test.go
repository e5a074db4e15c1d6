package schedule_test

import (
	"os"
	"strings"
	"testing"

	"lull/model"
)

// cpuOf gives the fact CPU of a real generation.
func cpuOf(t *testing.T, generation string) string {
	table, err := os.ReadFile("../model/cpu/testdata/cpus.txt")
	_, rest, found := strings.Cut(string(table), "\n"+generation+" ")
	if err != nil || !found {
		t.Fatalf("no %s: %v", generation, err)
	}
	fact, _, _ := strings.Cut(rest, "\n")
	return fact
}

func TestACPULevelWidensWhereAPartGoesAndNarrowsWhereItStarts(t *testing.T) {
	for level, want := range map[string]string{"": "-:1", "x86-64-v2": "desk1:1", "x86-64-v3": "desk3:1"} {
		r := newRoom(t, 1, 1, 1)
		for i, generation := range []string{"sandybridge", "haswell", "zen3"} {
			r.Hosts[i].Facts.CPU = cpuOf(t, generation)
		}
		if level != "x86-64-v3" {
			r.set(model.HostInUse, 1)
		}
		r.run(model.Request{Ranks: 1, CPULevel: level})
		r.placed(1, "desk2:1")
		r.set(model.HostFree, 1)
		r.evict(1, 0, 2)
		if r.placed(1, want); level == "" {
			r.is(1, model.JobMoving, "desk1: its CPU lacks")
		}
	}
}
