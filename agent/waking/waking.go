// Package waking puts the lab's hosts to sleep and wakes them, as the plan or an admin wants.
// Whether this host may sleep, it leaves to the agent.
package waking

import (
	"context"
	"net/http"

	"lull/catalog"
	"lull/model"
	"lull/schedule"
)

// A Waker is one member's part in that.
type Waker struct {
	Name    string
	Catalog *catalog.Catalog
	Peers   *http.Client
	Servers func() []model.Place
	// Passwords is the directory with those of the BMCs.
	Passwords string
}

// Try makes sure that some member could wake the host.
func (w *Waker) Try(ctx context.Context, host model.Host) error {
	lab, err := w.read(ctx)
	if err != nil {
		return err
	}
	return w.signalThrough(ctx, lab.Wakers(host), signal{Host: host.Name, Power: *host.Power, Trial: true})
}

// read gives what Consul has now of the hosts and their waking.
func (w *Waker) read(ctx context.Context) (lab schedule.PowerSnapshot, err error) {
	// An order to wake is given after the host sleeps, so it must be read before.
	if lab.Wakes, err = w.Catalog.Wakes(ctx); err == nil {
		lab.Hosts, err = w.Catalog.Hosts(ctx)
	}
	lab.Servers = w.serverNames()
	return lab, err
}

func (w *Waker) serverNames() (names []string) {
	for _, server := range w.Servers() {
		names = append(names, server.Name)
	}
	return names
}
