package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"lull/catalog"
	"lull/model"
)

// A Parting is how a machine leaves.
type Parting struct {
	Force bool
	// Copy says that it is a copy of a member, whatever its hardware suggests.
	Copy bool
}

// Leave takes this machine out of its cluster. Unless forced, it refuses if that would lose work
// or no server can be told. What a forced leave left undone, it returns as a warning.
// A copy of a member erases what it has, and tells no one.
func Leave(ctx context.Context, how Parting) (warning string, err error) {
	warning, err = thisMachine().leave(ctx, how)
	return warning, cannot("leave", err)
}

func (m machine) leave(ctx context.Context, how Parting) (warning string, err error) {
	unlock, err := m.lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	member, err := m.loadVetted(ctx)
	if errors.Is(err, ErrNotMember) {
		if how.Force {
			// A machine that was removed may have left by itself a moment ago.
			return "", nil
		}
		return "", errors.New("this machine is not a member of a cluster, so there is nothing to do")
	}
	if err == nil && how.Copy {
		member.suspect = &suspicion{name: member.Name, proven: true}
	}
	if err == nil && !how.Force {
		err = member.checkUnneeded(ctx)
	}
	if err != nil && !how.Force {
		return "", err
	}

	// Stopping halfway would leave the machine with no agent.
	ctx = context.WithoutCancel(ctx)
	if err := m.systemctl(ctx, "stop", agentUnit); err != nil {
		return "", err
	}
	warning, err = m.depart(ctx, member, how.Force)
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
	if member != nil && member.suspect != nil {
		return fmt.Sprintf(`only this machine's copy of the membership is erased, and %s stays a member; if that is gone for good, run "sudo lull remove %[1]s" on another`,
			member.Name), m.disown(ctx)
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
	if member != nil && member.onSite() && warning == "" {
		warning = model.SiteTokenWarning
	}
	return warning, m.erase(ctx)
}

// disown rids a copy of all that is the original's, and tells no one.
func (m machine) disown(ctx context.Context) error {
	if err := m.run(ctx, agentProgram, "evacuate"); err != nil {
		return err
	}
	return m.erase(ctx)
}

// erase removes the jobs' state before the membership, so that a next cluster never finds it.
func (m machine) erase(ctx context.Context) error {
	if err := removeAll(m.path(partsDir), m.path(imagesDir), m.path(farmsDir)); err != nil {
		return err
	}
	if err := m.dismantle(ctx); err != nil {
		return err
	}
	return removeAll(m.statePath(keyFile), m.statePath(originFile), m.statePath(unfinishedFile), m.path(consulBinDir))
}

func untoldWarning(name string) string {
	return fmt.Sprintf(`the cluster was not told, and still counts this machine as a member; run "sudo lull remove %s" on another`, name)
}

// checkUnneeded says why the cluster would miss this member, if it would.
func (m *Member) checkUnneeded(ctx context.Context) error {
	if m.suspect != nil {
		return m.checkExpendable()
	}
	err := m.checkNoServerNeeded(ctx)
	if err == nil {
		err = m.checkNoJobs(ctx)
	}
	if errors.Is(err, catalog.ErrUnavailable) {
		return fmt.Errorf("%w, or give --force", err)
	}
	return err
}

func (m *Member) checkNoServerNeeded(ctx context.Context) error {
	roster, err := m.direct.Roster(ctx)
	if err != nil {
		return err
	}
	m.roster.confirm(roster)
	if len(m.otherServers()) > 0 {
		return m.checkMajorityWithout(ctx, m.direct, roster, m.enrolment())
	}
	if others := without(roster.Current(), m.Name); len(others) > 0 {
		return fmt.Errorf(`this is the only server, and other members remain (%s); run "sudo lull leave" on them first, or give --force to end the cluster`,
			strings.Join(namesOf(others), ", "))
	}
	return nil
}

func (m *Member) checkNoJobs(ctx context.Context) error {
	hosts, err := m.direct.Hosts(ctx)
	if err != nil {
		return err
	}
	jobs, err := m.direct.Jobs(ctx)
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
	if m.onSite() {
		return m.leaveSite(ctx)
	}
	if len(m.otherServers()) == 0 {
		return nil
	}
	cat := m.direct
	if m.isServer() {
		// Its own token is dead if it has been removed.
		cat = m.office.admin.Catalog
	}
	// If this fails, the server that is told next puts it right.
	_ = cat.LeaveGossip(ctx)
	// Consul has exited, and systemd would bring it back into the pool.
	if err := m.machine.systemctl(ctx, "stop", consulUnit); err != nil {
		return err
	}
	return m.resign(ctx)
}

func (m *Member) resign(ctx context.Context) error {
	if _, err := askServers[struct{}](ctx, m, m.otherServers(), leavePath, struct{}{}); !isRemoved(err) {
		return err
	}
	return nil
}
