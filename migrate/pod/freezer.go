package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// FreezeAll freezes every job's pod on this host.
func FreezeAll() error {
	var errs error
	for _, p := range All() {
		if err := p.Freeze(); err != nil && !errors.Is(err, os.ErrNotExist) {
			errs = errors.Join(errs, fmt.Errorf("cannot freeze %s: %w", p, err))
		}
	}
	return errs
}

// Freeze takes the CPU from the pod. It leaves alone a pod that is being saved: CRIU has stopped
// its processes, and needs their cgroup thawed.
func (p Pod) Freeze() error {
	dir, err := os.Open(p.Dir())
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_SH|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil
	}
	return p.SetFrozen(true)
}

// SetFrozen freezes or thaws the pod, whatever else is going on.
func (p Pod) SetFrozen(frozen bool) error {
	value := "0"
	if frozen {
		value = "1"
	}
	return os.WriteFile(filepath.Join(p.Cgroup(), "cgroup.freeze"), []byte(value), 0)
}

// AwaitFrozen returns when the last process has stopped.
func (p Pod) AwaitFrozen(ctx context.Context) error {
	return Await(ctx, "its processes to freeze", func() (bool, error) {
		events, err := os.ReadFile(filepath.Join(p.Cgroup(), "cgroup.events"))
		return strings.Contains(string(events), "frozen 1"), err
	})
}

// IsStarting reports whether a frozen pod has a process that waits for its child's exec, as after
// vfork. CRIU cannot stop that one. It is the only kind that counts as frozen while in state D.
func (p Pod) IsStarting() bool {
	threads, _ := p.Threads() // a pod that has gone starts nothing
	return slices.ContainsFunc(threads, func(id int) bool {
		m, _ := readMember(id)
		return m.busy
	})
}

// LockForSaving waits for any earlier save to end, and keeps Freeze off until every copy of the
// file is closed.
func (p Pod) LockForSaving(ctx context.Context) (*os.File, error) {
	dir, err := os.Open(p.Dir())
	if err != nil {
		return nil, err
	}
	err = Await(ctx, "an earlier save to end", func() (bool, error) {
		err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if errors.Is(err, unix.EWOULDBLOCK) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// Await polls, often at first, until done says so or fails, or ctx ends.
func Await(ctx context.Context, what string, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(pause*5/4, 100*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", what, context.Cause(ctx))
		}
	}
}
