package cluster

import (
	"context"
	"time"
)

const (
	startTimeout = time.Minute
	pollEvery    = 100 * time.Millisecond
	// attempts allows for another server that is at the same step, and for an election.
	attempts = 3
)

// rest reports whether the time has passed and ctx has not ended.
func rest(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

// await repeats try until it succeeds, and returns its last error if that takes too long.
func await(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(startTimeout)
	for {
		err := try()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		if !rest(ctx, pollEvery) {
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
