package catalog

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// Announce keeps this host's record and its Consul services at the latest of the updates, and
// never holds their sender up. When ctx ends, it stores the host as down, unless it is asleep, and returns.
func (c *Catalog) Announce(ctx context.Context, updates <-chan model.Host) {
	latest := make(chan model.Host, 1)
	var forwarding sync.WaitGroup
	defer forwarding.Wait()
	forwarding.Go(func() { forward(ctx, updates, KeepLatest(latest)) })

	var host model.Host
	select {
	case <-ctx.Done():
		return
	case host = <-latest:
	}
	announcer := announcer{catalog: c}
	trouble := outage{task: "announce this host"}
	for ctx.Err() == nil {
		err := announcer.refresh(ctx, host)
		trouble.note(err)
		wait := renewEvery
		if err != nil {
			wait = retryPause
		} else if announcer.listsLater(host) {
			wait = listDelay
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		case host = <-latest:
		}
	}
	if err := announcer.withdraw(ctx, host); err != nil {
		slog.Warn("cannot record that this host is stopping", "error", err)
	}
}

func forward(ctx context.Context, updates <-chan model.Host, to func(model.Host)) {
	for {
		select {
		case <-ctx.Done():
			return
		case host, open := <-updates:
			if !open {
				return
			}
			to(host)
		}
	}
}

// An announcer remembers what Consul has of this host, so that an idle host writes nothing.
type announcer struct {
	catalog *Catalog
	session string
	// renewed is for the session, and checked for the service's check.
	renewed, checked time.Time
	// changed is when the record was last stored.
	changed time.Time
	// stored and listed are nil while it is not known what the record and the services hold.
	stored *model.Host
	listed *listing
	// present is set once the services are known not to say that the host has vanished.
	present bool
}

func (a *announcer) refresh(ctx context.Context, host model.Host) error {
	if err := a.keepSession(ctx); err != nil {
		a.checked = time.Time{} // Consul may come back with the check run out
		return err
	}
	if err := a.store(ctx, host); err != nil {
		return err
	}
	if a.listsLater(host) && time.Since(a.changed) < listDelay {
		return nil
	}
	return a.list(ctx, host)
}

// listsLater reports whether a part has just come here. Its own writes go before those for the UI.
func (a *announcer) listsLater(host model.Host) bool {
	return host.State == model.HostWorking && a.listed != nil && a.listed.output == string(model.HostFree)
}

func (a *announcer) keepSession(ctx context.Context) error {
	now := time.Now()
	if a.session != "" && a.stored != nil && now.Sub(a.renewed) < renewEvery/2 {
		return nil
	}
	err := errSessionEnded
	if a.session != "" {
		err = a.catalog.renewSession(ctx, a.session)
	}
	if errors.Is(err, errSessionEnded) {
		a.stored, a.listed, a.present = nil, nil, false
		a.session, err = a.catalog.openSession(ctx, "lull host")
	}
	if err == nil {
		a.renewed = now
	}
	return err
}

func (a *announcer) store(ctx context.Context, host model.Host) error {
	if a.stored != nil && a.stored.Equal(host) {
		return nil
	}
	a.stored = nil
	if err := a.catalog.replaceHost(ctx, host, a.session); err != nil {
		return err
	}
	a.stored, a.changed = &host, time.Now()
	return nil
}

func (a *announcer) list(ctx context.Context, host model.Host) error {
	if !a.present {
		if err := a.catalog.undoVanished(ctx); err != nil {
			return err
		}
		a.present = true
	}
	latest, send := listingOf(host), a.catalog.register
	if reflect.DeepEqual(a.listed, &latest) {
		if time.Since(a.checked) < checkEvery {
			return nil
		}
		send = a.catalog.updateCheck
	}
	a.listed = nil
	if err := send(ctx, latest); err != nil {
		return err
	}
	a.listed, a.checked = &latest, time.Now()
	return nil
}

func (a *announcer) withdraw(ctx context.Context, host model.Host) error {
	ctx, cancel := farewell(ctx)
	defer cancel()
	if host.State != model.HostAsleep {
		host = down(host, reasonStopped, time.Now())
	}
	if err := a.catalog.replaceHost(ctx, host, ""); err != nil {
		return err
	}
	if a.session != "" {
		a.catalog.closeSession(ctx, a.session)
	}
	return a.list(ctx, host)
}

// replaceHost stores this host's record, held by the session if there is one. Deleting it in the
// same transaction takes it from an earlier run's session, with no moment at which it looks down.
func (c *Catalog) replaceHost(ctx context.Context, host model.Host, session string) error {
	write, err := put(api.KVSet, hostsPrefix+c.node, host)
	if err != nil {
		return err
	}
	if session != "" {
		write.Verb, write.Session = api.KVLock, session
	}
	_, err = c.transact(ctx, remove(write.Key), write)
	return err
}
