package podinit

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"lull/migrate/podinit/step"
)

const (
	ledgerPath = StatusDir + "/steps"
	ledgerPoll = 20 * time.Millisecond
	// The byte at turnOffset is locked by the step that is next, and each later one by the step that holds a core.
	turnOffset = 0
)

// A ledger shares the job's cores between steps, and numbers them by its length. It works by
// locks, which end with their holder and move with it.
type ledger struct{ *os.File }

// admit waits until the step has room. Its cores are held until the ledger is closed.
func (l ledger) admit(s step.Step, cores []int) ([]step.Task, error) {
	if s.Cores > 0 {
		if err := l.lock(unix.F_OFD_SETLKW, unix.F_WRLCK, turnOffset); err != nil {
			return nil, err
		}
		defer l.lock(unix.F_OFD_SETLK, unix.F_UNLCK, turnOffset) //nolint:errcheck // it is held
	}
	if _, err := l.Write([]byte{0}); err != nil {
		return nil, err
	}
	length, err := l.Seek(0, unix.SEEK_CUR)
	if err != nil || s.Cores == 0 {
		return s.Place(int(length-1), cores), err
	}
	for ; ; time.Sleep(ledgerPoll) {
		free, err := l.freeCores(cores)
		if err != nil {
			return nil, err
		}
		counts := make([]int, len(free))
		for pod := range free {
			counts[pod] = len(free[pod])
		}
		tasks := s.Place(int(length-1), counts)
		for _, task := range tasks {
			for _, offset := range free[task.Pod][:s.Cores] {
				err = errors.Join(err, l.lock(unix.F_OFD_SETLK, unix.F_WRLCK, offset))
			}
			free[task.Pod] = free[task.Pod][s.Cores:]
		}
		if tasks != nil {
			return tasks, err
		}
	}
}

// freeCores gives the offsets of those in each pod.
func (l ledger) freeCores(cores []int) ([][]int64, error) {
	free, offset := make([][]int64, len(cores)), int64(turnOffset)
	for pod, count := range cores {
		for range count {
			offset++
			holder := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
			if err := unix.FcntlFlock(l.Fd(), unix.F_OFD_GETLK, &holder); err != nil {
				return nil, fmt.Errorf("cannot find the job's free cores: %w", err)
			}
			if holder.Type == unix.F_UNLCK {
				free[pod] = append(free[pod], offset)
			}
		}
	}
	return free, nil
}

func (l ledger) lock(command int, kind int16, offset int64) error {
	for {
		if err := unix.FcntlFlock(l.Fd(), command, &unix.Flock_t{Type: kind, Start: offset, Len: 1}); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
