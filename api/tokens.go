package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Limits on tokens.
const (
	DefaultTokenLife = 90 * 24 * time.Hour
	MaxTokenLife     = 2 * 365 * 24 * time.Hour
	MaxTokensPerUser = 20
	MaxTokens        = 2000
)

// A TokenOrder asks for a token for the caller.
type TokenOrder struct {
	// Name is a reminder of where the token is kept.
	Name string `json:"name,omitempty"`
	// ExpiresSeconds is how long it lasts. With 0 that is 90 days.
	ExpiresSeconds float64 `json:"expires_s,omitempty"`
	// Admin lets it use its user's rights as an admin.
	Admin bool `json:"admin,omitempty"`
	// Metrics makes one that can read /v1/metrics and do nothing else.
	Metrics bool `json:"metrics,omitempty"`
}

// A TokenInfo is all that the cluster can tell of a token.
type TokenInfo struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	User    string    `json:"user"`
	Admin   bool      `json:"admin"`
	Metrics bool      `json:"metrics"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// State is valid, expired, or void if the cluster has since been restored from a backup.
	State string `json:"state"`
}

// A NewToken has the text of a token, which nothing can show again.
type NewToken struct {
	TokenInfo
	Token string `json:"token"`
	// URLs has one for each server.
	URLs []string `json:"urls"`
}

// An Authority is what a program such as curl needs to verify the servers.
type Authority struct {
	// Certificate is the CA's, as PEM.
	Certificate string `json:"certificate"`
}

// CreateToken makes a token. Neither a job nor a caller with a token may, and root only one for metrics.
func (c *Client) CreateToken(ctx context.Context, order TokenOrder) (NewToken, error) {
	return call[NewToken](ctx, c, RequestTime, http.MethodPost, "/tokens", order)
}

// Tokens lists the caller's tokens by id, or with all, for an admin, everyone's.
func (c *Client) Tokens(ctx context.Context, all bool) ([]TokenInfo, error) {
	return gather[TokenInfo](ctx, c, RequestTime, fmt.Sprintf("/tokens?all=%t", all))
}

// RevokeToken ends the caller's token of that id or name. An admin may give the id of anyone's.
func (c *Client) RevokeToken(ctx context.Context, id string) (TokenInfo, error) {
	return call[TokenInfo](ctx, c, RequestTime, http.MethodDelete, "/tokens/"+url.PathEscape(id), nil)
}

// Authority returns the cluster's CA.
func (c *Client) Authority(ctx context.Context) (Authority, error) {
	return call[Authority](ctx, c, RequestTime, http.MethodGet, "/authority", nil)
}
