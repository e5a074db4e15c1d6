package cluster

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"lull/model"
)

func TestTheTokenFileIsCheckedBeforeAnyServerIsAsked(t *testing.T) {
	server := newServer(t)
	token := server.invitation(time.Now(), false).token()
	m := machine{root: t.TempDir(), hostname: named("desk1.lab.example")}
	if checks := m.checkToken(); len(checks) > 0 {
		t.Errorf("with no file: %+v", checks)
	}
	expectFinding := func(want string) {
		t.Helper()
		check := m.checkToken()[0]
		if expectError(t, errors.New(check.Detail+"; "+check.Remedy), want); check.Result != model.CheckFailed {
			t.Errorf("got %+v", check)
		}
	}
	m.write(t, TokenFile, "\ufeff\r\n"+token+"\r\n\r\n")
	if got, err := m.tokenToJoinWith(); got != token {
		t.Errorf("a file from Windows gave %q, %v", got, err)
	}
	expectFinding("systemctl start lull-join")
	check(t, os.Chmod(m.path(TokenFile), 0o640))
	expectFinding("chmod 600")
	check(t, os.Chmod(m.path(TokenFile), 0o600))
	m.hostname = named("localhost.localdomain")
	expectFinding("the host name is still localhost")
	for text, want := range map[string]string{
		"": "not a whole token", token[:50]: "not a whole token", server.invitation(time.Now(), true).token(): "for a server",
		string(make([]byte, maxSecretBytes+1)): "not a small regular file",
	} {
		m.write(t, TokenFile, text)
		expectFinding(want)
	}
	check(t, os.Remove(m.path(TokenFile)))
	check(t, syscall.Mkfifo(m.path(TokenFile), 0o600))
	expectFinding("not a small regular file")
}

func TestAJoinThatCostsARevocationIsSeldomRepeated(t *testing.T) {
	var attempts unattended
	count := 0
	for elapsed := time.Duration(0); elapsed < 7*24*time.Hour; count++ {
		elapsed += attempts.pauseAfter(admittedError{errors.New("a firewall blocks the gossip")})
		if pause := attempts.pauseAfter(errors.New("the server is away")); pause > longestRetry {
			t.Fatalf("waits %s for a server", pause)
		}
	}
	if count > 40 {
		t.Errorf("a week costs %d revocations", count)
	}
}
