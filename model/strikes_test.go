package model_test

import (
	"testing"
	"time"

	"lull/model"
)

func TestWhatSetsAHostAside(t *testing.T) {
	began := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		kind                model.StrikeKind
		strikes, jobs       int
		apart               time.Duration
		wellElsewhere, want bool
	}{
		"three jobs refused":           {model.StrikeRefused, 3, 3, time.Second, false, true},
		"two":                          {model.StrikeRefused, 2, 2, time.Second, false, false},
		"one job, again and again":     {model.StrikeRefused, 9, 1, time.Second, false, false},
		"three crashes":                {model.StrikeLost, 3, 3, time.Hour, false, true},
		"one power cut":                {model.StrikeLost, 4, 4, 0, false, false},
		"a crash each week":            {model.StrikeLost, 9, 9, 7 * 24 * time.Hour, false, false},
		"scripts that fail only here":  {model.StrikeExited, 8, 8, time.Second, true, true},
		"a few of those":               {model.StrikeExited, 7, 7, time.Second, true, false},
		"scripts that fail everywhere": {model.StrikeExited, 99, 99, time.Second, false, false},
	} {
		var strikes model.Strikes
		now := began
		for i := range c.strikes {
			now = now.Add(c.apart)
			strikes.Add(model.Strike{Job: model.JobID(i % c.jobs), Kind: c.kind, At: now}, func() bool { return c.wellElsewhere })
		}
		if aside := strikes.AsideAt(now); (aside != "") != c.want || strikes.AsideAt(now.Add(model.AsideFor)) != "" || len(strikes.Recent) > 8 {
			t.Errorf("%s: %+v", name, strikes)
		}
	}
}
