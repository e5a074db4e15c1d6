package cluster

import (
	"errors"
	"net/netip"
	"os"
	"strings"
	"testing"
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
	return must(m.found("head", netip.MustParseAddr("192.168.1.10")))
}

// newDesk certifies a member of the server's cluster.
func newDesk(t testing.TB, server *Member) *Member {
	m := machine{root: t.TempDir(), uiPort: consulUIPort}
	check(t, os.MkdirAll(m.path(stateDir), 0o700))
	stored := server.stored
	stored.Name, stored.Authority = "desk1", nil
	stored.Certificate = must(server.stored.Authority.issue(stored.CA, stored.Name, &must(m.key()).PublicKey, memberName))
	return must(m.member(stored))
}
