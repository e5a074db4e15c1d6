package server

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"lull/model"
	"lull/schedule"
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

// rooms has desk1 and desk2 in b12, desk3 in c4, and desk4 with no label. desk3 has the most memory.
func rooms() []model.Host {
	hosts := lab("2 a", "2 a", "4 a", "2 a")
	for i, room := range []string{"b12", "b12", "c4"} {
		hosts[i].Labels = map[string]string{"room": room}
	}
	for i, host := range hosts {
		hosts[i].Facts.Cores, hosts[i].Facts.MemBytes = host.Offer.Cores, host.Offer.MemBytes
	}
	return hosts
}

func grouped(groups ...model.Group) model.Request {
	request := model.Request{Groups: groups}
	for _, group := range groups {
		request.Hosts, request.Ranks = request.Hosts+group.Hosts, request.Ranks+group.Hosts*group.PerHost
	}
	return request
}

func TestARequestThatCouldNeverBeMetIsToldWhatIsMissing(t *testing.T) {
	inB12 := func(hosts int) model.Group { return model.Group{Hosts: hosts, PerHost: 1, Needs: `"b12" in tags`} }
	for want, request := range map[string]model.Request{
		"the nearest, desk3, fails mem >= 64G":                                                   {Ranks: 1, Needs: "mem >= 64G"},
		"the nearest, desk3, fails mem >= 1T":                                                    {Ranks: 1, Needs: `"ocean" in roles && mem >= 1T`},
		`the nearest, desk2, fails "p_100" in tags`:                                              {Ranks: 1, Needs: `name == "desk2" && "p_100" in tags`},
		"other, desk1, fails cores > 2): it asks for 5 ranks":                                    {Ranks: 5, Needs: "cores > 2"},
		"4 on 4 hosts (the largest, desk3, offers 4 cores and 8G); lower --ranks, or allow more": {Ranks: 5, PerHost: 1},
		`alike in labels.room; the nearest fit is the 2 hosts where it is "b12"`:                 {Ranks: 5, Same: "labels.room"},
		"has the fact labels.switch":                                                             {Ranks: 1, Same: "labels.switch"},
		`fails "b12" in tags): it asks for 3 hosts, and only 2`:                                  grouped(inB12(3), model.Group{Hosts: 1, PerHost: 1}),
		"its groups need 3 hosts between them":                                                   grouped(inB12(2), inB12(1)),
	} {
		request.Threads = 1
		if _, err := checkFit(request, rooms()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v; want an error with %q", request, err, want)
		}
	}
}

func TestARequestThatLacksOnlyRolesOrLabelsWaits(t *testing.T) {
	for warned, requests := range map[bool][]model.Request{
		false: {{Ranks: 4, Same: "labels.room"}, grouped(model.Group{Hosts: 3, PerHost: 1}, model.Group{Hosts: 1, PerHost: 1, Needs: `"c4" in tags`})},
		true:  {{Ranks: 1, Needs: `"ocean" in roles && cores > 2`}, grouped(model.Group{Hosts: 3, PerHost: 1, Needs: `labels.room == "b12"`})},
	} {
		for _, request := range requests {
			request.Threads = 1
			if warnings, err := checkFit(request, rooms()); err != nil || (len(warnings) > 0) != warned {
				t.Errorf("%+v: got %q, %v; want a warning to be %t", request, warnings, err, warned)
			}
		}
	}
}

func TestOnlyALikeHostIsASpareOne(t *testing.T) {
	pair := model.Request{Ranks: 2, Threads: 1, Hosts: 2}
	if !couldMove(pair, rooms()) {
		t.Error("two parts have no spare among four hosts")
	}
	if pair.Same = "labels.room"; couldMove(pair, rooms()) {
		t.Error("two parts have a spare in a room of two hosts")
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
		job.Parts = []model.Part{{Ranks: 2, State: model.PartRunning, Host: hosts[0].Place()}}
		if got := fmt.Sprint(schedule.Destinations(job, 0, hosts)); got != want {
			t.Errorf("at level %q: %s, not %s", level, got, want)
		}
	}
	if _, err := checkFit(model.Request{Ranks: 1, Threads: 1, CPULevel: "x86-64-v3"}, hosts[1:2]); err == nil {
		t.Error("a level that no host has is accepted")
	}
}
