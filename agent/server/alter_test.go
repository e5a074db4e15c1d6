package server

import (
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func TestAnOwnerGainsNoPlaceByAnAlteration(t *testing.T) {
	suspend, longer := model.Eviction{Kind: model.EvictSuspend}, api.Alteration{TimeLimitSeconds: new(1e6)}
	backfilled := func(e model.Eviction) model.Job {
		return model.Job{Overtook: []model.JobID{1}, Request: model.Request{TimeLimit: time.Hour, OnEvict: e}}
	}
	for _, c := range []struct {
		job        model.Job
		alteration api.Alteration
		refusal    string
	}{
		{backfilled(model.Eviction{}), longer, ""},
		{backfilled(suspend), api.Alteration{Name: new("x")}, ""},
		{backfilled(suspend), longer, "ahead of job 1"},
		{backfilled(model.Eviction{}), api.Alteration{OnEvict: &suspend}, "ahead of job 1"},
		{model.Job{Favoured: true, Request: model.Request{Priority: -5}}, api.Alteration{Priority: new(0)}, "an admin has lowered"},
	} {
		for _, admin := range []bool{false, true} {
			a := altering{Alteration: c.alteration, admin: admin, jobs: []model.Job{{ID: 1, Turn: time.Unix(1, 0)}}}
			err := a.checkFairness(c.job, a.Of(c.job, admin))
			if refused := c.refusal != "" && !admin; (err != nil) != refused || refused && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%+v of %+v, by an admin %t: %v", c.alteration, c.job, admin, err)
			}
		}
	}
}

// The planner could not preempt a job with a kind of eviction that it does not know.
func TestAnAlterationStoresOnlyAKnownEviction(t *testing.T) {
	for _, e := range []model.Eviction{{Kind: "migrate"}, {Kind: " PARK "}, {Signal: "text"}, {Kind: model.EvictSignal, Signal: "10"}} {
		job := model.Job{Name: "sea", Request: model.Request{Ranks: 1, Threads: 1}}
		if err := (altering{Alteration: api.Alteration{OnEvict: &e}}).apply(&job, "ada", time.Now()); err == nil {
			t.Errorf("the job now has %#v", job.Request.OnEvict)
		}
	}
}

func TestAlteringASeriesCostsLittleForEachTask(t *testing.T) {
	a := altering{Alteration: api.Alteration{Name: new("tide")}, jobs: make([]model.Job, 20)}
	cost := func(needs string) float64 {
		for i := range a.jobs {
			a.jobs[i] = model.Job{Name: "sea", Task: &model.Task{Series: 1}, Request: model.Request{Ranks: 1, Threads: 1, Needs: needs}}
		}
		return testing.AllocsPerRun(1, func() {
			if err := a.rehearse(1); err != nil {
				t.Error(err)
			}
		})
	}
	if plain, choosy := cost(""), cost(strings.Repeat("cores > 1 && ", 50)+"true"); choosy > 2*plain {
		t.Errorf("%.0f allocations with --needs, and %.0f without", choosy, plain)
	}
}
