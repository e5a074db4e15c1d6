package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"lull/model"
)

// Limits of a request for output.
const (
	MaxOutputBytes = 1 << 20
	// OutputTime allows for a slow file server, and for a farm's journal that has to be loaded.
	OutputTime = 25 * time.Second
)

// An OutputQuery asks for a stretch of a job's output.
type OutputQuery struct {
	Offset int64
	// Errors asks for the file of errors, which is Missing unless the job has one of its own.
	Errors bool
	// Task is the number of a farm's task, or 0 for the job's whole file.
	Task int
}

// An Output is a stretch of a job's output.
type Output struct {
	Data []byte `json:"data"`
	// Next is the offset to go on from, and Size that of the present end. A file that has become
	// shorter than the offset gives no Data, and a Next of 0.
	Next int64 `json:"next"`
	Size int64 `json:"size"`
	// Changed is when the file was last written. One that is older than the job's start is not its work.
	Changed time.Time `json:"changed,omitzero"`
	// Missing is set while there is no file, or the job has not started.
	Missing bool `json:"missing"`
}

// Output returns up to MaxOutputBytes of a job's output, which the agent reads with the owner's rights.
func (c *Client) Output(ctx context.Context, id model.JobID, query OutputQuery) (Output, error) {
	path := fmt.Sprintf("/jobs/%d/output?offset=%d&errors=%t&task=%d", id, query.Offset, query.Errors, query.Task)
	return call[Output](ctx, c, OutputTime, http.MethodGet, path, nil)
}

// CopyOutput writes a job's output up to its present end, and returns the offset to go on from.
func (c *Client) CopyOutput(ctx context.Context, w io.Writer, id model.JobID, query OutputQuery) (next int64, err error) {
	for end := int64(-1); ; {
		output, err := c.Output(ctx, id, query)
		if err == nil {
			_, err = w.Write(output.Data)
		}
		if err != nil {
			return query.Offset, err
		}
		// A job may write faster than this reads.
		if end < 0 || output.Size < end {
			end = output.Size
		}
		if query.Offset = output.Next; output.Next >= end {
			return output.Next, nil
		}
	}
}
