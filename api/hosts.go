package api

import (
	"time"

	"lull/model"
)

// A Host is one machine of the cluster.
type Host struct {
	Name   string          `json:"name"`
	State  model.HostState `json:"state"`
	Reason string          `json:"reason"`
	// Cores and MemBytes are what the host offers to jobs, or its hardware if it offers nothing.
	Cores    int               `json:"cores"`
	MemBytes int64             `json:"mem_bytes"`
	CPUModel string            `json:"cpu_model"`
	Roles    []string          `json:"roles"`
	Labels   map[string]string `json:"labels"`
	// Facts are those that expressions can test, under the same names.
	Facts    map[string]any `json:"facts"`
	Version  string         `json:"version"`
	LastSeen time.Time      `json:"last_seen,omitzero"`
}
