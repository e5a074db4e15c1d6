package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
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
)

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
	return gather[Host](ctx, c, RequestTime, "/hosts?needs="+url.QueryEscape(needs))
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

// Submit queues a job, under a new key unless it has one, and tries again through Temporary errors for
// some seconds. After one that outlasts them the job may have been queued: the same key will tell.
func (c *Client) Submit(ctx context.Context, s Submission) (Receipt, error) {
	s.Key = cmp.Or(s.Key, NewKey())
	return persist(ctx, func() (Receipt, error) { return call[Receipt](ctx, c, SubmitTime, http.MethodPost, "/jobs", s) })
}

// Job returns one job.
func (c *Client) Job(ctx context.Context, id model.JobID) (Job, error) {
	return call[Job](ctx, c, RequestTime, http.MethodGet, fmt.Sprintf("/jobs/%d", id), nil)
}

// Tasks lists the jobs that have been made of a series, by index from the given one on.
// It lacks those that ended so long ago that they are forgotten.
func (c *Client) Tasks(ctx context.Context, id model.JobID, from int) ([]Job, error) {
	return gather[Job](ctx, c, SubmitTime, fmt.Sprintf("/jobs/%d/tasks?from=%d", id, from))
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
