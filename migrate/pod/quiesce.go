package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A delayed acknowledgement takes 40 ms. Data that is out for longer has no one to answer it.
const drainTime = 100 * time.Millisecond

// Drain waits a moment for a frozen pod's packets to be acknowledged. One that is not would be
// resent at ever longer intervals, and the job would go on only at the next of them.
func (p Pod) Drain(ctx context.Context) {
	pid, err := p.Init()
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	_ = Await(ctx, "the wire to drain", func() (bool, error) {
		sockets, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", pid))
		for line := range strings.Lines(string(sockets)) {
			const timerField, retransmitTimer = 5, "01:"
			if fields := strings.Fields(line); len(fields) > timerField && strings.HasPrefix(fields[timerField], retransmitTimer) {
				return false, nil
			}
		}
		return true, err
	})
}

// Flush writes out what a frozen pod has written to its open files. An NFS client holds that
// back, and until it is out no other host sees it.
func (p Pod) Flush(ctx context.Context) error {
	pids, err := p.Processes()
	if err != nil {
		return err
	}
	flushed := make(chan error, 1)
	go func() { // a dead file server blocks fsync for good
		var err error
		for _, pid := range pids {
			err = errors.Join(err, flushFiles(pid))
		}
		flushed <- err
	}()
	select {
	case err := <-flushed:
		return err
	case <-ctx.Done():
		return fmt.Errorf("gave up waiting for the file server: %w", context.Cause(ctx))
	}
}

// flushFiles syncs the process's own descriptors, since under root_squash root could not open the files.
func flushFiles(pid int) error {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return ignoreGone(err)
	}
	defer unix.Close(process)
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return ignoreGone(err)
	}
	numbers, err := proc.FileDescriptors()
	if err != nil {
		return ignoreGone(err)
	}
	for _, number := range numbers {
		link := fmt.Sprintf("/proc/%d/fd/%d", pid, number)
		path, _ := os.Readlink(link)
		// The link's own mode tells how the file was opened.
		if info, err := os.Lstat(link); err != nil || info.Mode()&0o200 == 0 || !strings.HasPrefix(path, "/") {
			continue
		}
		fd, err := unix.PidfdGetfd(process, int(number), 0)
		if err == nil {
			err = unix.Fdatasync(fd)
			unix.Close(fd)
		}
		// Devices and pipes have nothing to sync.
		if err = ignoreGone(err); err != nil && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("cannot flush %s: %w", path, err)
		}
	}
	return nil
}

func ignoreGone(err error) error {
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EBADF) {
		return nil
	}
	return err
}
