package farm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"lull/agent/farm/journal"
	"lull/agent/farm/ledger"
	"lull/model"
	"lull/model/clock"
)

const (
	// maxInlineJournal is the size from which a journal asks for no more output.
	maxInlineJournal = 512 << 20
	// maxJournal ends a farm, since its owner can make calls as a worker would, and without end.
	maxJournal = 4 << 30
)

// A writer is one term of this host as a farm's.
type writer struct {
	*Service
	id     model.JobID
	owner  uint32
	file   *journal.Journal
	record *cell[model.Job]
	hosts  *cell[[]model.Host]
	// durable is the size that both keepers have synced. sealed says that there is more, and stirred that the ledger has changed.
	durable *cell[int64]
	sealed  chan struct{}
	stirred *cell[struct{}]
	// serving ends with the term, and quit ends that.
	serving context.Context
	quit    context.CancelCauseFunc

	mu      sync.Mutex
	term    model.Keepers
	trouble string
	// book is nil until the journal has been read. A closing farm takes no more tasks.
	book    *ledger.Ledger
	setting ledger.Setting
	closing bool
	// full says why workers' calls are refused, if the disk is nearly full.
	full string
}

func (s *Service) serveTerm(ctx context.Context, job model.Job, path string, record *cell[model.Job], hosts *cell[[]model.Host]) error {
	file, err := journal.Open(path)
	if err != nil {
		return errors.Join(err, s.reportTrouble(ctx, job, err))
	}
	defer file.Close()
	// A torn end cannot be told from damage further up, which must not be copied over a whole journal.
	lab, _ := hosts.get(ctx)
	if other, known := hostNamed(lab, job.Farm().Keepers.Copy.Name); known && !other.Away() && file.HasTail() {
		return s.resign(ctx, job)
	}
	w := &writer{
		Service: s, id: job.ID, owner: job.Owner.UID, file: file, record: record, hosts: hosts, term: job.Farm().Keepers,
		durable: newCell[int64](), sealed: make(chan struct{}, 1), stirred: newCell[struct{}](),
	}
	w.durable.set(0)
	w.stirred.set(struct{}{})
	w.serving, w.quit = context.WithCancelCause(ctx)
	defer s.setWriter(w.id, w, false)
	var duties sync.WaitGroup
	if err = file.DropTail(); err != nil {
		w.quit(err)
	}
	duties.Go(func() { w.quit(w.commit(w.serving)) })
	duties.Go(func() { w.quit(w.oversee(w.serving, job)) })
	duties.Wait()
	w.mu.Lock()
	w.book = nil
	w.mu.Unlock()
	if err = context.Cause(w.serving); errors.Is(err, context.Canceled) || errors.Is(err, errSuperseded) {
		return errSuperseded
	}
	return errors.Join(err, s.reportTrouble(ctx, job, err))
}

// reportTrouble also rests, since a disk that has failed will not be well at once.
func (s *Service) reportTrouble(ctx context.Context, job model.Job, cause error) error {
	defer clock.Sleep(ctx, 10*retryPause)
	_, err := s.Catalog.UpdateJob(ctx, job.ID, func(latest *model.Job) error {
		if isInForce(*latest, job.Farm().Keepers) {
			latest.Farm().Progress.Trouble = fmt.Sprintf("%s cannot keep its journal (%v); it goes on when that is put right", s.Place.Name, cause)
		}
		return nil
	})
	return err
}

func (s *Service) setWriter(id model.JobID, w *writer, serving bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if serving {
		s.writers[id] = w
	} else if s.writers[id] == w {
		delete(s.writers, id)
	}
}

func (s *Service) writerOf(id model.JobID) *writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writers[id]
}

func (w *writer) keepers() model.Keepers {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.term
}

func (w *writer) sealedSize() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.file.Size()
}

func (w *writer) setTrouble(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.trouble = ""; err != nil {
		w.trouble = fmt.Sprintf(`%v; it goes on when one does: run "lull doctor" on %s`, err, w.Place.Name)
	}
}

func (w *writer) amendInTerm(ctx context.Context, change func(*model.Job) error) (model.Job, error) {
	term := w.keepers()
	return w.Catalog.UpdateJob(ctx, w.id, func(job *model.Job) error {
		if !isInForce(*job, term) {
			return errSuperseded
		}
		return change(job)
	})
}

func (w *writer) settingOf(job model.Job) ledger.Setting {
	s := ledger.Setting{
		Output: job.Output, SpillDir: filepath.Join(job.WorkDir.Path, fmt.Sprintf("lull-%d.tasks", job.ID)),
		TimeLimit: job.Request.TimeLimit, Lease: w.Lease, Round: job.Farm().Round,
	}
	if s.Output == "/dev/null" {
		s.Output = ""
	}
	if w.file.Size() < maxInlineJournal && w.store.freeBytes() > 2*leastFreeBytes {
		s.Inline = model.MaxInlineOutput
	}
	return s
}

// decide lets act use the ledger. It gives the size that must be durable before anyone hears of what act did or saw.
func (w *writer) decide(act func(*ledger.Ledger, time.Time) error) (size int64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.book == nil || w.serving.Err() != nil {
		return 0, w.away()
	}
	before := w.file.Size()
	err = act(w.book, time.Now())
	if fault := w.book.Err(); fault != nil {
		w.quit(fault)
		return 0, w.away()
	}
	if fault := w.file.Seal(); fault != nil {
		w.quit(fault)
		return 0, w.away()
	}
	if w.file.Size() > before {
		w.stirred.set(struct{}{})
		select {
		case w.sealed <- struct{}{}:
		default:
		}
	}
	return w.file.Size(), err
}

func (w *writer) away() error {
	return unavailable("the journal of job %d is changing hands, or cannot be written; try again", w.id)
}

func (w *writer) awaitDurable(ctx context.Context, size int64) error {
	for {
		durable, changed := w.durable.get(ctx)
		if durable >= size {
			return nil
		}
		select {
		case <-changed:
		case <-w.serving.Done():
			return w.away()
		case <-ctx.Done():
			return w.away()
		}
	}
}

// settle is decide, and waits until its outcome may be told.
func (w *writer) settle(ctx context.Context, act func(*ledger.Ledger, time.Time) error) error {
	size, err := w.decide(act)
	if fault := w.awaitDurable(ctx, size); fault != nil {
		return fault
	}
	return err
}

// sync keeps a hungry worker waiting for a little, so that it starts at once on a task that becomes ready.
func (w *writer) sync(ctx context.Context, uid uint32, s model.Sync) (orders model.Orders, err error) {
	if uid != w.owner {
		return orders, &refusal{http.StatusForbidden, fmt.Sprintf("cannot work for job %d: it is another user's", w.id)}
	}
	hold := time.NewTimer(model.SyncHold)
	defer hold.Stop()
	for reported := false; ; {
		_, stirred := w.stirred.get(ctx)
		urgent := false
		size, err := w.decide(func(book *ledger.Ledger, now time.Time) error {
			switch {
			case !reported && w.full != "":
				return unavailable("%s", w.full)
			case !reported && !book.Knows(s.Worker):
			case !reported && !book.Report(s, now):
				return unavailable("a later call of worker %d has overtaken this one", s.Worker)
			default:
				reported = true
				orders, urgent = book.Orders(s, w.setting, now)
			}
			return nil
		})
		if err != nil {
			return model.Orders{}, err
		}
		if reported && (urgent || !s.Hungry || s.Running != 0 || len(s.Queued) > 0) {
			return orders, w.awaitDurable(ctx, size)
		}
		select {
		case <-stirred:
			continue
		case <-hold.C:
		case <-ctx.Done():
		}
		if !reported {
			return orders, unavailable("job %d has no worker %d, so far as its writer knows; try again", w.id, s.Worker)
		}
		return orders, w.awaitDurable(ctx, size)
	}
}

func (w *writer) add(ctx context.Context, addition model.Addition) (added model.Added, err error) {
	err = w.settle(ctx, func(book *ledger.Ledger, _ time.Time) (err error) {
		if w.closing {
			return unavailable("job %d is ending", w.id)
		}
		if err = w.store.checkRoom(leastFreeBytes); err == nil {
			added, err = book.Add(addition)
		}
		return asRefusal(err, http.StatusBadRequest)
	})
	return added, err
}
