//go:build system

package planner

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
	"lull/schedule"
)

// A lossyLink stores the first placement but loses its answer, and from then on brings no news of job 5.
type lossyLink struct {
	next http.RoundTripper
	lost atomic.Bool
	// meanwhile runs before the planner hears of the failure.
	meanwhile func()
}

func (l *lossyLink) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.URL.Path == "/v1/txn" {
		body, _ = io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	places := bytes.Contains(body, []byte("assignments/desk1/")) && !l.lost.Swap(true)
	response, err := l.next.RoundTrip(r)
	watchesJob5 := r.URL.Query().Has("recurse") && strings.HasPrefix("/v1/kv/lull/jobs/000000000005", r.URL.Path)
	if err != nil || !places && (!watchesJob5 || !l.lost.Load()) {
		return response, err
	}
	if places {
		l.meanwhile()
	}
	return nil, errors.Join(errors.New("no cluster leader"), response.Body.Close())
}

func TestRoomIsNotGivenTwiceAfterACommitWhoseAnswerWasLost(t *testing.T) {
	const jobs = 40 // enough to be watched in shards
	consul, ctx := consultest.Start(t), t.Context()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	desk := consul.Catalog("desk1")
	for range jobs {
		_, err := desk.CreateJob(ctx, func(id model.JobID) model.Job {
			job := model.Job{ID: id, Submitted: time.Now(), Held: "held", Request: model.Request{Ranks: 4, Threads: 1, Priority: int(id)}}
			if id == 5 {
				job.Held = ""
			}
			return job
		}, model.Launch{})
		if err != nil {
			t.Fatal(err)
		}
	}
	link := &lossyLink{meanwhile: func() {
		if _, err := desk.UpdateJob(ctx, jobs, func(job *model.Job) error { job.Held, job.Waiting = "", ""; return nil }); err != nil {
			t.Error(err)
		}
	}}
	head, err := catalog.Open(catalog.Config{Socket: consul.Socket, Node: "head", Through: func(next *http.Transport) http.RoundTripper {
		link.next = next
		return link
	}})
	if err != nil {
		t.Fatal(err)
	}
	running.Go(func() { Run(ctx, head, schedule.Snapshot{}, func(context.Context, <-chan Demand) {}) })
	awaitJob(t, desk, 5, func(job model.Job) bool { return job.Waiting != "" })

	host := make(chan model.Host, 1)
	host <- model.Host{Name: "desk1", State: model.HostFree, Offer: model.Room{Cores: 4, MemBytes: 8 << 30}, ImageRoomBytes: 100 << 30}
	running.Go(func() { desk.Announce(ctx, host) })
	last := awaitJob(t, desk, jobs, func(job model.Job) bool { return job.Held == "" && (job.Waiting != "" || len(job.Parts) > 0) })
	if slices.ContainsFunc(last.Parts, model.Part.Placed) {
		t.Errorf("job %d was given the cores of job 5", jobs)
	}
}

func awaitJob(t *testing.T, cat *catalog.Catalog, id model.JobID, wanted func(model.Job) bool) (found model.Job) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := cat.WatchJob(ctx, id, func(job model.Job) {
		if ctx.Err() == nil && wanted(job) {
			found = job
			cancel()
		}
	})
	if found.ID == 0 {
		t.Fatalf("job %d never came to be as wanted: %v", id, err)
	}
	return found
}
