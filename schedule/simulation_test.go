package schedule_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

const (
	ticksOfWork = 12
	mostJobs    = 5
)

// A world is a lab whose planner and hosts run the real Plan, Step and Apply.
type world struct {
	t      *rapid.T
	random *rand.Rand
	now    time.Time
	hosts  []*simHost
	// records and jobs are the catalog.
	records []model.Host
	jobs    []model.Job
	// pending is all that is under way. It happens in any order.
	pending   []func()
	stormy    bool
	unsavable partID
	thaws     map[partID]int
	cancelled map[model.JobID]bool
	trace     []string
}

// The flags -rapid.checks and -rapid.seed give a longer or a different search.
func TestEveryJobSurvivesAStormOfFaults(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, rapid.Uint64().Draw(t, "seed"), rapid.IntRange(2, 4).Draw(t, "hosts"))
		for range 100 * rapid.SampledFrom([]int{4, 15, 40, 60}).Draw(t, "hundreds of steps") {
			w.storm()
			w.check()
		}
		w.calm()
	})
}

func newWorld(t *rapid.T, seed uint64, hosts int) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), now: noon, stormy: true,
		thaws: map[partID]int{}, cancelled: map[model.JobID]bool{},
	}
	w.unsavable = partID{model.JobID(1 + w.random.IntN(mostJobs)), w.random.IntN(2)}
	for i := range hosts {
		w.records = append(w.records, desk(i+1, 2))
		w.hosts = append(w.hosts, &simHost{
			world: w, name: w.records[i].Name, pods: map[partID]*simPod{}, images: map[partID]map[string]process{},
			saved: map[partID]model.Image{}, states: map[partID]lifecycle.State{},
		})
		w.hosts[i].startAgent()
	}
	return w
}

func (w *world) storm() {
	h := w.hosts[w.random.IntN(len(w.hosts))]
	switch roll := w.random.IntN(400); {
	case roll < 3:
		w.log("login on %s", h.name)
		h.setTaken("someone is logged in")
	case roll < 10:
		h.setTaken("")
	case roll < 12:
		w.log("the agent stops on %s", h.name)
		h.stopAgent()
	case roll < 32 && h.agent == nil:
		h.startAgent()
	case roll < 32:
	case roll < 36:
		w.order(h.name)
	case roll < 38 && len(w.jobs) < mostJobs:
		w.submit()
	case roll < 48:
		w.tick(time.Duration(w.random.IntN(12)) * time.Second)
	case roll < 80:
		w.plan()
	default:
		w.advance()
	}
}

// calm ends the faults, after which every job must end and every host forget it.
func (w *world) calm() {
	w.log("calm")
	w.stormy = false
	for _, h := range w.hosts {
		if h.setTaken(""); h.agent == nil {
			h.startAgent()
		}
	}
	for round := 0; round == 0 || slices.ContainsFunc(w.jobs, func(job model.Job) bool { return !job.Over() }); round++ {
		w.require(round < 500, "a job never ends: %+v", w.jobs)
		w.tick(10 * time.Second)
		w.settle()
		for _, job := range w.jobs {
			if job.KeptParked != "" {
				w.update(job.ID, func(job *model.Job) { _ = lifecycle.Resume(job, "ann", w.now) })
			}
		}
	}
	for _, job := range w.jobs {
		neverStarted := job.Started.IsZero() && strings.Contains(job.Reason(), "could not start")
		w.require(job.State() == model.JobDone || w.cancelled[job.ID] || neverStarted, "job %d is %s: %s", job.ID, job.State(), job.Reason())
	}
	for _, h := range w.hosts {
		w.require(len(h.states)+len(h.pods) == 0, "%s still has %+v", h.name, h.states)
		for id, images := range h.images {
			w.require(len(images) == 0, "%s still has an image of %v", h.name, id)
		}
	}
}

// settle runs the lab until it needs time to pass.
func (w *world) settle() {
	for steps := 0; w.plan() || len(w.pending) > 0; {
		for len(w.pending) > 0 {
			steps++
			w.require(steps < 10_000, "the lab never comes to rest")
			w.advance()
			w.check()
		}
	}
}

func (w *world) check() {
	booked := map[string]int{}
	for _, job := range w.jobs {
		for i, part := range job.Parts {
			id := partID{job.ID, i}
			if part.Placed() {
				booked[part.Location().Name] += part.Ranks
			}
			if part.Image != nil {
				_, kept := w.host(part.Host.Name).images[id][part.Image.Hash]
				w.require(kept, "the record's image of %v is gone", id)
			}
			copies := 0
			for _, h := range w.hosts {
				if pod := h.pods[id]; pod != nil && pod.thawed {
					copies++
					w.require(h.taken == "", "%v runs beside a person on %s", id, h.name)
					w.require(job.Outcome != nil || part.Live() && part.Host.Name == h.name, "%v runs on %s, against the record", id, h.name)
				}
			}
			w.require(copies <= 1, "%v runs twice", id)
		}
	}
	for _, host := range w.records {
		w.require(booked[host.Name] <= host.Offer.Cores, "%s is over its cores", host.Name)
	}
}

func (w *world) submit() {
	job := queued(len(w.jobs)+1, model.Request{Ranks: 1 + w.random.IntN(2*min(len(w.hosts), 3)), Threads: 1})
	job.Submitted = w.now
	w.jobs = append(w.jobs, job)
}

// order gives a user's order, which may well be refused.
func (w *world) order(host string) {
	if len(w.jobs) == 0 {
		return
	}
	w.update(w.jobs[w.random.IntN(len(w.jobs))].ID, func(job *model.Job) {
		roll := w.random.IntN(16)
		w.log("order %d for job %d", roll, job.ID)
		switch {
		case roll < 1:
			w.cancelled[job.ID] = true
			_ = lifecycle.Cancel(job, "ann", w.now)
		case roll < 4:
			_ = lifecycle.Park(job, "ann", w.now)
		case roll < 10:
			_ = lifecycle.Resume(job, "ann", w.now)
		case roll < 13:
			_ = lifecycle.Move(job, "", "", "ann", w.now)
		default:
			_ = lifecycle.Move(job, w.hosts[0].name, host, "ann", w.now)
		}
	})
}

// plan reports whether it changed anything. In a storm the planner may be deposed halfway.
func (w *world) plan() bool {
	jobs := slices.DeleteFunc(slices.Clone(w.jobs), model.Job.Over)
	changes := schedule.Plan(schedule.Snapshot{Hosts: w.records, Jobs: jobs, ParkAfter: parkAfter, ShortStay: shortStay}, w.now)
	for _, change := range changes {
		if w.fault(10) {
			break
		}
		w.log("planned job %d: %s: %s", change.After.ID, change.After.State(), change.After.Reason())
		w.update(change.After.ID, func(job *model.Job) { *job = change.After })
	}
	return len(changes) > 0
}

func (w *world) update(id model.JobID, change func(*model.Job)) model.Job {
	job := w.jobs[id-1].Clone()
	if change(&job); !reflect.DeepEqual(job, w.jobs[id-1]) {
		job.Revision++
		w.jobs[id-1] = job
		for _, h := range w.hosts {
			h.soon(func() { h.see(job) })
		}
	}
	return job
}

func (w *world) tick(length time.Duration) {
	w.now = w.now.Add(length)
	for _, h := range w.hosts {
		h.tick()
	}
}

func (w *world) later(do func()) { w.pending = append(w.pending, do) }

func (w *world) advance() {
	if len(w.pending) > 0 {
		i := w.random.IntN(len(w.pending))
		do := w.pending[i]
		w.pending = slices.Delete(w.pending, i, i+1)
		do()
	}
}

func (w *world) host(name string) *simHost {
	if i := slices.IndexFunc(w.hosts, func(h *simHost) bool { return h.name == name }); i >= 0 {
		return w.hosts[i]
	}
	return nil
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func (w *world) fault(oneIn int) bool { return w.stormy && w.chance(oneIn) }

func (w *world) log(format string, args ...any) {
	w.trace = append(w.trace, w.now.Format(time.TimeOnly)+" "+fmt.Sprintf(format, args...))
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		w.t.Log("\n" + strings.Join(w.trace[max(len(w.trace)-80, 0):], "\n"))
		w.t.Fatalf(format, args...)
	}
}
