package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"lull/api"
	"lull/model"
)

const shell = "/bin/sh"

// A launcher starts tasks, and ends what they leave running.
type launcher struct {
	// env is what all tasks have, and mark the entry in it that no other worker's have.
	env  []string
	mark string
	path []string
	null int
	// orphans is the file that lists the children of the pod's init.
	orphans, self string
}

func newLauncher(farm, worker model.JobID, socket string) (*launcher, error) {
	l := &launcher{
		mark: api.WorkerSocketVariable + "=" + socket, path: searchPath(),
		orphans: fmt.Sprintf("/proc/%d/task/%[1]d/children", os.Getppid()), self: strconv.Itoa(os.Getpid()),
	}
	own := []string{"LULL_JOB_ID", "LULL_WORKER_ID", "LULL_TASK_ID", "LULL_ATTEMPT", api.WorkerSocketVariable}
	l.env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(own, name) || !isShellName(name)
	})
	l.env = append(l.env, fmt.Sprintf("LULL_JOB_ID=%d", farm), fmt.Sprintf("LULL_WORKER_ID=%d", worker), l.mark)
	l.env = slices.Grow(l.env, 2) // for a task's own
	var err error
	l.null, err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return l, err
}

func taskVariable(task int) string { return "LULL_TASK_ID=" + strconv.Itoa(task) }

func (l *launcher) start(grant model.Grant, repeatable bool) (*run, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	defer unix.Close(pipe[1])
	env := append(l.env, taskVariable(grant.Task))
	if repeatable {
		env = append(env, "LULL_ATTEMPT="+strconv.Itoa(grant.Attempt))
	}
	attributes := &syscall.ProcAttr{
		Env: env, Files: []uintptr{uintptr(l.null), uintptr(pipe[1]), uintptr(pipe[1])}, Sys: &syscall.SysProcAttr{Setpgid: true},
	}
	r := &run{task: grant.Task, pipe: pipe[0]}
	var err error
	if program, args := plainCommand(grant.Command, l.path); program != "" {
		// Nothing has run if this fails, and the shell knows what to do or say then.
		r.pid, err = syscall.ForkExec(program, args, attributes)
		r.direct = err == nil
	}
	if !r.direct {
		r.pid, err = syscall.ForkExec(shell, []string{shell, "-c", grant.Command}, attributes)
	}
	if err != nil {
		r.closePipe()
		return nil, err
	}
	return r, nil
}
