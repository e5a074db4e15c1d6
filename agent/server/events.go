package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"lull/api"
	"lull/catalog"
)

const (
	// streamsPerUser leaves room for the user's other requests.
	streamsPerUser = requestsPerUser / 2
	// catchUpTime is within what a client waits for its first event.
	catchUpTime = 15 * time.Second
	// catchUpsAtOnce bounds the memory that reconnecting clients take.
	catchUpsAtOnce = 2
)

// eventStreams is what the streams of one server share.
type eventStreams struct {
	feed
	open       *quota
	catchingUp chan struct{}
}

func (s *server) eventRoutes() []route {
	streams := &eventStreams{feed: feed{server: s}, open: newQuota(streamsPerUser), catchingUp: make(chan struct{}, catchUpsAtOnce)}
	return []route{{"GET /v1/events", anyone, api.StreamTime, streams.answer}}
}

func (e *eventStreams) answer(r *http.Request) (any, error) {
	query, err := api.ParseEventQuery(r.URL.Query())
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "cannot follow the events: %v", err)
	}
	var from position
	if query.Cursor != "" {
		if from, err = parseCursor(query.Cursor); err != nil {
			return nil, err
		}
	}
	uid := callerOf(r).uid
	if !e.open.take(uid) {
		return nil, refuse(http.StatusTooManyRequests, "cannot follow the events: you have %d streams open already; follow many jobs with one", streamsPerUser)
	}
	context.AfterFunc(r.Context(), func() { e.open.release(uid) })
	ctx, cancel := context.WithTimeout(r.Context(), catchUpTime)
	defer cancel()
	at, batches, leave, err := e.join(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(r.Context(), leave)
	missed := batch{end: at}
	if query.Cursor != "" {
		if missed, err = e.catchUp(ctx, query, from, at); err != nil {
			return nil, err
		}
	}
	return stream(func(w http.ResponseWriter) { send(w, query, missed, batches) }), nil
}

// catchUp gives the chosen events between a client's position and the feed's.
func (e *eventStreams) catchUp(ctx context.Context, query api.EventQuery, from, at position) (missed batch, err error) {
	select {
	case e.catchingUp <- struct{}{}:
		defer func() { <-e.catchingUp }()
	case <-ctx.Done():
		return missed, refuse(http.StatusTooManyRequests, "cannot follow the events: this machine is busy with others' cursors; try again in a moment")
	}
	missed.end = at
	relist := func(reason string) (batch, error) {
		missed.events = append(missed.events, api.Event{Kind: api.EventRelist, Cursor: missed.end.cursor(), Reason: reason})
		return missed, nil
	}
	switch now, err := e.server.Catalog.AwaitChange(ctx, 0); {
	case err != nil:
		return missed, err
	case from.Era != now.Era || from.Index > now.Index:
		return relist("the cursor is of another cluster, or from before a backup was restored")
	case from.Index >= at.Index: // The client's last agent was ahead of this one.
		missed.end.Index = from.Index
	case slices.Contains(query.Kinds, api.EventJob):
		events, err := e.server.jobEvents(ctx, from, at.Index)
		if errors.Is(err, catalog.ErrTooOld) {
			return relist(fmt.Sprintf("over %d jobs have changed since the cursor, or some that have are forgotten", mostChanges))
		} else if err != nil {
			return missed, err
		}
		missed.events = slices.DeleteFunc(events, func(event api.Event) bool { return !query.Chooses(event) })
	}
	if from.fleet != at.fleet && slices.ContainsFunc(query.Kinds, func(kind api.EventKind) bool { return kind != api.EventJob }) {
		return relist("hosts or reservations have changed since the cursor")
	}
	return missed, nil
}

// send writes events until the batches end, which they do with the request, or the reader stalls.
func send(w http.ResponseWriter, query api.EventQuery, missed batch, batches <-chan batch) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("Cache-Control", "no-store")
	control, encoder, at := http.NewResponseController(w), json.NewEncoder(w), missed.end
	heartbeat := time.NewTicker(api.HeartbeatTime)
	defer heartbeat.Stop()
	events := append(missed.events, api.Event{Kind: api.EventReady, Cursor: at.cursor()})
	for open := true; ; {
		for _, event := range events {
			if errors.Join(control.SetWriteDeadline(time.Now().Add(transferTime)), encoder.Encode(event)) != nil {
				return
			}
		}
		if control.Flush() != nil || !open {
			return
		}
		var next batch
		select {
		case next, open = <-batches:
		case <-heartbeat.C:
		}
		if events = nil; next.end.Index == 0 {
			events = append(events, api.Event{Kind: api.EventHeartbeat, Cursor: at.cursor()})
			continue
		}
		for _, event := range next.events {
			if query.Chooses(event) && (event.Job == nil || event.Job.Revision > at.Index) {
				events = append(events, event)
			}
		}
		at.Index, at.fleet = max(at.Index, next.end.Index), next.end.fleet
	}
}
