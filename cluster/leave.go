package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"lull/catalog"
)

// Leave takes this machine out of its cluster. Unless forced, it refuses if that would lose work
// or the server cannot be told. What a forced leave left undone, it returns as a warning.
func Leave(ctx context.Context, force bool) (warning string, err error) {
	warning, err = thisMachine().leave(ctx, force)
	return warning, cannot("leave", err)
}

func (m machine) leave(ctx context.Context, force bool) (warning string, err error) {
	if err := requireRoot(); err != nil {
		return "", err
	}
	lock, err := m.lock()
	if err != nil {
		return "", err
	}
	defer lock.Close()
	member, err := m.load()
	if errors.Is(err, ErrNotMember) {
		return "", errors.New("this machine is not a member of a cluster, so there is nothing to do")
	}
	if err == nil && !force {
		err = member.checkUnneeded(ctx)
	}
	if err != nil && !force {
		return "", err
	}

	// Stopping halfway would leave the machine with no agent.
	ctx = context.WithoutCancel(ctx)
	if err := m.systemctl(ctx, "stop", agentUnit); err != nil {
		return "", err
	}
	warning, err = m.depart(ctx, member, force)
	if err != nil {
		_ = m.systemctl(ctx, "start", consulUnit)
	}
	return warning, cmp.Or(err, m.systemctl(ctx, "start", agentUnit))
}

// depart runs with the agent stopped. The member is nil if its membership is unreadable.
func (m machine) depart(ctx context.Context, member *Member, force bool) (warning string, err error) {
	if !force {
		// A part may have arrived since the first look, and now none can.
		if err := member.checkUnneeded(ctx); err != nil {
			return "", err
		}
	}
	if err := m.run(ctx, agentProgram, "evacuate"); err != nil {
		return "", err
	}
	if member == nil {
		warning = untoldWarning("NAME", "the server")
	} else if err := member.sayGoodbye(ctx); err != nil {
		if !force {
			return "", fmt.Errorf("%w, or give --force", err)
		}
		warning = untoldWarning(member.Name, member.stored.Server.Name)
	}
	if err := m.dismantle(ctx); err != nil {
		return "", err
	}
	return warning, removeAll(m.statePath(keyFile), m.statePath(unfinishedFile), m.path(consulBinDir), m.path(partsDir), m.path(imagesDir))
}

func untoldWarning(name, server string) string {
	return fmt.Sprintf("the cluster was not told, and still counts this machine as a member; before it joins again, delete %s on %s",
		roster(filepath.Join(stateDir, rosterDir)).path(name), server)
}

// checkUnneeded says why the cluster would miss this member, if it would.
func (m *Member) checkUnneeded(ctx context.Context) error {
	others, err := m.machine.roster().besides(m.Name)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		return fmt.Errorf(`this is the cluster's server, and other members remain (%s); run "sudo lull leave" on them first, or give --force to end the cluster`,
			strings.Join(others, ", "))
	}
	cat, err := catalog.Open(m.Catalog())
	if err != nil {
		return err
	}
	jobs, err := cat.Jobs(ctx)
	if errors.Is(err, catalog.ErrUnavailable) {
		return fmt.Errorf("%w, or give --force", err)
	}
	for _, job := range jobs {
		if slices.Contains(job.Hosts(), m.Name) {
			return fmt.Errorf(`job %d has a part or an image on this machine; run "lull drain %s" and wait until the job runs elsewhere, or give --force to lose it`,
				job.ID, m.Name)
		}
	}
	return err
}

// sayGoodbye leaves Consul's gossip while the token is still good for that, then resigns.
func (m *Member) sayGoodbye(ctx context.Context) error {
	if m.isServer() {
		return nil
	}
	if cat, err := catalog.Open(m.Catalog()); err == nil {
		// If this fails, Consul shows the node as failed for three days and then forgets it.
		_ = cat.LeaveGossip(ctx)
	}
	// Consul has exited, and systemd would bring it back into the pool.
	if err := m.machine.systemctl(ctx, "stop", consulUnit); err != nil {
		return err
	}
	return m.resign(ctx)
}
