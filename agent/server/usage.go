package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/model"
	"lull/schedule"
)

func (s *server) usage(r *http.Request) (any, error) {
	stored, usageErr := s.Catalog.Usage(r.Context())
	hosts, hostsErr := s.Catalog.Hosts(r.Context())
	jobs, jobsErr := s.Catalog.Jobs(r.Context())
	if err := cmp.Or(usageErr, hostsErr, jobsErr); err != nil {
		return nil, err
	}
	sharing, _ := model.SharingOf(hosts)
	return paged(r, usageViews(stored, sharing, jobs, time.Now()), func(usage api.Usage) string { return usage.Name })
}

func usageViews(stored model.Usage, sharing model.Sharing, jobs []model.Job, now time.Time) (views []api.Usage) {
	used := schedule.Charge(stored, nil, now.Sub(stored.At), sharing.HalfLife, now).CoreSeconds
	owners, cores := map[string]model.Owner{}, map[string]int{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(used)), maps.Keys(sharing.Shares)) {
		owners[name] = model.Owner{Name: name}
	}
	delete(owners, "*")
	for _, job := range jobs {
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
