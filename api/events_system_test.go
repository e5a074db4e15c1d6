//go:build system

package api_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"testing"

	"lull/api"
	"lull/model"
)

type listener struct {
	*site
	next func() (api.Event, error, bool)
	stop func()
	// cursor is that of the last event.
	cursor string
}

func (s *site) listen(d *desk, query api.EventQuery) *listener {
	ctx, cancel := context.WithCancel(s.ctx)
	next, stop := iter.Pull2(d.Events(ctx, query))
	l := &listener{site: s, next: next, stop: func() { cancel(); stop() }}
	s.Cleanup(l.stop)
	return l
}

func (l *listener) hears(wanted ...string) *listener {
	l.Helper()
	for _, want := range wanted {
		event, err, _ := l.next()
		// An agent whose watch is a moment behind is ready sooner.
		for api.Temporary(err) || event.Kind == api.EventReady && want != "ready" {
			event, err, _ = l.next()
		}
		l.must(err)
		got := string(event.Kind)
		switch {
		case event.Job != nil:
			got = fmt.Sprint(event.Job.ID, " ", event.Job.State)
		case event.Host != nil:
			got = fmt.Sprint(event.Host.Name, " ", event.Host.State)
		case event.Reservation != nil:
			got = fmt.Sprint(event.Reservation.Name, " removed ", event.Removed)
		}
		if l.cursor = event.Cursor; got != want {
			l.Fatalf("heard %q; want %q of %q", got, want, wanted)
		}
	}
	return l
}

func TestEventsTellOfWhatIsChosen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.checkTheLimitOfStreams()
	all := s.listen(s.desk1, api.EventQuery{}).hears("ready")
	bobs := s.listen(s.desk1, api.EventQuery{Owner: "bob"}).hears("ready")
	first := s.listen(s.desk2, api.EventQuery{Jobs: []model.JobID{1}}).hears("ready")
	bookings := s.listen(s.desk2, api.EventQuery{Kinds: []api.EventKind{api.EventReservation}}).hears("ready")
	s.store(queued)
	all.hears("1 queued")
	first.hears("1 queued")
	_, err := s.desk1.Reserve(s.ctx, api.Booking{Name: "exam", Count: 1})
	s.must(err)
	all.hears("exam removed false")
	bookings.hears("exam removed false")
	_, err = s.desk1.Unreserve(s.ctx, "exam")
	s.must(err)
	all.hears("exam removed true")
	bookings.hears("exam removed true")
	s.store(func(job *model.Job) { ended(job); job.Owner.Name = "bob" })
	s.store(func(job *model.Job) { job.Task = &model.Task{Series: 1, Worker: true} })
	s.store(func(job *model.Job) { job.Task = &model.Task{Series: 1} })
	s.change(1, ended)
	all.hears("2 done", "4 queued", "1 done")
	bobs.hears("2 done")
	first.hears("4 queued", "1 done")

	records := make(chan model.Host, 1)
	records <- model.Host{Name: "desk3", State: model.HostInUse}
	cursor := all.cursor
	s.background(func(ctx context.Context) { s.consul.Catalog("desk3").Announce(ctx, records) })
	all.hears("desk3 in-use")
	// Only desk1 is known to have seen the new host.
	s.listen(s.desk1, api.EventQuery{Cursor: cursor}).hears("relist", "ready")
	s.listen(s.desk1, api.EventQuery{Cursor: cursor, Owner: "ada"}).hears("ready")
	s.listen(s.desk1, api.EventQuery{Cursor: all.cursor}).hears("ready")

	for _, query := range []string{"kind=jobs", "job=x", "cursor=7", "cursor=0.1.2.3", "job=" + strings.Repeat("1,", api.MaxEventJobs+1)} {
		if status, body := s.ask(s.desk1, "GET", "/v1/events?"+query, ""); status != http.StatusBadRequest {
			t.Errorf("%.20s: got %d %s", query, status, body)
		}
	}
}

func TestACursorMissesNoEndingThroughAnyAgent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	jobs := api.EventQuery{Kinds: []api.EventKind{api.EventJob}}
	s.store(queued)
	s.store(queued)
	before := s.listen(s.desk1, jobs).hears("ready")
	before.stop()
	s.store(ended)
	s.change(1, ended)
	jobs.Cursor = before.cursor
	after := s.listen(s.desk2, jobs).hears("3 done")
	jobs.Cursor = after.cursor
	s.listen(s.desk1, jobs).hears("1 done").stop()
	after.hears("1 done", "ready")

	s.desk2.stop()
	s.change(2, ended)
	s.start(s.desk2)
	after.hears("2 done")
	s.store(queued)
	after.hears("4 queued")

	backup, err := s.catalog.Export(s.ctx)
	s.must(err)
	s.desk2.stop()
	s.must(s.catalog.Import(s.ctx, backup))
	s.start(s.desk2)
	after.hears("relist")

}

func (s *site) checkTheLimitOfStreams() {
	var listeners []*listener
	for range 32 {
		listeners = append(listeners, s.listen(s.desk2, api.EventQuery{}).hears("ready"))
	}
	if status, body := s.ask(s.desk2, "GET", "/v1/events", ""); status != http.StatusTooManyRequests {
		s.Errorf("one stream too many got %d %s", status, body)
	}
	for _, l := range listeners {
		l.stop()
	}
}
