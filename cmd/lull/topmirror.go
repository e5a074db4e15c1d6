package main

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/clock"
)

const (
	reconnectPause = time.Second
	// A look at a farm's workers costs the agent a read of every job, so there is one in each farmPause.
	farmPause = 2 * time.Second
	// endedJobsKept is as many as the agent lists. They are kept for their moves.
	endedJobsKept = 100
)

// A labMirror has the lab's hosts and jobs, as the agent last told of them.
type labMirror struct {
	changed atomic.Bool

	mutex sync.Mutex
	// hosts is nil until they have been listed.
	hosts map[string]api.Host
	jobs  map[model.JobID]heardJob
	// stirred is set by whatever may come of a worker's move, which has no event of its own.
	stirred bool
	contact contact
}

// A heardJob has the time at which its running time was true, by this machine's clock.
type heardJob struct {
	*api.Job
	at time.Time
}

// A contact says when the agent was last lost and found. Trouble is set in between.
type contact struct {
	trouble    error
	lost, back time.Time
}

func (m *labMirror) edit(change func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	change()
	m.changed.Store(true)
}

func (m *labMirror) list(ctx context.Context, agent *api.Client) error {
	hosts, err := agent.Hosts(ctx, "")
	if err != nil {
		return err
	}
	jobs, err := agent.Jobs(ctx, true)
	if err != nil {
		return err
	}
	m.replace(hosts, jobs, time.Now())
	return nil
}

func (m *labMirror) replace(hosts []api.Host, jobs []api.Job, now time.Time) {
	m.edit(func() {
		m.hosts, m.jobs = map[string]api.Host{}, map[model.JobID]heardJob{}
		for _, host := range hosts {
			m.hosts[host.Name] = host
		}
		for _, job := range jobs {
			m.jobs[job.ID] = heardJob{&job, now}
		}
		if m.contact.trouble != nil {
			m.contact.trouble, m.contact.back = nil, now
		}
	})
}

// follow rides out outages. It ends with ctx, or with an error that will not pass.
func (m *labMirror) follow(ctx context.Context, agent *api.Client) error {
	for ; ; clock.Sleep(ctx, reconnectPause) {
		err := m.followStream(ctx, agent)
		if ctx.Err() != nil {
			return nil
		} else if !api.Temporary(err) {
			return err
		}
		m.edit(func() {
			if m.contact.trouble == nil {
				m.contact.lost = time.Now()
			}
			m.contact.trouble = err
		})
	}
}

// followStream gives up at the first outage, since only a new stream tells when it has connected.
func (m *labMirror) followStream(ctx context.Context, agent *api.Client) error {
	for event, err := range agent.Events(ctx, api.EventQuery{Kinds: []api.EventKind{api.EventJob, api.EventHost}}) {
		if err == nil && (event.Kind == api.EventReady || event.Kind == api.EventRelist) {
			err = m.list(ctx, agent)
		}
		if err != nil {
			return err
		}
		m.apply(event, time.Now())
	}
	return nil
}

func (m *labMirror) apply(event api.Event, now time.Time) {
	m.edit(func() {
		m.stirred = m.stirred || event.Host != nil || event.Job != nil && event.Job.Farm != nil
		switch job := event.Job; {
		case event.Host != nil && event.Removed:
			delete(m.hosts, event.Host.Name)
		case event.Host != nil:
			m.hosts[event.Host.Name] = *event.Host
		case job != nil:
			m.applyJob(job, now)
		}
	})
}

func (m *labMirror) applyJob(job *api.Job, now time.Time) {
	old, known := m.jobs[job.ID]
	// A list may be newer than the events that waited while it was read.
	if known && old.Revision > job.Revision {
		return
	}
	// An event has no workers.
	if known && job.Farm != nil && !job.Over() {
		job.Parts, job.Moves = old.Parts, old.Moves
	}
	m.jobs[job.ID] = heardJob{job, now}
}

// followFarms learns where farms' workers are, one farm at a time, until ctx ends.
func (m *labMirror) followFarms(ctx context.Context, agent *api.Client) {
	for due := []model.JobID{}; ctx.Err() == nil; clock.Sleep(ctx, farmPause) {
		if len(due) == 0 {
			due = m.stirredFarms()
		}
		if len(due) == 0 {
			continue
		}
		// The stream tells of an outage, after which all is listed again.
		if farm, err := agent.Job(ctx, due[0]); err == nil {
			m.applyWorkers(farm)
		}
		due = due[1:]
	}
}

func (m *labMirror) stirredFarms() (farms []model.JobID) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for id, job := range m.jobs {
		if job.Farm != nil && !job.Over() && (m.stirred || slices.ContainsFunc(job.Parts, isUnsettled)) {
			farms = append(farms, id)
		}
	}
	m.stirred = false
	return farms
}

func isUnsettled(part api.Part) bool {
	return part.State != model.PartRunning && part.State != model.PartSuspended
}

func (m *labMirror) applyWorkers(farm api.Job) {
	m.edit(func() {
		if old, known := m.jobs[farm.ID]; known && !old.Over() {
			staffed := *old.Job
			staffed.Parts, staffed.Moves = farm.Parts, farm.Moves
			m.jobs[farm.ID] = heardJob{&staffed, old.at}
		}
	})
}

// overview also forgets the jobs that ended longest ago.
func (m *labMirror) overview(now time.Time) overview {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var jobs, ended []*api.Job
	for _, heard := range m.jobs {
		if job := heard.asOf(now, m.contact); job.Over() {
			ended = append(ended, job)
		} else {
			jobs = append(jobs, job)
		}
	}
	slices.SortFunc(ended, func(a, b *api.Job) int { return b.Ended.Compare(a.Ended) })
	for len(ended) > endedJobsKept {
		delete(m.jobs, ended[len(ended)-1].ID)
		ended = ended[:len(ended)-1]
	}
	seen := newOverview(slices.Collect(maps.Values(m.hosts)), append(jobs, ended...), now)
	seen.listed, seen.contact = m.hosts != nil, m.contact
	return seen
}

// asOf runs the job's clock on, since one that simply runs sends no news. In an outage it stands still.
func (j heardJob) asOf(now time.Time, with contact) *api.Job {
	if j.State != model.JobRunning {
		return j.Job
	}
	if with.trouble != nil {
		now = with.lost
	}
	job := *j.Job
	job.RunSeconds += max(now.Sub(j.at), 0).Seconds()
	return &job
}
