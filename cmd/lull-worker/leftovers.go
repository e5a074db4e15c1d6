package main

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// endLeftovers kills a run's group, and whatever left that but still has the run's environment.
// The worker does not adopt such processes, since CRIU restores another session's orphans only under init.
func (l *launcher) endLeftovers(r *run) {
	r.signal(syscall.SIGKILL)
	if r.exited && !l.initHasOrphans() {
		return
	}
	// One may start another before it is killed.
	const passes = 10
	killed := map[int]bool{}
	for range passes {
		before := len(killed)
		entries, _ := os.ReadDir("/proc") // a pod always has it
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil && !killed[pid] && l.belongsTo(r, entry.Name()) {
				killed[pid] = true
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
			}
		}
		if len(killed) == before {
			return
		}
	}
}

// initHasOrphans is asked after every task, so it is sparing of system calls.
func (l *launcher) initHasOrphans() bool {
	fd, err := unix.Open(l.orphans, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(fd)
	var text [32]byte
	n, _ := unix.Read(fd, text[:])
	children := bytes.TrimSpace(text[:max(n, 0)])
	return len(children) > 0 && string(children) != l.self
}

func (l *launcher) belongsTo(r *run, pid string) bool {
	text, _ := os.ReadFile("/proc/" + pid + "/environ") // it may have just ended
	env := strings.Split(string(text), "\x00")
	return slices.Contains(env, l.mark) && slices.Contains(env, taskVariable(r.task))
}
