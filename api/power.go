package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"lull/model"
)

// SleepTime is how long the agent may take over putting a host to sleep, which includes asking its BMC.
const SleepTime = time.Minute

// Power says how a host sleeps, and how it stands.
type Power struct {
	Name  string          `json:"name"`
	State model.HostState `json:"state"`
	// SleepAfterSeconds is 0, and SleepBy and WakeBy are empty, for a host that never sleeps.
	SleepAfterSeconds float64           `json:"sleep_after_s"`
	SleepBy           model.SleepMethod `json:"sleep_by"`
	WakeBy            string            `json:"wake_by"`
	Waking            bool              `json:"waking"`
	// Reason says why the host is awake, or why it is not.
	Reason string `json:"reason"`
}

// Power lists the hosts by name.
func (c *Client) Power(ctx context.Context) ([]Power, error) {
	return gather[Power](ctx, c, RequestTime, "/power")
}

// Wake has a host woken. It returns once the order is stored.
func (c *Client) Wake(ctx context.Context, host string) (Power, error) {
	return call[Power](ctx, c, RequestTime, http.MethodPost, "/power/wake?host="+url.QueryEscape(host), nil)
}

// Sleep puts a host to sleep now, unless something must keep it awake.
func (c *Client) Sleep(ctx context.Context, host string) (Power, error) {
	return call[Power](ctx, c, SleepTime, http.MethodPost, "/power/sleep?host="+url.QueryEscape(host), nil)
}
