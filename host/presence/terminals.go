package presence

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"lull/model/clock"
)

const terminalInterval = time.Second

// A terminalWatch notices typing by terminals' access times, which move when a program reads
// input, at most once in 8 seconds. They follow the wall clock, so only a change means anything.
type terminalWatch struct {
	machine
	people atomic.Pointer[[]session]
	// arrived ends the wait while no one is logged in. It has room for one.
	arrived chan struct{}
	// accessed is the last sweep's access times, by device number.
	accessed map[uint64]unix.Timespec
}

// follow may be called while watch runs.
func (w *terminalWatch) follow(sessions roster) {
	people := slices.DeleteFunc(slices.Clone([]session(sessions)), func(s session) bool { return !s.isPerson() })
	w.people.Store(&people)
	if len(people) > 0 {
		select {
		case w.arrived <- struct{}{}:
		default:
		}
	}
}

func (w *terminalWatch) watch(ctx context.Context, report func(observation)) {
	for clock.Sleep(ctx, terminalInterval) {
		for _, id := range w.sweep() {
			report(id)
		}
		// With no one to watch, a tick each second would be a good part of an idle agent's work.
		if w.accessed == nil {
			select {
			case <-w.arrived:
			case <-ctx.Done():
			}
		}
	}
}

// sweep returns the sessions with a terminal that was opened or read since the last sweep. It
// looks through their processes only when there is such a terminal.
func (w *terminalWatch) sweep() (active []activity) {
	people, earlier := w.people.Load(), w.accessed
	if people == nil || len(*people) == 0 {
		w.accessed = nil
		return nil
	}
	w.accessed = w.accessTimes(*people)
	used := map[uint64]bool{}
	for device, at := range w.accessed {
		if earlier != nil && earlier[device] != at {
			used[device] = true
		}
	}
	for _, s := range *people {
		if len(used) > 0 && slices.ContainsFunc(w.terminalsOf(s), func(device uint64) bool { return used[device] }) {
			active = append(active, activity(s.id))
		}
	}
	return active
}

// accessTimes covers every pseudo-terminal, and the consoles that people are logged in on.
func (m machine) accessTimes(people []session) map[uint64]unix.Timespec {
	paths, _ := filepath.Glob(filepath.Join(m.dev, "pts", "[0-9]*"))
	for _, s := range people {
		if s.tty != "" {
			paths = append(paths, filepath.Join(m.dev, s.tty))
		}
	}
	times := map[uint64]unix.Timespec{}
	for _, path := range paths {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) == nil {
			times[stat.Rdev] = stat.Atim
		}
	}
	return times
}

// terminalsOf returns a session's own terminal and those of its processes. logind does not learn
// of an ssh session's, which sshd opens after the login. Whatever ends meanwhile is left out.
func (m machine) terminalsOf(s session) (devices []uint64) {
	var stat unix.Stat_t
	if s.tty != "" && unix.Stat(filepath.Join(m.dev, s.tty), &stat) == nil {
		devices = append(devices, stat.Rdev)
	}
	if s.scope == "" {
		return devices
	}
	for _, pid := range processesIn(filepath.Join(m.userSlice(), "user-"+s.uid+".slice", s.scope)) {
		if process, err := procfs.NewProc(pid); err == nil {
			if stat, err := process.Stat(); err == nil {
				devices = append(devices, uint64(uint32(stat.TTY)))
			}
		}
	}
	return devices
}

// processesIn lists a cgroup and those beneath it.
func processesIn(cgroup string) (pids []int) {
	_ = filepath.WalkDir(cgroup, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "cgroup.procs" {
			list, _ := os.ReadFile(path)
			for field := range strings.FieldsSeq(string(list)) {
				if pid, err := strconv.Atoi(field); err == nil {
					pids = append(pids, pid)
				}
			}
		}
		return nil
	})
	return pids
}
