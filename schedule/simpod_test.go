package schedule_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

// What a simHost does with the lifecycle's effects, in place of package migrate.

// A process is the content of a pod or an image. A snapshot has only work, for the lines in the job's file.
type process struct {
	// attempt and thaws tell each copy of a part from an older one.
	attempt, thaws, work int
	exit                 *model.Outcome
	// signals counts those from users. warned is set by that of an eviction.
	signals int
	warned  bool
}

type simPod struct {
	process
	thawed, connected, watched bool
	besidePerson               time.Duration
}

// A run is one part in one attempt.
type run struct {
	partID
	attempt int
}

// slowly queues work behind the part's other slow effects. A restart can fall between any two.
func (h *simHost) slowly(id partID, works ...func()) {
	h.agent.slow[id] = append(h.agent.slow[id], works...)
	agent := h.agent
	var next func()
	next = func() {
		switch {
		case h.agent != agent:
		case h.cut && h.isPuttingBack(id): // the file server is out of reach too
			h.nextTick = append(h.nextTick, next)
		default:
			work := h.agent.slow[id][0]
			h.agent.slow[id] = h.agent.slow[id][1:]
			work()
		}
	}
	for range works {
		h.later(next)
	}
}

func (h *simHost) isPuttingBack(id partID) bool {
	state := h.states[id]
	return h.agent != nil && state.Phase == lifecycle.Arriving && state.Job.Rewinding
}

// answer tells work whether a later effect has cut it short.
func (h *simHost) answer(id partID, work func(interrupted bool) lifecycle.Event) {
	var event lifecycle.Event
	before := h.agent.interrupts[id]
	h.slowly(id, func() { event = work(h.agent.interrupts[id] != before) }, func() { h.step(id, event) })
}

func (h *simHost) carryOut(id partID, state lifecycle.State, effect lifecycle.Effect) {
	pod := h.pods[id]
	if pod == nil {
		pod = &simPod{}
	}
	switch e := effect.(type) {
	case lifecycle.Report:
		h.report(id, e, h.agent)
	case lifecycle.Connect:
		pod.connected = true
	case lifecycle.Watch:
		pod.watched = true
		h.noticeExit(id, pod, state.Epoch)
	case lifecycle.Freeze:
		pod.thawed = false
	case lifecycle.Thaw:
		h.require(h.pods[id] != nil && pod.connected, "%s thawed %v, which has no connected pod", h.name, id)
		h.require(pod.thaws == h.thaws[run{id, pod.attempt}], "%s ran %v from a spent image, or from the start again", h.name, id)
		pod.thawed, pod.thaws, h.thaws[run{id, pod.attempt}] = true, pod.thaws+1, pod.thaws+1
	case lifecycle.Halt:
		pod.thawed = false
		h.announce(state.Job, e.Departure)
	case lifecycle.Announce:
		h.announce(state.Job, e.Departure)
	case lifecycle.SwapOut:
		h.seen["a suspension"] = true
	case lifecycle.Send:
		h.send(id, pod, e.Signal)
	case lifecycle.Terminate:
		if id.part == 0 && h.chance(2) {
			pod.exit = new(lifecycle.Exit(143))
		}
	default:
		h.carryOutSlowly(id, state, pod, effect)
	}
}

func (h *simHost) announce(job model.Job, departure lifecycle.Departure) {
	for i, part := range job.Parts {
		if peer := h.host(part.Location().Name); i != departure.Part && part.Placed() && !h.cut && !peer.cut {
			peer.soon(func() { peer.tell(job.ID, departure) })
		}
	}
}

// send has a script that is evicted exit with 0 now and then, with its work undone.
func (h *simHost) send(id partID, pod *simPod, signal string) {
	if signal == "HUP" {
		pod.signals++
		h.seen["a signal"] = true
		h.require(pod.signals <= h.signals[run{id, pod.attempt}], "%v has had a signal twice", id)
		return
	}
	h.require(!pod.warned, "%v has had the signal of an eviction twice", id)
	pod.warned, h.seen["a grace"] = true, true
	if id.part == 0 && h.chance(2) {
		pod.exit = new(lifecycle.Exit(0))
	}
}

func (h *simHost) carryOutSlowly(id partID, state lifecycle.State, pod *simPod, effect lifecycle.Effect) {
	switch e := effect.(type) {
	case lifecycle.Arrive:
		h.agent.interrupts[id]++
		h.require(id.part == 0 || !state.Job.Rewinding, "%s restores %v before its files are back", h.name, id)
		h.answer(id, func(interrupted bool) lifecycle.Event {
			return lifecycle.Arrived{Epoch: state.Epoch, Refusal: h.arrive(id, state.Job, interrupted)}
		})
	case lifecycle.Save:
		h.agent.interrupts[id]++
		h.require(!e.MayThaw || state.Job.Parts[id.part].Epoch == state.Epoch, "%s may thaw %v, which it has not claimed", h.name, id)
		h.require(!e.MayThaw || state.Job.Restarts == h.jobs[id.job-1].Restarts || h.world.era > 0, "%s may thaw %v, which has begun again", h.name, id)
		pod.thawed, pod.watched, pod.connected = false, false, false
		h.announce(state.Job, e.Departure)
		h.answer(id, func(bool) lifecycle.Event { return h.save(id) })
	case lifecycle.Remove:
		h.agent.interrupts[id]++
		pod.thawed, pod.watched = false, false
		h.answer(id, func(bool) lifecycle.Event { delete(h.pods, id); return lifecycle.Removed{} })
	case lifecycle.Copy:
		h.answer(id, func(interrupted bool) lifecycle.Event { return h.copyImage(id, e.Image, interrupted) })
	case lifecycle.Snapshot:
		h.answer(id, func(interrupted bool) lifecycle.Event { return h.snapshot(id, e.Hash, interrupted) })
	case lifecycle.Prefetch:
		h.require(h.taken == "", "%s fetches %v beside a person", h.name, id)
		h.answer(id, func(bool) lifecycle.Event {
			if image, saved := h.host(e.From.Name).saved[id]; saved {
				h.obtain(id, model.Image{Holders: []model.Holder{{Place: e.From, Ready: true}}}, image.Hash)
			}
			return lifecycle.Stowed{}
		})
	case lifecycle.StopStowing:
	case lifecycle.KeepImages:
		h.slowly(id, func() {
			delete(h.saved, id)
			maps.DeleteFunc(h.images[id], func(hash string, _ process) bool { return !slices.Contains(e.Hashes, hash) })
		})
	}
}

// obtain gets one of an image's blobs from wherever it is within reach.
func (h *simHost) obtain(id partID, image model.Image, hash string) (process, bool) {
	content, found := h.images[id][hash]
	for _, source := range image.Sources() {
		if holder := h.host(source.Name); !found && holder.reachable() && !h.cut {
			content, found = holder.images[id][hash]
		}
	}
	if found {
		h.store(id, hash, content)
	}
	return content, found
}

func (h *simHost) arrive(id partID, job model.Job, interrupted bool) *model.Refusal {
	h.require(h.pods[id] == nil, "%s built a second pod for %v", h.name, id)
	delete(h.saved, id)
	unreachable := &model.Refusal{Host: h.name, Reason: "no image", Unfit: true}
	image, pod := job.Parts[id.part].Image, &simPod{process: process{attempt: job.Restarts}}
	if job.Rewinding {
		files, found := h.obtain(id, *image, image.Files)
		if !found || interrupted {
			return unreachable
		}
		h.files[id.job] = files.work
	}
	if image != nil {
		content, found := h.obtain(id, *image, image.Hash)
		if !found {
			return unreachable
		}
		if content.attempt != job.Restarts {
			content.attempt, content.thaws, content.signals = job.Restarts, 0, 0
		}
		pod.process = content
	}
	if h.pods[id] = pod; h.fault(8) {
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
	if id == h.unsavable || h.fault(12) {
		return lifecycle.NotSaved{Cause: "bad luck"}
	}
	h.saved[id] = model.Image{Hash: fmt.Sprint(h.random.Uint64()), Bytes: 1 << 20}
	h.store(id, h.saved[id].Hash, pod.process)
	delete(h.pods, id)
	return lifecycle.Saved{Image: h.saved[id]}
}

func (h *simHost) copyImage(id partID, image model.Image, interrupted bool) lifecycle.Stowed {
	if interrupted {
		return lifecycle.Stowed{}
	}
	for _, hash := range []string{image.Hash, image.Files} {
		if _, found := h.obtain(id, image, hash); !found && hash != "" || h.fault(20) {
			return lifecycle.Stowed{Hash: image.Hash, Failure: "bad luck"}
		}
	}
	h.seen["a copy"] = true
	return lifecycle.Stowed{Hash: image.Hash}
}

func (h *simHost) snapshot(id partID, hash string, interrupted bool) lifecycle.Stowed {
	switch {
	case interrupted:
		return lifecycle.Stowed{}
	case h.fault(10):
		return lifecycle.Stowed{Hash: hash, Failure: "bad luck"}
	}
	files := fmt.Sprint(h.random.Uint64())
	h.store(id, files, process{work: h.files[id.job]})
	return lifecycle.Stowed{Hash: hash, Files: files}
}

func (h *simHost) store(id partID, hash string, content process) {
	if h.images[id] == nil {
		h.images[id] = map[string]process{}
	}
	h.images[id][hash] = content
}

// work has part 0 append a line to the job's file, which it empties at its start.
func (h *simHost) work(id partID, pod *simPod, epoch int) {
	if pod.thawed && id.part == 0 && pod.exit == nil && !h.givenUp[id.job] {
		h.require(pod.work == 0 || pod.work == h.files[id.job], "job %d has written %d lines, and its file has %d", id.job, pod.work, h.files[id.job])
		pod.work++
		if h.files[id.job] = pod.work; pod.work == ticksOfWork {
			pod.exit = new(lifecycle.Exit(0))
		}
	}
	h.noticeExit(id, pod, epoch)
}

func (h *simHost) noticeExit(id partID, pod *simPod, epoch int) {
	if pod.watched && pod.exit != nil {
		pod.watched = false
		h.soon(func() { h.step(id, lifecycle.Exited{Epoch: epoch, Outcome: pod.exit}) })
	}
}
