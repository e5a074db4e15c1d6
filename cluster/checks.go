package cluster

import (
	"context"
	"crypto/x509"
	"strings"
	"time"

	"lull/catalog"
	"lull/model"
)

const expiryWarning = 180 * 24 * time.Hour

// Checks examines this member's place in the cluster, for "lull doctor".
func (m *Member) Checks(ctx context.Context, cat *catalog.Catalog) []model.Check {
	certificate := checkCertificate(m.certificate.Leaf, time.Now())
	// Only a Consul with a leader answers this, and only to a good token.
	planner, err := cat.Planner(ctx)
	if err != nil {
		cause, remedy := splitRemedy(err)
		return []model.Check{{Name: "consul", Result: model.CheckFailed, Detail: cause, Remedy: remedy}, certificate}
	}
	consul := model.Check{Name: "consul", Result: model.CheckPassed, Detail: "reachable, with a leader on " + m.stored.Server.Name}
	return []model.Check{consul, checkPlanner(planner), certificate}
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
	const renew = `make the cluster anew: "lull leave" on every member, then "lull init" and "lull join"`
	check := model.Check{Name: "certificate", Result: model.CheckPassed, Detail: "valid until " + certificate.NotAfter.Format(time.DateOnly)}
	switch {
	case now.Before(certificate.NotBefore):
		check.Result, check.Remedy = model.CheckFailed, "set this machine's date right"
		check.Detail = "not valid before " + certificate.NotBefore.Format(time.DateOnly)
	case now.After(certificate.NotAfter):
		check.Result, check.Remedy = model.CheckFailed, "if this machine's date is right, "+renew
		check.Detail = "expired on " + certificate.NotAfter.Format(time.DateOnly)
	case now.Add(expiryWarning).After(certificate.NotAfter):
		check.Result, check.Remedy = model.CheckWarning, "before then, "+renew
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
