package api

import "context"

// Metrics gives those of the lab and of the agent, in Prometheus's text format.
func (c *Client) Metrics(ctx context.Context) (string, error) {
	text, err := c.fetch(ctx, RequestTime, "/metrics")
	return string(text), err
}
