package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"lull/model"
)

// How long the agent may work on a request. A client waits a little longer, so that it
// hears the agent's own account of a delay.
const (
	StatusTime  = 2 * time.Second
	RequestTime = 6 * time.Second
	SubmitTime  = 25 * time.Second
	WatchTime   = 25 * time.Second
	RemoveTime  = time.Minute
	DoctorTime  = 90 * time.Second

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

// Status asks the agent who it is. It needs neither a cluster nor Consul.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, StatusTime, http.MethodGet, "/status", nil)
}

// Doctor checks this host, which includes a real dump and restore.
func (c *Client) Doctor(ctx context.Context) ([]model.Check, error) {
	return call[[]model.Check](ctx, c, DoctorTime, http.MethodPost, "/doctor", nil)
}

// Hosts lists by name the hosts that meet the expression, or with an empty one all.
func (c *Client) Hosts(ctx context.Context, needs string) ([]Host, error) {
	return call[[]Host](ctx, c, RequestTime, http.MethodGet, "/hosts?needs="+url.QueryEscape(needs), nil)
}

// Remove revokes a member for good. Unless forced, it refuses one that is up or holds a job's work.
func (c *Client) Remove(ctx context.Context, host string, force bool) error {
	_, err := call[struct{}](ctx, c, RemoveTime, http.MethodDelete, fmt.Sprintf("/hosts?host=%s&force=%t", url.QueryEscape(host), force), nil)
	return err
}

// Drain orders a host to give up its parts and take no more. It returns the order as stored.
func (c *Client) Drain(ctx context.Context, host string, order Drain) (Drain, error) {
	return call[Drain](ctx, c, RequestTime, http.MethodPut, "/drains?host="+url.QueryEscape(host), order)
}

// Undrain withdraws that order.
func (c *Client) Undrain(ctx context.Context, host string) error {
	_, err := call[Drain](ctx, c, RequestTime, http.MethodDelete, "/drains?host="+url.QueryEscape(host), nil)
	return err
}

// Submit queues a job. After a Temporary error the job may have been queued all the same.
func (c *Client) Submit(ctx context.Context, s Submission) (Receipt, error) {
	return call[Receipt](ctx, c, SubmitTime, http.MethodPost, "/jobs", s)
}

// Jobs lists the unfinished jobs by id, and with all also those that ended last.
func (c *Client) Jobs(ctx context.Context, all bool) ([]Job, error) {
	return call[[]Job](ctx, c, RequestTime, http.MethodGet, fmt.Sprintf("/jobs?all=%t", all), nil)
}

// Job returns one job.
func (c *Client) Job(ctx context.Context, id model.JobID) (Job, error) {
	return call[Job](ctx, c, RequestTime, http.MethodGet, fmt.Sprintf("/jobs/%d", id), nil)
}

// Tasks lists the jobs that have been made of a series, by index from the given one on.
// It lacks those that ended so long ago that they are forgotten.
func (c *Client) Tasks(ctx context.Context, id model.JobID, from int) ([]Job, error) {
	return call[[]Job](ctx, c, SubmitTime, http.MethodGet, fmt.Sprintf("/jobs/%d/tasks?from=%d", id, from), nil)
}

// Why returns the full account of what a job waits for.
func (c *Client) Why(ctx context.Context, id model.JobID) (model.Explanation, error) {
	return call[model.Explanation](ctx, c, RequestTime, http.MethodGet, fmt.Sprintf("/jobs/%d/why", id), nil)
}

// WatchJob returns the job once its revision is no longer the given one. It may also return it
// unchanged: after a long while, or at once if the agent has many watchers.
func (c *Client) WatchJob(ctx context.Context, id model.JobID, revision uint64) (Job, error) {
	return call[Job](ctx, c, WatchTime, http.MethodGet, fmt.Sprintf("/jobs/%d/watch?revision=%d", id, revision), nil)
}

// Cancel ends a job. Like Park, Resume and Move, it returns once the order is stored.
func (c *Client) Cancel(ctx context.Context, id model.JobID) (Job, error) {
	return c.order(ctx, id, "cancel", nil)
}

// Park has a job saved, and kept so until Resume.
func (c *Client) Park(ctx context.Context, id model.JobID) (Job, error) {
	return c.order(ctx, id, "park", nil)
}

// Resume lets a parked job go on.
func (c *Client) Resume(ctx context.Context, id model.JobID) (Job, error) {
	return c.order(ctx, id, "resume", nil)
}

// Hold keeps a job from starting until Release.
func (c *Client) Hold(ctx context.Context, id model.JobID) (Job, error) {
	return c.order(ctx, id, "hold", nil)
}

// Release undoes Hold.
func (c *Client) Release(ctx context.Context, id model.JobID) (Job, error) {
	return c.order(ctx, id, "release", nil)
}

// Signal has a signal, given by name or number, sent to a job's processes.
func (c *Client) Signal(ctx context.Context, id model.JobID, signal string) (Job, error) {
	return call[Job](ctx, c, SubmitTime, http.MethodPost, fmt.Sprintf("/jobs/%d/signal", id), model.Signal{Name: signal})
}

// Alter changes a job's terms, and for a series also those of its unfinished tasks.
func (c *Client) Alter(ctx context.Context, id model.JobID, alteration Alteration) (Job, error) {
	return call[Job](ctx, c, SubmitTime, http.MethodPost, fmt.Sprintf("/jobs/%d/alter", id), alteration)
}

// Move asks for parts of a job to go to other hosts.
func (c *Client) Move(ctx context.Context, id model.JobID, move Move) (Job, error) {
	return c.order(ctx, id, "move", move)
}

func (c *Client) order(ctx context.Context, id model.JobID, verb string, body any) (Job, error) {
	return call[Job](ctx, c, RequestTime, http.MethodPost, fmt.Sprintf("/jobs/%d/%s", id, verb), body)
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
