package api

import (
	"time"

	"lull/model"
)

// An Alteration changes the terms of a job that it has a value for.
type Alteration struct {
	Name             *string         `json:"name,omitempty"`
	TimeLimitSeconds *float64        `json:"time_limit_s,omitempty"`
	MemPerRank       *int64          `json:"mem_per_rank_bytes,omitempty"`
	Priority         *int            `json:"priority,omitempty"`
	Begin            *time.Time      `json:"begin,omitempty"`
	OnEvict          *model.Eviction `json:"on_evict,omitempty"`
}
