package runner

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"lull/catalog"
	"lull/migrate/pod"
	"lull/model"
	"lull/model/lifecycle"
)

const (
	tickEvery = time.Second
	// anyPart addresses an event to each of the job's parts on this host.
	anyPart = -1
)

// A jobLoop holds a job's parts on this host: one pod at most, but perhaps other parts' images too.
type jobLoop struct {
	*Runner
	id          model.JobID
	inbox       *queue[func(context.Context)]
	effects     sync.WaitGroup
	leaseWanted chan struct{}

	// These belong to the loop's goroutine.
	record   model.Job
	deskNews string
	parts    map[int]*part
}

func newJobLoop(r *Runner, id model.JobID, taken string) *jobLoop {
	return &jobLoop{
		Runner: r, id: id, inbox: newQueue[func(context.Context)](), leaseWanted: make(chan struct{}, 1),
		deskNews: taken, parts: map[int]*part{},
	}
}

// post hands an event to the loop. It never blocks.
func (j *jobLoop) post(index int, event lifecycle.Event) {
	j.inbox.put(func(ctx context.Context) { j.deliver(ctx, index, event) })
}

// run returns when the job no longer concerns this host, or ctx ends.
func (j *jobLoop) run(ctx context.Context, stored []lifecycle.State) {
	ctx, cancel := context.WithCancel(ctx)
	defer j.effects.Wait()
	defer cancel()
	j.adopt(ctx, stored)
	j.effects.Go(func() { j.watchRecord(ctx) })
	j.effects.Go(func() { j.keepLease(ctx) })
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for !j.release(ctx) {
		select {
		case <-j.inbox.ready:
			for _, work := range j.inbox.takeAll() {
				work(ctx)
			}
		case <-ticker.C:
			j.tick(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// adopt takes over stored parts. Their peers may have been saved meanwhile, so it prefers the
// catalog's record to the stored one, and goes by that only in an outage.
func (j *jobLoop) adopt(ctx context.Context, stored []lifecycle.State) {
	if len(stored) == 0 {
		return
	}
	asking, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	latest, _ := j.catalog.Job(asking, j.id)
	for _, state := range stored {
		if latest.Replaces(state.Job) {
			state.Job = latest
		}
		_, err := pod.Of(j.id, state.Part).Init()
		j.step(ctx, j.addPart(ctx, state), lifecycle.Restarted{PodExists: err == nil, Taken: j.deskNews})
		j.askForLease(state.Job)
	}
	j.noteLoad()
}

func (j *jobLoop) tick(ctx context.Context) {
	for _, p := range j.parts {
		if p.faltered {
			p.faltered = false
			j.step(ctx, p, lifecycle.Faltered{})
		}
	}
	j.deliver(ctx, anyPart, lifecycle.Ticked{})
}

func (j *jobLoop) watchRecord(ctx context.Context) {
	err := j.catalog.WatchJob(ctx, j.id, func(job model.Job) { j.post(anyPart, lifecycle.Recorded{Job: job}) })
	if catalog.Forgotten(err) {
		j.post(anyPart, lifecycle.Recorded{Job: forgotten(j.id)})
	} else if err != nil && ctx.Err() == nil {
		slog.Error("cannot follow a job", "job", j.id, "error", err)
	}
}

// forgotten stands for a job that ended so long ago that the catalog has dropped it.
func forgotten(id model.JobID) model.Job {
	return model.Job{ID: id, Era: math.MaxInt64, Revision: 1, Ended: time.Now(), Outcome: &model.Outcome{State: model.JobFailed}}
}

// release gives up the host's assignment to the job once nothing here concerns it.
func (j *jobLoop) release(ctx context.Context) bool {
	if len(j.parts) > 0 || j.record.Revision == 0 || slices.Contains(j.record.Hosts(), j.machine.Place.Name) {
		return false
	}
	return j.catalog.Unassign(ctx, j.record) == nil
}

func (j *jobLoop) deliver(ctx context.Context, index int, event lifecycle.Event) {
	switch e := event.(type) {
	case lifecycle.DeskChanged:
		j.deskNews = e.Taken
	case lifecycle.Recorded:
		if e.Job.Replaces(j.record) {
			j.record = e.Job
			j.addNewParts(ctx)
			j.askForLease(e.Job)
		}
	case lifecycle.Reported:
		// Every part here must see the record, or a forgotten one could come back from an older one.
		defer j.deliver(ctx, anyPart, lifecycle.Recorded(e))
	case lifecycle.Renewed:
		j.deliver(ctx, anyPart, lifecycle.Recorded{Job: e.Job})
	}
	for i, p := range j.parts {
		if index == anyPart || index == i {
			j.step(ctx, p, event)
		}
	}
	j.noteLoad()
}

func (j *jobLoop) noteLoad() {
	var load Load
	for _, p := range j.parts {
		load = load.with(Load{Working: p.state.Phase != lifecycle.Absent, Saving: p.state.Phase == lifecycle.Saving, AtRisk: p.state.AtRisk()})
	}
	j.setLoad(j.id, load)
}

func (j *jobLoop) addNewParts(ctx context.Context) {
	host := j.machine.Place.Name
	for i := range j.record.Parts {
		if j.parts[i] == nil && lifecycle.Concerns(j.record, i, host) {
			j.addPart(ctx, lifecycle.State{Host: host, Part: i, Job: j.record, Taken: j.deskNews})
		}
	}
}

func (j *jobLoop) step(ctx context.Context, p *part, event lifecycle.Event) {
	next, effects := lifecycle.Step(p.state, event, bootClock())
	logStep(p.state, next, event)
	p.state = next
	p.limit.Store(lifecycle.MemoryLimit(next.Job, next.Part))
	// The guard of a part that is being frozen stands until that has happened.
	defer p.setGuard()
	if next.Thawed {
		p.setGuard()
	}
	// A record from which nothing follows might as well not have come yet. The next tick stores it.
	if _, ticked := event.(lifecycle.Ticked); !ticked && len(effects) == 0 && !next.Finished() && p.onlyRecordIsNew() {
		return
	}
	// A full disk must not keep the desk from its owner, so the effects go ahead regardless.
	if err := p.store(); err != nil {
		slog.Error("cannot store a part's state", "pod", p.pod, "error", err)
	}
	for _, effect := range effects {
		p.carryOut(ctx, effect)
	}
	if next.Finished() {
		// The state goes last, so that the next agent finishes any deleting that this one does not.
		p.slowly(func() { j.inbox.put(func(context.Context) { j.forget(p) }) })
	}
}

func (j *jobLoop) forget(p *part) {
	if j.parts[p.state.Part] != p || !p.state.Finished() {
		return
	}
	if err := p.unstore(); err != nil {
		slog.Error("cannot remove a part's state", "pod", p.pod, "error", err)
	}
	p.stop()
	delete(j.parts, p.state.Part)
}
