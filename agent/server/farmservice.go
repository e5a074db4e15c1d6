package server

import (
	"context"
	"iter"

	"lull/model"
)

// Farms reaches the journal of any farm, on whichever host it is. An error that has a Status is a refusal.
type Farms interface {
	// Stage stores a new farm's tasks on this host. They are deleted unless a job soon names them.
	Stage(ctx context.Context, terms model.FarmTerms, tasks iter.Seq2[model.TaskSpec, error]) (model.Farm, error)
	// Secure waits until a second host has a new farm's tasks, if there is one to have them.
	Secure(ctx context.Context, id model.JobID) error
	// Sync checks the caller itself, since it must not cost a call to Consul.
	Sync(ctx context.Context, id model.JobID, uid uint32, sync model.Sync) (model.Orders, error)
	Add(ctx context.Context, id model.JobID, addition model.Addition) (model.Added, error)
	Tasks(ctx context.Context, id model.JobID, query model.TaskQuery) (model.TaskPage, error)
	// Output refuses a task that has no outcome yet.
	Output(ctx context.Context, id model.JobID, task int) (model.TaskOutput, error)
	Summary(ctx context.Context, id model.JobID) (model.FarmSummary, error)
	// Retry queues the failed tasks again, and counts them. A farm that has ended opens again under its id.
	Retry(ctx context.Context, id model.JobID, by string) (int, error)
}
