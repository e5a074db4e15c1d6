package lab

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const pollInterval = 50 * time.Millisecond

// A finalError tells Poll that waiting longer would not help.
type finalError struct{ error }

// Poll calls check until it succeeds. Past the limit it returns the last reason that check gave.
func Poll(ctx context.Context, limit time.Duration, check func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var reason error
	for {
		err := check(bounded)
		if err == nil || errors.As(err, new(finalError)) {
			return err
		}
		// A check that the deadline cut short says less than the one before it.
		if reason == nil || bounded.Err() == nil {
			reason = err
		}
		select {
		case <-time.After(pollInterval):
		case <-bounded.Done():
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("after %s, %w", limit, reason)
		}
	}
}
