package presence

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"lull/model/clock"
)

const (
	redialInterval = time.Second
	// No signal tells of a session that is closing, nor of a logind that hangs. Relisting does.
	slowRelist = 5 * time.Second
	fastRelist = 500 * time.Millisecond
)

// watchLogind reports the sessions until ctx ends, and starts afresh after any failure.
func (m machine) watchLogind(ctx context.Context, cfg Config, report func(observation)) {
	for logged := false; ; {
		w := sessionWatch{report: report, logoutRelist: min(max(cfg.IdleAfterLogout/4, fastRelist), slowRelist)}
		err := w.run(ctx, m)
		if ctx.Err() != nil {
			return
		}
		if hadListed := w.ids != nil; hadListed || !logged {
			slog.Warn("cannot follow logind, so the host counts as in use", "error", err)
			logged = true
		}
		if !clock.Sleep(ctx, redialInterval) {
			return
		}
	}
}

// A sessionWatch follows one connection. It lists in the background, so that a slow answer never
// holds up a signal.
type sessionWatch struct {
	*logind
	report func(observation)
	// logoutRelist is the time between listings while there is a logout to look out for.
	logoutRelist time.Duration
	ids          map[dbus.ObjectPath]string
	// stale is whether to list again, and newcomers are the sessions that the last listing to
	// begin may have missed.
	stale     bool
	newcomers roster
}

func (w *sessionWatch) run(ctx context.Context, m machine) (err error) {
	ctx, hangUp := context.WithCancel(ctx)
	var lister sync.WaitGroup
	defer lister.Wait()
	defer hangUp()
	if w.logind, err = m.dialLogind(ctx); err == nil {
		err = w.follow(ctx, &lister)
	}
	if ctx.Err() == nil {
		w.report(sight{logindSource, true})
	}
	return err
}

func (w *sessionWatch) follow(ctx context.Context, lister *sync.WaitGroup) error {
	listings, waiting := make(chan listing, 1), false
	var relist <-chan time.Time
	for w.stale = true; ; {
		if w.stale && !waiting {
			w.stale, w.newcomers, waiting, relist = false, nil, true, nil
			lister.Go(func() { listings <- w.list(ctx) })
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-relist:
			w.stale = true
		case signal, open := <-w.signals:
			if !open {
				return errors.New("D-Bus closed the connection")
			}
			if err := w.handle(signal); err != nil {
				return err
			}
		case found := <-listings:
			if found.err != nil {
				return found.err
			}
			waiting, relist = false, time.After(w.publish(found))
		}
	}
}

// publish reports a listing, and returns how long to wait for the next.
func (w *sessionWatch) publish(found listing) time.Duration {
	w.ids = found.ids
	sessions := found.sessions
	for _, newcomer := range w.newcomers {
		if !slices.ContainsFunc(sessions, func(s session) bool { return s.id == newcomer.id }) {
			sessions = append(sessions, newcomer)
		}
	}
	w.report(sessions)
	if slices.ContainsFunc(sessions, session.isPerson) {
		return w.logoutRelist
	}
	return slowRelist
}

// handle checks the sender itself, since a signal addressed to us passes no match rule.
func (w *sessionWatch) handle(signal *dbus.Signal) error {
	if signal.Sender == busName && signal.Name == busName+".NameOwnerChanged" && argument[string](signal, 1) == w.owner {
		return errors.New("systemd-logind has stopped")
	}
	if signal.Sender != w.owner {
		return nil
	}
	w.stale = true
	switch signal.Name {
	case managerInterface + ".SessionNew":
		if s, ok := w.peek(argument[string](signal, 0)); ok {
			w.newcomers = append(w.newcomers, s)
			w.report(arrival(s))
		}
	case propertiesInterface + ".PropertiesChanged":
		if argument[map[string]dbus.Variant](signal, 1)["IdleHint"].Value() == false {
			w.report(activity(w.ids[signal.Path]))
		}
	}
	return nil
}

func argument[T any](signal *dbus.Signal, index int) (value T) {
	if index < len(signal.Body) {
		value, _ = signal.Body[index].(T)
	}
	return value
}
