package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lull/catalog"
	"lull/model"
)

// overdueAfter allows for a renewal that is only just due.
const overdueAfter = renewAfter + time.Hour

// Checks examines this member's place in the cluster, for "lull doctor".
func (m *Member) Checks(ctx context.Context, cat *catalog.Catalog) []model.Check {
	if m.suspect != nil {
		return append([]model.Check{failed("identity", m.suspect)}, m.machine.checkToken()...)
	}
	own := []model.Check{checkCertificate(m.leaf(), time.Now()), m.checkAddress()}
	if rival := m.rival.Load(); rival != nil && m.isTwinAt(ctx, *rival) {
		own = append(own, failed("identity", fmt.Errorf(`the machine at %s is %s too, so one is a copy of the other; run "sudo lull leave --copy" on the copy`, rival, m.Name)))
	}
	// Only a Consul with a leader answers this, and only to a good token.
	planner, err := cat.Planner(ctx)
	if err == nil && m.onSite() {
		err = catalog.CheckClosed(ctx, m.consulAccess())
	}
	if err != nil {
		return append([]model.Check{failed("consul", m.diagnose(ctx, err))}, own...)
	}
	servers := m.roster.get().Servers()
	down, _ := downAmong(ctx, cat, servers) // if Consul has just gone, they are as good as down
	consul := model.Check{Name: "consul", Result: model.CheckPassed, Detail: "reachable, with a leader"}
	if m.onSite() {
		consul.Detail = fmt.Sprintf("the site's, at %s, with a leader and closed to users", m.stored.Site)
	}
	return append([]model.Check{consul, checkServers(namesOf(servers), down, m.OwnsConsul()), checkPlanner(planner)}, own...)
}

// diagnose replaces the catalog's remedy, which is to run the doctor.
func (m *Member) diagnose(ctx context.Context, err error) error {
	cause, remedy := splitRemedy(err)
	switch denied, refused := errors.Is(err, catalog.ErrDenied), m.refused.Load(); {
	case !denied && !strings.Contains(remedy, "lull doctor"):
		return err
	case denied && m.onSite():
		return fmt.Errorf(`the site's Consul refuses this host's token; give it the policy that "lull consul-policy" prints, or put another in %s and restart lull`,
			m.machine.statePath(membershipFile))
	case m.onSite():
		return fmt.Errorf("%s; check the network, and the site's Consul servers", cause)
	case !denied:
		var servers []string
		for _, server := range m.Servers() {
			servers = append(servers, fmt.Sprintf("%s at %s", server.Name, server.Address))
		}
		return fmt.Errorf("%s; check the network, and that lull-consul runs on the servers and they still have their addresses (%s)", cause, strings.Join(servers, ", "))
	case refused != nil:
		// A server has said why, and leaving would end this machine's parts for nothing.
		return refused
	case m.isServer():
		if _, lost := m.office.admin.Roster(ctx); errors.Is(lost, catalog.ErrNoRoster) {
			return lost
		}
	}
	return errors.New(`this host's token is refused; if the servers are well, "sudo lull leave --force" ends its parts, and then it can join again`)
}

func (m *Member) checkAddress() model.Check {
	device := deviceOf(m.Address)
	switch {
	case device != nil:
	case m.isServer():
		return failed("address", fmt.Errorf(`this server no longer has %s, where the members look for it; give it that address for good, as by a DHCP reservation`, m.Address))
	case m.stored.FixedAddress:
		return failed("address", fmt.Errorf(`this machine no longer has %s, which it joined with; give it back, or leave and join again without --address`, m.Address))
	default:
		return failed("address", fmt.Errorf("this machine no longer has %s; check its network, and it takes up a new address within seconds", m.Address))
	}
	name := device.Attrs().Name
	check := model.Check{Name: "address", Result: model.CheckWarning, Detail: fmt.Sprintf("%s on %s", m.Address, name)}
	_, notWireless := os.Stat(m.machine.path(filepath.Join("/sys/class/net", name, "wireless")))
	switch {
	case isSideDoor(m.Address):
		check.Detail += ", a VPN or a private bridge that other members may not reach"
		check.Remedy = "route the servers' network through the lab's own, or join with --address"
	case notWireless == nil:
		check.Detail += ", which is wireless, so moves and MPI are slow"
		check.Remedy = "plug in a cable"
	default:
		check.Result = model.CheckPassed
	}
	return check
}

func failed(name string, err error) model.Check {
	cause, remedy := splitRemedy(err)
	return model.Check{Name: name, Result: model.CheckFailed, Detail: cause, Remedy: remedy}
}

func checkServers(names, down []string, vote bool) model.Check {
	check := model.Check{Name: "servers", Result: model.CheckPassed, Detail: strings.Join(names, ", ")}
	switch up := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(down, name) }); {
	case len(down) > 0:
		check.Result, check.Detail = model.CheckWarning, fmt.Sprintf("up: %s; down: %s", strings.Join(up, ", "), strings.Join(down, ", "))
		check.Remedy = `start what is down, or else "sudo lull remove" it and add another with "sudo lull invite --server"`
	case len(names) == 2 && vote:
		check.Result, check.Remedy = model.CheckWarning, `the loss of either stops the cluster: add a third with "sudo lull invite --server"`
	}
	return check
}

func checkPlanner(planner string) model.Check {
	if planner == "" {
		return model.Check{
			Name: "planner", Result: model.CheckFailed, Detail: "none is elected, so no job starts or moves",
			Remedy: `an election takes up to half a minute; after that, see "journalctl -u lull"`,
		}
	}
	return model.Check{Name: "planner", Result: model.CheckPassed, Detail: "on " + planner}
}

func checkCertificate(certificate *x509.Certificate, now time.Time) model.Check {
	const renew = `check this machine's date; "journalctl -u lull" says why it is not renewed`
	check := model.Check{Name: "certificate", Result: model.CheckPassed, Detail: "valid until " + certificate.NotAfter.Format(time.DateOnly)}
	switch {
	case now.Before(certificate.NotBefore):
		check.Result, check.Remedy = model.CheckFailed, "set this machine's date right"
		check.Detail = "not valid before " + certificate.NotBefore.Format(time.DateOnly)
	case now.After(certificate.NotAfter):
		check.Result, check.Remedy = model.CheckFailed, renew
		check.Detail = "expired on " + certificate.NotAfter.Format(time.DateOnly)
	case now.After(certificate.NotAfter.Add(overdueAfter - certificateLife)):
		check.Result, check.Remedy = model.CheckWarning, renew
	}
	return check
}

// splitRemedy parts an error that reads "cause; remedy".
func splitRemedy(err error) (cause, remedy string) {
	text := err.Error()
	if at := strings.LastIndex(text, "; "); at >= 0 {
		return text[:at], text[at+len("; "):]
	}
	return text, `see "journalctl -u 'lull*'"`
}
