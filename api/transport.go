package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	answerMargin = 2 * time.Second
	busyPause    = 100 * time.Millisecond
)

// A Client calls the agent on this machine, which knows it by the process's user and groups.
// Every call is bounded in time.
type Client struct {
	socket string
	http   *http.Client
}

// NewClient returns a client of the agent that listens on the given Unix socket.
func NewClient(socket string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	return &Client{socket: socket, http: &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true, ExpectContinueTimeout: RequestTime}}}
}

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
	archive, isArchive := body.(Archive)
	encoded := bytes.NewBuffer(archive)
	if body != nil && !isArchive {
		if err := json.NewEncoder(encoded).Encode(body); err != nil {
			return fmt.Errorf("cannot encode the request: %w", err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://agent/v1"+path, encoded)
	if err != nil {
		return fmt.Errorf("cannot make the request: %w", err)
	}
	if isArchive {
		// A refusal would otherwise cut the upload off, and be lost with it.
		request.Header.Set("Expect", "100-continue")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unanswered(err)
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(response.Body)
	if response.StatusCode != http.StatusOK {
		refusal := &Error{Status: response.StatusCode}
		if decoder.Decode(refusal) != nil || refusal.Message == "" {
			return fmt.Errorf(`cannot understand the agent's answer (%s); after an upgrade, run "sudo systemctl restart lull"`, response.Status)
		}
		return refusal
	}
	if err := decoder.Decode(answer); err != nil {
		return c.unanswered(err)
	}
	return nil
}

func (c *Client) unanswered(err error) error {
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
