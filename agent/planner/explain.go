package planner

import (
	"cmp"
	"context"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/schedule"
)

// Explain plans on this host, as the planner would now, and commits nothing. The snapshot gives the settings.
func Explain(ctx context.Context, cat *catalog.Catalog, s schedule.Snapshot, id model.JobID) (model.Explanation, error) {
	var errs [4]error
	s.Hosts, errs[0] = cat.Hosts(ctx)
	s.Jobs, errs[1] = cat.Jobs(ctx)
	s.Reservations, errs[2] = cat.Reservations(ctx)
	s.Usage, errs[3] = cat.Usage(ctx)
	if err := cmp.Or(errs[:]...); err != nil {
		return model.Explanation{}, err
	}
	sharing, _ := model.SharingOf(s.Hosts)
	now := time.Now()
	s.Usage = schedule.Charge(s.Usage, nil, now.Sub(s.Usage.At), sharing.HalfLife, now)
	return schedule.Explain(s, id, now), nil
}
