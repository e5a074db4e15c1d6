package session

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"lull/api"
	"lull/model"
)

const (
	// IDSize is room for a job's id and its NUL.
	IDSize = 10
	// maxBulk is as many ended jobs as a cluster remembers.
	maxBulk = 10_000
	// atOnce is how many requests a call has under way.
	atOnce = 8
)

// Run submits a job, and gives its id. env is the caller's environment.
func (s *Session) Run(t *Template, env map[string]string) (string, error) {
	ids, err := s.run(t.snapshot(), env, []string{""})
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// RunBulk submits a job for each index, or none. They are no array, whose tasks could not be
// controlled singly before their turn, nor have a directory and an input each.
func (s *Session) RunBulk(t *Template, env map[string]string, first, last, step int) ([]string, error) {
	if first < 1 || last < first || step < 1 {
		return nil, InvalidArgument.Errorf("cannot submit jobs from %d to %d in steps of %d; begin at 1 or more, and count up", first, last, step)
	}
	count := (last-first)/step + 1
	if count > maxBulk {
		return nil, Denied.Errorf(`cannot submit %d jobs in one call, over the limit of %d; use "lull farm" for so many`, count, maxBulk)
	}
	indices := make([]string, count)
	for i := range indices {
		indices[i] = strconv.Itoa(first + i*step)
	}
	return s.run(t.snapshot(), env, indices)
}

func (s *Session) run(a attributes, env map[string]string, indices []string) ([]string, error) {
	submissions, err := s.prepare(a, env, indices)
	if err != nil {
		return nil, err
	}
	bulks := api.Bulks(submissions)
	queued := make([][]model.JobID, len(bulks))
	err = inParallel(len(bulks), func(i int) (err error) {
		queued[i], err = s.submit(bulks[i])
		return err
	})
	ids := slices.Concat(queued...)
	if err != nil && submissions[0].Key != "" {
		// The jobs may be those of an earlier call, and a later one is given the same.
		return nil, s.explain(fmt.Errorf("%w; what its key has queued is kept, and the same call again adds the rest", err))
	} else if err != nil {
		return nil, s.explain(s.withdraw(ids, err))
	}
	s.ledger.add(ids...)
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = fmt.Sprint(id)
	}
	return texts, nil
}

func (s *Session) submit(bulk api.Bulk) (ids []model.JobID, err error) {
	var receipt api.Receipt
	if len(bulk.Jobs) == 1 {
		receipt, err = s.agent.Submit(s.open, bulk.Jobs[0])
	} else {
		receipt, err = s.agent.SubmitBulk(s.open, bulk)
	}
	for i := 0; err == nil && i < len(bulk.Jobs); i++ {
		ids = append(ids, receipt.ID+model.JobID(i))
	}
	return ids, err
}

// prepare checks every job before any is submitted.
func (s *Session) prepare(a attributes, env map[string]string, indices []string) ([]api.Submission, error) {
	from, err := s.submitter(env)
	if err != nil {
		return nil, err
	}
	jobs := sync.OnceValues(func() ([]api.Job, error) { return s.agent.Jobs(s.open, true) })
	submissions := make([]api.Submission, len(indices))
	writers := map[string]int{}
	for i, index := range indices {
		if submissions[i], err = a.submission(from, index, jobs); err != nil {
			return nil, err
		}
		writers[submissions[i].Output]++
		writers[submissions[i].ErrorOutput]++
	}
	// Each would otherwise empty the file of the others.
	shared := func(file string) bool {
		return file != "" && file != api.DevNull && writers[file] > 1 && !strings.Contains(file, "%j")
	}
	for i, job := range submissions {
		submissions[i].Append = shared(job.Output) || shared(job.ErrorOutput)
	}
	return submissions, nil
}

// withdraw cancels what a failed call has submitted, since its caller gets no ids.
func (s *Session) withdraw(ids []model.JobID, cause error) error {
	err := inParallel(len(ids), func(i int) error { return s.terminate(context.WithoutCancel(s.open), ids[i]) })
	// A request whose answer was lost may have been carried out.
	if err != nil || api.Temporary(cause) {
		return fmt.Errorf(`%w; jobs may be queued all the same, and "lull jobs" lists them`, cause)
	}
	return cause
}

// inParallel begins no more calls after one has failed, and lets those under way end.
func inParallel(count int, call func(i int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(atOnce)
	for i := 0; i < count && failed.Err() == nil; i++ {
		group.Go(func() (err error) {
			defer contain(&err)
			return call(i)
		})
	}
	return group.Wait()
}
