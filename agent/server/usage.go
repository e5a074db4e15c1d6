package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/history"
	"lull/schedule"
)

func (s *server) usage(r *http.Request) (any, error) {
	stored, usageErr := s.Catalog.Usage(r.Context())
	hosts, hostsErr := s.Catalog.Hosts(r.Context())
	now := time.Now()
	books, booksErr := s.Catalog.Books(r.Context(), now, now)
	if err := cmp.Or(usageErr, hostsErr, booksErr); err != nil {
		return nil, err
	}
	sharing, _ := model.SharingOf(hosts)
	return paged(r, usageViews(stored, sharing, books.Jobs, now), func(usage api.Usage) string { return usage.Name })
}

func usageViews(stored model.Usage, sharing model.Sharing, jobs []model.Job, now time.Time) (views []api.Usage) {
	used := usedUntil(now, stored, sharing, jobs)
	owners, cores := map[string]model.Owner{}, map[string]int{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(used)), maps.Keys(sharing.Shares)) {
		owners[name] = model.Owner{Name: name}
	}
	delete(owners, "*")
	for _, job := range jobs {
		if _, listed := owners[job.Owner.Name]; job.Over() && !listed {
			continue
		}
		if owners[job.Owner.Name] = job.Owner; job.RunningSince.IsZero() {
			continue
		}
		cores[job.Owner.Name] += job.Request.Cores()
		if account, _ := sharing.Account(job.Owner); account != job.Owner.Name {
			cores[account] += job.Request.Cores()
		}
	}
	for name, owner := range owners {
		account, weight := sharing.Account(owner)
		views = append(views, api.Usage{Name: name, Account: account, Weight: weight, CoreSeconds: used[name], HalfLifeSeconds: sharing.HalfLife.Seconds(), Cores: cores[name]})
	}
	return views
}

// usedUntil adds to the planner's last count, which may be a minute old, what the jobs have had since.
func usedUntil(now time.Time, stored model.Usage, sharing model.Sharing, jobs []model.Job) map[string]float64 {
	decayed := func(usage model.Usage) map[string]float64 {
		return schedule.Charge(usage, nil, now.Sub(usage.At), sharing.HalfLife, now).CoreSeconds
	}
	used := decayed(stored)
	for _, job := range jobs {
		account, _ := sharing.Account(job.Owner)
		drawing := map[string]int{job.Owner.Name: 1, account: 1}
		for _, use := range history.Uses(job, now) {
			length := min(use.Until.Sub(use.From), use.Until.Sub(stored.At))
			for name, perCore := range decayed(schedule.Charge(model.Usage{}, drawing, length, sharing.HalfLife, use.Until)) {
				used[name] += use.Cores * perCore
			}
		}
	}
	return used
}
