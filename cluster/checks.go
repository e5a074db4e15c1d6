package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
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
	certificate := checkCertificate(m.leaf(), time.Now())
	// Only a Consul with a leader answers this, and only to a good token.
	planner, err := cat.Planner(ctx)
	if refused := m.refused.Load(); refused != nil && errors.Is(err, catalog.ErrDenied) {
		// A server has said why, and leaving would end this machine's parts for nothing.
		err = refused
	} else if errors.Is(err, catalog.ErrDenied) && m.isServer() {
		if _, lost := m.office.admin.Roster(ctx); errors.Is(lost, catalog.ErrNoRoster) {
			err = lost
		}
	}
	if errors.Is(err, catalog.ErrDenied) {
		err = errors.New(`this host's token is refused; if the servers are well, "sudo lull leave --force" ends its parts, and then it can join again`)
	}
	if err != nil {
		cause, remedy := splitRemedy(err)
		return []model.Check{{Name: "consul", Result: model.CheckFailed, Detail: cause, Remedy: remedy}, certificate}
	}
	servers := m.roster.get().Servers()
	down, _ := downAmong(ctx, cat, servers) // if Consul has just gone, they are as good as down
	consul := model.Check{Name: "consul", Result: model.CheckPassed, Detail: "reachable, with a leader"}
	return []model.Check{consul, checkServers(namesOf(servers), down), checkPlanner(planner), certificate}
}

func checkServers(names, down []string) model.Check {
	check := model.Check{Name: "servers", Result: model.CheckPassed, Detail: strings.Join(names, ", ")}
	switch up := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(down, name) }); {
	case len(down) > 0:
		check.Result, check.Detail = model.CheckWarning, fmt.Sprintf("up: %s; down: %s", strings.Join(up, ", "), strings.Join(down, ", "))
		check.Remedy = `start what is down, or else "sudo lull remove" it and add another with "sudo lull invite --server"`
	case len(names) == 2:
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
	return text, `see "journalctl -u lull-consul"`
}
