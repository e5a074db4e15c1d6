package model

import (
	"cmp"
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

func TestSplitPlacesEveryRankEvenlyOnTheFewestHosts(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		fits := rapid.SliceOfN(rapid.IntRange(0, 9), 0, 70).Draw(t, "fits")
		slices.SortFunc(fits, func(a, b int) int { return b - a })
		r := Request{Ranks: rapid.IntRange(1, sum(fits)+2).Draw(t, "ranks")}
		r.Hosts = rapid.IntRange(0, min(r.Ranks, len(fits)+1, MaxHosts)).Draw(t, "hosts")

		usable := slices.DeleteFunc(slices.Clone(fits), func(fit int) bool { return fit == 0 })
		possible := len(usable) >= r.Hosts && sum(usable[:min(len(usable), cmp.Or(r.Hosts, MaxHosts))]) >= r.Ranks
		shares := r.Split(fits)
		switch {
		case (shares != nil) != possible:
			t.Fatalf("got %v, though possible is %t", shares, possible)
		case shares == nil:
			return
		case sum(shares) != r.Ranks:
			t.Fatalf("%v loses ranks", shares)
		case r.Hosts > 0 && len(shares) != r.Hosts, r.Hosts == 0 && sum(fits[:len(shares)-1]) >= r.Ranks:
			t.Fatalf("%v has the wrong number of hosts", shares)
		}
		for i, share := range shares {
			if share < 1 || share > fits[i] || share < fits[i] && share+1 < slices.Max(shares) {
				t.Fatalf("%v is wrong for host %d", shares, i)
			}
		}
	})
}

func TestSplitStopsAtMaxHosts(t *testing.T) {
	fits := slices.Repeat([]int{1}, 2*MaxHosts)
	if (Request{Ranks: MaxHosts}).Split(fits) == nil || (Request{Ranks: MaxHosts + 1}).Split(fits) != nil {
		t.Error("the limit is not at MaxHosts")
	}
}

func TestValidateNamesTheFlag(t *testing.T) {
	for request, want := range map[*Request]string{
		{Threads: 1}:                            "--ranks is 0",
		{Ranks: MaxRanks + 1, Threads: 1}:       "--ranks is 65537",
		{Ranks: 1}:                              "--threads is 0",
		{Ranks: 99, Threads: 1, Hosts: 61}:      "--hosts is 61",
		{Ranks: 1, Threads: 1, Hosts: 2}:        "--hosts 2 is more than --ranks 1",
		{Ranks: 1, Threads: 1, MemPerRank: -1}:  "--mem",
		{Ranks: 1, Threads: 1, TimeLimit: -1e9}: "--time is -1s",
	} {
		if err := request.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%+v gives %v, not %q", request, err, want)
		}
	}
	if err := (Request{Ranks: MaxRanks, Threads: MaxThreads, Hosts: MaxHosts, MemPerRank: maxMemPerRank}).Validate(); err != nil {
		t.Error(err)
	}
}
