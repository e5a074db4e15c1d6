//go:build system

package main

import (
	"context"
	"slices"
	"testing"
	"time"

	"lull/api"
	"lull/catalog"
	"lull/model"
	"lull/model/history"
)

func TestUsageShowsAJobAsSoonAsItHasEnded(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.succeeds("usage").prints("No job ran")
	r.succeeds("usage", "--shares", "--json").printsOnly("[]\n")
	for id := range model.JobID(2) {
		r.succeeds("submit", "--ranks", "2", "--", "true")
		r.startOn(id+1, "desk1")
		// A run of a millisecond, as this could be, is too short to count towards a share.
		r.change(id+1, func(job *model.Job) { job.RunningSince = job.RunningSince.Add(-100 * time.Millisecond) })
		r.change(id+1, func(job *model.Job) { save(job, 0); arrive(job, 0, "desk2") })
		r.end(id+1, 0)
	}
	r.succeeds("usage").prints("CORE-HOURS", "root", "<0.01", "Harvested:")
	r.as(nobodyID).succeeds("usage", "--json", "--by", "month").printsJSON(`{"total": {"jobs": 2, "moves": 2}}`)
	r.succeeds("usage", "--json", "--user", "nobody").printsJSON(`{"rows": [], "total": {"jobs": 0}}`)
	r.succeeds("usage", "--shares").prints("root", "100%", "after 7 days")

	r.change(1, func(job *model.Job) {
		job.Owner.Name, job.Started = `=SUM(1,2);@x`, time.Date(2026, 3, 28, 22, 0, 0, 0, time.UTC)
		job.Meter = model.Meter{Waited: time.Minute, Runs: []model.Run{{From: job.Started.UnixMilli(), Length: 26 * 3600_000, Moves: 1}}}
	})
	oslo := r.shell
	oslo.env = []string{"TZ=Europe/Oslo"}
	oslo.succeeds("usage", "--since", "2026-03", "--until", "2026-04", "--by", "day", "--csv").printsOnly(
		`period,user,core_hours,jobs,moves,mean_wait_s,longest_wait_s
2026-03-28,"'=SUM(1,2);'@x",2.000000,1,1,60.0,60.0
2026-03-29,"'=SUM(1,2);'@x",46.000000,0,0,0.0,0.0
2026-03-30,"'=SUM(1,2);'@x",4.000000,0,0,0.0,0.0
`)
	r.refuses("usage --by year", 2, "day, week or month")
	r.refuses("usage --since soon", 2, "--since", "30d")
	r.refuses("usage --since 1d --until 2d", 2, "before the end")
	r.refuses("usage --since 0002-01-01", 2, "1900")
	r.refuses("usage --json --csv", 2, "csv")
}

func TestAvailabilityOutlivesItsPlanner(t *testing.T) {
	t.Parallel()
	r, ctx := newRoom(t), t.Context()
	hosts, err := r.catalog.Hosts(ctx)
	must(t, err)
	// An earlier planner saw desk1 asleep for two hours, beside a host that has since been removed.
	hosts = append(hosts, model.Host{Name: "gone", State: model.HostFree})
	hosts[0].State = model.HostAsleep
	start, census := time.Now().Truncate(time.Hour).Add(-5*time.Hour), history.Census{}
	census.Follow(hosts, start)
	hours := append(census.Follow(hosts, start.Add(2*time.Hour)), census)
	term, resign := context.WithCancel(ctx)
	r.catalog.Lead(term, func(ctx context.Context, leader *catalog.Leader) {
		defer resign()
		for _, hour := range hours {
			must(t, leader.StoreCensus(ctx, hour))
		}
	})
	check := func(when string) {
		agent := api.NewClient(r.socket)
		all, err := agent.Availability(ctx)
		must(t, err)
		if len(all) != 4 || len(all[0].Hours) < 2 || all[0].Hours[1].Seconds[model.HostAsleep] != 3600 {
			t.Fatalf("%s: got %+v", when, all)
		}
		if free := slices.DeleteFunc(all[1].Hours, func(hour api.Hour) bool { return hour.Seconds[model.HostFree] != 3600 }); len(free) < 5 {
			t.Errorf("%s: desk2 was free in %+v", when, free)
		}
		report, err := agent.UsageReport(ctx, api.UsageQuestion{From: start, Until: start.Add(2 * time.Hour)})
		if must(t, err); decimal(report.IdleCoreHours, 3) != "8.000" {
			t.Errorf("%s: two desks offered %f core-hours", when, report.IdleCoreHours)
		}
	}
	check("with no planner")
	r.plan()
	r.eventually("the new planner has caught up", func() bool {
		latest, _ := r.catalog.LatestCensus(ctx, time.Now())
		return latest.Start.Sub(start) >= 5*time.Hour
	})
	check("with the next planner")
}
