package server

import (
	"context"
	"encoding/json"
	"errors"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"lull/api"
	"lull/model/clock"
)

const (
	// changePause gathers changes, so that a busy cluster costs a bounded number of reads.
	changePause  = 100 * time.Millisecond
	longestPause = time.Second
	// mostChanges is how many jobs are told at once. A client that has missed more must list again.
	mostChanges = 2000
)

// followChanges tells of the present position and then of each change, until the first error.
func (s *server) followChanges(ctx context.Context, tell func(batch)) error {
	var at position
	var known fleet
	for {
		moment, err := s.Catalog.AwaitChange(ctx, at.Index)
		begun := at.Index > 0
		switch {
		case err != nil:
			return err
		case moment == at.Moment:
			continue
		case begun && (moment.Era != at.Era || moment.Index < at.Index):
			return errors.New("the catalog was restored")
		}
		started := time.Now()
		present, err := s.readFleet(ctx)
		next := batch{end: position{moment, present.hash()}}
		if err == nil && begun {
			next.events, err = s.jobEvents(ctx, at, moment.Index)
			next.events = append(next.events, present.since(known, position{moment, at.fleet}.cursor())...)
		}
		if err != nil {
			return err
		}
		if len(next.events) > 0 {
			next.events[len(next.events)-1].Cursor = next.end.cursor()
		}
		tell(next)
		at, known = next.end, present
		// In a large catalog, this keeps the reads to about a fifth of the time.
		clock.Sleep(ctx, min(max(changePause, 4*time.Since(started)), longestPause))
	}
}

// jobEvents tells of the jobs that changed between a position and an index.
func (s *server) jobEvents(ctx context.Context, from position, upTo uint64) ([]api.Event, error) {
	jobs, err := s.Catalog.JobsChanged(ctx, from.Index, upTo, mostChanges)
	if err != nil {
		return nil, err
	}
	events := make([]api.Event, len(jobs))
	for i, view := range s.views(ctx, jobs...) {
		// One transaction may change several jobs, and a cursor must not skip the rest of them.
		if i+1 == len(jobs) || jobs[i+1].Revision > view.Revision {
			from.Index = view.Revision
		}
		events[i] = api.Event{Kind: api.EventJob, Cursor: from.cursor(), Job: &view}
	}
	return events, nil
}

// A fleet is the hosts and the reservations, by kind and name.
type fleet map[string]fleetMember

type fleetMember struct {
	event api.Event
	// gist leaves out what changes all the time, and is no news.
	gist string
}

func (s *server) readFleet(ctx context.Context) (fleet, error) {
	hosts, err := s.Catalog.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	reservations, err := s.Catalog.Reservations(ctx)
	present := fleet{}
	add := func(name string, event api.Event, gist any) {
		text, _ := json.Marshal(gist) // It is plain data.
		present[string(event.Kind)+" "+name] = fleetMember{event, string(text)}
	}
	for _, host := range hostViews(hosts, reservations) {
		gist := host
		gist.Facts = nil
		add(host.Name, api.Event{Kind: api.EventHost, Host: &host}, gist)
	}
	for _, reservation := range reservations {
		// Busy would take a read of every job.
		view := reservationView(reservation, hosts, nil, time.Now())
		add(view.Name, api.Event{Kind: api.EventReservation, Reservation: &view}, view)
	}
	return present, err
}

func (f fleet) hash() uint64 {
	hash := fnv.New64a()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_, _ = hash.Write([]byte(f[name].gist))
	}
	return hash.Sum64()
}

// since gives an event for each difference from an earlier fleet.
func (f fleet) since(earlier fleet, cursor string) (events []api.Event) {
	both := maps.Clone(earlier)
	maps.Copy(both, f)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if event := both[name].event; f[name].gist != earlier[name].gist {
			event.Cursor, event.Removed = cursor, f[name].gist == ""
			events = append(events, event)
		}
	}
	return events
}
