package migrate

import (
	"context"
	"log/slog"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
	"lull/migrate/workdir"
	"lull/model"
	"lull/model/lifecycle"
)

// Snapshot saves the working directory of a job whose parts are all saved, beside part 0's image.
func (m *Machine) Snapshot(ctx context.Context, job model.Job) (model.Image, error) {
	room := roomIn(ImagesDir)
	// The whole job waits for this, so a dead file server must not hold it for as long as a full disk would.
	ctx, cancel := context.WithTimeout(ctx, checkpoint.Timeout(min(room, 16<<30)))
	defer cancel()
	return pod.Bounded(ctx, func() (files model.Image, err error) {
		files.Hash, files.Bytes, err = workdir.Snapshot(ctx, storeOf(pod.Of(job.ID, 0)), job.Owner, job.WorkDir.Path, job.Submitted, room)
		return files, err
	})
}

// putFilesBack returns the working directory to the checkpoint that the job is going back to.
func (m *Machine) putFilesBack(ctx context.Context, job model.Job) error {
	p, image := pod.Of(job.ID, 0), *job.Parts[0].Image
	ctx, cancel := context.WithTimeout(ctx, checkpoint.Timeout(2*image.DiskBytes()))
	defer cancel()
	if err := m.obtainImage(ctx, p, image, image.DiskBytes()); err != nil {
		return err
	}
	if err := m.obtain(ctx, p, image, image.Files); err != nil {
		return err
	}
	setAside, err := pod.Bounded(ctx, func() (int, error) {
		return workdir.PutBack(ctx, storeOf(p), image.Files, job.Owner, job.WorkDir.Path, lifecycle.AsideName(job.ID, job.Restarts))
	})
	if err == nil {
		slog.Info("put a checkpoint's files back", "job", job.ID, "set aside", setAside)
	}
	return err
}
