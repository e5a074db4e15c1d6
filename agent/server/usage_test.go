package server

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"lull/model"
)

func TestUsageIsDecayedToNowAndCountsForGroupsToo(t *testing.T) {
	now := time.Now()
	sharing := model.Sharing{HalfLife: time.Hour, Shares: map[string]int{"@ocean": 4, "eve": 3, "*": 2}}
	stored := model.Usage{At: now.Add(-time.Hour), CoreSeconds: map[string]float64{"ada": 100, "@ocean": 300, "bob": 50}}
	waiting := model.Job{Owner: model.Owner{Name: "ada", GroupNames: []string{"ocean"}}, Request: model.Request{Ranks: 3, Threads: 2}}
	running := waiting
	running.RunningSince = now
	var got []string
	for _, u := range usageViews(stored, sharing, []model.Job{running, waiting}, now) {
		got = append(got, fmt.Sprintf("%s %s %d %.0f %d", u.Name, u.Account, u.Weight, u.CoreSeconds, u.Cores))
	}
	slices.Sort(got)
	if want := []string{"@ocean @ocean 4 150 6", "ada @ocean 4 50 6", "bob bob 2 25 0", "eve eve 3 0 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}
