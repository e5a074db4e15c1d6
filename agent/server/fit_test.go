package server

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"lull/model"
)

// lab makes a host of each description, such as "4 avx2" for its cores and kind of CPU.
// It offers 2G for each core, and is down, which must not matter.
func lab(descriptions ...string) []model.Host {
	hosts := make([]model.Host, len(descriptions))
	for i, description := range descriptions {
		host := model.Host{Name: fmt.Sprint("desk", i+1), State: model.HostDown}
		_, _ = fmt.Sscan(description, &host.Offer.Cores, &host.Facts.CPU)
		host.Offer.MemBytes = int64(host.Offer.Cores) << 31
		hosts[i] = host
	}
	return hosts
}

func TestAMisfitNamesTheNearestFit(t *testing.T) {
	hosts := lab("0", "2", "4", "2")
	for want, request := range map[string]model.Request{
		"needs 8 cores, and the nearest host, desk3, offers 4 cores and 8G": {Ranks: 1, Threads: 8},
		"needs 1 core and 9G, and the nearest host, desk3":                  {Ranks: 1, Threads: 1, MemPerRank: 9 << 30},
		"4 hosts, and only 3 can hold a rank":                               {Ranks: 4, Threads: 1, Hosts: 4},
		"nearest fit is 8 on 3 hosts":                                       {Ranks: 9, Threads: 1},
		"nearest fit is 6 on 2 hosts":                                       {Ranks: 7, Threads: 1, Hosts: 2},
	} {
		if _, err := share(request, hosts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v; want an error with %q", request, err, want)
		}
	}
	if _, err := share(model.Request{Ranks: 1, Threads: 1}, lab("0")); err == nil || !strings.Contains(err.Error(), "no host takes jobs") {
		t.Errorf("with no desks: got %v", err)
	}
}

func TestAJobIsMovableIfEachPartHasASpareHost(t *testing.T) {
	for name, c := range map[string]struct {
		ranks int
		hosts []model.Host
		want  bool
	}{
		"a spare desk":           {4, lab("2 a", "2 a", "2 a"), true},
		"every desk taken":       {4, lab("2 a", "2 a"), false},
		"the spare is too small": {4, lab("2 a", "2 a", "1 a"), false},
		"the spare is unlike":    {4, lab("2 a", "2 a", "2 b"), false},
		"a spare of each kind":   {4, lab("2 a", "2 a", "2 b", "2 b"), true},
		"one odd desk besides":   {1, lab("8 b", "2 a", "2 a"), true},
	} {
		request := model.Request{Ranks: c.ranks, Threads: 1}
		shares, err := share(request, c.hosts)
		if err != nil || movable(request, shares, c.hosts) != c.want {
			t.Errorf("%s: shares %v, %v; want movable to be %t", name, shares, err, c.want)
		}
	}
}

func TestShowListsTheHostsThatAPartCanPassTo(t *testing.T) {
	table, err := os.ReadFile("../../model/cpu/testdata/cpus.txt")
	if err != nil {
		t.Fatal(err)
	}
	hosts := lab("2 haswell", "2 sandybridge", "2 alderlake", "2 zen3", "1 haswell")
	for i := range hosts {
		_, rest, _ := strings.Cut(string(table), "\n"+hosts[i].Facts.CPU+" ")
		hosts[i].Facts.CPU, _, _ = strings.Cut(rest, "\n")
	}
	for level, want := range map[string]string{"": "[desk3]", "x86-64-v3": "[desk3 desk4]", "x86-64-v2": "[desk2 desk3 desk4]"} {
		job := model.Job{Request: model.Request{Ranks: 2, Threads: 1, CPULevel: level}}
		part := model.Part{Ranks: 2, State: model.PartRunning, Host: hosts[0].Place()}
		if got := fmt.Sprint(destinations(job, part, hosts)); got != want {
			t.Errorf("at level %q: %s, not %s", level, got, want)
		}
	}
	if _, err := checkFit(model.Request{Ranks: 1, Threads: 1, CPULevel: "x86-64-v3"}, hosts[1:2]); err == nil {
		t.Error("a level that no host has is accepted")
	}
}
