//go:build system

package scale

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

const (
	partBytes = 1 << 30
	// inboxRoom is more events than a job's few records and answers make.
	inboxRoom = 64
)

// A jobLoop feeds the lifecycle as the runner's does. Its pods start, save and restore in no time.
type jobLoop struct {
	*agent
	id       model.JobID
	host     model.Host
	inbox    chan lifecycle.Event
	deskNews string
	job      model.Job
	parts    map[int]lifecycle.State
}

// An answer is an event for one part only.
type answer struct {
	lifecycle.Event
	part int
}

// newJobLoop needs a.mu held.
func newJobLoop(a *agent, id model.JobID) *jobLoop {
	return &jobLoop{agent: a, id: id, host: a.record, inbox: make(chan lifecycle.Event, inboxRoom), deskNews: a.taken, parts: map[int]lifecycle.State{}}
}

func (j *jobLoop) post(event lifecycle.Event) { j.inbox <- event }

func (j *jobLoop) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	j.tasks.Go(func() {
		j.note(ctx, j.catalog.WatchJob(ctx, j.id, func(job model.Job) { j.post(lifecycle.Recorded{Job: job}) }))
	})
	for !j.release(ctx) {
		select {
		case event := <-j.inbox:
			j.deliver(ctx, event)
		case <-ctx.Done():
			return
		}
	}
}

func (j *jobLoop) release(ctx context.Context) bool {
	if len(j.parts) > 0 || j.job.Revision == 0 || slices.Contains(j.job.Hosts(), j.host.Name) {
		return false
	}
	return j.catalog.Unassign(ctx, j.job) == nil
}

func (j *jobLoop) deliver(ctx context.Context, event lifecycle.Event) {
	switch e := event.(type) {
	case answer:
		j.step(ctx, e.part, e.Event)
		if reported, ok := e.Event.(lifecycle.Reported); ok {
			j.deliver(ctx, lifecycle.Recorded(reported))
		}
		return
	case lifecycle.DeskChanged:
		j.deskNews = e.Taken
	case lifecycle.Recorded:
		j.takeUp(e.Job)
	}
	for index := range j.parts {
		j.step(ctx, index, event)
	}
}

func (j *jobLoop) takeUp(job model.Job) {
	if !job.Replaces(j.job) {
		return
	}
	j.job = job
	for i := range job.Parts {
		if _, known := j.parts[i]; !known && lifecycle.Concerns(job, i, j.host.Name) {
			j.parts[i] = lifecycle.State{Host: j.host.Name, Part: i, Job: job, Taken: j.deskNews}
		}
	}
}

func (j *jobLoop) step(ctx context.Context, index int, event lifecycle.Event) {
	state, known := j.parts[index]
	if !known {
		return
	}
	state, effects := lifecycle.Step(state, event, time.Now())
	if j.parts[index] = state; state.Finished() {
		delete(j.parts, index)
	}
	for _, effect := range effects {
		j.carryOut(ctx, state, effect)
	}
	j.change(ctx, func() {
		delete(j.working, j.id)
		for _, part := range j.parts {
			if part.Phase != lifecycle.Absent {
				j.working[j.id] = true
			}
		}
	})
}

func (j *jobLoop) carryOut(ctx context.Context, state lifecycle.State, effect lifecycle.Effect) {
	reply := func(event lifecycle.Event) { j.post(answer{event, state.Part}) }
	part := state.Job.Parts[state.Part]
	switch e := effect.(type) {
	case lifecycle.Report:
		j.tasks.Go(func() {
			job, err := j.catalog.UpdateJob(ctx, j.id, func(job *model.Job) error {
				lifecycle.Apply(job, e, time.Now())
				return nil
			})
			if j.note(ctx, err); err == nil {
				reply(lifecycle.Reported{Job: job})
			}
		})
	case lifecycle.Arrive:
		if part.Image == nil {
			_, err := j.catalog.Launch(ctx, j.id)
			j.note(ctx, err)
		} else {
			j.moves.placed(j.id)
		}
		reply(lifecycle.Arrived{Epoch: state.Epoch})
	case lifecycle.Watch:
		reply(lifecycle.Measured{Bytes: partBytes})
	case lifecycle.Thaw:
		if part.Epoch > 1 {
			j.moves.resumed(j.id)
		}
	case lifecycle.Save:
		for i, other := range state.Job.Parts {
			if i != state.Part && other.Placed() {
				j.agents[other.Location().Name].hear(j.id, e.Departure)
			}
		}
		hash := sha256.Sum256(fmt.Append(nil, j.id, state.Part, state.Epoch))
		reply(lifecycle.Saved{Image: model.Image{Hash: fmt.Sprintf("%x", hash), Bytes: partBytes, CPU: j.host.Facts.CPU, CRIU: j.host.CRIU}})
	case lifecycle.Copy:
		reply(lifecycle.Stowed{Hash: e.Image.Hash})
	case lifecycle.Remove:
		reply(lifecycle.Removed{})
	}
}
