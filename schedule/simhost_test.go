package schedule_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"lull/model"
	"lull/model/lifecycle"
)

type partID struct {
	job  model.JobID
	part int
}

// A process is the content of a pod or an image.
type process struct {
	// thaws tells each copy of a part from an older one.
	thaws, work int
	exit        *model.Outcome
}

type simPod struct {
	process
	thawed, connected, watched bool
}

// A simHost does with the lifecycle's effects what agent/runner and migrate do.
type simHost struct {
	*world
	name, taken string
	pods        map[partID]*simPod
	images      map[partID]map[string]process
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
}

func (h *simHost) stopAgent() {
	h.agent = nil
	for _, pod := range h.pods {
		pod.thawed, pod.watched = false, false
	}
	h.publish()
}

func (h *simHost) startAgent() {
	h.agent = &simAgent{map[model.JobID]model.Job{}, map[partID][]func(){}}
	for _, id := range h.parts() {
		var state lifecycle.State
		text, err := json.Marshal(h.states[id])
		h.require(err == nil && json.Unmarshal(text, &state) == nil, "the state does not survive JSON")
		h.states[id] = state
		h.step(id, lifecycle.Restarted{PodExists: h.pods[id] != nil, Taken: h.taken})
	}
	for _, job := range h.jobs {
		h.soon(func() { h.see(job) })
	}
	h.publish()
}

func (h *simHost) setTaken(reason string) {
	h.taken = reason
	h.tell(0, lifecycle.DeskChanged{Taken: reason})
	h.publish()
}

// publish brings the host's record up to date, some time later.
func (h *simHost) publish() {
	h.later(func() {
		state := model.HostFree
		if h.agent == nil {
			state = model.HostDown
		} else if h.taken != "" {
			state = model.HostInUse
		}
		if record := &h.records[slices.Index(h.hosts, h)]; record.State != state {
			record.State, record.Since = state, h.now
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

// slowly queues work behind the part's other slow effects. A restart can fall between any two.
func (h *simHost) slowly(id partID, works ...func()) {
	h.agent.slow[id] = append(h.agent.slow[id], works...)
	for range works {
		h.soon(func() {
			work := h.agent.slow[id][0]
			h.agent.slow[id] = h.agent.slow[id][1:]
			work()
		})
	}
}

func (h *simHost) answer(id partID, work func() lifecycle.Event) {
	var event lifecycle.Event
	h.slowly(id, func() { event = work() }, func() { h.step(id, event) })
}

func (h *simHost) parts() []partID {
	return slices.SortedFunc(maps.Keys(h.states), func(a, b partID) int { return int(a.job-b.job)*model.MaxHosts + a.part - b.part })
}

// tell gives an event to the parts of one job, or with job 0 to all.
func (h *simHost) tell(job model.JobID, event lifecycle.Event) {
	for _, id := range h.parts() {
		if h.agent != nil && (job == 0 || job == id.job) {
			h.step(id, event)
		}
	}
}

func (h *simHost) see(job model.Job) {
	if job.Revision > h.agent.records[job.ID].Revision {
		h.agent.records[job.ID] = job
		for i, part := range job.Parts {
			if _, known := h.states[partID{job.ID, i}]; !known && lifecycle.Concerns(part, h.name) {
				h.states[partID{job.ID, i}] = lifecycle.State{Host: h.name, Part: i, Job: job, Taken: h.taken}
			}
		}
	}
	h.tell(job.ID, lifecycle.Recorded{Job: job})
}

func (h *simHost) step(id partID, event lifecycle.Event) {
	before, known := h.states[id]
	if !known {
		return
	}
	state, effects := lifecycle.Step(before, event, h.now)
	if h.states[id] = state; len(effects) > 0 {
		h.log("%s %v %T: %q to %q, epoch %d, %d effects", h.name, id, event, before.Phase, state.Phase, state.Epoch, len(effects))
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

func (h *simHost) carryOut(id partID, state lifecycle.State, effect lifecycle.Effect) {
	pod := h.pods[id]
	if pod == nil {
		pod = &simPod{}
	}
	switch e := effect.(type) {
	case lifecycle.Report:
		h.report(id, e, h.agent)
	case lifecycle.Arrive:
		h.answer(id, func() lifecycle.Event {
			return lifecycle.Arrived{Epoch: state.Epoch, Refusal: h.arrive(id, state.Job.Parts[id.part])}
		})
	case lifecycle.Connect:
		pod.connected = true
	case lifecycle.Watch:
		pod.watched = true
	case lifecycle.Freeze:
		pod.thawed = false
	case lifecycle.Thaw:
		h.require(h.pods[id] != nil && pod.connected, "%s thawed %v, which has no connected pod", h.name, id)
		h.require(pod.thaws == h.thaws[id], "%s ran %v from a spent image, or from the start again", h.name, id)
		pod.thawed, pod.thaws, h.thaws[id] = true, pod.thaws+1, pod.thaws+1
	case lifecycle.Save:
		h.require(!e.MayThaw || state.Job.Parts[id.part].Epoch == state.Epoch, "%s may thaw %v, which it has not claimed", h.name, id)
		pod.thawed, pod.watched, pod.connected = false, false, false
		for i, part := range state.Job.Parts {
			if peer := h.host(part.Location().Name); i != id.part && part.Placed() {
				peer.soon(func() { peer.tell(id.job, e.Departure) })
			}
		}
		h.answer(id, func() lifecycle.Event { return h.save(id) })
	case lifecycle.Terminate:
		if id.part == 0 && h.chance(2) {
			pod.exit = new(lifecycle.Exit(143))
		}
	case lifecycle.Remove:
		pod.thawed, pod.watched = false, false
		h.answer(id, func() lifecycle.Event { delete(h.pods, id); return lifecycle.Removed{} })
	case lifecycle.KeepImages:
		h.slowly(id, func() {
			delete(h.saved, id)
			maps.DeleteFunc(h.images[id], func(hash string, _ process) bool { return !slices.Contains(e.Hashes, hash) })
		})
	}
}

// report is repeated if its answer is lost, and may land after the agent that sent it has stopped.
func (h *simHost) report(id partID, r lifecycle.Report, sender *simAgent) {
	h.later(func() {
		job := h.update(id.job, func(job *model.Job) { lifecycle.Apply(job, r, h.now) })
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

func (h *simHost) arrive(id partID, part model.Part) *model.Refusal {
	h.require(h.pods[id] == nil, "%s built a second pod for %v", h.name, id)
	delete(h.saved, id)
	pod := &simPod{}
	if part.Image != nil {
		holder := h.host(part.Host.Name)
		content, found := holder.images[id][part.Image.Hash]
		if !found || holder.agent == nil {
			return &model.Refusal{Host: h.name, Reason: "no image", Unfit: holder.agent == nil}
		}
		pod.process = content
		h.store(id, part.Image.Hash, content)
	}
	if h.pods[id] = pod; h.fault(5) {
		return &model.Refusal{Host: h.name, Reason: "bad luck", Unfit: h.chance(4)}
	}
	return nil
}

func (h *simHost) save(id partID) lifecycle.Event {
	if image, done := h.saved[id]; done {
		return lifecycle.Saved{Image: image}
	}
	pod := h.pods[id]
	if pod == nil {
		return lifecycle.Lost{}
	}
	if id == h.unsavable || h.fault(6) {
		return lifecycle.NotSaved{Cause: "bad luck"}
	}
	h.saved[id] = model.Image{Hash: fmt.Sprint(h.random.Uint64()), Bytes: 1 << 20}
	h.store(id, h.saved[id].Hash, pod.process)
	delete(h.pods, id)
	return lifecycle.Saved{Image: h.saved[id]}
}

func (h *simHost) store(id partID, hash string, content process) {
	if h.images[id] == nil {
		h.images[id] = map[string]process{}
	}
	h.images[id][hash] = content
}

// tick lets the thawed parts work, and the deadlines pass.
func (h *simHost) tick() {
	for _, id := range h.parts() {
		pod, epoch := h.pods[id], h.states[id].Epoch
		if pod != nil && pod.thawed && id.part == 0 && pod.exit == nil {
			if pod.work++; pod.work == ticksOfWork {
				pod.exit = new(lifecycle.Exit(0))
			}
		}
		if pod != nil && pod.watched && pod.exit != nil {
			pod.watched = false
			h.soon(func() { h.step(id, lifecycle.Exited{Epoch: epoch, Outcome: pod.exit}) })
		}
	}
	h.tell(0, lifecycle.Ticked{})
}
