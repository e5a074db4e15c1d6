package model

import "time"

// A Stay is a stretch of time for which a part was live on one host. A checkpoint does not end it.
type Stay struct {
	// Part is an index into the job's parts.
	Part int       `json:"part"`
	Host string    `json:"host"`
	From time.Time `json:"from"`
	// Until is zero while the part is still there.
	Until time.Time `json:"until,omitzero"`
	// Left says why the part went, unless the job simply ended.
	Left string `json:"left,omitempty"`
}
