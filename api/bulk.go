package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"slices"
)

// Limits of a Bulk, which is stored in one transaction.
const (
	MaxBulkJobs  = 25
	MaxBulkBytes = 256 << 10
)

// A Bulk asks for several plain jobs, or none. They may differ only in their names, the last parts
// of their output files' paths, and what they run, so that one check of the cluster holds for all.
type Bulk struct {
	// The first one's Key stands for all. Their ids follow each other.
	Jobs []Submission `json:"jobs"`
}

// Validate reports why the jobs cannot go together, if they cannot.
func (b Bulk) Validate() error {
	if len(b.Jobs) == 0 || len(b.Jobs) > MaxBulkJobs {
		return fmt.Errorf("a bulk has %d jobs; give 1 to %d", len(b.Jobs), MaxBulkJobs)
	}
	if len(Bulks(b.Jobs)) > 1 || !b.Jobs[0].bulkable() {
		return errors.New("the jobs of a bulk are too large, differ in more than their names and what they run, have keys after the first, or are not plain jobs in full; submit them one by one")
	}
	return nil
}

// Bulks gathers neighbours that can go together. A job that is left alone may be fit only for Submit.
// One that has a key begins a bulk, or its key would be lost.
func Bulks(jobs []Submission) (bulks []Bulk) {
	size := 0
	for i, job := range jobs {
		text, _ := json.Marshal(job) // Sending it reports the error.
		size += len(text)
		if last := len(bulks) - 1; i == 0 || len(bulks[last].Jobs) == MaxBulkJobs || size > MaxBulkBytes ||
			job.Key != "" || !job.bulkable() || !reflect.DeepEqual(job.common(), jobs[i-1].common()) {
			bulks, size = append(bulks, Bulk{}), len(text)
		}
		bulk := &bulks[len(bulks)-1]
		bulk.Jobs = append(bulk.Jobs, job)
	}
	return bulks
}

// bulkable leaves out a job with checkpoints, which must be checked against each of the others.
func (s Submission) bulkable() bool {
	return reflect.ValueOf(s.Plain).IsZero() && len(s.Array.Spans) == 0 && s.Every.Text == "" && s.Request.CheckpointSeconds == 0
}

// common is what the jobs of a bulk share.
func (s Submission) common() Submission {
	for _, file := range []*string{&s.Output, &s.ErrorOutput} {
		if *file != "" && *file != DevNull {
			*file = path.Dir(*file) + "/"
		}
	}
	s.Key, s.Name, s.Launch.Script, s.Launch.Args, s.Launch.Env, s.Launch.Input = "", "", nil, nil, nil, ""
	return s
}

// SubmitBulk queues the jobs as Submit does one. The receipt has the id of the first.
func (c *Client) SubmitBulk(ctx context.Context, b Bulk) (Receipt, error) {
	if b.Jobs = slices.Clone(b.Jobs); len(b.Jobs) > 0 {
		b.Jobs[0].Key = cmp.Or(b.Jobs[0].Key, NewKey())
	}
	return persist(ctx, func() (Receipt, error) { return call[Receipt](ctx, c, SubmitTime, http.MethodPost, "/bulks", b) })
}
