package session

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/lifecycle"
)

// A cluster stands for an agent whose jobs end when a test says so. The lab's stories use a real one.
type cluster struct {
	mu        sync.Mutex
	jobs      map[model.JobID]*model.Job
	submitted []api.Submission
	// room is how many jobs it takes, and questions counts the requests for one job.
	room, questions int
	away            bool
	events          chan api.Event
}

func begin(t *testing.T) (*Session, *cluster) {
	t.Chdir(t.TempDir())
	c := &cluster{jobs: map[model.JobID]*model.Job{}, room: maxBulk, events: make(chan api.Event, maxBulk)}
	c.events <- api.Event{Kind: api.EventReady}
	s := newSession(c, defaultContact)
	t.Cleanup(s.close)
	return s, c
}

func view(job *model.Job) api.Job {
	view := api.Job{ID: job.ID, Task: job.Task, Owner: job.Owner.Name, State: job.State(), Held: job.Held, KeptParked: job.KeptParked != "", Started: job.Started, Ended: job.Ended}
	if job.Over() {
		view.ExitCode = job.Outcome.ExitCode
	}
	return view
}

func (c *cluster) do(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cluster) start(id model.JobID) {
	c.do(func() {
		c.jobs[id].Started, c.jobs[id].Parts = time.Now(), []model.Part{{State: model.PartRunning, Host: model.Place{Name: "desk1"}}}
	})
}

func (c *cluster) exit(id model.JobID, status int) {
	c.do(func() {
		if lifecycle.End(c.jobs[id], lifecycle.Exit(status), time.Now()); !c.away {
			c.events <- api.Event{Kind: api.EventJob, Job: new(view(c.jobs[id]))}
		}
	})
}

func (c *cluster) Submit(ctx context.Context, s api.Submission) (api.Receipt, error) {
	return c.SubmitBulk(ctx, api.Bulk{Jobs: []api.Submission{s}})
}

func (c *cluster) SubmitBulk(_ context.Context, bulk api.Bulk) (api.Receipt, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.submitted, func(s api.Submission) bool { return s.Key != "" && s.Key == bulk.Jobs[0].Key }); i >= 0 {
		return api.Receipt{ID: model.JobID(i + 1)}, nil
	}
	if len(c.submitted)+len(bulk.Jobs) > c.room {
		return api.Receipt{}, &api.Error{Status: http.StatusBadRequest, Message: "no room"}
	}
	first := model.JobID(len(c.submitted) + 1)
	for _, s := range bulk.Jobs {
		if len(c.submitted) >= int(first) {
			s.Key = ""
		}
		c.submitted = append(c.submitted, s)
		job := &model.Job{ID: model.JobID(len(c.submitted)), Owner: model.Owner{Name: "ada"}}
		if c.jobs[job.ID] = job; s.Hold {
			job.Held = lifecycle.HeldBy("ada")
		}
	}
	return api.Receipt{ID: first}, bulk.Validate()
}

func (c *cluster) order(id model.JobID, change func(*model.Job, string, time.Time) error) (api.Job, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.away {
		return api.Job{}, &api.Error{Message: "the agent is away"}
	} else if c.jobs[id] == nil {
		return api.Job{}, &api.Error{Status: http.StatusNotFound, Message: fmt.Sprint("there is no job ", id)}
	} else if err := change(c.jobs[id], "ada", time.Now()); err != nil {
		return api.Job{}, &api.Error{Status: http.StatusConflict, Message: err.Error()}
	}
	return view(c.jobs[id]), nil
}

func (c *cluster) Job(_ context.Context, id model.JobID) (api.Job, error) {
	c.do(func() { c.questions++ })
	return c.order(id, func(*model.Job, string, time.Time) error { return nil })
}

func (c *cluster) Jobs(context.Context, bool) (jobs []api.Job, err error) {
	c.do(func() {
		for _, id := range slices.Sorted(maps.Keys(c.jobs)) {
			if !c.jobs[id].Over() {
				jobs = append(jobs, view(c.jobs[id]))
			}
		}
	})
	return jobs, nil
}

func (c *cluster) Events(ctx context.Context, _ api.EventQuery) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		for more := true; more; {
			select {
			case event := <-c.events:
				more = yield(event, nil)
			case <-ctx.Done():
				return
			}
		}
	}
}

func (c *cluster) Park(_ context.Context, id model.JobID) (api.Job, error) {
	return c.order(id, lifecycle.Park)
}

func (c *cluster) Resume(_ context.Context, id model.JobID) (api.Job, error) {
	return c.order(id, lifecycle.Resume)
}

func (c *cluster) Hold(_ context.Context, id model.JobID) (api.Job, error) {
	return c.order(id, lifecycle.Hold)
}

func (c *cluster) Cancel(_ context.Context, id model.JobID) (api.Job, error) {
	return c.order(id, lifecycle.Cancel)
}

func (c *cluster) Release(_ context.Context, id model.JobID) (api.Job, error) {
	return c.order(id, func(job *model.Job, by string, now time.Time) error { return lifecycle.Release(job, by, false, now) })
}

// template runs true, with the attributes that follow as names and values.
func template(t *testing.T, pairs ...string) *Template {
	t.Helper()
	made := new(Template)
	for pair := range slices.Chunk(append([]string{command, "true"}, pairs...), 2) {
		expect(t, pair[0], made.Set(pair[0], pair[1]), Success)
	}
	return made
}

func env() map[string]string { return map[string]string{"PATH": "/usr/bin:/bin"} }

func runBulk(t *testing.T, s *Session, count int, pairs ...string) {
	t.Helper()
	_, err := s.RunBulk(template(t, pairs...), env(), 1, count, 1)
	expect(t, "submitting", err, Success)
}

func expect(t *testing.T, what string, err error, want Code) {
	t.Helper()
	if CodeOf(err) != want {
		t.Fatalf("%s: got code %d (%v), want %d", what, CodeOf(err), err, want)
	}
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
