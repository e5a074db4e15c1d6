// Package farm keeps the journals of farms, and hands out their tasks.
//
// A farm's record names two keepers. The writer decides, and answers no one until its journal and
// the copy's are both synced. So either has all that anyone was ever told, and the copy may take
// over at any time: it stops taking the writer's lines, and advances the epoch in the record.
package farm

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"lull/agent/farm/ledger"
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
	secureTime     = 20 * time.Second
	securePoll     = 20 * time.Millisecond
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
	routes   routes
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

// Stage stores a new farm's tasks on this host, which is to be its first writer.
func (s *Service) Stage(ctx context.Context, terms model.FarmTerms, tasks iter.Seq2[model.TaskSpec, error]) (farm model.Farm, err error) {
	select {
	case s.stagings <- struct{}{}:
		defer func() { <-s.stagings }()
	case <-ctx.Done():
		return farm, unavailable("cannot take the farm: this machine is busy taking others; try again")
	}
	name, file, err := s.store.stage()
	if err != nil {
		return farm, err
	}
	defer func() {
		if err = errors.Join(err, file.Close()); err != nil {
			s.store.remove(name)
		}
	}()
	book, count := ledger.New(file, terms), 0
	for spec, err := range tasks {
		if count++; err == nil {
			err = asRefusal(book.Stage(spec), http.StatusBadRequest)
		}
		if err == nil && count%100 == 1 {
			err = errors.Join(ctx.Err(), s.store.checkRoom(leastFreeBytes))
		}
		if err != nil {
			return farm, err
		}
	}
	if count == 0 {
		return farm, &refusal{http.StatusBadRequest, "cannot take the farm: it has no tasks; give one or more"}
	}
	farm = model.Farm{Terms: terms, Keepers: model.Keepers{Journal: name, Writer: s.Place}, Progress: book.Progress(ledger.Setting{}, time.Now())}
	return farm, errors.Join(file.Seal(), file.Sync(), s.store.sync())
}

// Secure waits until a second host has a new farm's tasks, if there is one to have them.
func (s *Service) Secure(ctx context.Context, id model.JobID) error {
	ctx, cancel := context.WithTimeout(ctx, secureTime)
	defer cancel()
	hosts, err := s.Catalog.Hosts(ctx)
	if err != nil || len(candidates(hosts, model.Keepers{Writer: s.Place})) == 0 {
		return err
	}
	for ; ctx.Err() == nil; pause(ctx, securePoll) {
		if job, err := s.Catalog.Job(ctx, id); err == nil && (job.Farm().Keepers.Copy.Name != "" || job.Outcome != nil) {
			return nil
		}
	}
	return fmt.Errorf("only %s has the farm's tasks so far; keep it switched on until the farm runs", s.Place.Name)
}

// Retry queues the failed tasks again, and counts them.
func (s *Service) Retry(ctx context.Context, id model.JobID, by string) (int, error) {
	job, err := s.Catalog.Job(ctx, id)
	// A farm that is ending has only its workers left to stop.
	for ; err == nil && job.Outcome != nil && !job.Over(); job, err = s.Catalog.Job(ctx, id) {
		pause(ctx, retryPause/5)
	}
	if err != nil {
		return 0, err
	}
	summary, err := s.Summary(ctx, id)
	if err != nil {
		return 0, err
	}
	failed := summary.States[model.TaskFailed] + summary.States[model.TaskLost] + summary.States[model.TaskSkipped]
	if failed == 0 && (!job.Over() || job.Outcome.State == model.JobDone) {
		return 0, &refusal{http.StatusConflict, fmt.Sprintf("cannot retry job %d: none of its tasks has failed", id)}
	}
	job = job.Clone()
	farm := job.Farm()
	farm.Round++
	note := func(job *model.Job) {
		job.Note(time.Now(), "%s asked for %s to run again", by, model.Count(failed, "task"))
	}
	if !job.Over() {
		_, err = s.Catalog.UpdateJob(ctx, id, func(job *model.Job) error {
			if job.Outcome != nil {
				return unavailable("cannot retry job %d just as it ends; try again", id)
			}
			job.Farm().Round = max(job.Farm().Round, farm.Round)
			note(job)
			return nil
		})
		return failed, err
	}
	farm.Progress = model.FarmProgress{Total: summary.Total, Done: summary.States[model.TaskDone]}
	note(&job)
	if err = s.Catalog.Reopen(ctx, job); errors.Is(err, catalog.ErrConflict) {
		err = unavailable("cannot retry job %d: it has just changed; try again", id)
	}
	return failed, err
}

// A refusal is an error with an HTTP status.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Status() int   { return r.status }

func unavailable(format string, args ...any) error {
	return &refusal{http.StatusServiceUnavailable, fmt.Sprintf(format, args...)}
}

func asRefusal(err error, status int) error {
	if text, ok := errors.AsType[ledger.Refusal](err); ok {
		return &refusal{status, string(text)}
	}
	return err
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func warn(ctx context.Context, what string, id model.JobID, err error) {
	if err != nil && ctx.Err() == nil {
		slog.Warn(what, "job", id, "error", err)
	}
}
