package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"lull/catalog"
)

// Leave takes this machine out of its cluster. Unless forced, it refuses if that would lose work
// or no server can be told. What a forced leave left undone, it returns as a warning.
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
		if force {
			// A machine that was removed may have left by itself a moment ago.
			return "", nil
		}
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
		warning = untoldWarning("NAME")
	} else if err := member.sayGoodbye(ctx); err != nil {
		if !force {
			return "", fmt.Errorf("%w, or give --force", err)
		}
		warning = untoldWarning(member.Name)
	}
	if err := m.dismantle(ctx); err != nil {
		return "", err
	}
	return warning, removeAll(m.statePath(keyFile), m.statePath(unfinishedFile), m.path(consulBinDir), m.path(partsDir), m.path(imagesDir), m.path(farmsDir))
}

func untoldWarning(name string) string {
	return fmt.Sprintf(`the cluster was not told, and still counts this machine as a member; run "sudo lull remove %s" on another`, name)
}

// checkUnneeded says why the cluster would miss this member, if it would.
func (m *Member) checkUnneeded(ctx context.Context) error {
	cat, err := catalog.Open(m.Catalog())
	if err != nil {
		return err
	}
	if err = m.checkNoServerNeeded(ctx, cat); err == nil {
		err = m.checkNoJobs(ctx, cat)
	}
	if errors.Is(err, catalog.ErrUnavailable) {
		return fmt.Errorf("%w, or give --force", err)
	}
	return err
}

func (m *Member) checkNoServerNeeded(ctx context.Context, cat *catalog.Catalog) error {
	roster, err := cat.Roster(ctx)
	if err != nil {
		return err
	}
	m.roster.confirm(roster)
	if len(m.otherServers()) > 0 {
		return checkMajorityWithout(ctx, cat, roster, m.enrolment())
	}
	if others := without(roster.Current(), m.Name); len(others) > 0 {
		return fmt.Errorf(`this is the only server, and other members remain (%s); run "sudo lull leave" on them first, or give --force to end the cluster`,
			strings.Join(namesOf(others), ", "))
	}
	return nil
}

func (m *Member) checkNoJobs(ctx context.Context, cat *catalog.Catalog) error {
	hosts, err := cat.Hosts(ctx)
	if err != nil {
		return err
	}
	jobs, err := cat.Jobs(ctx)
	for _, job := range jobs {
		if job.DependsOn(m.Name, hosts) {
			return fmt.Errorf(`job %d has a part, or the only copy of an image, on this machine; run "lull drain %s" and wait until the job runs elsewhere, or give --force to lose it`,
				job.ID, m.Name)
		}
	}
	return err
}

// sayGoodbye leaves Consul's gossip while the token is still good for that, then has a server
// revoke this member. The last server has no one to tell.
func (m *Member) sayGoodbye(ctx context.Context) error {
	servers := m.otherServers()
	if len(servers) == 0 {
		return nil
	}
	cat, err := catalog.Open(m.Catalog())
	if m.isServer() {
		// Its own token is dead if it has been removed.
		cat = m.office.admin.Catalog
	}
	if err == nil {
		// If this fails, the server that is told next puts it right.
		_ = cat.LeaveGossip(ctx)
	}
	// Consul has exited, and systemd would bring it back into the pool.
	if err := m.machine.systemctl(ctx, "stop", consulUnit); err != nil {
		return err
	}
	if _, err := askServers[struct{}](ctx, m, servers, leavePath, struct{}{}); !isRemoved(err) {
		return err
	}
	return nil
}
