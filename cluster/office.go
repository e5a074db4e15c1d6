package cluster

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"lull/catalog"
	"lull/model"
)

// An office is a server's work on the roster, and on the access to Consul that follows from it.
// The roster changes first, and each later step can be repeated, so any server can finish what
// another began.
type office struct {
	server    *Member
	authority *authority
	admin     *catalog.Admin
	// mu keeps a room that joins at once from racing for the roster.
	mu sync.Mutex
}

func newOffice(server *Member) (*office, error) {
	config := server.consulAccess()
	if !server.onSite() {
		config.Token = server.stored.Authority.ManagementToken
	}
	admin, err := catalog.OpenAdmin(config)
	return &office{server: server, authority: server.stored.Authority, admin: admin}, err
}

// update never begins a roster: in a Consul that has lost its data, every server would look
// like a stranger, and the members would find their jobs gone.
func (o *office) update(ctx context.Context, change func(*catalog.Roster) error) (catalog.Roster, error) {
	return o.admin.UpdateRoster(ctx, func(roster *catalog.Roster) error {
		if len(roster.Members) == 0 {
			return catalog.ErrNoRoster
		}
		return change(roster)
	})
}

// admit gives the name to the member's key, and sees that its Consul token works.
func (o *office) admit(ctx context.Context, member catalog.Enrolment) (catalog.Roster, error) {
	// The name may be that of a member whose removal was cut short.
	if err := o.sweep(ctx); err != nil {
		return catalog.Roster{}, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	roster, err := o.update(ctx, func(roster *catalog.Roster) error { return o.enter(roster, member) })
	if err == nil && !roster.Revokes(member.Key) && !o.server.onSite() {
		if err = persist(func() error { return o.admin.Admit(ctx, member, o.authority.consulToken(member.Key)) }); err == nil {
			// Another server may have removed it meanwhile, and found no token to delete.
			roster, err = o.admin.Roster(ctx)
		}
	}
	if err == nil && roster.Revokes(member.Key) {
		if !o.server.onSite() {
			_ = o.admin.Dismiss(ctx, member)
		}
		err = errRemoved
	}
	return roster, err
}

func (o *office) enter(roster *catalog.Roster, member catalog.Enrolment) error {
	inAnotherGuise := func(e catalog.Enrolment) bool {
		return e.Key == member.Key && (e.Name != member.Name || e.Server != member.Server)
	}
	switch holder, held := roster.Find(member.Name); {
	case roster.Revokes(member.Key):
	case slices.ContainsFunc(roster.Members, inAnotherGuise):
		// An earlier join was cut short. The machine tries again with a new key.
		o.authority.revoke(roster, member.Key)
	case held && holder.Key != member.Key:
		return refuse(http.StatusConflict, `another member is named %s; rename this machine with "hostnamectl set-hostname", `+
			`or, if the other is gone for good, run "sudo lull remove %s" on a member`, member.Name, holder.Name)
	default:
		roster.Put(member)
	}
	return nil
}

// readmit is for a machine that shows a certificate. The roster lacks it only if it joined after
// the backup from which the cluster was restored.
func (o *office) readmit(ctx context.Context, member catalog.Enrolment, revoked map[string]string) (catalog.Roster, error) {
	_, err := o.update(ctx, func(roster *catalog.Roster) error {
		o.authority.takeOver(roster, revoked)
		if holder, _ := roster.Find(member.Name); member.Server && holder.Key != member.Key {
			// Its Raft log is that of the cluster before the restore.
			o.authority.revoke(roster, member.Key)
		}
		return nil
	})
	if err != nil {
		return catalog.Roster{}, err
	}
	return o.admit(ctx, member)
}

func (o *office) greet(ctx context.Context, member catalog.Enrolment) {
	if o.server.onSite() {
		return
	}
	// It only saves time, unless the member has been away for days, and then it checks in again.
	_ = o.admin.Greet(ctx, netip.AddrPortFrom(member.Address, consulGossipPort))
}

func (o *office) revoke(ctx context.Context, member catalog.Enrolment) error {
	roster, err := o.update(ctx, func(roster *catalog.Roster) error {
		o.authority.revoke(roster, member.Key)
		return nil
	})
	if err != nil {
		return err
	}
	o.server.roster.confirm(roster)
	slog.Info("revoked a member", "name", member.Name)
	return o.sweep(ctx)
}

// sweep finishes the removal of each member whose key is revoked.
func (o *office) sweep(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return persist(func() error {
		roster, err := o.admin.Roster(ctx)
		for _, member := range roster.Members {
			if err == nil && roster.Revokes(member.Key) {
				err = o.dismiss(ctx, member)
			}
		}
		return err
	})
}

// dismiss ends the token first, or a host that is up would write its record again.
func (o *office) dismiss(ctx context.Context, member catalog.Enrolment) error {
	if o.server.onSite() {
		return o.admin.StrikeOff(ctx, member)
	}
	if err := o.admin.Dismiss(ctx, member); err != nil {
		return err
	}
	if err := o.admin.Expel(ctx, member.Name, o.server.nodeID(member.Name)); err != nil {
		return err
	}
	return o.admin.StrikeOff(ctx, member)
}

// checkMajorityWithout refuses to let a server go if Consul could then elect no leader.
func (m *Member) checkMajorityWithout(ctx context.Context, cat *catalog.Catalog, roster catalog.Roster, member catalog.Enrolment) error {
	if !member.Server {
		return nil
	}
	others := without(roster.Servers(), member.Name)
	if len(others) == 0 {
		return refuse(http.StatusConflict, `%s is the only server; add another with "sudo lull invite --server", or end the cluster with "sudo lull leave --force" there`,
			member.Name)
	}
	if m.onSite() {
		return nil
	}
	down, err := downAmong(ctx, cat, others)
	if err == nil && len(down) >= len(others)-len(down) {
		return refuse(http.StatusConflict, `without %s too few servers would be up; first bring back, or "sudo lull remove", %s`, member.Name, strings.Join(down, " and "))
	}
	return err
}

func downAmong(ctx context.Context, cat *catalog.Catalog, members []catalog.Enrolment) ([]string, error) {
	hosts, err := cat.Hosts(ctx)
	return slices.DeleteFunc(namesOf(members), func(name string) bool {
		return slices.ContainsFunc(hosts, func(h model.Host) bool { return h.Name == name && h.State != model.HostDown })
	}), err
}
