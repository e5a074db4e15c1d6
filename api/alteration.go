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
	GraceSeconds     *float64        `json:"grace_s,omitempty"`
}

// Of gives the job as it would be. Its priority counts against other owners' jobs if an admin changes it.
func (a Alteration) Of(job model.Job, admin bool) model.Job {
	replace(&job.Name, a.Name)
	replace(&job.Request.MemPerRank, a.MemPerRank)
	replace(&job.Begin, a.Begin)
	grace := job.Request.OnEvict.Grace
	replace(&job.Request.OnEvict, a.OnEvict)
	if e := &job.Request.OnEvict; e.Kind == model.EvictSignal && e.Grace == 0 {
		e.Grace = grace
	}
	if a.GraceSeconds != nil {
		job.Request.OnEvict.Grace = seconds(*a.GraceSeconds)
	}
	if a.TimeLimitSeconds != nil {
		job.Request.TimeLimit = seconds(*a.TimeLimitSeconds)
	}
	if a.Priority != nil {
		job.Request.Priority, job.Favoured = *a.Priority, admin
	}
	return job
}

func replace[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
