package api

import (
	"context"
	"io"
	"net/http"
)

// Metrics gives those of the lab and of the agent, in Prometheus's text format.
func (c *Client) Metrics(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTime+answerMargin)
	defer cancel()
	response, err := c.open(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return "", c.unanswered(err)
	}
	return string(text), nil
}
