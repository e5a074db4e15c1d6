// Package farm keeps the journals of farms, and hands out their tasks.
//
// A farm's record names two keepers. The writer decides, and answers no one until its journal and
// the copy's are both synced. So either has all that anyone was ever told, and the copy may take
// over at any time: it stops taking the writer's lines, and advances the epoch in the record.
package farm

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"lull/catalog"
	"lull/model"
)

// Dir is where an agent keeps its journals.
const Dir = "/var/lib/lull/farms"

const (
	// retryPause follows a failure that may pass.
	retryPause = 500 * time.Millisecond
	// stagingsAtOnce bounds the memory that new farms take.
	stagingsAtOnce = 2
)

// Config is what the service needs from the rest of the agent.
type Config struct {
	Catalog *catalog.Catalog
	Place   model.Place
	// Peers speaks to other members.
	Peers *http.Client
	// Dir has this host's journals.
	Dir string
	// Lease is how long a host may be silent before its task is lost.
	Lease time.Duration
}

// A Service keeps this host's journals, and reaches those of other hosts.
type Service struct {
	Config
	store    store
	stagings chan struct{}
	known    knownWriters
	archive  archive
	// hosts and workers are watched only while this host keeps an unfinished farm.
	hosts   *feed[[]model.Host]
	workers *feed[map[model.JobID][]model.Job]

	mu      sync.Mutex
	writers map[model.JobID]*writer
	copies  map[model.JobID]*copyState
}

// New makes a service.
func New(config Config) *Service {
	return &Service{
		Config: config, store: store(config.Dir), stagings: make(chan struct{}, stagingsAtOnce),
		hosts: newFeed(config.Catalog.WatchHosts), workers: newFeed(watchWorkers(config.Catalog)),
		writers: map[model.JobID]*writer{}, copies: map[model.JobID]*copyState{},
	}
}

// Run keeps the journals of the farms that are assigned to this host, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var keepers sync.WaitGroup
	defer keepers.Wait()
	keepers.Go(func() { s.keepSweeping(ctx) })
	following := map[model.JobID]context.CancelFunc{}
	s.Catalog.WatchAssignments(ctx, func(ids []model.JobID) {
		for id, stop := range following {
			if !slices.Contains(ids, id) {
				stop()
				delete(following, id)
			}
		}
		for _, id := range ids {
			if following[id] == nil {
				ctx, stop := context.WithCancel(ctx)
				following[id] = stop
				keepers.Go(func() { s.follow(ctx, id) })
			}
		}
	})
}

func warn(ctx context.Context, what string, id model.JobID, err error) {
	if err != nil && ctx.Err() == nil {
		slog.Warn(what, "job", id, "error", err)
	}
}
