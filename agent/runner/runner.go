// Package runner carries out the lifecycle's effects for the parts on this host.
//
// Each job that concerns the host has one goroutine, which feeds events to lifecycle.Step.
// Slow effects run beside it and answer with events.
package runner

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"lull/catalog"
	"lull/migrate"
	"lull/migrate/pod"
	"lull/model"
	"lull/model/lifecycle"
)

// A Runner looks after this host's parts.
type Runner struct {
	catalog  *catalog.Catalog
	machine  *migrate.Machine
	memory   Memory
	maxGrace time.Duration
	// changed is called whenever the answer of Load or Working may have changed.
	changed       func()
	commandOffers chan commandOffer
	files         pod.Reader

	mu       sync.Mutex
	taken    string
	jobs     map[model.JobID]*jobLoop
	assigned []model.JobID
	loads    map[model.JobID]Load
	sizes    map[pod.Pod]int64
	// commands has the owner of each end command that is here, and barred says why none may run.
	commands map[model.JobID]uint32
	barred   string
	loops    sync.WaitGroup
}

// New makes a runner. Call SetTaken before Run, so that no part is thawed beside a person.
func New(cat *catalog.Catalog, machine *migrate.Machine, memory Memory, maxGrace time.Duration, changed func()) *Runner {
	return &Runner{
		catalog: cat, machine: machine, memory: memory, maxGrace: maxGrace, changed: changed,
		jobs: map[model.JobID]*jobLoop{}, loads: map[model.JobID]Load{}, sizes: map[pod.Pod]int64{},
		commands: map[model.JobID]uint32{}, commandOffers: make(chan commandOffer), barred: "its agent is starting",
	}
}

// SetTaken says why the host is not for jobs, or nothing if it is. Every part has been told to
// freeze by the time it returns.
func (r *Runner) SetTaken(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reason == r.taken {
		return
	}
	// The lifecycle would freeze them too, but only after its state has reached the disk.
	if r.taken == "" {
		freezeAll()
	}
	r.taken = reason
	for _, loop := range r.jobs {
		loop.post(anyPart, lifecycle.DeskChanged{Taken: reason})
	}
}

func freezeAll() {
	if err := pod.FreezeAll(); err != nil {
		slog.Error("cannot freeze every part", "error", err)
	}
}

// Run adopts the parts that an earlier agent left, and takes up new ones until ctx ends.
func (r *Runner) Run(ctx context.Context) error {
	stored, err := loadStates()
	if err != nil {
		return err
	}
	if err := r.removeStrays(ctx, stored); err != nil {
		slog.Error("cannot remove what no job owns", "error", err)
	}
	r.mu.Lock()
	for id, states := range stored {
		r.startLoop(ctx, id, states)
	}
	r.mu.Unlock()
	r.catalog.WatchAssignments(ctx, func(ids []model.JobID) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.assigned = ids
		r.startLoops(ctx)
	})
	// No one watches the desk any more, and the loops may be slow to end.
	r.mu.Lock()
	freezeAll()
	r.mu.Unlock()
	r.loops.Wait()
	return nil
}

// removeStrays deletes pods and images that have no stored state, which only the loss of that state leaves.
func (r *Runner) removeStrays(ctx context.Context, stored map[model.JobID][]lifecycle.State) error {
	var owned []pod.Pod
	for id, states := range stored {
		for _, state := range states {
			owned = append(owned, pod.Of(id, state.Part))
		}
	}
	for _, p := range pod.All() {
		if slices.Contains(owned, p) || p.IsEndCommand() {
			continue
		}
		if err := r.machine.Remove(ctx, p); err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return migrate.KeepStores(owned)
}

// startLoops and startLoop need r.mu held.
func (r *Runner) startLoops(ctx context.Context) {
	for _, id := range r.assigned {
		if r.jobs[id] == nil && ctx.Err() == nil {
			r.startLoop(ctx, id, nil)
		}
	}
}

func (r *Runner) startLoop(ctx context.Context, id model.JobID, stored []lifecycle.State) {
	loop := newJobLoop(r, id, r.taken)
	r.jobs[id] = loop
	r.loops.Go(func() {
		loop.run(ctx, stored)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.jobs, id)
		// The job may have come back to this host while its loop was ending.
		r.startLoops(ctx)
	})
}
