package server

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"lull/api"
	"lull/model"
)

// maxSyncBytes holds a worker's most output in base 64, and its most results with the longest paths.
const maxSyncBytes = 2 << 20

func (s *server) farmRoutes() []route {
	// The agent stores only a few new farms at once, and one user's slow uploads must not be all of them.
	uploads := newQuota(1)
	return []route{
		{"POST /v1/farms", anyone, api.FarmSubmitTime, func(r *http.Request) (any, error) { return s.submitFarm(r, uploads) }},
		{syncPattern, anyone, api.SyncTime, s.syncFarm},
		{"GET /v1/farms/{id}/tasks", ownerOrAdmin, api.FarmTime, s.farmTasks},
		{"POST /v1/farms/{id}/tasks", anyone, api.FarmTime, s.addTasks},
		{"GET /v1/farms/{id}/tasks/{task}/output", ownerOrAdmin, api.FarmTime, s.taskOutput},
		{"GET /v1/farms/{id}/summary", ownerOrAdmin, api.FarmTime, s.farmSummary},
		{"POST /v1/farms/{id}/retry", ownerOrAdmin, api.FarmTime, s.retryFarm},
	}
}

func (s *server) syncFarm(r *http.Request) (any, error) {
	id, err := jobID(r)
	if err != nil {
		return nil, err
	}
	var sync model.Sync
	if err := newValueStream(r.Body, maxSyncBytes).next(&sync); err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot read the worker's report: %v", err)
	}
	return s.Farms.Sync(r.Context(), id, callerOf(r).uid, sync)
}

func (s *server) farmTasks(r *http.Request) (any, error) {
	after, limit, err := numberedPage(r)
	if err != nil {
		return nil, err
	}
	failed, err := strconv.ParseBool(cmp.Or(r.URL.Query().Get("failed"), "false"))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot list the tasks: failed is neither true nor false; give one of those")
	}
	farm, err := s.namedFarm(r)
	if err != nil {
		return nil, err
	}
	page, err := s.Farms.Tasks(r.Context(), farm.ID, model.TaskQuery{After: after, Limit: limit, Failed: failed})
	return api.Page[model.FarmTask]{Items: append([]model.FarmTask{}, page.Tasks...), Next: cursorAfter(page.Next)}, err
}

func (s *server) addTasks(r *http.Request) (any, error) {
	var addition model.Addition
	if err := decode(r, &addition); err != nil {
		return nil, err
	}
	farm, err := s.namedFarm(r)
	if err != nil {
		return nil, err
	}
	// An admin who could add a task could run anything as the owner.
	if farm.Owner.UID != callerOf(r).uid {
		return nil, refuse(http.StatusForbidden, "cannot add tasks to job %d: they would run as %s, so only that user may; submit a farm of your own", farm.ID, farm.Owner.Name)
	}
	if err := checkGroups(r, farm, "add tasks to"); err != nil {
		return nil, err
	}
	return s.Farms.Add(r.Context(), farm.ID, addition)
}

func (s *server) taskOutput(r *http.Request) (any, error) {
	task, err := strconv.Atoi(r.PathValue("task"))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, `%.40q is not a task's number; give one from "lull tasks"`, r.PathValue("task"))
	}
	farm, err := s.namedFarm(r)
	if err != nil {
		return nil, err
	}
	return s.Farms.Output(r.Context(), farm.ID, task)
}

func (s *server) farmSummary(r *http.Request) (any, error) {
	farm, err := s.namedFarm(r)
	if err != nil {
		return nil, err
	}
	return s.Farms.Summary(r.Context(), farm.ID)
}

func (s *server) retryFarm(r *http.Request) (any, error) {
	farm, err := s.namedFarm(r)
	if err != nil {
		return nil, err
	}
	if err := checkGroups(r, farm, "retry"); err != nil {
		return nil, err
	}
	count, err := s.Farms.Retry(r.Context(), farm.ID, callerOf(r).name(r.Context()))
	return api.Retried{ID: farm.ID, Count: count}, err
}

// checkGroups keeps an owner from running more under a group that they have left, or that their token lacks.
func checkGroups(r *http.Request, farm model.Job, deed string) error {
	who := callerOf(r)
	for _, gid := range slices.Concat([]uint32{farm.Owner.GID}, farm.Owner.Groups) {
		if who.uid == farm.Owner.UID && gid != who.gid && !slices.Contains(who.groups, gid) {
			return refuse(http.StatusForbidden, "cannot %s job %d: it runs with group %d, which this login or token lacks; use one that has it, or submit a new farm", deed, farm.ID, gid)
		}
	}
	return nil
}

func (s *server) namedFarm(r *http.Request) (model.Job, error) {
	job, err := s.namedJob(r)
	switch {
	case err != nil || job.Farm() != nil:
		return job, err
	case job.IsWorker():
		return job, refuse(http.StatusBadRequest, "job %d is only a worker of a farm; name the farm, job %d", job.ID, job.Origin())
	}
	return job, refuse(http.StatusBadRequest, `job %d is not a farm; give an id that "lull farm" printed`, job.ID)
}
