package server

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/model"
)

// A labReading is the lab as one scrape finds it.
type labReading struct {
	hosts        []model.Host
	reservations []model.Reservation
	standings    []model.Standing
	rollout      model.Rollout
	planner      string
	due          []model.DueCommand
	jobs         []model.Job
	work         work
}

func (s *server) readLab(ctx context.Context, totals *totals) (lab labReading, err error) {
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { lab.hosts, err = s.Catalog.Hosts(ctx); return err })
	reads.Go(func() (err error) { lab.reservations, err = s.Catalog.Reservations(ctx); return err })
	reads.Go(func() (err error) { lab.standings, err = s.Catalog.Standings(ctx); return err })
	reads.Go(func() (err error) { lab.rollout, err = s.Catalog.Rollout(ctx); return err })
	reads.Go(func() (err error) { lab.planner, err = s.Catalog.Planner(ctx); return err })
	reads.Go(func() (err error) { lab.due, err = s.Catalog.DueCommands(ctx); return err })
	reads.Go(func() (err error) { lab.jobs, lab.work, err = totals.advance(ctx, s.Catalog); return err })
	err = reads.Wait()
	return lab, err
}

func (lab labReading) addTo(m *families, now time.Time) {
	m.gauge("lull_planner_elected", "Whether there is a planner. With none, no job starts or moves.").add(oneIf(lab.planner != ""))
	lab.addHosts(m)
	lab.addJobs(m, now)
	lab.addRoles(m)
	lab.work.addTo(m)
}

func (lab labReading) addHosts(m *families) {
	states := []model.HostState{model.HostFree, model.HostWorking, model.HostInUse, model.HostConverging, model.HostDrained, model.HostAsleep, model.HostDown}
	counts, used := map[model.HostState]int{}, map[string]int{}
	for _, job := range lab.jobs {
		for _, part := range job.Parts {
			if part.Placed() {
				used[part.Location().Name] += job.Request.RoomFor(part.Ranks).Cores
			}
		}
	}
	byState := m.gauge("lull_hosts", "Hosts in each state.")
	hostState := m.gauge("lull_host_state", "1 for the state that the host is in, and 0 for the others.")
	cores, coresUsed := m.gauge("lull_host_cores", "Cores that the host offers to jobs."), m.gauge("lull_host_cores_used", "Cores of the host that jobs have.")
	for i, host := range hostViews(lab.hosts, lab.reservations) {
		counts[host.State]++
		for _, state := range states {
			hostState.add(oneIf(state == host.State), "host", host.Name, "state", string(state))
		}
		cores.add(float64(lab.hosts[i].Offer.Cores), "host", host.Name)
		coresUsed.add(float64(used[host.Name]), "host", host.Name)
	}
	for _, state := range states {
		byState.add(float64(counts[state]), "state", string(state))
	}
}

func (lab labReading) addJobs(m *families, now time.Time) {
	counts := map[model.JobState]int{}
	var longest time.Duration
	for _, job := range lab.jobs {
		if job.Task == nil {
			counts[job.State()]++
		}
		longest = max(longest, waitOf(job, now))
	}
	byState := m.gauge("lull_jobs", "Unfinished jobs in each state. An array or a farm is one. One that has failed waits to be resumed or cancelled.")
	for _, state := range []model.JobState{model.JobQueued, model.JobHeld, model.JobRunning, model.JobMoving, model.JobSuspended, model.JobParked, model.JobFailed} {
		byState.add(float64(counts[state]), "state", string(state))
	}
	m.gauge("lull_longest_wait_seconds", "The longest that a job which lacks only hosts has been queued or paused.").add(longest.Seconds())
	var commandWait time.Duration
	for _, command := range lab.due {
		if command.Host == "" {
			commandWait = max(commandWait, now.Sub(command.Since))
		}
	}
	m.gauge("lull_end_command_longest_wait_seconds", "The longest that a command given with --on-end has waited for a host.").add(commandWait.Seconds())
}

// waitOf is zero for a job that runs, or that waits for a person, a time or another job.
func waitOf(job model.Job, now time.Time) time.Duration {
	switch {
	case job.Outcome != nil || job.Held != "" || job.KeptParked != "" || len(job.After) > 0 || job.Begin.After(now) || job.Recurs() || job.IsWorker():
	case job.Started.IsZero():
		job.Started = now
		return job.Wait()
	case !job.PausedSince.IsZero():
		return now.Sub(job.PausedSince)
	}
	return 0
}

func (lab labReading) addRoles(m *families) {
	failures := map[string]int{}
	for _, standing := range lab.standings {
		failures[standing.Host] = max(len(standing.Failures), int(oneIf(standing.State == model.RolesFailed)))
	}
	byHost := m.gauge("lull_host_role_failures", "Resources that failed in the host's last run of its roles.")
	for _, host := range lab.hosts {
		byHost.add(float64(failures[host.Name]), "host", host.Name)
	}
	m.gauge("lull_roles_halted", "Whether failures have stopped the latest revision of the roles from spreading.").add(oneIf(lab.rollout.Halt() != ""))
}
