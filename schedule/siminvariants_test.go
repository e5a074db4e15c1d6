package schedule_test

import (
	"fmt"
	"strings"

	"lull/model"
	"lull/model/lifecycle"
)

// check holds after every step.
func (w *world) check() {
	running := map[model.JobID]map[int]int{} // the attempt of each part
	for _, h := range w.hosts {
		for id, pod := range h.pods {
			if !pod.thawed || w.givenUp[id.job] {
				continue
			}
			if h.taken != "" && h.hungUntil == 0 && (!pod.warned || pod.besidePerson >= maxGrace) {
				w.fail("%v runs beside a person on %s", id, h.name)
			}
			for _, other := range w.hosts {
				if other.isPuttingBack(partID{id.job, 0}) {
					w.fail("%s puts files back under %v", other.name, id)
				}
			}
			for part, attempt := range running[id.job] {
				if part == id.part || attempt != pod.attempt {
					w.fail("job %d runs twice, once on %s", id.job, h.name)
				}
			}
			if running[id.job] == nil {
				running[id.job] = map[int]int{}
			}
			running[id.job][id.part] = pod.attempt
		}
	}
	for i := range w.jobs {
		if job := &w.jobs[i]; job.Recovery == nil && !w.missing[job.ID] && !strings.Contains(job.KeptParked, "backup") && !w.givenUp[job.ID] {
			w.checkImages(job)
		}
	}
}

func (w *world) checkImages(job *model.Job) {
	for i := range job.Parts {
		for _, image := range job.Images(i) {
			for _, holder := range image.Holders {
				store := w.host(holder.Name).images[partID{job.ID, i}]
				_, hasImage := store[image.Hash]
				if _, hasFiles := store[image.Files]; holder.Ready && (!hasImage || !hasFiles && image.Files != "") {
					w.fail("%s has lost the image of part %d of job %d", holder.Name, i, job.ID)
				}
			}
		}
	}
}

// checkChange holds for every write to the catalog.
func (w *world) checkChange(before, job model.Job) {
	if job.Outcome != nil && job.Outcome.ExitCode == nil {
		w.givenUp[job.ID] = true
	}
	if before.Recovery != nil || job.Recovery != nil {
		if job.Recovery == nil && job.Outcome == nil && job.KeptParked == "" {
			w.seen["a recovered job"], w.givenUp[job.ID] = true, false // a cancel may have gone with the server
		}
		return
	}
	if before.Restarting == "" && strings.Contains(job.Restarting, "lease") {
		for _, h := range w.hosts {
			for id, pod := range h.pods {
				w.require(id.job != job.ID || !pod.thawed || w.givenUp[job.ID], "%v still runs on %s at its fencing", id, h.name)
			}
		}
	}
	w.note("a move", job.Moves > 0)
	w.note("a fenced host", strings.Contains(job.Restarting, "lease"))
	w.checkRestart(before, job)
	w.checkStays(before, job)
	w.checkMeter(before, job)
	w.checkOusting(before, job)
	w.checkFarm(before, job)
	if before.Checkpointing && job.Setbacks == 0 && len(job.Checkpoints) > 0 && job.Parts[0].Image != nil && job.Parts[0].Image.Files != "" {
		w.checkpointed[job.ID] = true
		for i, image := range job.Checkpoints[len(job.Checkpoints)-1].Images {
			id := partID{job.ID, i}
			content := w.host(image.Holders[0].Name).images[id][image.Hash]
			w.require(content.thaws == w.thaws[run{id, content.attempt}], "%v has run since its image in a new checkpoint", id)
		}
	}
	booked := map[string]int{}
	for _, other := range w.unended() {
		for _, part := range other.Parts {
			// Until a recovery is over, the planner may not know of all that runs.
			if part.Placed() && w.era == 0 {
				booked[part.Location().Name] += part.Ranks
				w.require(booked[part.Location().Name] <= 2, "%s is over its cores", part.Location().Name)
			}
		}
	}
}

func (w *world) checkRestart(before, job model.Job) {
	if job.Request.OnEvict.Restarts() {
		w.mayRestart[job.ID] = true
	}
	if before.Restarting == "" && job.Restarting != "" && !lifecycle.Evicted(&job) {
		w.require(w.harmed[job.ID] || strings.Contains(job.Restarting, "lease") || w.era > 0, "job %d loses work to no fault: %s", job.ID, job.Restarting)
	}
	switch {
	case job.Restarts == before.Restarts:
	case job.Setbacks == before.Setbacks:
		// Its checkpoints are gone, and it may fail before the next.
		w.seen["a restart by eviction"], w.checkpointed[job.ID] = true, false
		w.require(w.mayRestart[job.ID], "an eviction starts job %d again without its owner's leave", job.ID)
	default:
		w.note("a rewind", job.Rewinding)
		w.note("a rerun", !job.Rewinding)
		w.require(job.Request.Rerun || job.Rewinding, "job %d starts again without its owner's leave", job.ID)
	}
}

// checkSignals holds when the lab is at rest. A restored backup may have lost a signal.
func (w *world) checkSignals(job model.Job) {
	for i, part := range job.Parts {
		if id := (partID{job.ID, i}); part.Live() && job.Outcome == nil && w.era == 0 && w.host(part.Host.Name).reachable() {
			pod := w.host(part.Host.Name).pods[id]
			w.require(pod == nil || !pod.thawed || pod.warned || pod.signals == w.signals[run{id, pod.attempt}], "%v has missed a signal", id)
		}
	}
}

// checkEnd holds once the faults have stopped and the lab has come to rest.
func (w *world) checkEnd() {
	for _, job := range w.jobs {
		if w.missing[job.ID] || w.cancelled[job.ID] || job.Farm() != nil || job.IsWorker() && job.State() == model.JobCancelled {
			continue
		}
		if job.State() == model.JobDone {
			w.require(w.files[job.ID] == ticksOfWork, "job %d is done, and its file has %d lines", job.ID, w.files[job.ID])
			continue
		}
		w.note("a job that failed", true)
		w.require(w.mayHaveFailed(job), "job %d is lost: %s", job.ID, job.Reason())
	}
	for _, h := range w.hosts {
		w.require(h.removed || len(h.states)+len(h.pods) == 0, "%s still has %+v", h.name, h.states)
		for id, images := range h.images {
			w.require(h.removed || len(images) == 0, "%s still has an image of %v", h.name, id)
		}
	}
}

func (w *world) mayHaveFailed(job model.Job) bool {
	says := func(words string) bool { return strings.Contains(job.Reason(), words) }
	switch {
	case says("could not start"), says("already begun again"), w.era > 0 && w.files[job.ID] == ticksOfWork:
		return true
	case w.era > 0 && w.mayRestart[job.ID] && says("was lost"): // the word of its eviction went with the server
		return true
	case says("backup"):
		return w.harmed[job.ID] || w.givenUp[job.ID]
	case job.Request.Rerun:
		return false
	}
	return w.harmed[job.ID] && (!w.checkpointed[job.ID] || w.seen["a removal"] || w.era > 0)
}

func (w *world) note(what string, happened bool) {
	if happened {
		w.seen[what] = true
	}
}

// lazily is an argument that costs nothing unless the trace is printed.
type lazily func() any

func (l lazily) String() string { return fmt.Sprintf("%+v", l()) }

func (w *world) log(format string, args ...any) {
	w.trace = append(w.trace, traced{w.steady, format, args})
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		w.fail(format, args...)
	}
}

func (w *world) fail(format string, args ...any) {
	for _, line := range w.trace[max(len(w.trace)-100, 0):] {
		fmt.Fprintf(w.t.Output(), "%s "+line.format+"\n", append([]any{line.at}, line.args...)...)
	}
	w.t.Fatalf("%s\nto see this history alone: go test ./schedule -run Storm -histories 1 -seed %d", fmt.Sprintf(format, args...), w.seed)
}
