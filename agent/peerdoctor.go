package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"lull/agent/checkup"
	"lull/api"
	"lull/host/presence"
	"lull/model"
)

const (
	checkupRoute = powerRoute + "checkup/"
	examinePath  = checkupRoute + "examine"
	// examineTime leaves time to find out why a member did not answer.
	examineTime = api.DoctorTime - 15*time.Second
)

func (a *agent) assembleCheckup() {
	id, _ := os.ReadFile("/etc/machine-id") // without one, there is none to share
	a.status.base.MachineKey = machineKey(id, a.member.CA())
	a.checkup = checkup.New(checkup.Config{
		Machine: a.machine, TakesJobs: a.config.TakeJobs, MachineKey: a.status.base.MachineKey, Route: checkupRoute,
		Hosts: a.catalog.Hosts, Servers: a.member.Servers, OwnConsul: a.member.OwnsConsul(), Now: time.Now,
		LoggedIn: func() []string { return strings.Fields(cmp.Or(a.status.known().desk, new(presence.Status)).LoggedIn) },
	})
}

// machineKey hides the id, which machine-id(5) calls confidential, and differs from one cluster to the next.
func machineKey(id, ca []byte) string {
	if id = bytes.TrimSpace(id); len(id) == 0 {
		return ""
	}
	hash := hmac.New(sha256.New, id)
	hash.Write(ca)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// checkupHandler serves other members' doctors.
func (a *agent) checkupHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", a.checkup.Handler())
	mux.HandleFunc("POST "+examinePath, func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(a.examine(r.Context(), !a.status.inUse())) // if the asker has gone, there is no one to tell
	})
	return mux
}

func (d desk) DoctorOf(ctx context.Context, name string) ([]model.Check, error) {
	hosts, err := d.catalog.Hosts(ctx)
	i := slices.IndexFunc(hosts, func(host model.Host) bool { return host.Name == name })
	if i < 0 {
		return nil, cmp.Or[error](err, &api.Error{Status: http.StatusNotFound, Message: fmt.Sprintf(`there is no host %q; "lull hosts" lists them`, name)})
	}
	host := hosts[i]
	unchecked := model.Check{Name: "agent", Result: model.CheckWarning, Detail: fmt.Sprintf("not checked, since it is %s: %s", host.State, host.Reason)}
	switch {
	case name == d.member.Name:
		return d.examine(ctx, !d.status.inUse()), nil
	case host.State == model.HostAsleep:
		unchecked.Remedy = fmt.Sprintf(`run "sudo lull power wake %s" first`, name)
		return []model.Check{unchecked}, nil
	}
	var checks []model.Check
	switch err := d.askMemberFor(ctx, examineTime, host.Place(), examinePath, nil, &checks); {
	case err == nil:
		return checks, nil
	case errors.Is(err, errUnknownQuestion):
		unchecked.Detail, unchecked.Remedy = "not checked, since it runs an older release, "+host.Version, `upgrade Lull there, or run "lull doctor" there`
		return []model.Check{unchecked}, nil
	case host.State == model.HostDown:
		unchecked.Remedy = `switch it on, or run "lull doctor" there`
	default:
		cause, _, _ := strings.Cut(err.Error(), "; ")
		unchecked.Result, unchecked.Detail, unchecked.Remedy = model.CheckFailed, "not checked: "+cause, `run "lull doctor" there`
	}
	return append([]model.Check{unchecked}, d.checkup.Unreachable(ctx, host)...), nil
}
