package planner

import (
	"context"
	"log/slog"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/model/clock"
	"lull/model/history"
)

// A change of the hosts is stored within the longer of these. A census grows with the lab, and so does the wait.
const (
	censusDelay        = 5 * time.Second
	censusDelayPerHost = 250 * time.Millisecond
)

// takeCensus counts how long each host is in each state, beside the plans so that it delays none.
func takeCensus(ctx context.Context, cat *catalog.Catalog, leader *catalog.Leader, sightings <-chan []model.Host) {
	hosts := await(ctx, sightings)
	for ctx.Err() == nil {
		census, err := cat.LatestCensus(ctx, time.Now())
		if err == nil {
			hosts, err = keepCensus(ctx, leader, census, hosts, sightings)
		}
		if ctx.Err() == nil {
			slog.Warn("cannot record what the hosts have been doing", "error", err)
		}
		clock.Sleep(ctx, time.Minute)
		select {
		case hosts = <-sightings:
		default:
		}
	}
}

// keepCensus goes on from a stored census until it cannot store one, and gives the hosts as it last saw them.
func keepCensus(ctx context.Context, leader *catalog.Leader, census history.Census, hosts []model.Host, sightings <-chan []model.Host) ([]model.Host, error) {
	completed, due := census.CatchUp(hosts, time.Now()), time.Now()
	for {
		if len(completed) > 0 || !time.Now().Before(due) {
			for _, hour := range append(completed, census) {
				if err := leader.StoreCensus(ctx, hour); err != nil {
					return hosts, err
				}
			}
			due = time.Now().Add(history.QuietTime)
		}
		select {
		case hosts = <-sightings:
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
			return hosts, ctx.Err()
		}
		if soon := time.Now().Add(max(censusDelay, censusDelayPerHost*time.Duration(len(hosts)))); census.Differs(hosts) && soon.Before(due) {
			due = soon
		}
		completed = census.Follow(hosts, time.Now())
	}
}
