package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"lull/catalog"
	"lull/model"
)

// A Setup is what init, join and restore may be told. All of it may be left out.
type Setup struct {
	// Address is where the other members reach this machine.
	Address string
	// Consul is the program, or its archive. Without it or one on PATH, MayFetch is asked for leave to download one.
	Consul   string
	MayFetch func(url string) bool
	// Site is for a cluster that uses the site's Consul.
	Site SiteConsul
}

// site is empty for a cluster that has a Consul of its own.
func (m machine) site(setup Setup, onSite bool) (siteAccess, error) {
	switch {
	case onSite && setup.Consul != "":
		return siteAccess{}, badInput("this cluster uses the site's Consul; leave out --consul")
	case onSite:
		return setup.Site.resolve(m.getenv)
	case setup.Site != SiteConsul{}:
		return siteAccess{}, badInput(`this cluster has a Consul of its own; leave out the --consul- options, which need "lull init --site-consul"`)
	}
	return siteAccess{}, nil
}

// enrol is the frame of init, join and restore. Nothing changes before check has passed.
// setUp must leave Consul running and the membership saved.
// It returns the member as soon as there is one, even with an error.
func (m machine) enrol(ctx context.Context, check func() error, setUp func(name string) (*Member, error)) (*Member, error) {
	unlock, err := m.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	defer os.RemoveAll(m.path(consulScratchDir))
	if err := check(); err != nil {
		return nil, err
	}
	name, err := m.name()
	if err != nil {
		return nil, err
	}
	if err := m.begin(ctx); err != nil {
		return nil, err
	}
	member, err := setUp(name)
	if err == nil {
		err = member.startAgent(ctx)
	}
	if err != nil {
		if m.abandon(context.WithoutCancel(ctx), member); member != nil {
			err = admittedError{err}
		}
		if ctx.Err() != nil {
			err = errors.New("it was interrupted; run it again")
		}
		return nil, err
	}
	return member, os.Remove(m.statePath(unfinishedFile))
}

func (m machine) checkNoMember() error {
	if m.has(membershipFile) && !m.has(unfinishedFile) {
		return errors.New(`this machine is already a member of a cluster; "sudo lull leave" takes it out`)
	}
	return nil
}

// begin clears away what a killed attempt may have left, and marks this one as unfinished.
func (m machine) begin(ctx context.Context) error {
	if _, _, err := m.consulIDs(); err != nil {
		return err
	}
	if m.has(membershipFile) {
		if err := m.systemctl(ctx, "stop", agentUnit); err != nil {
			return err
		}
		defer func() { _ = m.systemctl(context.WithoutCancel(ctx), "start", agentUnit) }()
		switch member, err := m.loadVetted(ctx); {
		case err != nil:
		case member.suspect != nil:
			if err := m.disown(ctx); err != nil {
				return err
			}
		case member.isServer() && m.has(unfinishedFile):
			// It may have a vote already, and one other server would be no majority.
			_ = member.sayGoodbye(ctx)
		}
	}
	if err := m.dismantle(ctx); err != nil {
		return err
	}
	if err := m.claimKey(); err != nil {
		return err
	}
	return writeSecret(m.statePath(unfinishedFile), nil)
}

// abandon undoes a failed attempt as far as it can. The next attempt clears the rest.
func (m machine) abandon(ctx context.Context, member *Member) {
	if member != nil {
		_ = m.systemctl(ctx, "stop", agentUnit)
		// The agent wants lull-join, and in the usual mode would call off an order to stop that.
		defer func() { _ = m.run(ctx, "systemctl", "--job-mode=fail", "start", agentUnit) }()
		_ = member.sayGoodbye(ctx)
	}
	if m.dismantle(ctx) == nil {
		_ = os.Remove(m.statePath(unfinishedFile))
	}
}

// dismantle stops Consul and removes the membership and Consul's state, but not the machine's key.
func (m machine) dismantle(ctx context.Context) error {
	if err := m.systemctl(ctx, "stop", consulUnit); err != nil {
		return err
	}
	return removeAll(m.path(consulConfigDir), m.path(consulDataDir), m.statePath(membershipFile), m.statePath(rosterFile), m.statePath(certificateFile))
}

// startAgent restarts the agent as a member, and waits until the cluster sees it.
func (m *Member) startAgent(ctx context.Context) error {
	cat, err := catalog.Open(m.Catalog())
	if err != nil {
		return err
	}
	if err := m.machine.systemctl(ctx, "restart", agentUnit); err != nil {
		return err
	}
	return await(ctx, func() error {
		hosts, err := cat.Hosts(ctx)
		if err != nil && m.onSite() {
			return err
		} else if err != nil {
			return consulNotUp(err)
		}
		if !slices.ContainsFunc(hosts, func(h model.Host) bool { return h.Name == m.Name && h.State != model.HostDown }) {
			return errors.New(`the agent did not register; "journalctl -u lull" says why`)
		}
		return nil
	})
}

// consulNotUp drops the catalog's remedy, which is for a Consul that has worked before.
func consulNotUp(err error) error {
	cause, _ := splitRemedy(err)
	return fmt.Errorf(`%s; see "journalctl -u lull-consul", and let TCP port %d and TCP and UDP port %d through any firewall`,
		cause, consulRPCPort, consulGossipPort)
}
