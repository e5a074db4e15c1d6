package podinit

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"lull/migrate/podinit/step"
)

const (
	coreLocksPath = StatusDir + "/steps"
	coresPoll     = 20 * time.Millisecond
	// One byte is locked to count, one by the step that is next, and each later one by the step that holds a core.
	countOffset, turnOffset = 0, 1
)

// coreLocks is a file by which steps share the job's cores, and are counted. Its locks end with
// their holder, and move with it.
type coreLocks struct{ *os.File }

// admit waits until the step has room. Its cores are held until the file is closed.
func (l coreLocks) admit(s step.Step, cores []int) ([]step.Task, error) {
	if s.Cores > 0 {
		if err := l.lock(unix.F_OFD_SETLKW, unix.F_WRLCK, turnOffset); err != nil {
			return nil, err
		}
		defer l.lock(unix.F_OFD_SETLK, unix.F_UNLCK, turnOffset) //nolint:errcheck // it is held
	}
	number, err := l.count()
	if err != nil || s.Cores == 0 {
		return s.Place(number, cores), err
	}
	for ; ; time.Sleep(coresPoll) {
		free, err := l.freeCores(cores)
		if err != nil {
			return nil, err
		}
		counts := make([]int, len(free))
		for pod := range free {
			counts[pod] = len(free[pod])
		}
		tasks := s.Place(number, counts)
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

// count gives the number of steps before this one.
func (l coreLocks) count() (int, error) {
	if err := l.lock(unix.F_OFD_SETLKW, unix.F_WRLCK, countOffset); err != nil {
		return 0, err
	}
	var stored [8]byte
	_, _ = l.ReadAt(stored[:], 0) // it is empty at first
	count := binary.BigEndian.Uint64(stored[:])
	_, err := l.WriteAt(binary.BigEndian.AppendUint64(nil, count+1), 0)
	return int(count), errors.Join(err, l.lock(unix.F_OFD_SETLK, unix.F_UNLCK, countOffset))
}

// freeCores gives the offsets of those in each pod.
func (l coreLocks) freeCores(cores []int) ([][]int64, error) {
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

func (l coreLocks) lock(command int, kind int16, offset int64) error {
	for {
		if err := unix.FcntlFlock(l.Fd(), command, &unix.Flock_t{Type: kind, Start: offset, Len: 1}); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
