package farm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"lull/agent/farm/journal"
	"lull/agent/farm/ledger"
	"lull/model"
)

// archiveStay is how long an ended farm's ledger stays in memory after a question.
const archiveStay = 30 * time.Second

// The archive has the ledger of the ended farm that was last asked about.
type archive struct {
	mu sync.Mutex
	// version names the file and the farm's last term.
	version string
	file    *journal.Journal
	book    *ledger.Ledger
	expiry  *time.Timer
}

func (s *Service) readEnded(ctx context.Context, id model.JobID, q question) (any, error) {
	job, err := s.farmNamed(ctx, id)
	if err != nil {
		return nil, err
	}
	if job.Outcome == nil {
		return nil, unavailable(`the journal of job %d is being read, or is changing hands; try again, or ask "lull why %[1]d"`, id)
	}
	path, err := s.store.find(job)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &refusal{http.StatusGone, fmt.Sprintf("the tasks of job %d are no longer kept; their output is in %s", id, job.Output)}
	} else if err != nil {
		return nil, err
	}
	type result struct {
		answer any
		err    error
	}
	// A long journal is read to its end whatever becomes of the caller, who will ask again.
	results := make(chan result, 1)
	go func() {
		answer, err := s.archive.read(ctx, job, path, q)
		results <- result{answer, err}
	}()
	select {
	case r := <-results:
		return r.answer, r.err
	case <-ctx.Done():
		return nil, unavailable("the journal of job %d is still being read; try again", id)
	}
}

func (a *archive) read(ctx context.Context, job model.Job, path string, q question) (answer any, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if version := termOf(job.Farm().Keepers); a.version != version {
		a.drop()
		if a.file, err = journal.Open(path); err == nil {
			a.book, err = replay(a.file, job)
		}
		if err != nil {
			a.drop()
			return nil, err
		}
		a.version = version
	}
	if a.expiry == nil {
		a.expiry = time.AfterFunc(archiveStay, a.expire)
	}
	a.expiry.Reset(archiveStay)
	answer, err = q.read(ledger.View{Ledger: a.book, Ended: true})
	if fault := a.book.Err(); fault != nil {
		a.drop()
		return nil, fault
	}
	return answer, err
}

func (a *archive) drop() {
	if a.file != nil {
		_ = a.file.Close() // it was only read
	}
	a.version, a.file, a.book = "", nil, nil
}

// expire gives the memory back at once, since this may be someone's desk.
func (a *archive) expire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.drop()
	debug.FreeOSMemory()
}
