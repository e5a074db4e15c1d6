//go:build system

package planner

import (
	"context"
	"net/http"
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

// A laggingLink brings no news of the hosts after the first, and tells when one is asked after.
type laggingLink struct {
	next   http.RoundTripper
	listed atomic.Bool
	asked  func(struct{})
}

func (l *laggingLink) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path == "/v1/kv/lull/hosts/" && l.listed.Swap(true) {
		<-r.Context().Done()
	} else if r.URL.Path == "/v1/kv/lull/hosts/desk1" {
		l.asked(struct{}{})
	}
	return l.next.RoundTrip(r)
}

func TestAMemberThatTheWatchHasYetToShowHasNotLeft(t *testing.T) {
	consul, ctx := consultest.Start(t), t.Context()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	asked, planned := make(chan struct{}, 1), make(chan struct{})
	link := &laggingLink{asked: catalog.KeepLatest(asked)}
	head, err := catalog.Open(catalog.Config{Socket: consul.Socket, Node: "head", Through: func(next *http.Transport) http.RoundTripper {
		link.next = next
		return link
	}})
	if err != nil {
		t.Fatal(err)
	}
	running.Go(func() {
		Run(ctx, head, schedule.Snapshot{}, func(_ context.Context, demands <-chan Demand) { <-demands; close(planned) })
	})
	<-planned

	desk, host := consul.Catalog("desk1"), make(chan model.Host, 1)
	host <- model.Host{Name: "desk1", State: model.HostFree}
	running.Go(func() { desk.Announce(ctx, host) })
	joined, stop := context.WithCancel(ctx)
	desk.WatchHosts(joined, func(hosts []model.Host) {
		if len(hosts) > 0 {
			stop()
		}
	})
	farm := func(id model.JobID) model.Job {
		return model.Job{ID: id, Series: &model.Series{Farm: &model.Farm{Keepers: model.Keepers{Writer: model.Place{Name: "desk1"}}}}}
	}
	if _, err := desk.CreateJob(ctx, farm, model.Launch{}); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		select {
		case <-asked:
		case <-time.After(time.Minute):
			t.Error("the planner did not ask after desk1")
		}
	}
	if job, err := desk.Job(ctx, 1); err != nil || strings.Contains(job.Reason(), "left the cluster") {
		t.Errorf("got %q, %v", job.Reason(), err)
	}
}
