// Package checkup is the part of "lull doctor" that compares this machine with other members, and
// probes the network between them.
//
// A round of visits gathers what is so, and functions that do no I/O judge it. Any user may start a
// round, so the caller chooses nothing about it, and rounds are rationed.
package checkup

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"lull/host/facts"
	"lull/migrate"
	"lull/model"
)

// Route is the path under which every member serves Handler.
const Route = "/v1/checkup/"

const (
	// A round visits so many members that are up, and so many that are down.
	maxUp, maxDown = 8, 4
	// After roundsAtOnce in quick succession, a round begins only every roundEvery.
	roundsAtOnce, roundEvery = 10, 10 * time.Second
	// maxExchanges is how many other members' probes this machine takes part in at a time.
	maxExchanges = 8
	roundTime    = 40 * time.Second
)

// Config is what a Checkup needs from the rest of the agent.
type Config struct {
	Machine   *migrate.Machine
	TakesJobs bool
	// MachineKey is as in this host's record.
	MachineKey string
	// Examine gives all of this machine's checks, for an admin who is elsewhere.
	Examine func(context.Context) []model.Check
	Hosts   func(context.Context) ([]model.Host, error)
	// Servers are visited first, and alone while Hosts fails.
	Servers func() []model.Place
	// OwnConsul is set unless the site runs Consul, on servers that need not be these.
	OwnConsul bool
	// LoggedIn gives user ids, whose accounts a directory service may not list.
	LoggedIn func() []string
	Now      func() time.Time
}

// A Checkup visits other members, and receives their visits.
type Checkup struct {
	Config
	rounds singleflight.Group
	look   func(path string, owner model.Owner, mark bool) (directory, error)
	// looks has, by path, the turn to look at a directory.
	looks sync.Map
	// ration belongs to the round that is under way.
	ration    ration
	exchanges chan struct{}
}

// New starts nothing.
func New(config Config) *Checkup {
	return &Checkup{Config: config, look: look, exchanges: make(chan struct{}, maxExchanges)}
}

// Handler serves other members.
func (c *Checkup) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+Route+profilePath, c.serveProfile)
	mux.HandleFunc("POST "+Route+filesPath, c.serveFiles)
	mux.HandleFunc("POST "+Route+exchangePath, c.serveExchange)
	mux.HandleFunc("POST "+Route+examinePath, c.serveExamine)
	return mux
}

// Checks makes a round, or shares the one that is under way.
func (c *Checkup) Checks(ctx context.Context) []model.Check {
	select {
	case made := <-c.rounds.DoChan("", func() (any, error) {
		time.Sleep(c.ration.take(time.Now()))
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), roundTime)
		defer cancel()
		return c.makeRound(ctx).checks(), nil
	}):
		return made.Val.([]model.Check)
	case <-ctx.Done():
		return nil
	}
}

// A ration is the time up to which rounds have been paid for.
type ration struct{ paid time.Time }

// take gives the wait before the next round.
func (r *ration) take(now time.Time) time.Duration {
	if r.paid.Before(now) {
		r.paid = now
	}
	r.paid = r.paid.Add(roundEvery)
	return max(r.paid.Sub(now)-roundsAtOnce*roundEvery, 0)
}

// A round is all that was found.
type round struct {
	self profile
	// device has this member's address, if any does.
	device     string
	machineKey string
	// hosts is nil if Consul is out of reach.
	hosts  []model.Host
	files  files
	visits []visit
}

func (c *Checkup) makeRound(ctx context.Context) round {
	r := round{self: c.profile(), machineKey: c.MachineKey}
	if link, found := facts.LinkAt(r.self.Address); found {
		r.device = link.Name
	}
	var work sync.WaitGroup
	work.Go(func() { r.files = c.ownFiles(ctx) })
	r.hosts, _ = c.Hosts(ctx) // another check says why
	work.Wait()
	chosen := choose(r.self.Name, r.hosts, c.Servers())
	r.visits = make([]visit, len(chosen))
	for i, host := range chosen {
		work.Go(func() { r.visits[i] = c.visit(ctx, r.self, r.files, host) })
	}
	work.Wait()
	c.lookAgain(ctx, r.files.Directories)
	return r
}

func (r round) checks() []model.Check {
	return slices.Concat(
		r.checkMembers(), r.checkFirewalls(), r.checkRoutes(), r.checkMTU(), r.checkClocks(),
		r.checkDirectories(), r.checkAccounts(), r.checkMachineID(),
	)
}

// choose takes a server and then the members that follow this one by name, so that the rounds of
// all members together reach every one. A host that Consul could not describe has no state.
func choose(self string, hosts []model.Host, servers []model.Place) (chosen []model.Host) {
	if hosts == nil {
		for _, server := range servers {
			hosts = append(hosts, model.Host{Name: server.Name, Address: server.Address})
		}
	}
	next, _ := slices.BinarySearchFunc(hosts, self, func(host model.Host, name string) int { return strings.Compare(host.Name, name) })
	ring := slices.Concat(hosts[next:], hosts[:next])
	if i := slices.IndexFunc(ring, func(host model.Host) bool { return host.Name != self && slices.Contains(servers, host.Place()) }); i > 0 {
		ring = slices.Concat(ring[i:i+1], ring[:i], ring[i+1:])
	}
	room := map[bool]int{false: maxUp, true: maxDown}
	held := map[netip.Addr]bool{}
	for _, host := range hosts {
		held[host.Address] = held[host.Address] || !host.Away()
	}
	for _, host := range ring {
		down := host.State == model.HostDown
		// A packet could wake a host that is asleep, and one that is off may have lost its lease to another.
		if host.Name == self || !host.Address.IsValid() || host.State == model.HostAsleep || down && held[host.Address] {
			continue
		}
		if room[down] > 0 {
			room[down]--
			chosen = append(chosen, host)
		}
	}
	slices.SortFunc(chosen, func(a, b model.Host) int { return strings.Compare(a.Name, b.Name) })
	return chosen
}
