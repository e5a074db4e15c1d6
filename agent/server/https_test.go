package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestAStrangerHoldsOnlySoManyConnections(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := newRemoteListener(tcp, 1, 2)
	defer l.Close()
	accepted := make(chan net.Conn, 8)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = conn.Write([]byte{1})
			accepted <- conn
		}
	}()
	admits := func(from byte) bool {
		conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, from)}}).Dial("tcp", l.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, err = conn.Read(make([]byte, 1))
		return !errors.Is(err, io.EOF)
	}
	if got := [...]bool{admits(1), admits(1), admits(2), admits(3)}; got != [...]bool{true, false, true, false} {
		t.Errorf("admitted %v", got)
	}
	if _ = (<-accepted).Close(); !admits(3) {
		t.Error("a connection that has ended still counts")
	}
}

func TestARemoteCallerGetsNoRemedyThatTakesALogin(t *testing.T) {
	got := fromAfar(refuse(http.StatusServiceUnavailable, `cannot reach Consul; start it with "sudo systemctl start lull-consul"; "lull jobs" then shows more`)).Message
	if strings.Contains(got, "systemctl") || !strings.Contains(got, `tell an admin if this lasts; "lull jobs"`) {
		t.Errorf("got %q", got)
	}
}

func TestAnAccountExpiresOnItsDay(t *testing.T) {
	for day, want := range map[string]bool{"": false, "-1": false, "1": true, "100": true, "101": false} {
		if got := hasExpired(strings.Split("ann:*:1:0:9:7::"+day+":", ":"), time.Unix(100*24*60*60, 0)); got != want {
			t.Errorf("day %q: got %t", day, got)
		}
	}
}
