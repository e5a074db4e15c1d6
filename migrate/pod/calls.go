package pod

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"lull/model"
)

const (
	// The agent's socket is at the same path on a host and in a pod, where the relay answers for it.
	agentDir, agentSocket = "/run/lull", "agent.sock"
	// callTime is how long a save waits for the agent to answer a frozen pod.
	callTime = 2 * time.Second
	// maxCallBytes is the most of a request that the relay holds back. The agent limits the whole.
	maxCallBytes = 2 << 20
	freezePoll   = 100 * time.Millisecond
)

// ErrCalling means that a pod is in the middle of a call to the agent, whose answer it must not lose.
var ErrCalling = errors.New("it is waiting for an answer from the agent, and can move once it has that")

var errFrozen = errors.New("the pod was frozen")

var relayEnd = regexp.MustCompile(`(?m) /proc/self/fd/\d+/` + regexp.QuoteMeta(agentSocket) + `$`)

// listenForCalls makes a socket in the pod's root, which is built anew on each host and never saved.
// It gives nil for a pod that works in /run, and so sees the agent's own.
func (p Pod) listenForCalls(owner model.Owner) (net.Listener, error) {
	pid, err := p.Init()
	if err != nil {
		return nil, err
	}
	dir, err := openBuilt(pid, agentDir)
	if errors.Is(err, unix.EXDEV) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	// Whoever connects acts as the owner, so no one else may.
	defer unix.Umask(unix.Umask(0o177))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), agentSocket)})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the name lasts only as long as dir is open
	return listener, unix.Fchownat(int(dir.Fd()), agentSocket, int(owner.UID), int(owner.GID), unix.AT_SYMLINK_NOFOLLOW)
}

// serveCalls passes a pod's calls on to the agent, one to a connection, until the listener is closed.
// CRIU can save a socket once its far end has closed, with any answer that is still unread. So
// when the pod freezes, a call that changes something is seen through, and one that only reads is
// ended with a request to repeat it.
func serveCalls(listener net.Listener, agent string, frozen func() bool) {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "agent" },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", agent)
		}},
		ErrorHandler: answerFailedCall,
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The agent would give up on a caller that was frozen halfway through its request.
		body, err := io.ReadAll(io.LimitReader(r.Body, maxCallBytes))
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
		if r.Method == http.MethodGet {
			ctx, cancel := context.WithCancelCause(r.Context())
			defer cancel(nil)
			go cancelWhenFrozen(ctx, cancel, frozen)
			r = r.WithContext(ctx)
		}
		proxy.ServeHTTP(w, r)
	})}
	server.SetKeepAlivesEnabled(false)
	_ = server.Serve(listener) // it was closed
}

func cancelWhenFrozen(ctx context.Context, cancel context.CancelCauseFunc, frozen func() bool) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(freezePoll):
			if frozen() {
				cancel(errFrozen)
			}
		}
	}
}

// answerFailedCall asks for a repeat only if that can do no harm. Otherwise it hangs up, as the agent did.
func answerFailedCall(w http.ResponseWriter, r *http.Request, err error) {
	reason := "this job was paused during the call"
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		reason = "the agent of this job's host is not running"
	} else if !errors.Is(context.Cause(r.Context()), errFrozen) {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(http.StatusTooManyRequests)
	fmt.Fprintf(w, `{"error":%q}`, reason+"; try again")
}

func (p Pod) isFrozen() bool {
	value, _ := os.ReadFile(p.Cgroup() + "/cgroup.freeze") // a pod that has gone has no callers
	return bytes.HasPrefix(value, []byte("1"))
}

// checkNotCalling gives ErrCalling unless the relay has hung up on all of a frozen pod's calls.
func (p Pod) checkNotCalling() error {
	pid, err := p.Init()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTime)
	defer cancel()
	err = Await(ctx, "the agent's answers", func() (bool, error) {
		// The relay's end of a call is in the caller's network namespace, under the listener's name.
		sockets, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/unix", pid))
		return !relayEnd.Match(sockets), err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrCalling
	}
	return err
}
