package schedule

import (
	"slices"
	"time"

	"lull/model"
)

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
		if short := m.lacks(m.whole, &job.Request, &job.Parts[part]); suits && (short == "" || short == "disk space") {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Spare is what a host offers and no job has.
func Spare(host model.Host, jobs []model.Job) model.Room {
	l := labOf([]model.Host{host})
	for i := range jobs {
		l.book(&Entry{Job: &jobs[i], before: &jobs[i]})
	}
	return model.Room{Cores: l.desks[0].free.cores, MemBytes: l.desks[0].free.mem}
}
