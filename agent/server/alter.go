package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

func (s *server) alter(r *http.Request) (any, error) {
	var a altering
	err := decode(r, &a.Alteration)
	if err != nil {
		return nil, err
	}
	id, err := jobID(r)
	if err != nil {
		return nil, err
	}
	if a.admin, err = callerOf(r).isAdmin(r.Context()); err != nil {
		return nil, err
	}
	if a.hosts, err = s.Catalog.Hosts(r.Context()); err != nil {
		return nil, err
	}
	if a.jobs, err = s.Catalog.Jobs(r.Context()); err != nil {
		return nil, err
	}
	if err := a.rehearse(id); err != nil {
		return nil, asConflict(err)
	}
	job, err := s.inCallersName(r, a.apply)(id)
	if err == nil && job.Series != nil {
		_, err = s.orderTasks(r, job, a.applyToTask)
	}
	if err != nil {
		return nil, err
	}
	return s.views(r.Context(), job)[0], nil
}

// An altering is an alteration, and the lab that it must suit.
type altering struct {
	api.Alteration
	admin bool
	hosts []model.Host
	jobs  []model.Job
	// ofTask is set if the job's series answers for its expressions, and for whether it could ever run.
	ofTask bool
}

// rehearse alters a copy of each task, so that a series is altered as a whole or not at all.
func (a altering) rehearse(series model.JobID) error {
	a.jobs = slices.Clone(a.jobs)
	for i, job := range a.jobs {
		if job.Task == nil || job.Task.Series != series || job.Outcome != nil {
			continue
		}
		job = job.Clone()
		if err := a.applyToTask(&job, "", time.Now()); err != nil {
			return err
		}
		a.jobs[i] = job
	}
	return nil
}

func (a altering) applyToTask(task *model.Job, by string, now time.Time) error {
	if a.ofTask = true; len(task.Parts) > 0 {
		a.Begin = nil
	}
	return a.apply(task, by, now)
}

func (a altering) apply(job *model.Job, by string, now time.Time) error {
	altered, needsMore := a.Of(*job, a.admin), a.MemPerRank != nil && *a.MemPerRank > job.Request.MemPerRank
	err := cmp.Or(api.ValidateName(altered.Name), altered.Request.Validate())
	if err == nil && !a.ofTask {
		if err = api.NewRequest(altered.Request).Validate(); err == nil && needsMore && job.Outcome == nil {
			err = a.checkCouldRun(altered)
		}
	}
	if err == nil && (job.Farm() != nil || job.IsWorker()) {
		err = api.NewRequest(altered.Request).ValidateForFarm()
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "cannot alter job %d: %v", job.ID, err)
	}
	if err := a.checkFairness(*job, altered); err != nil {
		return refuse(http.StatusForbidden, "cannot alter job %d: %v", job.ID, err)
	}
	if needsMore && job.Outcome == nil {
		if err := a.checkMemoryIsFree(altered); err != nil {
			return fmt.Errorf("cannot alter job %d: %w", job.ID, err)
		}
	}
	return lifecycle.Alter(job, altered, by, now)
}

// checkFairness keeps an owner from gaining by an alteration what they would not have been given.
func (a altering) checkFairness(job, altered model.Job) error {
	was, is := job.Request, altered.Request
	longer := was.TimeLimit > 0 && (is.TimeLimit == 0 || is.TimeLimit > was.TimeLimit)
	passed := -1
	for i := 0; i < len(a.jobs) && passed < 0 && len(job.Overtook) > 0; i++ {
		if !a.jobs[i].Turn.IsZero() && slices.Contains(job.Overtook, a.jobs[i].ID) {
			passed = i
		}
	}
	switch {
	case a.admin:
	case a.Priority != nil && job.Favoured && was.Priority < 0:
		return errors.New("an admin has lowered its priority; ask one to change that")
	case passed >= 0 && (!is.OnEvict.Saves() || job.Unsavable) && (longer || was.OnEvict.Saves() && !is.OnEvict.Saves()):
		return fmt.Errorf("it went ahead of job %d, and could then not give way to that in time; try again once that has started", a.jobs[passed].ID)
	}
	return nil
}

func (a altering) checkCouldRun(job model.Job) error {
	hosts := a.hosts
	if job.OnlyHost != "" {
		hosts = named(hosts, job.OnlyHost)
	}
	if _, err := checkFit(job.Request, hosts); err != nil {
		return err
	}
	// The ranks of a job that has started cannot be shared out anew.
	for i, part := range job.Parts {
		if !part.Placed() && job.OnlyHost == "" && len(schedule.Destinations(job, i, hosts)) == 0 {
			return fmt.Errorf("no host could hold part %d, with %s; give less --mem", i, job.Request.RoomFor(part.Ranks).Describe())
		}
	}
	return nil
}

func (a altering) checkMemoryIsFree(job model.Job) error {
	for i, part := range job.Parts {
		if !part.Placed() {
			continue
		}
		for _, host := range named(a.hosts, part.Location().Name) {
			free, wanted := max(schedule.Spare(host, a.neighbours(job.ID, host.Name)).MemBytes, 0), job.Request.RoomFor(part.Ranks).MemBytes
			if wanted > free {
				return fmt.Errorf(`part %d would need %s on %s, which has %s for it; give less --mem, or run "lull park %d" first`,
					i, model.FormatSize(wanted), host.Name, model.FormatSize(free), job.ID)
			}
		}
	}
	return nil
}

// neighbours gives the other jobs that have, or are about to have, a part on a host.
func (a altering) neighbours(of model.JobID, host string) (jobs []model.Job) {
	there := func(p model.Part) bool { return p.Location().Name == host || p.Move != nil && p.Move.To == host }
	for i := range a.jobs {
		if job := &a.jobs[i]; job.ID != of && slices.ContainsFunc(job.Parts, there) {
			jobs = append(jobs, *job)
		}
	}
	return jobs
}

// named gives those of the hosts that have one of the names.
func named(hosts []model.Host, names ...string) (found []model.Host) {
	for i := range hosts {
		if slices.Contains(names, hosts[i].Name) {
			found = append(found, hosts[i])
		}
	}
	return found
}
