package server

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func dial(t *testing.T, l net.Listener) net.Conn {
	t.Helper()
	conn, err := net.Dial("unix", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

func serve(t *testing.T, cfg Config) net.Listener {
	t.Helper()
	l, served := listen(t), make(chan error)
	go func() { served <- Serve(t.Context(), l, cfg) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return l
}

func TestOutsideAClusterEveryRouteButThreeNamesTheWayIn(t *testing.T) {
	s := &server{Config: Config{Host: "desk1"}, requests: newQuota(1)}
	var open []string
	for _, route := range s.allRoutes() {
		if route.access == anyoneAnywhere {
			open = append(open, route.pattern)
			continue
		}
		ctx := context.WithValue(t.Context(), callerKey{}, caller{})
		_, err := s.call(route, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		if !api.NoMember(err) || !strings.Contains(err.Error(), "lull init") || !strings.Contains(err.Error(), "lull join") {
			t.Errorf("%s: got %v", route.pattern, err)
		}
	}
	if want := []string{"GET /v1/status", "GET /v1/openapi.yaml", "POST /v1/doctor"}; !slices.Equal(open, want) {
		t.Errorf("the open routes are %q; want %q", open, want)
	}
}

func TestCallerIsKnownAndHasOnlySoManyConnections(t *testing.T) {
	l := &peerListener{Listener: listen(t), open: newQuota(1)}
	dial(t, l)
	first, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	groups, _ := os.Getgroups()
	if who := first.(*peerConn).caller; int(who.uid) != os.Geteuid() || int(who.gid) != os.Getegid() || len(who.groups) != len(groups) {
		t.Errorf("the caller is %+v", who)
	}
	accepted := make(chan error)
	go func() {
		conn, err := l.Accept()
		if err == nil {
			err = conn.Close()
		}
		accepted <- err
	}()
	if _, err := dial(t, l).Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a connection too many got %v; want it closed", err)
	}
	_ = first.Close()
	dial(t, l)
	if err := <-accepted; err != nil {
		t.Error(err)
	}
}

func TestABusyUserIsHeldBackAndDoctorsShareAnExamination(t *testing.T) {
	var examining, overlaps atomic.Int32
	finish := make(chan struct{})
	l := serve(t, Config{Doctor: func(context.Context) []model.Check {
		overlaps.Add(examining.Add(1) - 1)
		defer examining.Add(-1)
		<-finish
		return []model.Check{{Name: "criu"}}
	}})
	client := api.NewClient(l.Addr().String())
	var callers sync.WaitGroup
	for range requestsPerUser + 5 {
		callers.Go(func() {
			if checks, err := client.Doctor(t.Context()); err != nil || len(checks) != 1 {
				t.Errorf("got %v, %v", checks, err)
			}
		})
	}
	deadline := time.Now().Add(time.Minute)
	for answer := ""; !strings.Contains(answer, "429 Too Many"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("no request was held back; the last answer is %q", answer)
			break
		}
		conn := dial(t, l)
		_, _ = io.WriteString(conn, "GET /v1/status HTTP/1.0\r\n\r\n")
		text, _ := io.ReadAll(conn)
		answer = string(text)
	}
	close(finish)
	callers.Wait()
	if overlaps.Load() != 0 {
		t.Error("examinations overlapped")
	}
}

func TestASilentCallerIsCutOff(t *testing.T) {
	t.Parallel()
	if _, err := io.ReadAll(dial(t, serve(t, Config{}))); err != nil {
		t.Errorf("got %v; want the connection closed", err)
	}
}

func TestBadBodiesAreBadInput(t *testing.T) {
	for body, want := range map[string]string{
		`{"to": "` + strings.Repeat("x", maxBodyBytes) + `"}`: "it is over 1M",
		`{"too": "desk2"}`: `unknown field "too"`,
		``:                 "cannot read the request",
	} {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		r.Body = http.MaxBytesReader(nil, r.Body, maxBodyBytes)
		refusal, ok := errors.AsType[*api.Error](decode(r, new(api.Move)))
		if !ok || !refusal.BadInput() || !strings.Contains(refusal.Message, want) {
			t.Errorf("%.20q: got %v; want bad input with %q", body, refusal, want)
		}
	}
}
