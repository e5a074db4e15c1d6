package cluster

import (
	"context"
	"time"

	"lull/model/clock"
)

const (
	startTimeout = time.Minute
	pollEvery    = 100 * time.Millisecond
	// attempts allows for another server that is at the same step, and for an election.
	attempts = 3
)

// await repeats try until it succeeds, and returns its last error if that takes too long.
func await(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(startTimeout)
	for {
		err := try()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		if !clock.Sleep(ctx, pollEvery) {
			return ctx.Err()
		}
	}
}

func persist(try func() error) (err error) {
	for range attempts {
		if err = try(); err == nil {
			break
		}
	}
	return err
}
