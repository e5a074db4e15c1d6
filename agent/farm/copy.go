package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/google/renameio/v2"

	"lull/model"
)

// maxAppendBytes bounds what the copy holds in memory.
const maxAppendBytes = 8 << 20

// A copyState is this host's side of following a writer. It lasts only as long as the agent does,
// so after a restart the writer must send the whole journal, and that is checked against the record.
type copyState struct {
	mu sync.Mutex
	// term names the writer's epoch, and is empty while no lines are taken.
	term string
	// sent is the term whose journal this is.
	sent string
	path string
	size int64
}

func termOf(k model.Keepers) string {
	return fmt.Sprintf("%s.%d.%s", k.Journal, k.Epoch, k.Writer.Name)
}

func (s *Service) copyOf(id model.JobID) *copyState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.copies[id] == nil {
		s.copies[id] = &copyState{}
	}
	return s.copies[id]
}

// withoutFollowing fences the writer, and lets none begin again until act returns.
func (s *Service) withoutFollowing(id model.JobID, act func() error) error {
	state := s.copyOf(id)
	state.mu.Lock()
	defer state.mu.Unlock()
	state.term = ""
	return act()
}

// receiveJournal puts the writer's journal in the place of this host's.
func (s *Service) receiveJournal(id model.JobID, r *http.Request) (any, error) {
	term := r.URL.Query().Get("term")
	job, err := s.jobInTerm(r.Context(), id, term)
	if err == nil {
		err = os.MkdirAll(s.Dir, 0o700)
	}
	if err == nil {
		err = s.store.checkRoom(leastFreeBytes + r.ContentLength)
	}
	if err != nil {
		return nil, err
	}
	path := s.store.path(fileOf(job))
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(s.Dir), renameio.WithPermissions(0o600))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Cleanup() }() // a sweep takes what is left
	size, err := io.Copy(file, r.Body)
	if err != nil {
		return nil, err
	}
	state := s.copyOf(id)
	state.mu.Lock()
	defer state.mu.Unlock()
	// This host may have taken over meanwhile. And a call that the writer gave up on must not undo later ones.
	if _, err := s.jobInTerm(r.Context(), id, term); err != nil {
		return nil, err
	} else if held, err := os.Stat(path); err == nil && state.sent == term && held.Size() > size {
		return nil, unavailable("%s has more of the journal already", s.Place.Name)
	}
	state.term = ""
	if err := errors.Join(file.CloseAtomicallyReplace(), s.store.sync()); err != nil {
		return nil, err
	}
	state.term, state.sent, state.path, state.size = term, term, path, size
	return nil, nil
}

func (s *Service) jobInTerm(ctx context.Context, id model.JobID, term string) (model.Job, error) {
	job, err := s.Catalog.Job(ctx, id)
	if err == nil && (job.Farm() == nil || termOf(job.Farm().Keepers) != term || job.Farm().Keepers.Writer.Name == s.Place.Name) {
		err = unavailable("%v", errSuperseded)
	}
	return job, err
}

// receiveLines adds to the journal, and answers once that is synced.
func (s *Service) receiveLines(id model.JobID, r *http.Request) (any, error) {
	lines, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxAppendBytes))
	if err = cmp.Or(err, s.store.checkRoom(lastFreeBytes)); err != nil {
		return nil, err
	}
	state, query := s.copyOf(id), r.URL.Query()
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.term == "" || state.term != query.Get("term") || strconv.FormatInt(state.size, 10) != query.Get("offset") {
		return nil, unavailable("%s does not follow that writer", s.Place.Name)
	}
	file, err := os.OpenFile(state.path, os.O_WRONLY|os.O_SYNC, 0)
	if err != nil {
		return nil, err
	}
	_, err = file.WriteAt(lines, state.size)
	if err = errors.Join(err, file.Close()); err == nil {
		state.size += int64(len(lines))
	}
	return nil, err
}
