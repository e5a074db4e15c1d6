package schedule

import (
	"fmt"
	"slices"
	"time"

	"lull/model"
)

// foreseenJobs bounds the jobs ahead whose starts an explanation works out.
const foreseenJobs = 200

func (q *queue) explaining() bool { return q.asked != 0 && q.bookings < foreseenJobs && q.effort > 0 }

// Explain plans as far as one job, and says in full why it waits. For an array, that is its next task.
func Explain(s Snapshot, id model.JobID, now time.Time) model.Explanation {
	p := newPlanning(s, now)
	p.asked, p.effort = id, 10*p.effort
	if i := slices.IndexFunc(s.Jobs, func(job model.Job) bool { return job.ID != id && job.Origin() == id && len(job.Parts) == 0 }); i >= 0 {
		p.asked = s.Jobs[i].ID
	}
	p.run()
	account := model.Explanation{Failures: []model.Failure{}}
	e := p.byID[p.asked]
	if e == nil {
		return account
	}
	if account.Reason, account.Position = e.Reason(), p.position; p.position == 0 {
		account.Reason = p.byID[id].Reason()
		return account
	}
	if len(e.Parts) > 0 && !slices.ContainsFunc(e.Parts, func(part model.Part) bool { return !part.Placed() }) {
		account.Expected = now
		return account
	}
	if p.position > 1 && len(e.Parts) == 0 {
		account.Reason = fmt.Sprintf("it waits its turn behind %s: %s", model.Count(p.position-1, "job"), account.Reason)
	}
	if p.expected < unknown && p.explaining() {
		account.Expected = now.Add(p.expected).Round(time.Second)
	}
	found, hosts := p.allObstacles(e)
	account.Failures, account.Hosts = append(account.Failures, found...), hosts
	return account
}

// CouldEverFit reports whether a job could start if all the hosts were up and free.
func CouldEverFit(request model.Request, hosts []model.Host) bool {
	p := newPlanning(Snapshot{Hosts: hosts}, time.Time{})
	e := &Entry{Job: &model.Job{Request: request}}
	return p.searchFor(e)(func(d *desk) room { return room{d.Offer.Cores, d.Offer.MemBytes, d.Offer.MemBytes + leastImageBytes} }) != nil
}

// Destinations lists the other hosts that would suit a part if they were up and free.
func Destinations(job model.Job, part int, hosts []model.Host) []string {
	names := []string{}
	if job.OnlyHost != "" || job.Outcome != nil {
		return names
	}
	p, e := newPlanning(Snapshot{Hosts: hosts}, time.Time{}), &Entry{Job: &job}
	for _, m := range p.classOf(e).members {
		suits := !job.Parts[part].Placed() || m.Name != job.Parts[part].Location().Name
		for misfit := range p.misfits(e, part, m.desk) {
			suits = suits && misfit == hasAPart
		}
		if short := m.lacks(m.whole(), &job.Request, &job.Parts[part]); suits && (short == "" || short == "disk space") {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}
