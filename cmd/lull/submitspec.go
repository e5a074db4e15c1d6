package main

import (
	"cmp"
	"time"

	"lull/api"
	"lull/batch"
	"lull/model"
)

// A spec is what --dry-run prints.
type spec struct {
	Name    string        `json:"name"`
	Dialect model.Dialect `json:"dialect,omitempty"`
	api.Request
	TaskCount int                `json:"task_count"`
	Array     string             `json:"array,omitempty"`
	Every     model.Calendar     `json:"every,omitzero"`
	Begin     time.Time          `json:"begin,omitzero"`
	After     []model.Dependency `json:"after,omitempty"`
	Hold      bool               `json:"hold,omitempty"`
	// Groups always has one or more. In it 0 hosts is any number, and needs has the whole job's too.
	Groups      []model.Group `json:"groups"`
	WorkDir     string        `json:"work_dir"`
	StartDir    string        `json:"start_dir"`
	Input       string        `json:"input,omitempty"`
	Output      string        `json:"output"`
	ErrorOutput string        `json:"error_output,omitempty"`
	Append      bool          `json:"append,omitempty"`
	OnEnd       string        `json:"on_end,omitempty"`
	Ignored     []string      `json:"ignored"`
}

func newSpec(job batch.Job) spec {
	r := job.Request
	groups := []model.Group{{Hosts: r.Hosts, PerHost: r.PerHost, Needs: r.Needs}}
	if len(r.Groups) > 0 {
		groups = nil
	}
	for _, group := range r.Groups {
		if r.Needs != "" && group.Needs != "" {
			group.Needs = "(" + r.Needs + ") && (" + group.Needs + ")"
		}
		group.Needs = cmp.Or(group.Needs, r.Needs)
		groups = append(groups, group)
	}
	return spec{
		Name: job.Name, Dialect: job.Dialect, Request: r, TaskCount: max(job.Array.Count(), 1), Array: job.Array.String(),
		Every: job.Every, Begin: job.Begin, After: job.After, Hold: job.Hold, Groups: groups,
		WorkDir: job.WorkDir, StartDir: cmp.Or(job.Launch.StartDir, job.WorkDir), Input: job.Launch.Input,
		Output: cmp.Or(job.Output, "lull-ID.out"), ErrorOutput: job.ErrorOutput, Append: job.Append, OnEnd: string(job.Launch.OnEnd), Ignored: job.Ignored,
	}
}
