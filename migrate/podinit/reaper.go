package podinit

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// A reaper collects every child of init, orphans included. It takes the place of os/exec,
// whose waits would race with it.
type reaper struct {
	mu      sync.Mutex
	awaited map[int]chan<- Exit
}

func reapChildren() *reaper {
	r := &reaper{awaited: map[int]chan<- Exit{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	go func() {
		for range ended {
			r.collect()
		}
	}()
	return r
}

func (r *reaper) collect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var wait syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &wait, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		exit := Exit{Status: wait.ExitStatus()}
		if wait.Signaled() {
			exit = Exit{Status: 128 + int(wait.Signal()), Signal: int(wait.Signal()), CoreDumped: wait.CoreDump()}
		}
		if ended, ok := r.awaited[pid]; ok {
			ended <- exit
			delete(r.awaited, pid)
		}
	}
}

// start runs a program in a session of its own. It gives its id, and a channel for its exit status.
func (r *reaper) start(path string, args, env []string, dir string, stdin, stdout, stderr *os.File) (int, <-chan Exit, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{
		Dir: dir, Env: env,
		Files: []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return 0, nil, err
	}
	ended := make(chan Exit, 1)
	r.awaited[pid] = ended
	return pid, ended, nil
}

// killGroup ends the process group of a program that start gave, unless that program has ended.
func (r *reaper) killGroup(pid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, running := r.awaited[pid]; running {
		_ = syscall.Kill(-pid, syscall.SIGKILL) // it is our own child
	}
}
