package server

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"lull/api"
	"lull/catalog"
)

const (
	// batchesBehind is how far a reader may lag before it is cut off.
	batchesBehind = 64
	maxStreams    = 256
)

// A position is what a cursor stands for.
type position struct {
	catalog.Moment
	// fleet is a hash of the hosts and reservations, whose past the catalog does not keep.
	fleet uint64
}

func (p position) cursor() string { return fmt.Sprintf("%x.%x.%x", p.Era, p.Index, p.fleet) }

func parseCursor(cursor string) (p position, err error) {
	if _, err := fmt.Sscanf(cursor, "%x.%x.%x", &p.Era, &p.Index, &p.fleet); err != nil || p.cursor() != cursor {
		return p, refuse(http.StatusBadRequest, "cannot follow the events: %.60q is no cursor; give that of the last event seen, or none", cursor)
	}
	return p, nil
}

// A batch is the events that lead to a position. Its readers share it.
type batch struct {
	events []api.Event
	end    position
}

// A feed is the one watch on the catalog that all streams share. It runs only while there is one.
type feed struct {
	server *server
	mutex  sync.Mutex
	watch  *sharedWatch
}

// A sharedWatch ends at its first trouble, and so do its streams. Their clients catch up from their cursors.
type sharedWatch struct {
	stop    context.CancelFunc
	readers map[chan batch]bool
	at      position
	err     error
}

// join gives all the batches after some position, until the channel is closed.
func (f *feed) join(ctx context.Context) (at position, batches chan batch, leave func(), err error) {
	f.mutex.Lock()
	if f.watch == nil {
		running, stop := context.WithCancel(f.server.serving)
		f.watch = &sharedWatch{stop: stop, readers: map[chan batch]bool{}}
		go f.run(running, f.watch)
	}
	w, batches, at := f.watch, make(chan batch, batchesBehind), f.watch.at
	full := len(w.readers) >= maxStreams
	w.readers[batches] = true
	f.mutex.Unlock()
	leave = func() {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.drop(w, batches)
	}
	switch {
	case full:
		err = refuse(http.StatusTooManyRequests, "cannot follow the events: this machine has %d streams open already; try again later, or on another", maxStreams)
	case at.Index == 0:
		at, err = w.first(ctx, batches)
	}
	if err != nil {
		leave()
	}
	return at, batches, leave, err
}

// first waits for the batch with which a watch begins, which has only a position.
func (w *sharedWatch) first(ctx context.Context, batches <-chan batch) (position, error) {
	select {
	case first, open := <-batches:
		if !open {
			return position{}, w.err
		}
		return first.end, nil
	case <-ctx.Done():
		return position{}, fmt.Errorf("%w: it did not answer in time; try again", catalog.ErrUnavailable)
	}
}

// drop needs the mutex.
func (f *feed) drop(w *sharedWatch, reader chan batch) {
	if w.readers[reader] {
		delete(w.readers, reader)
		close(reader)
	}
	if len(w.readers) == 0 && f.watch == w {
		f.watch = nil
		w.stop()
	}
}

func (f *feed) run(ctx context.Context, w *sharedWatch) {
	err := f.server.followChanges(ctx, func(b batch) { f.publish(w, b) })
	f.mutex.Lock()
	defer f.mutex.Unlock()
	w.err = err
	for reader := range w.readers {
		f.drop(w, reader)
	}
}

func (f *feed) publish(w *sharedWatch, b batch) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	w.at = b.end
	for reader := range w.readers {
		select {
		case reader <- b:
		default:
			f.drop(w, reader)
		}
	}
}
