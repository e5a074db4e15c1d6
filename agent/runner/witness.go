package runner

import (
	"context"
	"errors"
	"log/slog"

	"lull/model"
	"lull/model/clock"
)

// Testify adds what this host knows to the catalog after each restoration of a backup, and then
// gives done its era. It returns when ctx ends.
func (r *Runner) Testify(ctx context.Context, done func(era int64)) {
	r.catalog.WatchRestoration(ctx, func(restoration model.Restoration) {
		for restoration.Era > 0 && ctx.Err() == nil {
			err := r.witnessAll(ctx)
			if err == nil {
				done(restoration.Era)
				return
			}
			slog.Warn("cannot yet report this host's jobs to a restored cluster", "error", err)
			clock.Sleep(ctx, 10*retryPause)
		}
	})
}

func (r *Runner) witnessAll(ctx context.Context) error {
	stored, err := loadStates()
	for _, states := range stored {
		for _, state := range states {
			err = errors.Join(err, r.catalog.Witness(ctx, state.Job, state.Resident()))
		}
	}
	return err
}
