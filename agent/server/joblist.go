package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sort"
	"strconv"

	"lull/api"
	"lull/model"
)

const (
	endedJobsListed = 100
	// jobsReadForAPage keeps a page quick however few jobs its filter lets through.
	jobsReadForAPage = 2 * api.MaxPageSize
)

func (s *server) jobs(r *http.Request) (any, error) {
	after, limit, err := numberedPage(r)
	if err != nil {
		return nil, err
	}
	query, err := api.ParseJobQuery(r.URL.Query())
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot list the jobs: %v", err)
	}
	wanted := func(job model.Job) bool {
		return !job.IsWorker() && (query.Owner == "" || job.Owner.Name == query.Owner) && (len(query.States) == 0 || slices.Contains(query.States, job.State()))
	}
	jobs, next, err := s.scanJobs(r.Context(), model.JobID(after), limit, query.Ended == api.EndedAll, func(job model.Job) (take, last bool) { return wanted(job), false })
	if err == nil && query.Ended == api.EndedRecent {
		var recent []model.Job
		recent, err = s.recentlyEnded(r.Context())
		jobs = merged(jobs, slices.DeleteFunc(recent, func(job model.Job) bool {
			return !wanted(job) || job.ID <= model.JobID(after) || next > 0 && job.ID > next
		}))
		if len(jobs) > limit {
			jobs, next = jobs[:limit], jobs[limit-1].ID
		}
	}
	if err != nil {
		return nil, err
	}
	views, err := s.withWorkers(r.Context(), s.views(r.Context(), jobs...)...)
	return api.Page[api.Job]{Items: views, Next: cursorAfter(int(next))}, err
}

func (s *server) tasks(r *http.Request) (any, error) {
	after, limit, err := numberedPage(r)
	if err != nil {
		return nil, err
	}
	from, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("from"), "0"))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot list the tasks: from is no number; give the first index wanted")
	}
	origin, err := s.namedJob(r)
	if err != nil || origin.Series == nil || origin.Series.Index(origin.Series.Made-1) < max(from, 0) {
		return api.Page[api.Job]{Items: []api.Job{}}, err
	}
	lastIndex := origin.Series.Index(origin.Series.Made - 1)
	jobs, next, err := s.scanJobs(r.Context(), max(model.JobID(after), idBefore(origin, from)), limit, true, func(job model.Job) (take, last bool) {
		ofSeries := job.Origin() == origin.ID
		return ofSeries && job.Task.Index >= from, ofSeries && job.Task.Index >= lastIndex
	})
	return api.Page[api.Job]{Items: s.views(r.Context(), jobs...), Next: cursorAfter(int(next))}, err
}

// idBefore is below the id of each task from the given index on, since tasks take ids in order.
func idBefore(origin model.Job, from int) model.JobID {
	series := origin.Series
	earlier := sort.Search(series.Made, func(nth int) bool { return series.Index(nth) >= from })
	id := origin.ID + model.JobID(earlier)
	for _, task := range slices.Concat(series.Open, series.Failures) {
		if task.Index <= from {
			id = max(id, task.Job-1)
		}
	}
	return id
}

// scanJobs gives a page of the jobs that judge takes, and the id to go on after, which is 0 at the end.
func (s *server) scanJobs(ctx context.Context, after model.JobID, limit int, ended bool, judge func(model.Job) (take, last bool)) (jobs []model.Job, next model.JobID, err error) {
	read := 0
	for job, err := range s.Catalog.JobsAfter(ctx, after, ended) {
		if err != nil {
			return nil, 0, err
		}
		take, last := judge(job)
		if read++; take && len(jobs) == limit || read > jobsReadForAPage {
			return jobs, after, nil
		}
		if after = job.ID; take {
			jobs = append(jobs, job)
		}
		if last {
			break
		}
	}
	return jobs, 0, nil
}

// recentlyEnded looks past farms' workers, which no list has.
func (s *server) recentlyEnded(ctx context.Context) ([]model.Job, error) {
	for limit := endedJobsListed; ; limit *= 4 {
		ended, err := s.Catalog.EndedJobs(ctx, limit)
		exhausted := len(ended) < limit || limit*4 > jobsReadForAPage
		if ended = slices.DeleteFunc(ended, model.Job.IsWorker); exhausted || len(ended) >= endedJobsListed {
			return ended[max(len(ended)-endedJobsListed, 0):], err
		}
	}
}

// merged orders jobs by id. One that ended between the two reads is in both, and the later read counts.
func merged(unfinished, ended []model.Job) []model.Job {
	jobs := slices.Concat(ended, unfinished)
	slices.SortStableFunc(jobs, func(a, b model.Job) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(jobs, func(a, b model.Job) bool { return a.ID == b.ID })
}
