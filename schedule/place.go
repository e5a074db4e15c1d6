package schedule

import (
	"fmt"
	"slices"
	"time"

	"lull/model"
)

// place offers each seat's host its part.
func (p *planning) place(e *Entry, seats []seat) {
	job := e.edit()
	if job.Displaced || !e.hasPlacedPart() {
		e.count(1)
	}
	if job.Displaced || len(job.Parts) == 0 {
		job.Seated = p.now
	}
	if len(job.Parts) == 0 && job.Request.Restartable() {
		job.Lease = p.Lease
	}
	for _, s := range seats {
		if s.index == len(job.Parts) {
			s.part.State = model.PartWaiting
			job.Parts = append(job.Parts, s.part)
		}
		part := &job.Parts[s.index]
		part.Target, part.Heir = s.Place(), ""
		part.Offer++
		if s.lodge(e, s.index); part.Image != nil {
			p.orderHolders(job, s.index)
		}
		p.idleCores -= part.Ranks * job.Request.Threads
	}
	p.overtake(job)
	job.Turn, job.Thwarted, job.Displaced, job.Parking = time.Time{}, time.Time{}, false, false
}

// overtake notes the jobs ahead whose turn it is. For those that wait for people, it now is.
func (p *planning) overtake(job *model.Job) {
	for _, passed := range p.awaitingPeople {
		if p.takeTurn(passed) {
			p.atFront = append(p.atFront, passed.ID)
		}
	}
	overtook := slices.Compact(slices.Sorted(slices.Values(slices.Concat(job.Overtook, p.atFront))))
	job.Overtook, p.awaitingPeople = slices.DeleteFunc(overtook, func(id model.JobID) bool { return p.byID[id] == nil }), nil
}

// takeTurn reports whether the job has only now come to the front.
func (p *planning) takeTurn(e *Entry) bool {
	if !e.Turn.IsZero() {
		return false
	}
	e.edit().Turn = p.now
	return true
}

// wake asks for sleeping hosts if the job could start with them, and then gives its reason.
func (p *planning) wake(e *Entry, find search) string {
	if !p.lab.anyDormant {
		return ""
	}
	seats := find(func(d *desk) room { return p.share(e, d, d.offers(e, d.free)) })
	if !slices.ContainsFunc(seats, func(s seat) bool { return s.dormant }) {
		return ""
	}
	return fmt.Sprintf("it waits for %s to wake", nameSome(p.promise(e, seats)))
}

// promise keeps seats that are about to be free from the jobs behind, and names the hosts that are to wake.
func (p *planning) promise(e *Entry, seats []seat) (asleep []string) {
	if !e.hasPlacedPart() {
		e.count(1)
	}
	for _, s := range seats {
		taken := s.roomFor(&e.Request, &s.part)
		s.free, s.tenants = s.free.less(taken), append(s.tenants, tenant{e, s.index, taken, e.Left})
		if p.Wanted = append(p.Wanted, s.Name); s.dormant {
			asleep = append(asleep, s.Name)
		}
	}
	return asleep
}
