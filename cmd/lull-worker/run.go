package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lull/model"
)

// statusCannotRun is as a shell gives it.
const statusCannotRun = 126

// A run is a task that has begun. Its first process leads its group.
type run struct {
	task, pid int
	// direct is set if no shell was needed.
	direct bool
	// pipe is -1 once nothing can write to it.
	pipe   int
	output output
	// waits are served in turn.
	waits []*wait
	// listed is the one that the writer may know of.
	listed *wait
	// killAt is set once it has had TERM, and is in running time too.
	ran, killAt time.Duration
	reason      string
	dropped     bool
	exited      bool
	status      syscall.WaitStatus
}

// A result is kept until the writer has it.
type result struct {
	model.TaskResult
	// ownFile is set if no other run has output in its file.
	ownFile bool
}

func (r result) discard() {
	if r.ownFile {
		os.Remove(r.Output.File)
	}
}

func (r *run) signal(s syscall.Signal) {
	// The first process may have left its group, and there may be no one else in it.
	if err := syscall.Kill(-r.pid, s); err != nil && !r.exited {
		_ = syscall.Kill(r.pid, s) // it is our own child
	}
}

// read acts on what poll said of the pipe, and reports whether there was output.
func (r *run) read(events int16, buffer []byte) bool {
	if events&unix.POLLIN != 0 {
		n, err := unix.Read(r.pipe, buffer)
		r.output.write(buffer[:max(n, 0)])
		if n > 0 || errors.Is(err, unix.EINTR) {
			return true
		}
	}
	if events != 0 {
		r.closePipe()
	}
	return false
}

func (r *run) closePipe() {
	if r.pipe >= 0 {
		unix.Close(r.pipe)
		r.pipe = -1
	}
}

// drain takes no more than a pipe can hold, since a process that got away may write for ever.
func (r *run) drain(buffer []byte) {
	const largestPipe = 1 << 20
	for reads := 0; r.pipe >= 0 && reads <= largestPipe/len(buffer); {
		polled := []unix.PollFd{{Fd: int32(r.pipe), Events: unix.POLLIN}}
		if _, err := unix.Poll(polled, 0); errors.Is(err, unix.EINTR) {
			continue
		}
		if reads++; !r.read(polled[0].Revents, buffer) {
			break
		}
	}
	r.closePipe()
}

func (r *run) result() result {
	code := r.status.ExitStatus()
	if r.status.Signaled() {
		code = 128 + int(r.status.Signal())
		if r.direct && r.reason == "" {
			r.output.write(shellsRemark(r.status))
		}
	}
	output, err := r.output.close()
	if err != nil {
		r.reason = cmp.Or(r.reason, lostOutput(err))
	}
	return result{model.TaskResult{Task: r.task, ExitCode: code, Reason: r.reason, RunSeconds: r.ran.Seconds(), Output: output}, output.File != ""}
}

// shellsRemark is what a shell prints when a signal ends its command.
func shellsRemark(status syscall.WaitStatus) []byte {
	if status.Signal() == syscall.SIGINT || status.Signal() == syscall.SIGPIPE {
		return nil
	}
	text := status.Signal().String()
	if status.CoreDump() {
		text += " (core dumped)"
	}
	return fmt.Appendf(nil, "%s%s\n", strings.ToUpper(text[:1]), text[1:])
}
