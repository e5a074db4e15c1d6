package session

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/model"
)

const (
	anyJob  = "DRMAA_JOB_IDS_SESSION_ANY"
	allJobs = "DRMAA_JOB_IDS_SESSION_ALL"
	forever = -1

	// retryPause spaces out the attempts to reach an agent that is away.
	retryPause = 500 * time.Millisecond
)

// Wait reaps a job that has ended, or any of the session's. timeout is in seconds. With NoUsage it has reaped one too.
func (s *Session) Wait(ctx context.Context, text string, timeout int64) (end End, err error) {
	l := s.ledger
	reap := func() (found bool, err error) {
		if end, found = l.reapFirst(); !found && len(l.open) == 0 {
			err = InvalidJob.Errorf("cannot wait for any job: this session has none left")
		}
		return found, err
	}
	if text != anyJob {
		id, err := s.adopt(text)
		if err != nil {
			return end, err
		}
		reap = func() (found bool, err error) {
			if end, found = l.reap(id); !found && l.reaped[id] {
				err = InvalidJob.Errorf(`cannot wait for job %d: its end has been collected already; "lull show %[1]d" still tells of it`, id)
			}
			return found, err
		}
	}
	if err = s.await(ctx, timeout, reap); err == nil && end.Usage == nil {
		err = NoUsage.Errorf("job %s ended so long ago that the cluster has forgotten how; see its output", end.ID)
	}
	return end, err
}

// Synchronize waits until all the jobs have ended, and with dispose reaps them. One that is reaped has ended.
func (s *Session) Synchronize(ctx context.Context, texts []string, timeout int64, dispose bool) error {
	l := s.ledger
	var ids []model.JobID
	for _, text := range texts {
		if text == allJobs {
			l.read(func() { ids = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(l.open)), maps.Keys(l.ended)) })
			continue
		}
		id, err := s.adopt(text)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	left := ids
	return s.await(ctx, timeout, func() (bool, error) {
		for len(left) > 0 && !l.open[left[0]] {
			left = left[1:]
		}
		if len(left) == 0 && dispose {
			for _, id := range ids {
				l.reap(id)
			}
		}
		return len(left) == 0, nil
	})
}

// adopt makes a job the session's, if it exists, so that a program which restarts can go on waiting.
func (s *Session) adopt(text string) (model.JobID, error) {
	id, err := parseID(text)
	known := false
	if s.ledger.read(func() { known = s.ledger.has(id) }); known || err != nil {
		return id, err
	}
	if job, err := s.lookUp(text); err != nil {
		return 0, err
	} else if job.Task != nil && job.Task.Worker {
		// The stream of events leaves workers out.
		return 0, InvalidJob.Errorf("cannot wait for job %d: it is a farm's worker; wait for the farm, job %d", id, job.Task.Series)
	}
	s.ledger.add(id)
	return id, nil
}

// await returns once done, which runs under the ledger's lock, says so. It rides out an agent that is away.
func (s *Session) await(ctx context.Context, timeout int64, done func() (bool, error)) error {
	if timeout < forever {
		return InvalidArgument.Errorf("cannot wait for %d seconds; give 0 or more, or DRMAA_TIMEOUT_WAIT_FOREVER", timeout)
	}
	var expired <-chan time.Time
	if timeout != forever {
		expired = time.After(time.Duration(min(timeout, int64(api.MaxTimeLimit/time.Second))) * time.Second)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()
	s.following.Do(func() { go s.follow() })
	for {
		trouble := s.catchUp(ctx)
		var over, unsure bool
		var err error
		changed := s.ledger.read(func() {
			over, err = done()
			unsure = len(s.ledger.unsure) > 0
		})
		var again <-chan time.Time
		switch {
		case over || err != nil:
			return err
		case api.Temporary(trouble):
			changed, again = nil, time.After(retryPause)
		case trouble != nil && ctx.Err() == nil:
			return trouble
		case unsure && ctx.Err() == nil:
			again = time.After(0)
		}
		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
			return s.explain(ExitTimeout.Errorf("a signal interrupted the wait"))
		case <-expired:
			if trouble != nil {
				return ExitTimeout.Errorf("the wait has timed out, and %w", trouble)
			}
			return ExitTimeout.Errorf("the wait has timed out after %s", model.Count(int(timeout), "second"))
		}
	}
}

// follow keeps the ledger up to date from one stream of events, however many jobs and waits there are.
func (s *Session) follow() {
	for s.open.Err() == nil {
		// The waits ask the agent themselves meanwhile, and so meet what broke the stream.
		_ = s.readEvents()
		s.ledger.doubtAll()
		select {
		case <-s.open.Done():
		case <-time.After(4 * retryPause):
		}
	}
}

func (s *Session) readEvents() (err error) {
	defer contain(&err)
	for event, err := range s.agent.Events(s.open, api.EventQuery{Kinds: []api.EventKind{api.EventJob}}) {
		switch {
		case err != nil:
			return err
		case event.Kind == api.EventReady || event.Kind == api.EventRelist:
			s.ledger.doubtAll()
		case event.Job != nil:
			s.ledger.note(*event.Job)
		}
	}
	return nil
}

// catchUp asks about the jobs that may have ended unseen: of many, only those that have left the queue.
func (s *Session) catchUp(ctx context.Context) (err error) {
	ids := s.ledger.takeUnsure()
	defer func() {
		if err != nil {
			s.ledger.doubtAll()
		}
	}()
	if len(ids) > atOnce {
		jobs, err := s.agent.Jobs(ctx, false)
		if err != nil {
			return err
		}
		listed := idSet{}
		for _, job := range jobs {
			listed[job.ID] = true
			s.ledger.note(job)
		}
		ids = slices.DeleteFunc(ids, func(id model.JobID) bool { return listed[id] })
	}
	return inParallel(len(ids), func(i int) error {
		job, err := s.agent.Job(ctx, ids[i])
		if httpStatus(err) == http.StatusNotFound {
			s.ledger.end(ids[i], End{ID: fmt.Sprint(ids[i]), Status: 1})
			return nil
		} else if err == nil {
			s.ledger.note(job)
		}
		return err
	})
}
