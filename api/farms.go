package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"lull/model"
)

// Limits of a farm's requests.
const (
	// FarmSubmitTime covers sending the tasks, storing them, and copying them to a second host.
	FarmSubmitTime = 5 * time.Minute
	// FarmTime allows for a journal that another host has to take over first.
	FarmTime = 25 * time.Second
	// MaxFarmRequestBytes bounds a farm's submission with all its tasks.
	MaxFarmRequestBytes = 1 << 30
)

// A FarmSubmission asks for a new farm. Its size and time limit are those of each task, and its Launch need name no program.
type FarmSubmission struct {
	Submission
	Terms model.FarmTerms `json:"terms"`
}

// ValidateFarm reports the first thing that other jobs may ask for, and a farm may not.
func (s FarmSubmission) ValidateFarm() error {
	switch {
	case len(s.Array.Spans) > 0:
		return errors.New("a farm cannot be an array; leave out --array, and write a line for each index")
	case s.Every != model.Calendar{}:
		return errors.New(`a farm cannot recur; leave out --every, or let a recurring job run "lull farm"`)
	case s.ErrorOutput != "":
		return errors.New("a farm keeps each task's errors with its output; leave out --error, or redirect them in the task's line")
	case s.Append:
		return errors.New("a farm cannot append to its output file; give it a file of its own")
	case s.Launch.Input != "":
		return errors.New("a farm has no input file; redirect the input in each task's line")
	case len(s.Launch.Script) > 0 || len(s.Launch.Args) > 1 || len(s.Launch.Args) == 1 && string(s.Launch.Args[0]) != model.WorkerPath:
		return errors.New("a farm runs only its tasks; leave out the script and the arguments")
	}
	if err := s.Request.ValidateForFarm(); err != nil {
		return err
	}
	return s.Terms.Validate()
}

// ValidateForFarm reports the first thing in the request that makes no sense for a farm's tasks.
func (r Request) ValidateForFarm() error {
	switch onEvict := r.Model().OnEvict.Kind; {
	case r.Ranks > 1 || r.Hosts > 1 || r.PerHost > 0 || len(r.Groups) > 0:
		return errors.New("each task of a farm is one rank on one host; give it cores with --threads, limit the tasks at once with --max-workers, or submit an array of MPI jobs")
	case r.Same != "":
		return errors.New("--same is for the hosts of one MPI job; choose a farm's hosts with --needs")
	case r.Rerun:
		return errors.New("--rerun is for whole jobs; give a farm --repeatable to let its tasks start again")
	case r.CheckpointSeconds != 0:
		return errors.New("a farm takes no checkpoints, since it records each task's end; leave out --checkpoint-every, and see --repeatable")
	case onEvict == model.EvictRestart || onEvict == model.EvictSignal:
		return errors.New("a farm's workers cannot be restarted or signalled at an eviction; give --on-evict migrate, park or suspend, and see --repeatable")
	case r.Warning != Warning{}:
		return errors.New("a farm's tasks get no warning before their time limit; leave out the signal")
	}
	return nil
}

// A Farm is what anyone may know of one, besides its job.
type Farm struct {
	model.FarmTerms
	// Keepers are the hosts that have the journal: its writer, and then any copy.
	Keepers []string `json:"keepers"`
	// Round counts the times that the failed tasks were asked to run again.
	Round int `json:"round"`
}

// Retried says how many of a farm's failed tasks are queued again.
type Retried struct {
	ID    model.JobID `json:"id"`
	Count int         `json:"count"`
}

// SubmitFarm queues a farm. It reads all the tasks before it sends any, so their source may be slow,
// and returns the source's error as it is.
func (c *Client) SubmitFarm(ctx context.Context, s FarmSubmission, tasks iter.Seq2[model.TaskSpec, error]) (Receipt, error) {
	s.Key = cmp.Or(s.Key, NewKey())
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(s); err != nil {
		return Receipt{}, fmt.Errorf("cannot encode the request: %w", err)
	}
	for task, err := range tasks {
		if err != nil {
			return Receipt{}, err
		}
		// Encoding would put other characters in place of those that are not UTF-8.
		if err := task.Validate(); err != nil {
			return Receipt{}, &Error{Status: http.StatusBadRequest, Message: fmt.Sprintf("cannot submit the task %.40q: %v", task.Command, err)}
		}
		if _ = encoder.Encode(task); lines.Len() > MaxFarmRequestBytes { // Strings always encode.
			return Receipt{}, FarmTooLarge()
		}
	}
	return persist(ctx, func() (Receipt, error) {
		return call[Receipt](ctx, c, FarmSubmitTime, http.MethodPost, "/farms", Archive(lines.Bytes()))
	})
}

// FarmTooLarge is the error for a submission of over MaxFarmRequestBytes.
func FarmTooLarge() *Error {
	return &Error{Status: http.StatusRequestEntityTooLarge, Message: "cannot submit the farm: its tasks come to over " + model.FormatSize(MaxFarmRequestBytes) + "; split them among several farms"}
}

// AddTasks gives a farm that has not ended more tasks. Sending the same addition again adds none.
func (c *Client) AddTasks(ctx context.Context, farm model.JobID, addition model.Addition) (model.Added, error) {
	return call[model.Added](ctx, c, FarmTime, http.MethodPost, fmt.Sprintf("/farms/%d/tasks", farm), addition)
}

// FarmTasks lists a farm's tasks in order, or only those that failed. It fetches pages as they are needed.
func (c *Client) FarmTasks(ctx context.Context, farm model.JobID, failed bool) iter.Seq2[model.FarmTask, error] {
	return pages[model.FarmTask](ctx, c, FarmTime, fmt.Sprintf("/farms/%d/tasks?failed=%t", farm, failed))
}

// TaskOutput returns the output of a farm's task that has an outcome, or where in a file that is.
// It refuses one that has none yet with the status 409.
func (c *Client) TaskOutput(ctx context.Context, farm model.JobID, task int) (model.TaskOutput, error) {
	return call[model.TaskOutput](ctx, c, FarmTime, http.MethodGet, fmt.Sprintf("/farms/%d/tasks/%d/output", farm, task), nil)
}

// FarmSummary sums up a farm's tasks so far.
func (c *Client) FarmSummary(ctx context.Context, farm model.JobID) (model.FarmSummary, error) {
	return call[model.FarmSummary](ctx, c, FarmTime, http.MethodGet, fmt.Sprintf("/farms/%d/summary", farm), nil)
}

// Retry queues a farm's failed tasks again. A farm that has ended opens again under its id.
func (c *Client) Retry(ctx context.Context, farm model.JobID) (Retried, error) {
	return call[Retried](ctx, c, FarmTime, http.MethodPost, fmt.Sprintf("/farms/%d/retry", farm), nil)
}
