package schedule

import (
	"fmt"
	"slices"
	"time"

	"lull/model"
)

// foreseenJobs bounds the jobs ahead whose starts an explanation works out.
const foreseenJobs = 200

func (q *queue) foreseeing() bool {
	return q.asked != 0 && q.bookings < foreseenJobs && q.left[makingWay] > 0
}

// Explain plans as far as one job, and says in full why it waits. For an array, that is its
// next task, and for a farm its first worker that lacks a host.
func Explain(s Snapshot, id model.JobID, now time.Time) model.Explanation {
	p := newPlanning(s, now)
	p.asked, p.left[makingWay] = id, 10*p.left[makingWay]
	isNext := func(job model.Job) bool {
		return job.ID != id && job.Origin() == id && (len(job.Parts) == 0 || job.IsWorker() && job.KeptParked == "" && !job.Parts[0].Placed())
	}
	if i := slices.IndexFunc(s.Jobs, isNext); i >= 0 {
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
	if len(e.Parts) > 0 && !e.hasUnplacedPart() {
		account.Expected = now
		return account
	}
	if p.position > 1 && len(e.Parts) == 0 {
		account.Reason = fmt.Sprintf("it waits its turn behind %s: %s", model.Count(p.position-1, "job"), account.Reason)
	}
	if p.expected < unknown && p.foreseeing() {
		account.Expected = now.Add(p.expected).Round(time.Second)
	}
	found, hosts := p.allObstacles(e)
	account.Failures, account.Hosts = append(account.Failures, found...), hosts
	return account
}
