package migrate

import (
	"context"
	"errors"

	"lull/migrate/pod"
	"lull/model"
)

// CheckFit makes sure that this host has the job's owner, and its very working directory.
func CheckFit(ctx context.Context, job model.Job) error {
	err := checkFit(ctx, job)
	if unfit, ok := errors.AsType[Unfit](err); ok {
		return unfit.error // which tells a timeout from a lack
	}
	return err
}

// StartEndCommand is Start for the command of a job that has ended. Its pod is never saved.
func (m *Machine) StartEndCommand(ctx context.Context, job model.Job, launch model.Launch, output string) error {
	job, launch = job.CommandJob(launch, output)
	return m.start(ctx, pod.OfEndCommand(job.ID), job, 0, launch)
}
