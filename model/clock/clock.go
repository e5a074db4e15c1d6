// Package clock has the wait that every loop needs, and that the standard library lacks.
package clock

import (
	"context"
	"time"
)

// Sleep waits for that long, or until ctx ends. It reports whether ctx is still live.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
