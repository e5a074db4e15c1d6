package pod

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// callFrozen sends a request from a frozen pod through the relay, and gives all that comes back
// before the relay hangs up. A nil agent is not running.
func callFrozen(t *testing.T, method string, agent http.HandlerFunc) string {
	t.Chdir(t.TempDir()) // the path of a socket is short
	listen := func(name string) net.Listener {
		listener, err := net.Listen("unix", name)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	if agent != nil {
		go http.Serve(listen("agent"), agent) //nolint:errcheck // it ends with the listener
	}
	go serveCalls(listen("relay"), "agent", func() bool { return true })
	conn, err := net.Dial("unix", "relay")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(conn, "%s /v1/jobs HTTP/1.1\r\nHost: agent\r\nContent-Length: 3\r\n\r\njob", method)
	answer, err := io.ReadAll(conn)
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

func TestAFrozenPodsSubmissionIsSeenThrough(t *testing.T) {
	answer := callFrozen(t, http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		time.Sleep(3 * freezePoll)
		fmt.Fprintf(w, "queued %s", body)
	})
	if !strings.HasSuffix(answer, "queued job") {
		t.Errorf("got %q", answer)
	}
}

func TestOnlyACallThatChangedNothingIsToBeRepeated(t *testing.T) {
	const repeat = "HTTP/1.1 429"
	watch := func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body); <-r.Context().Done() }
	if answer := callFrozen(t, http.MethodGet, watch); !strings.HasPrefix(answer, repeat) {
		t.Errorf("a long watch gives %q", answer)
	}
	if answer := callFrozen(t, http.MethodPost, nil); !strings.HasPrefix(answer, repeat) {
		t.Errorf("a submission to no agent gives %q", answer)
	}
	if answer := callFrozen(t, http.MethodPost, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }); answer != "" {
		t.Errorf("a submission to an agent that dies gives %q", answer)
	}
}
