package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"lull/model"
)

// RolesTime is how long the agent may take to publish roles, or to have the hosts try them.
const RolesTime = 6 * time.Minute

// An Archive is a directory of roles as a zip file.
type Archive []byte

// RolesStatus says how far the latest revision has got.
type RolesStatus struct {
	// Revision is 0 before the first push.
	Revision int `json:"revision"`
	// Halted says why it goes no further, if it does not.
	Halted string `json:"halted"`
	// Hosts have their failures and warnings only for admins.
	Hosts []model.Standing `json:"hosts"`
}

// A Rollback names the revision to publish anew, or with 0 the last good one.
type Rollback struct {
	Revision int `json:"revision"`
}

// An ErrandOrder asks for a command to run once on each host that meets the needs.
type ErrandOrder struct {
	Args         []string `json:"args"`
	Needs        string   `json:"needs,omitempty"`
	Now          bool     `json:"now,omitempty"`
	LimitSeconds float64  `json:"time_limit_s"`
}

// Limit is LimitSeconds as a duration.
func (o ErrandOrder) Limit() time.Duration { return seconds(o.LimitSeconds) }

// An Errand is a command of "lull each", with what has become of it on each host.
type Errand struct {
	ID    int                  `json:"id"`
	Args  []string             `json:"args"`
	By    string               `json:"by"`
	At    time.Time            `json:"at"`
	Hosts []model.ErrandResult `json:"hosts"`
}

// PushRoles publishes a revision. An Error with Details has found mistakes in the roles.
func (c *Client) PushRoles(ctx context.Context, roles Archive, message string) (model.Revision, error) {
	return call[model.Revision](ctx, c, RolesTime, http.MethodPost, "/roles/revisions?message="+url.QueryEscape(message), roles)
}

// PreviewRoles says what the roles would change on each host.
func (c *Client) PreviewRoles(ctx context.Context, roles Archive) ([]model.Preview, error) {
	return call[[]model.Preview](ctx, c, RolesTime, http.MethodPost, "/roles/preview", roles)
}

// RollBackRoles publishes an earlier revision under a new number.
func (c *Client) RollBackRoles(ctx context.Context, order Rollback) (model.Revision, error) {
	return call[model.Revision](ctx, c, RequestTime, http.MethodPost, "/roles/rollback", order)
}

// RolesStatus lists the hosts by name.
func (c *Client) RolesStatus(ctx context.Context) (RolesStatus, error) {
	return call[RolesStatus](ctx, c, RequestTime, http.MethodGet, "/roles", nil)
}

// Revisions lists those that are kept, the latest last.
func (c *Client) Revisions(ctx context.Context) ([]model.Revision, error) {
	return gather[model.Revision](ctx, c, RequestTime, "/roles/revisions")
}

// GiveErrand returns once the errand is stored.
func (c *Client) GiveErrand(ctx context.Context, order ErrandOrder) (Errand, error) {
	return call[Errand](ctx, c, SubmitTime, http.MethodPost, "/errands", order)
}

// Errands lists the errands by id, without their output.
func (c *Client) Errands(ctx context.Context) ([]Errand, error) {
	return gather[Errand](ctx, c, SubmitTime, "/errands")
}

// Errand returns one errand.
func (c *Client) Errand(ctx context.Context, id int) (Errand, error) {
	return call[Errand](ctx, c, RequestTime, http.MethodGet, fmt.Sprintf("/errands/%d", id), nil)
}

// CancelErrand keeps an errand from the hosts that have not begun it.
func (c *Client) CancelErrand(ctx context.Context, id int) (Errand, error) {
	return call[Errand](ctx, c, RequestTime, http.MethodPost, fmt.Sprintf("/errands/%d/cancel", id), nil)
}
