// Package rollout keeps this host at the cluster's latest revision of the roles, runs the commands
// of "lull each" here, and publishes revisions for the admins who call this host.
//
// Whatever changes the machine runs in a worker process that outlives the agent, so that a role
// or a command may restart or upgrade Lull itself.
package rollout

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"lull/catalog"
	"lull/model"
)

const retryPause = time.Second

// Config is what a Rollout needs from the rest of the agent.
type Config struct {
	Catalog *catalog.Catalog
	// Host has this host's name, address, facts and offer.
	Host model.Host
	// Servers are always on, and each keeps every revision.
	Servers func() []model.Place
	Peers   *http.Client
	// Every is the time between runs against drift.
	Every time.Duration
	Night Window
	// Working lists the jobs that have a part here.
	Working func() []model.JobID
	// Changed is called with the first Effect before New returns, and then with each new one.
	Changed func(Effect)
}

// An Effect is what the roles mean for the host's record.
type Effect struct {
	Roles  []string
	Labels map[string]string
	// Converging says what the host is doing, while it takes no new part.
	Converging string
	// Vacate is set while the parts that it has must leave too.
	Vacate bool
}

// A Desk says who is at the machine.
type Desk struct {
	// InUse says why nothing may begin, if nothing may.
	InUse string
	// LoggedIn has the user ids of those who are logged in, even if they are idle.
	LoggedIn []string
}

// A Rollout is this host's part in the cluster's roles and errands.
type Rollout struct {
	Config
	// Stirred is called whenever the answer of Owed may have changed. It must not block. Set it before Run.
	Stirred func()
	// busy keeps a run and an errand from each other's apt. hurried is held for an errand that waits for neither.
	busy, hurried chan struct{}

	mu    sync.Mutex
	known view

	// fetches keeps two copies of a revision from replacing each other.
	fetches singleflight.Group

	keeper *keeper
}

// New reads what an earlier agent stored. Call SetDesk before Run.
func New(config Config) (*Rollout, error) {
	r := &Rollout{Config: config, Stirred: func() {}, busy: make(chan struct{}, 1), hurried: make(chan struct{}, 1), known: view{news: make(chan struct{})}}
	stored, err := loadMemory()
	if err != nil {
		return nil, err
	}
	r.keeper = &keeper{Rollout: r, memory: stored}
	r.keeper.show("")
	return r, nil
}

// Run works until ctx ends.
func (r *Rollout) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() {
		r.Catalog.WatchRollout(ctx, func(record model.Rollout) { r.learn(func(now *view) { now.record = record }) })
	})
	tasks.Go(func() {
		r.Catalog.WatchErrands(ctx, func(errands []model.Errand) {
			r.learn(func(now *view) { now.errands = errands })
			pruneErrands(errands)
		})
	})
	tasks.Go(func() { r.stock(ctx) })
	tasks.Go(func() { r.runErrands(ctx, false) })
	tasks.Go(func() { r.runErrands(ctx, true) })
	r.keeper.keep(ctx)
}

// SetDesk says who is at the machine now. It never blocks for long.
func (r *Rollout) SetDesk(desk Desk) { r.learn(func(now *view) { now.desk = desk }) }

func (r *Rollout) learn(update func(*view)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	update(&r.known)
	close(r.known.news)
	r.known.news = make(chan struct{})
	r.Stirred()
}

// A view is what is known at one moment.
type view struct {
	desk    Desk
	record  model.Rollout
	errands []model.Errand
	// settled is the last revision of which this agent has made a run that left nothing waiting.
	settled model.Revision
	// news is closed when the view is outdated.
	news chan struct{}
}

func (r *Rollout) view() view {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known
}

// await returns at news, or after the given time. It reports whether ctx is still live.
func await(ctx context.Context, news <-chan struct{}, most time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-news:
	case <-time.After(most):
	}
	return ctx.Err() == nil
}

// insist returns when try succeeds or ctx ends. It logs only the first failure.
func insist(ctx context.Context, action string, try func() error) {
	for err, first := try(), true; err != nil && await(ctx, nil, retryPause); err, first = try(), false {
		if first {
			slog.Warn("cannot "+action+" yet", "error", err)
		}
	}
}

// holding runs work under the lock, unless ctx ends first.
func holding(ctx context.Context, lock chan struct{}, work func()) {
	select {
	case lock <- struct{}{}:
		defer func() { <-lock }()
		work()
	case <-ctx.Done():
	}
}
