package schedule_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

const (
	ticksOfWork = 10
	mostJobs    = 3
	lease       = 20 * time.Second
	maxGrace    = 15 * time.Second
)

var (
	histories = flag.Int("histories", 1600, "how many histories the simulation runs")
	firstSeed = flag.Int("seed", 1, "the seed of the first history")
)

type assignment struct {
	host string
	job  model.JobID
}

// A world is a lab whose planner and hosts run the real Plan, Step and Apply.
type world struct {
	t      *testing.T
	seed   int
	random *rand.Rand
	// steady is the true time.
	steady time.Duration
	hosts  []*simHost

	// The catalog. The jobs that a restored backup lacks are missing.
	records      []model.Host
	jobs         []model.Job
	assigned     map[assignment]bool
	missing      map[model.JobID]bool
	index        uint64
	era          int64
	backup       []model.Job
	reservations []model.Reservation
	usage        model.Usage

	// The planner, which goes by one host's wall clock.
	planner   *simHost
	stopwatch schedule.Stopwatch
	drawing   map[string]int

	// pending is all that is under way. It happens in any order.
	pending, nextTick []func()
	stormy, crowded   bool
	unsavable         partID
	submitted         int

	// What really happened, whatever the records say.
	thaws map[run]int
	files map[model.JobID]int
	// signals counts those that users have sent.
	signals map[run]int
	// harmed jobs have lost a pod or an image, and givenUp ones have had an outcome other than an exit.
	harmed, givenUp, cancelled, checkpointed map[model.JobID]bool
	// mayRestart has the jobs whose owners have at some time let an eviction start them again.
	mayRestart, altered map[model.JobID]bool
	seen                map[string]bool
	trace               []traced
}

type traced struct {
	at     time.Duration
	format string
	args   []any
}

func TestEveryJobSurvivesAStormOfFaults(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	var mu sync.Mutex
	seen := map[string]int{}
	t.Run("histories", func(t *testing.T) {
		for shard := range runtime.NumCPU() {
			t.Run(fmt.Sprint(shard), func(t *testing.T) {
				t.Parallel()
				for i := shard; i < *histories; i += runtime.NumCPU() {
					w := newWorld(t, *firstSeed+i)
					w.live()
					mu.Lock()
					for what := range w.seen {
						seen[what]++
					}
					mu.Unlock()
				}
			})
		}
	})
	t.Logf("of %d histories, so many had each: %v", *histories, seen)
	// A storm that never reaches these would prove nothing of them.
	for _, what := range []string{
		"a move", "a copy", "a fenced host", "a rerun", "a rewind", "a recovered job", "a job that failed",
		"a suspension", "a grace", "a restart by eviction", "a signal", "a preemption", "a part ousted by a reservation",
		"a worker that retires", "a worker that moves", "a farm that ended on a host that is down",
		"a stay through a checkpoint",
	} {
		if seen[what] < *histories/300 {
			t.Errorf("only %d histories had %s", seen[what], what)
		}
	}
}

func newWorld(t *testing.T, seed int) *world {
	w := &world{
		t: t, seed: seed, random: rand.New(rand.NewPCG(uint64(seed), 0)), stormy: true,
		assigned: map[assignment]bool{}, missing: map[model.JobID]bool{}, thaws: map[run]int{}, files: map[model.JobID]int{}, signals: map[run]int{},
		harmed: map[model.JobID]bool{}, givenUp: map[model.JobID]bool{}, cancelled: map[model.JobID]bool{},
		checkpointed: map[model.JobID]bool{},
		mayRestart:   map[model.JobID]bool{}, altered: map[model.JobID]bool{}, seen: map[string]bool{},
	}
	w.unsavable = partID{model.JobID(1 + w.random.IntN(3*mostJobs)), w.random.IntN(2)}
	for range 3 + w.random.IntN(2) {
		w.addHost()
	}
	w.planner = w.hosts[0]
	return w
}

func (w *world) addHost() {
	w.records = append(w.records, desk(len(w.hosts)+1, 2))
	h := &simHost{
		world: w, name: w.records[len(w.hosts)].Name, pods: map[partID]*simPod{}, images: map[partID]map[string]process{},
		saved: map[partID]model.Image{}, states: map[partID]lifecycle.State{},
	}
	w.hosts = append(w.hosts, h)
	h.startAgent()
}

func (w *world) live() {
	defer func() {
		if cause := recover(); cause != nil {
			w.fail("%v\n%s", cause, debug.Stack())
		}
	}()
	if w.chance(3) {
		w.crowd()
	}
	if w.seed%4 == 0 {
		w.submitFarm()
	}
	w.submit()
	for range 200 + w.random.IntN(1200) {
		w.storm()
		w.check()
	}
	w.calm()
	w.checkEnd()
}

func (w *world) storm() {
	switch roll := w.random.IntN(400); {
	case roll < 16:
		w.disturb(w.hosts[w.random.IntN(len(w.hosts))])
	case roll < 18:
		w.order(w.hosts[w.random.IntN(len(w.hosts))].name)
	case roll < 19 && w.submitted < mostJobs:
		w.submit()
	case roll < 22 && w.crowded && w.submitted < 2*mostJobs:
		w.submit()
	case roll == 22 && w.crowded:
		w.reserve()
	case roll < 35:
		w.tick(time.Duration(w.random.IntN(12)) * time.Second)
	case roll < 65:
		w.plan()
	default:
		w.advance()
	}
}

func (w *world) disturb(h *simHost) {
	faults := []struct {
		name   string
		weight int
		strike func()
	}{
		{"a login", 12, func() { h.setTaken("someone is logged in") }},
		{"a logout", 24, func() { h.setTaken("") }},
		{"a stopped agent", 5, h.stopAgent},
		{"a hung agent", 3, h.hang},
		{"a start", 50, h.startAgent},
		{"a crash", 5, func() { h.powerOff(false) }},
		{"a shutdown", 3, func() { h.setTaken(lifecycle.ShuttingDown); h.leaving = true }},
		{"a partition", 8, func() { h.setCut(true) }},
		{"a lapsed session", 8, func() { h.lapsed = true; h.publish() }},
		{"a healing", 14, func() { h.setCut(false) }},
		{"a clock's jump", 6, func() { h.skew = time.Duration(w.random.IntN(100)-50) * time.Hour }},
		{"a new planner", 4, func() { w.planner, w.stopwatch = h, schedule.Stopwatch{} }},
		{"a removal", 1, func() { w.remove(h) }},
		{"a backup", 4, func() { w.backup = slices.Clone(w.jobs) }},
		{"a restoration", 2, w.restore},
	}
	total := 0
	for _, fault := range faults {
		total += fault.weight
	}
	roll := w.random.IntN(total)
	for _, fault := range faults {
		if roll -= fault.weight; roll < 0 {
			w.log("%s: %s", h.name, fault.name)
			fault.strike()
			return
		}
	}
}

// remove takes a host out of the cluster, and buys another. The old one may well go on running.
func (w *world) remove(h *simHost) {
	if h.removed {
		return
	}
	for _, job := range w.jobs {
		w.harmed[job.ID] = w.harmed[job.ID] || slices.Contains(job.Hosts(), h.name)
	}
	for id := range h.states {
		w.harmed[id.job] = true
	}
	// An admin who gives up on a host during a recovery vouches that it is off.
	if h.era != w.era {
		h.powerOff(false)
	}
	h.removed, w.seen["a removal"] = true, true
	h.setCut(true)
	w.addHost()
}

// restore brings the backup back, on a server whose revisions begin again.
func (w *world) restore() {
	gone := func(h *simHost) bool { return h.removed }
	if w.backup == nil || w.era > 0 || slices.ContainsFunc(w.hosts, gone) {
		return
	}
	// That takes longer than any answer is on its way.
	for len(w.pending) > 0 {
		w.advance()
	}
	w.era, w.index, w.stopwatch = 1, 0, schedule.Stopwatch{}
	for i := range w.jobs {
		if w.missing[w.jobs[i].ID] = i >= len(w.backup); i < len(w.backup) {
			w.jobs[i] = w.backup[i].Recovered(w.era)
		}
	}
	for _, h := range w.hosts {
		h.testify()
		for _, job := range w.backup {
			h.notify(w.jobs[job.ID-1])
		}
	}
}

// calm ends the faults, after which every job must end and every host forget it.
func (w *world) calm() {
	w.log("calm")
	w.stormy = false
	unsettled := func(h *simHost) bool { return !h.removed && (h.leaving || !h.reachable()) }
	for round := 0; round == 0 || len(w.unended()) > 0 || slices.ContainsFunc(w.hosts, unsettled); round++ {
		w.require(round < 500, "a job never ends: %+v", lazily(func() any { return w.unended() }))
		for _, h := range w.hosts {
			h.setCut(false)
			h.setTaken("")
			h.startAgent()
		}
		pace := 15 * time.Second
		if slices.ContainsFunc(w.unended(), model.Job.AllRunning) {
			pace = 3 * time.Second
		}
		w.tick(pace)
		w.settle()
		if w.checkReserved(); round == 3 {
			w.reservations = nil
		}
		for _, job := range w.unended() {
			w.checkSignals(job)
			if job.KeptParked != "" {
				w.update(job.ID, w.resumeOrCancel)
			}
		}
	}
	w.tick(time.Second)
	w.settle()
}

// resumeOrCancel is an owner who heeds the warning that a job may have run since a backup.
func (w *world) resumeOrCancel(job *model.Job) {
	if !strings.Contains(job.KeptParked, "backup") {
		_ = lifecycle.Resume(job, "ann", noon)
		return
	}
	w.cancelled[job.ID] = true
	_ = lifecycle.Cancel(job, "ann", noon)
}

// settle runs the lab until it needs time to pass.
func (w *world) settle() {
	for steps := 0; w.plan() || len(w.pending) > 0; steps++ {
		for ; len(w.pending) > 0; steps++ {
			w.advance()
			w.check()
			w.require(steps < 10_000, "the lab never comes to rest")
		}
		w.require(steps < 10_000, "the planner never comes to rest")
	}
}

func (w *world) submit() {
	w.submitted++
	request := model.Request{Ranks: 1 + w.random.IntN(5), Threads: 1, Rerun: w.chance(3)}
	if w.chance(2) {
		request.CheckpointEvery = time.Duration(5+w.random.IntN(25)) * time.Second
	}
	if w.chance(2) {
		request.OnEvict = w.eviction()
	}
	w.jobs = append(w.jobs, queued(len(w.jobs)+1, request))
	w.update(model.JobID(len(w.jobs)), func(job *model.Job) {
		if job.Submitted = w.planner.wallClock(); w.crowded {
			w.compete(job)
		}
	})
}

func (w *world) eviction() model.Eviction {
	grace := time.Duration(1+w.random.IntN(30)) * time.Second
	choices := []model.Eviction{
		{}, {Kind: model.EvictPark}, {Kind: model.EvictSuspend}, {Kind: model.EvictRestart}, {Kind: model.EvictSignal, Signal: "USR1", Grace: grace},
	}
	return choices[w.random.IntN(len(choices))]
}

// order gives a user's order, which may well be refused.
func (w *world) order(host string) {
	jobs := w.unended()
	if len(jobs) == 0 {
		return
	}
	w.update(jobs[w.random.IntN(len(jobs))].ID, func(job *model.Job) {
		roll, now := w.random.IntN(22), w.planner.wallClock()
		w.log("order %d for job %d", roll, job.ID)
		switch {
		case roll < 1:
			w.cancelled[job.ID] = true
			_ = lifecycle.Cancel(job, "ann", now)
		case roll < 4:
			_ = lifecycle.Park(job, "ann", now)
		case roll < 10:
			w.resumeOrCancel(job)
		case roll < 13:
			_ = lifecycle.Move(job, "", "", "ann", now)
		case roll < 16:
			_ = lifecycle.Move(job, w.hosts[0].name, host, "ann", now)
		case roll < 17:
			job.Request.OnEvict, w.altered[job.ID] = w.eviction(), true
		case lifecycle.Signal(job, model.Signal{Name: "HUP"}, "ann", now) == nil:
			for i := range job.Parts {
				w.signals[run{partID{job.ID, i}, job.Restarts}]++
			}
		}
	})
}

func (w *world) unended() []model.Job {
	return slices.DeleteFunc(slices.Clone(w.jobs), func(job model.Job) bool { return job.Over() || w.missing[job.ID] })
}

// plan reports whether it changed anything. In a storm the planner may be deposed halfway.
func (w *world) plan() bool {
	w.write()
	s := schedule.Snapshot{Jobs: w.unended(), ParkAfter: parkAfter, ShortStay: shortStay, Lease: lease, Reservations: w.reservations, Usage: w.usage}
	s.Hosts = slices.DeleteFunc(slices.Clone(w.records), func(record model.Host) bool { return w.host(record.Name).removed })
	s.SilentFor = w.stopwatch.Read(s.Jobs, w.steady)
	s.Ended = w.ended(s.Jobs)
	decision := schedule.Plan(s, w.planner.wallClock())
	if w.drawing = decision.Drawing; len(decision.Reservations)+len(decision.Spent) > 0 {
		w.reservations = decision.Reservations // there is one at most
	}
	for _, change := range decision.Changes {
		if w.fault(10) {
			break
		}
		w.log("planned job %d: %s: %s", change.After.ID, change.After.State(), lazily(func() any { return change.After.Reason() }))
		if change.Tasks > 0 {
			w.jobs = append(w.jobs, change.After.MakeTasks(change.Tasks, model.JobID(len(w.jobs)+1), w.planner.wallClock())...)
		}
		w.update(change.After.ID, func(job *model.Job) { *job = change.After })
	}
	// The real planner plans again on seeing its own commits.
	w.stopwatch.Read(w.unended(), w.steady)
	return len(decision.Changes) > 0
}

func (w *world) update(id model.JobID, change func(*model.Job)) model.Job {
	before := w.jobs[id-1]
	job := before.Clone()
	wasMissing := w.missing[id]
	if change(&job); wasMissing || !reflect.DeepEqual(job, before) {
		w.index++
		job.Revision, job.History = w.index, nil // copying the history would double the test's time
		w.jobs[id-1] = job
		w.checkChange(before, job)
		for _, h := range w.hosts {
			h.notify(job)
		}
	}
	return job
}

func (w *world) tick(length time.Duration) {
	w.steady += length
	w.usage = schedule.Charge(w.usage, w.drawing, length, time.Hour, w.planner.wallClock())
	w.pending, w.nextTick = append(w.pending, w.nextTick...), nil
	for _, h := range w.hosts {
		h.tick(length)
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
