package schedule_test

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

// watchdog is how long a hung agent's parts may run before systemd freezes them.
const watchdog = 20 * time.Second

type partID struct {
	job  model.JobID
	part int
}

// A simHost does with the lifecycle's events what agent/runner does.
type simHost struct {
	*world
	name, taken string
	// skew is how wrong its wall clock is.
	skew time.Duration
	// cut is set while it can reach nothing. What it would say to the catalog waits in unsent.
	cut    bool
	unsent []func()
	// hungUntil is when the watchdog ends an agent that has hung.
	hungUntil time.Duration
	// lapsed is set while it is taken for down, though it can reach the catalog.
	leaving, lapsed bool
	removed         bool
	// era is the last for which it has testified.
	era    int64
	pods   map[partID]*simPod
	images map[partID]map[string]process
	// saved is the image that ended the last pod, which a repeated save gives again.
	saved  map[partID]model.Image
	states map[partID]lifecycle.State
	// agent is nil while it is stopped.
	agent *simAgent
}

// A simAgent is all that a restart loses.
type simAgent struct {
	records map[model.JobID]model.Job
	slow    map[partID][]func()
	// interrupts counts the effects that cut a part's earlier ones short.
	interrupts map[partID]int
}

func (h *simHost) wallClock() time.Time { return noon.Add(h.steady + h.skew) }

func (h *simHost) bootClock() time.Time { return time.Unix(0, 0).Add(h.steady) }

func (h *simHost) reachable() bool { return h.agent != nil && !h.cut }

func (h *simHost) stopAgent() {
	h.agent, h.hungUntil = nil, 0
	for _, pod := range h.pods {
		pod.thawed, pod.watched = false, false
	}
	h.publish()
}

func (h *simHost) hang() {
	if h.agent != nil {
		h.agent, h.hungUntil = nil, h.steady+watchdog
		h.publish()
	}
}

func (h *simHost) startAgent() {
	if h.agent != nil || h.hungUntil > 0 {
		return
	}
	h.agent = &simAgent{map[model.JobID]model.Job{}, map[partID][]func(){}, map[partID]int{}}
	for _, id := range h.parts() {
		var state lifecycle.State
		text, err := json.Marshal(h.states[id])
		h.require(err == nil && json.Unmarshal(text, &state) == nil, "the state does not survive JSON")
		state.MaxGrace = maxGrace
		h.states[id] = state
		h.step(id, lifecycle.Restarted{PodExists: h.pods[id] != nil, Taken: h.taken})
	}
	for _, job := range h.jobs {
		h.notify(job)
	}
	h.testify()
	h.publish()
}

// powerOff loses the pods. A job that may not go back is then excused from finishing.
func (h *simHost) powerOff(orderly bool) {
	for id := range h.pods {
		h.require(!orderly || h.states[id].Phase == lifecycle.Stuck, "%s shut down with %v", h.name, id)
		h.harmed[id.job] = true
	}
	clear(h.pods)
	h.leaving, h.taken = false, ""
	h.stopAgent()
}

func (h *simHost) setTaken(reason string) {
	if !h.leaving && reason != h.taken {
		for _, pod := range h.pods {
			pod.thawed = pod.thawed && (h.agent == nil || h.taken != "")
		}
		h.taken = reason
		h.tell(0, lifecycle.DeskChanged{Taken: reason})
		h.publish()
	}
}

func (h *simHost) setCut(cut bool) {
	h.lapsed = false
	if h.cut = cut || h.removed; !h.cut {
		h.pending, h.unsent = append(h.pending, h.unsent...), nil
	}
	h.publish()
}

// publish brings the host's record up to date, some time later.
func (h *simHost) publish() {
	h.later(func() {
		record := &h.records[slices.Index(h.hosts, h)]
		switch {
		case !h.reachable() || h.lapsed:
			record.State = model.HostDown
		case h.taken != "":
			record.State, record.Era = model.HostInUse, h.era
		default:
			record.State, record.Era = model.HostFree, h.era
		}
	})
}

// soon runs something later, unless the agent stops first.
func (h *simHost) soon(do func()) {
	if agent := h.agent; agent != nil {
		h.later(func() {
			if h.agent == agent {
				do()
			}
		})
	}
}

// overTheWire runs something later, and not before the host is connected.
func (h *simHost) overTheWire(do func()) {
	var try func()
	try = func() {
		if h.cut {
			h.unsent = append(h.unsent, try)
		} else {
			do()
		}
	}
	h.later(try)
}

// ask is overTheWire for the agent that is running now.
func (h *simHost) ask(do func()) {
	if agent := h.agent; agent != nil {
		h.overTheWire(func() {
			if h.agent == agent {
				do()
			}
		})
	}
}

func (h *simHost) parts() []partID {
	ids := slices.AppendSeq(make([]partID, 0, len(h.states)), maps.Keys(h.states))
	slices.SortFunc(ids, func(a, b partID) int { return int(a.job-b.job)*model.MaxHosts + a.part - b.part })
	return ids
}

// tell gives an event to the parts of one job, or with job 0 to all.
func (h *simHost) tell(job model.JobID, event lifecycle.Event) {
	for _, id := range h.parts() {
		if h.agent != nil && (job == 0 || job == id.job) {
			h.step(id, event)
		}
	}
}

// notify is the host's watch on a job that it is assigned to.
func (h *simHost) notify(job model.Job) {
	follows := slices.Contains(job.Hosts(), h.name)
	for id := range h.states {
		follows = follows || id.job == job.ID
	}
	if !h.missing[job.ID] && (follows || h.assigned[assignment{h.name, job.ID}]) {
		h.assigned[assignment{h.name, job.ID}] = true
		era := h.world.era
		h.ask(func() {
			if era == h.world.era {
				h.see(job)
			}
		})
	}
}

func (h *simHost) see(job model.Job) {
	if job.Replaces(h.agent.records[job.ID]) {
		h.agent.records[job.ID] = job
		for i := range job.Parts {
			if _, known := h.states[partID{job.ID, i}]; !known && lifecycle.Concerns(job, i, h.name) {
				h.states[partID{job.ID, i}] = lifecycle.State{Host: h.name, Part: i, Job: job, Taken: h.taken, MaxGrace: maxGrace}
			}
		}
	}
	h.tell(job.ID, lifecycle.Recorded{Job: job})
}

// renew reads a job's record. The answer may be long on its way.
func (h *simHost) renew(id model.JobID) {
	sent := h.bootClock()
	h.ask(func() {
		if job := h.jobs[id-1]; !h.missing[id] {
			h.soon(func() { h.see(job); h.tell(id, lifecycle.Renewed{Job: job, Sent: sent}) })
		}
	})
}

// testify adds what the host knows to a restored backup.
func (h *simHost) testify() {
	h.ask(func() {
		if h.era == h.world.era {
			return
		}
		for _, id := range h.parts() {
			state := h.states[id]
			h.update(id.job, func(job *model.Job) {
				if h.missing[id.job] {
					*job, h.missing[id.job] = state.Job.Recovered(h.world.era), false
				}
				job.Witness(h.name, state.Job, state.Resident())
			})
		}
		h.era = h.world.era
		h.publish()
	})
}

func (h *simHost) step(id partID, event lifecycle.Event) {
	before, known := h.states[id]
	if !known {
		return
	}
	state, effects := lifecycle.Step(before, event, h.bootClock())
	if h.states[id] = state; len(effects) > 0 {
		h.log("%s %v %T: %q to %q, epoch %d, %T first", h.name, id, event, before.Phase, state.Phase, state.Epoch, effects[0])
	}
	for _, effect := range effects {
		h.carryOut(id, state, effect)
	}
	if state.Finished() {
		h.slowly(id, func() {
			if h.states[id].Finished() && len(h.agent.slow[id]) == 0 {
				delete(h.states, id)
			}
		})
	}
}

// report is repeated if its answer is lost, and may land after the agent that sent it has stopped.
func (h *simHost) report(id partID, r lifecycle.Report, sender *simAgent) {
	era := h.world.era
	h.overTheWire(func() {
		switch {
		case h.agent != sender && era != h.world.era: // no request outlasts both its sender and its server
			return
		case h.missing[id.job] || h.jobs[id.job-1].Recovery != nil:
			h.nextTick = append(h.nextTick, func() {
				if h.agent == sender {
					h.report(id, r, sender)
				}
			})
			return
		}
		job := h.update(id.job, func(job *model.Job) { lifecycle.Apply(job, r, h.wallClock()) })
		h.log("%s reported %v %s, epoch %d: the job is %s", h.name, id, r.State, r.Epoch, job.State())
		switch {
		case h.agent != sender:
		case h.fault(8):
			h.report(id, r, sender)
		default:
			h.soon(func() { h.step(id, lifecycle.Reported{Job: job}); h.see(job) })
		}
	})
}

// tick lets the thawed parts work, and the deadlines pass.
func (h *simHost) tick(length time.Duration) {
	if h.hungUntil > 0 && h.steady >= h.hungUntil {
		h.stopAgent()
	}
	for _, id := range h.parts() {
		if pod := h.pods[id]; pod != nil {
			if pod.thawed && h.taken != "" && h.hungUntil == 0 {
				pod.besidePerson += length
			}
			h.work(id, pod, h.states[id].Epoch)
		}
	}
	h.tell(0, lifecycle.Ticked{})
	atRisk := h.agent == nil
	for _, id := range h.parts() {
		state := h.states[id]
		atRisk = atRisk || state.AtRisk() && state.Phase != lifecycle.Absent
		if state.Job.Request.Restartable() && h.reachable() {
			h.renew(id.job)
		}
	}
	if h.leaving && !atRisk {
		h.log("%s shuts down", h.name)
		h.powerOff(true)
	}
}
