package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"lull/model"
)

// A Desk is what Lull is doing on one machine, as that machine knows without Consul.
type Desk struct {
	Host   string          `json:"host"`
	State  model.HostState `json:"state"`
	Reason string          `json:"reason"`
	Jobs   []DeskJob       `json:"jobs"`
	Roles  []string        `json:"roles"`
	// Converging says what is being done for the roles, if anything is.
	Converging string `json:"converging"`
	// The machine counts as free this long after the last input, with and without someone logged in.
	IdleAfterSeconds       float64 `json:"idle_after_s"`
	IdleAfterLogoutSeconds float64 `json:"idle_after_logout_s"`
	// Away has those who keep Lull off the machine, the longest first.
	Away []Away `json:"away"`
	// MaxAwaySeconds is 0 where no one may.
	MaxAwaySeconds float64 `json:"max_away_s"`
}

// A DeskJob is a job's part or end command on that machine. A farm's workers go by the farm's id.
type DeskJob struct {
	ID       model.JobID  `json:"id"`
	Name     string       `json:"name"`
	Owner    string       `json:"owner"`
	State    DeskJobState `json:"state"`
	MemBytes int64        `json:"mem_bytes"`
	// DiskBytes is the size of its images there.
	DiskBytes int64 `json:"disk_bytes"`
}

// A DeskJobState says what a part takes from its machine.
type DeskJobState string

// Only a running part takes the CPU, and only a saved one has given its memory back.
const (
	DeskJobArriving DeskJobState = "arriving"
	DeskJobRunning  DeskJobState = "running"
	DeskJobFrozen   DeskJobState = "frozen"
	DeskJobSaving   DeskJobState = "saving"
	DeskJobSaved    DeskJobState = "saved"
)

// An Away is one person's wish that Lull keep off a machine.
type Away struct {
	User  string    `json:"user"`
	Until time.Time `json:"until"`
}

// An AwayOrder asks for that from now on. A length of 0 stands for DefaultAway, or max_away if that is less.
type AwayOrder struct {
	LengthSeconds float64 `json:"length_s,omitempty"`
}

// DefaultAway is an afternoon.
const DefaultAway = 4 * time.Hour

// Desk says what Lull is doing on this machine.
func (c *Client) Desk(ctx context.Context) (Desk, error) {
	return call[Desk](ctx, c, RequestTime, http.MethodGet, "/desk", nil)
}

// KeepAway keeps Lull off this machine, in place of the caller's earlier order.
func (c *Client) KeepAway(ctx context.Context, order AwayOrder) (Desk, error) {
	return call[Desk](ctx, c, RequestTime, http.MethodPut, "/desk/away", order)
}

// EndAway withdraws the caller's order, or for an admin everyone's.
func (c *Client) EndAway(ctx context.Context) (Desk, error) {
	return call[Desk](ctx, c, RequestTime, http.MethodDelete, "/desk/away", nil)
}

// DoctorOf has another member check itself, and spares one that is in use the dump and restore.
func (c *Client) DoctorOf(ctx context.Context, host string) ([]model.Check, error) {
	return call[[]model.Check](ctx, c, DoctorTime, http.MethodPost, "/hosts/doctor?host="+url.QueryEscape(host), nil)
}
