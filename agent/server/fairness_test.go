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
