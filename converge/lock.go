package converge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	lockLimit = 10 * time.Minute
	lockPause = 100 * time.Millisecond
)

// ErrBusy means that the wait for another run has ended in vain.
var ErrBusy = errors.New("cannot start: another run is under way")

// lock waits until no other run uses the directory. Closing the file unlocks it.
func lock(ctx context.Context, dir string, yield <-chan struct{}) (*os.File, error) {
	err := os.MkdirAll(dir, 0o700)
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_RDONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w; run this with sudo, or give --state-dir", err)
	}
	for limit := time.After(lockLimit); unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil; {
		select {
		case <-time.After(lockPause):
			continue
		case <-limit:
		case <-yield:
		case <-ctx.Done():
		}
		file.Close()
		return nil, fmt.Errorf("%w with %s; let it finish", ErrBusy, dir)
	}
	return file, nil
}

// AwaitEnd returns when no run uses the state directory, or ctx ends.
func AwaitEnd(ctx context.Context, dir string) {
	for err := ErrBusy; errors.Is(err, ErrBusy) && ctx.Err() == nil; {
		var held *os.File
		if held, err = lock(ctx, dir, nil); err == nil {
			held.Close()
		}
	}
}
