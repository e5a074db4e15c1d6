package api

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"time"

	"lull/model"
	"lull/model/clock"
)

// Limits of a stream of events.
const (
	// StreamTime is how long an agent keeps one open. Its client then reconnects.
	StreamTime = 10 * time.Minute
	// HeartbeatTime is the longest that one is silent.
	HeartbeatTime = 10 * time.Second
	// MaxEventJobs is how many jobs a query may name.
	MaxEventJobs = 500
)

// An EventKind says what an Event is about.
type EventKind string

// The kinds of events. Only the first three can be filtered out.
const (
	EventJob         EventKind = "job"
	EventHost        EventKind = "host"
	EventReservation EventKind = "reservation"
	// EventReady follows what was missed since the cursor. Whatever changes after it will be told.
	EventReady EventKind = "ready"
	// EventRelist says that changes may have been missed, so that the client must list again.
	EventRelist    EventKind = "relist"
	EventHeartbeat EventKind = "heartbeat"
)

// An Event gives something as it is after a change. Changes in quick succession may come as one.
type Event struct {
	Kind EventKind `json:"kind"`
	// Cursor takes the stream up again after this event, through any agent.
	Cursor      string       `json:"cursor"`
	Job         *Job         `json:"job,omitempty"`
	Host        *Host        `json:"host,omitempty"`
	Reservation *Reservation `json:"reservation,omitempty"`
	// Removed is set for a host or a reservation that is no more, and is given as it last was.
	Removed bool `json:"removed,omitempty"`
	// Reason says why a client must list again.
	Reason string `json:"reason,omitempty"`
}

// An EventQuery chooses events. The zero one chooses all from now on.
type EventQuery struct {
	// With no Kinds there are all, or if Jobs or Owner is set only EventJob.
	Kinds []EventKind
	// Jobs also stand for the tasks and runs that are made of them.
	Jobs   []model.JobID
	Owner  string
	Cursor string
}

// ParseEventQuery reads an EventQuery from a URL, and settles its Kinds.
func ParseEventQuery(values url.Values) (query EventQuery, err error) {
	query.Owner, query.Cursor = values.Get("owner"), values.Get("cursor")
	for _, word := range wordsOf(values, "job") {
		id, err := model.ParseJobID(word)
		if err != nil {
			return query, err
		}
		query.Jobs = append(query.Jobs, id)
	}
	all := []EventKind{EventJob, EventHost, EventReservation}
	switch query.Kinds, err = choices(values, "kind", all); {
	case len(query.Jobs) > MaxEventJobs:
		return query, errTooManyJobs()
	case len(query.Kinds) > 0:
	case len(query.Jobs) > 0 || query.Owner != "":
		query.Kinds = all[:1]
	default:
		query.Kinds = all
	}
	return query, err
}

func errTooManyJobs() error {
	return &Error{Status: http.StatusBadRequest, Message: fmt.Sprintf("over %d jobs are named; follow those of their owner instead", MaxEventJobs)}
}

// Chooses reports whether a parsed query lets an event through. A farm's workers come only by their own ids.
func (q EventQuery) Chooses(event Event) bool {
	job := event.Job
	switch {
	case !slices.Contains(q.Kinds, event.Kind):
		return false
	case job == nil:
		return true
	case q.Owner != "" && q.Owner != job.Owner:
		return false
	case slices.Contains(q.Jobs, job.ID):
		return true
	case job.Task == nil:
		return len(q.Jobs) == 0
	}
	return !job.Task.Worker && (len(q.Jobs) == 0 || slices.Contains(q.Jobs, job.Task.Series))
}

// Events yields changes until ctx ends, and reconnects from its cursor whenever the stream breaks.
// It yields one EventReady and no heartbeat. It yields a Temporary error after some seconds without
// a connection, and goes on trying if the loop does. Any other error ends it.
func (c *Client) Events(ctx context.Context, query EventQuery) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if len(query.Jobs) > MaxEventJobs {
			yield(Event{}, errTooManyJobs())
			return
		}
		query, ready, troubled := query, false, time.Time{}
		for wanted := true; wanted; {
			err := c.listen(ctx, query, func(event Event) bool {
				if query.Cursor = event.Cursor; event.Kind != EventHeartbeat && (event.Kind != EventReady || !ready) {
					wanted = yield(event, nil)
				}
				ready, troubled = ready || event.Kind == EventReady, time.Time{}
				return wanted
			})
			if troubled.IsZero() {
				troubled = time.Now()
			}
			if wanted && ctx.Err() == nil && (!Temporary(err) || time.Since(troubled) > persistTime) {
				wanted, troubled = yield(Event{}, err) && Temporary(err), time.Now()
			}
			if wanted && !clock.Sleep(ctx, persistPause) {
				yield(Event{}, ctx.Err())
				return
			}
		}
	}
}

// listen passes on one connection's events, until that breaks or falls silent, or each returns false.
func (c *Client) listen(ctx context.Context, query EventQuery, each func(Event) bool) error {
	const patience = 2*HeartbeatTime + answerMargin
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()
	values := url.Values{"kind": {commaList(query.Kinds)}, "owner": {query.Owner}, "cursor": {query.Cursor}}
	// Commas stay as they are, so that the most jobs fit in a request's header.
	response, err := c.open(ctx, http.MethodGet, "/events?"+values.Encode()+"&job="+commaList(query.Jobs), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for decoder := json.NewDecoder(response.Body); ; silence.Reset(patience) {
		var event Event
		if err := decoder.Decode(&event); err != nil {
			return c.unanswered(err)
		}
		if silence.Stop(); !each(event) {
			return nil
		}
	}
}
