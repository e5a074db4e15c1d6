package farm

import (
	"context"
	"sync"

	"lull/catalog"
	"lull/model"
)

// A cell holds the latest of something, for any number of readers.
type cell[T any] struct {
	mu      sync.Mutex
	value   T
	known   bool
	changed chan struct{}
}

func newCell[T any]() *cell[T] { return &cell[T]{changed: make(chan struct{})} }

func (c *cell[T]) set(value T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.value, c.known, c.changed = value, true, make(chan struct{})
}

// get waits for a first value, unless ctx ends. The channel closes at the next.
func (c *cell[T]) get(ctx context.Context) (T, <-chan struct{}) {
	for {
		c.mu.Lock()
		value, known, changed := c.value, c.known, c.changed
		c.mu.Unlock()
		if known || ctx.Err() != nil {
			return value, changed
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// A feed shares one watch among farms, and ends it when none has a use for it.
type feed[T any] struct {
	watch func(context.Context, func(T))
	mu    sync.Mutex
	users int
	cell  *cell[T]
	stop  func()
}

func newFeed[T any](watch func(context.Context, func(T))) *feed[T] { return &feed[T]{watch: watch} }

func (f *feed[T]) join() (latest *cell[T], leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users++; f.users == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		var watching sync.WaitGroup
		fresh := newCell[T]()
		watching.Go(func() { f.watch(ctx, fresh.set) })
		f.cell, f.stop = fresh, func() { cancel(); watching.Wait() }
	}
	return f.cell, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.users--; f.users == 0 {
			f.stop()
			f.cell = nil
		}
	}
}

// watchWorkers watches the unfinished workers of each farm.
func watchWorkers(cat *catalog.Catalog) func(context.Context, func(map[model.JobID][]model.Job)) {
	return func(ctx context.Context, changed func(map[model.JobID][]model.Job)) {
		cat.WatchJobs(ctx, func(jobs []model.Job) {
			byFarm := map[model.JobID][]model.Job{}
			for _, job := range jobs {
				if job.IsWorker() {
					byFarm[job.Task.Series] = append(byFarm[job.Task.Series], job)
				}
			}
			changed(byFarm)
		})
	}
}
