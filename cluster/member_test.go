package cluster

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"lull/catalog"
	"lull/model"
)

func TestLoad(t *testing.T) {
	server := newServer(t)
	m := server.machine
	if _, err := m.load(); !errors.Is(err, ErrNotMember) {
		t.Errorf("before saving: %v", err)
	}
	check(t, server.save())
	if loaded := must(m.load()); loaded.Name != "head" || loaded.Address != server.Address || !loaded.isServer() {
		t.Errorf("loaded %s at %s", loaded.Name, loaded.Address)
	}
	for text, want := range map[string]string{`{"format": 2, "name": []}`: "format 2", `{"format"`: "leave --force"} {
		check(t, writeSecret(m.statePath(membershipFile), []byte(text)))
		_, err := m.load()
		expectError(t, err, want)
	}
}

func TestBadInputIsCaughtBeforeAnythingChanges(t *testing.T) {
	m, token := machine{root: t.TempDir()}, newServer(t).invitation(time.Now(), false).token()
	errorOf := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"no token":           errorOf(m.join(t.Context(), "hello", Setup{}, false)),
		"a host name":        errorOf(m.join(t.Context(), token, Setup{Address: "desk1"}, false)),
		"a desk's token":     errorOf(m.join(t.Context(), token, Setup{}, true)),
		"a server's token":   errorOf(m.join(t.Context(), newServer(t).invitation(time.Now(), true).token(), Setup{}, false)),
		"loopback":           errorOf(m.init(t.Context(), Setup{Address: "127.0.0.1"}, false)),
		"another's address":  errorOf(m.init(t.Context(), Setup{Address: "198.51.100.77"}, false)),
		"no validity":        errorOf(m.invite(0, false)),
		"endless validity":   errorOf(m.invite(MaxValidity+1, false)),
		"a missing Consul":   errorOf(m.obtainConsul(t.Context(), Setup{Consul: m.path("consul")})),
		"some other program": errorOf(m.obtainConsul(t.Context(), Setup{Consul: "/bin/true"})),
	} {
		if !isBadInput(err) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if made := must(os.ReadDir(m.root)); len(made) > 0 {
		t.Errorf("made %v", made)
	}
}

func TestConsulIsInstalledOnlyWithTheRightHash(t *testing.T) {
	m := machine{root: t.TempDir()}
	expectError(t, m.installConsul(strings.NewReader("cut sho"), strings.Repeat("0", 64)), "hash")
	if left := must(os.ReadDir(m.path(consulBinDir))); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestChecks(t *testing.T) {
	server := newServer(t)
	consul := server.Checks(t.Context(), must(catalog.Open(server.Catalog())))[0]
	if consul.Result != model.CheckFailed || !strings.Contains(consul.Remedy, "systemctl start lull-consul") {
		t.Errorf("with no Consul: %+v", consul)
	}
	leaf := server.leaf()
	for now, want := range map[time.Time]model.CheckResult{
		time.Now().Add(-14 * time.Hour):  model.CheckPassed,
		time.Unix(0, 0):                  model.CheckFailed,
		leaf.NotAfter.AddDate(0, 0, -15): model.CheckWarning,
		leaf.NotAfter.AddDate(0, 0, 1):   model.CheckFailed,
	} {
		if got := checkCertificate(leaf, now); got.Result != want || (got.Remedy == "") != (want == model.CheckPassed) {
			t.Errorf("at %s: %+v", now, got)
		}
	}
}
