package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"lull/model/clock"
)

const (
	answerMargin = 2 * time.Second
	busyPause    = 100 * time.Millisecond
	restartTime  = 2 * time.Second
)

// A Client calls the agent on this machine, which knows it by the process's user and groups,
// or a cluster's servers, which know it by a token. Every call is bounded in time.
type Client struct {
	http *http.Client
	// socket is empty for a remote client.
	socket string
	token  Token
	// unusable is the answer to every call of a client that has no one to call.
	unusable error
}

// NewClient returns a client of the agent that listens on the given Unix socket.
func NewClient(socket string) *Client {
	var patience time.Duration
	if socket == SocketPath {
		patience = restartTime
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return dialAgent(ctx, socket, patience) }
	return &Client{socket: socket, http: &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true, ExpectContinueTimeout: RequestTime}}}
}

// dialAgent waits for an agent that has been here, since a role or an upgrade may restart it at any moment.
func dialAgent(ctx context.Context, socket string, patience time.Duration) (net.Conn, error) {
	for until := time.Now().Add(patience); ; {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
		if err == nil || errors.Is(err, os.ErrPermission) || !time.Now().Before(until) {
			return conn, err
		}
		if _, neverRan := os.Stat(filepath.Dir(socket)); neverRan != nil || !clock.Sleep(ctx, busyPause) {
			return nil, err
		}
	}
}

// Remote reports whether the client calls from outside the cluster, where the cluster's files are out of reach.
func (c *Client) Remote() bool { return c.socket == "" }

func call[Answer any](ctx context.Context, c *Client, limit time.Duration, method, path string, body any) (Answer, error) {
	var answer Answer
	patience, cancel := context.WithTimeout(ctx, limit+answerMargin)
	defer cancel()
	for busyUntil := time.Now().Add(limit); ; time.Sleep(busyPause) {
		err := c.exchange(patience, method, path, body, &answer)
		if err != nil && ctx.Err() != nil {
			return answer, ctx.Err()
		}
		// A request turned away for being one too many has done nothing, and is safe to repeat.
		if e, ok := errors.AsType[*Error](err); !ok || e.Status != http.StatusTooManyRequests || time.Now().After(busyUntil) {
			return answer, err
		}
	}
}

func (c *Client) exchange(ctx context.Context, method, path string, body, answer any) error {
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return c.unanswered(err)
	}
	return nil
}

// fetch returns an answer that is not JSON.
func (c *Client) fetch(ctx context.Context, limit time.Duration, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit+answerMargin)
	defer cancel()
	response, err := c.open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, c.unanswered(err)
	}
	return text, nil
}

// open returns a successful answer, whose body the caller reads and closes. Only ctx bounds its time.
func (c *Client) open(ctx context.Context, method, path string, body any) (*http.Response, error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return nil, fmt.Errorf("cannot make the request: %w", err)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unanswered(err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	refusal := &Error{Status: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(refusal) == nil && refusal.Message != "" {
		return nil, refusal
	}
	if c.Remote() {
		return nil, fmt.Errorf("cannot understand the server's answer (%s); use the lull command of the cluster's own version", response.Status)
	}
	return nil, fmt.Errorf(`cannot understand the agent's answer (%s); after an upgrade, run "sudo systemctl restart lull"`, response.Status)
}

func (c *Client) newRequest(ctx context.Context, method, path string, body any) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://agent/v1"+path, nil)
	if err != nil {
		return nil, err
	}
	if c.Remote() {
		request.URL.Scheme = "https"
		request.Header.Set("Authorization", "Bearer "+c.token.Text())
	}
	switch body := body.(type) {
	case nil:
	case Archive:
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		// A refusal would otherwise cut the upload off, and be lost with it.
		request.Header.Set("Expect", "100-continue")
	default:
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(encoded)), int64(len(encoded))
	}
	return request, nil
}

func (c *Client) unanswered(err error) error {
	if c.Remote() {
		return unansweredFromAfar(err)
	}
	cause := `it broke off its answer; try again, and see "journalctl -u lull" if this lasts`
	netErr, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		cause = `it does not answer; restart it with "sudo systemctl restart lull"`
	case errors.Is(err, os.ErrPermission):
		cause = `you may not open its socket; an admin can put that right with "sudo systemctl restart lull"`
	case netErr != nil && netErr.Op == "dial":
		cause = `it is not running; start it with "sudo systemctl start lull"`
	}
	return &Error{Message: fmt.Sprintf("cannot reach Lull's agent at %s: %s", c.socket, cause)}
}
