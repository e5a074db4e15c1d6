package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"lull/model"
)

// SyncTime bounds a worker's call, so that its pod can be saved soon after it is frozen.
const SyncTime = 1500 * time.Millisecond

// Sync is the call of a farm's worker.
func (c *Client) Sync(ctx context.Context, farm model.JobID, sync model.Sync) (model.Orders, error) {
	return call[model.Orders](ctx, c, SyncTime, http.MethodPost, fmt.Sprintf("/farms/%d/sync", farm), sync)
}
