package pod

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"lull/migrate/podinit"
	"lull/model"
)

const maxExitBytes, maxLastWords = 8 << 10, 400

// AwaitExit returns when the job's command has ended, or with ErrGone when the pod's init has.
func (p Pod) AwaitExit(ctx context.Context) (podinit.Exit, error) {
	pid, err := p.Init()
	if err != nil {
		return podinit.Exit{}, err
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return podinit.Exit{}, goneIfMissing(err)
	}
	defer unix.Close(process)
	renames, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return podinit.Exit{}, err
	}
	defer unix.Close(renames)
	if _, err := unix.InotifyAddWatch(renames, Inside(pid, podinit.StatusDir), unix.IN_MOVED_TO); err != nil {
		return podinit.Exit{}, goneIfMissing(err)
	}
	cancelled, cancel, err := os.Pipe()
	if err != nil {
		return podinit.Exit{}, err
	}
	defer cancelled.Close()
	defer cancel.Close()
	defer context.AfterFunc(ctx, func() { cancel.Close() })()

	for ctx.Err() == nil {
		if exit, err := readExit(pid); err == nil {
			return exit, nil
		}
		waits := []unix.PollFd{
			{Fd: int32(process), Events: unix.POLLIN},
			{Fd: int32(renames), Events: unix.POLLIN},
			{Fd: int32(cancelled.Fd()), Events: unix.POLLIN},
		}
		if _, err := unix.Poll(waits, -1); err != nil && !errors.Is(err, unix.EINTR) {
			return podinit.Exit{}, err
		}
		if waits[0].Revents != 0 {
			return podinit.Exit{}, ErrGone
		}
		_, _ = unix.Read(renames, make([]byte, 4096)) // only to clear it
	}
	return podinit.Exit{}, ctx.Err()
}

// Inside gives the host's path to a file in the pod of the given process.
func Inside(pid int, path string) string { return fmt.Sprintf("/proc/%d/root%s", pid, path) }

// InitProgram reads the program that the pod of the given init was built with.
func InitProgram(pid int) ([]byte, error) {
	program, err := openBuilt(pid, podinit.ProgramPath)
	if err != nil {
		return nil, fmt.Errorf("cannot read the pod's init: %w", err)
	}
	defer program.Close()
	return io.ReadAll(program)
}

// openBuilt opens what BuildRoot made for the pod of the given init. It follows no link, and crosses no mount.
func openBuilt(pid int, path string) (*os.File, error) {
	root, err := os.OpenFile(Inside(pid, "/"), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV}
	fd, err := unix.Openat2(int(root.Fd()), path, &how)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func readExit(pid int) (exit podinit.Exit, err error) {
	text, err := readStatusFile(pid, podinit.ExitPath)
	if err == nil {
		err = json.Unmarshal(text, &exit)
	}
	if err == nil && exit.Status != 0 && exit.Problem == "" {
		words, _ := readStatusFile(pid, model.LastWordsPath) // only a farm's worker leaves any
		exit.Problem = model.Printable(string(words[:min(len(words), maxLastWords)]))
	}
	return exit, err
}

// readStatusFile is wary, because the job can put a link, a pipe or a huge file there.
func readStatusFile(pid int, path string) ([]byte, error) {
	fd, err := unix.Open(Inside(pid, path), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	text := make([]byte, maxExitBytes)
	n, err := unix.Read(fd, text)
	return text[:max(n, 0)], err
}

func goneIfMissing(err error) error {
	if ignoreGone(err) == nil {
		return ErrGone
	}
	return err
}
