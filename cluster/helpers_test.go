package cluster

import (
	"errors"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %v, want one line with %q", err, want)
	}
}

func isBadInput(err error) bool {
	var fault interface{ BadInput() bool }
	return errors.As(err, &fault) && fault.BadInput()
}

// newServer founds a cluster on paper: it has its authority, and nothing runs.
func newServer(t testing.TB) *Member {
	m := machine{root: t.TempDir(), uiPort: consulUIPort}
	check(t, os.MkdirAll(m.path(stateDir), 0o700))
	authority, ca, err := newAuthority(time.Now())
	check(t, err)
	server := must(m.found("head", netip.MustParseAddr("192.168.1.10"), authority, ca, siteAccess{}))
	server.roster.confirm(server.roster.get())
	return server
}

// certify makes a further member of the server's cluster on paper, with a certificate of that age.
func certify(t testing.TB, server *Member, asServer bool, age time.Duration) *Member {
	stored, key := server.stored, must(newKey())
	if stored.Name = "other"; !asServer {
		stored.Authority = nil
	}
	certificate := must(server.stored.Authority.issue(server.ca, stored.Name, &key.PublicKey, asServer, time.Now().Add(-age)))
	member := must(machine{root: t.TempDir()}.member(stored, key, certificate, server.roster.get()))
	member.roster.confirm(server.roster.get())
	return member
}
