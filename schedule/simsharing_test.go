package schedule_test

import (
	"slices"
	"strings"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

// What owners and admins do to a world in which jobs compete.

// crowd fills the lab, and lets jobs be preempted within their short lives.
func (w *world) crowd() {
	w.crowded = true
	sharing := model.DefaultSharing()
	sharing.PreemptAfter = 3 * time.Second
	if w.chance(4) {
		sharing.Policy = "fifo"
	}
	if w.chance(4) {
		sharing.MaxJobs = map[string]int{"*": 2}
	}
	for i := range w.records {
		w.records[i].Sharing = &sharing
	}
	w.submit()
	w.submit()
}

func (w *world) compete(job *model.Job) {
	owner := w.random.IntN(3)
	job.Owner = model.Owner{Name: []string{"ann", "bob", "cy"}[owner], UID: uint32(1000 + owner)}
	job.Request.Priority, job.Favoured = w.random.IntN(3)-1, w.chance(3)
}

// reserve makes a reservation, or deletes the one that there is.
func (w *world) reserve() {
	w.log("a reservation comes or goes")
	if len(w.reservations) > 0 {
		w.reservations = nil
		return
	}
	r := model.Reservation{Name: "class", Count: 1 + w.random.IntN(2), Start: w.planner.wallClock(), LetFinish: w.chance(4)}
	if w.chance(2) {
		r.Length = time.Duration(10+w.random.IntN(120)) * time.Second
	}
	if w.chance(3) {
		r.Users = []string{"bob"}
	}
	w.reservations = []model.Reservation{r}
}

// checkReserved holds when the lab is at rest.
func (w *world) checkReserved() {
	for _, r := range w.reservations {
		for _, name := range r.Held {
			for id, pod := range w.host(name).pods {
				job := w.jobs[id.job-1]
				excused := r.LetFinish || slices.Contains(r.Users, job.Owner.Name) || pod.warned || job.Outcome != nil
				w.require(excused || !pod.thawed || !w.host(name).reachable(), "%v runs on %s, which is reserved", id, name)
			}
		}
	}
}

// checkOusting holds for every write to the catalog.
func (w *world) checkOusting(before, job model.Job) {
	ousted := func(job model.Job, words string) bool {
		return slices.ContainsFunc(job.Parts, func(p model.Part) bool { return strings.Contains(p.Ousted, words) })
	}
	w.note("a part ousted by a reservation", ousted(job, "reserved"))
	if ousted(job, "gives way") && !ousted(before, "gives way") {
		w.note("a preemption", true)
		w.require(job.Request.OnEvict.Saves() || w.altered[job.ID], "job %d is preempted, and would not be saved", job.ID)
	}
	// Its owner may have altered it since it was preempted.
	lost := lifecycle.Evicted(&job) && strings.Contains(job.Restarting, "gives way")
	w.require(!lost || w.altered[job.ID], "job %d loses its work to a preemption", job.ID)
}
