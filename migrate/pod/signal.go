package pod

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"lull/migrate/podinit"
	"lull/model"
)

// An Audience says whom a signal is for.
type Audience struct {
	// First is set for the pod that runs the script.
	First      bool
	ScriptOnly bool
}

// Signal sends a signal to those of the job's processes that it is meant for.
func (p Pod) Signal(signal syscall.Signal, to Audience) error {
	members, err := settled(p.members, signal)
	for _, m := range to.choose(members, signal) {
		_ = syscall.Kill(m.pid, signal) // it may have just ended
	}
	return err
}

func (p Pod) members() ([]member, error) {
	pids, err := p.Processes()
	return readMembers(pids), err
}

func readMembers(pids []int) (members []member) {
	for _, pid := range pids {
		m, err := readMember(pid)
		if err == nil {
			m.worked, err = cpuTimeOf(pid)
		}
		if err == nil { // it may have just ended
			members = append(members, m)
		}
	}
	return members
}

func cpuTimeOf(pid int) (time.Duration, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)), err
}

const (
	settleTries, settlePause = 50, 10 * time.Millisecond
	// execWork is more CPU time than a shell's child takes to reach its exec.
	execWork = 50 * time.Millisecond
)

// settled leaves out the commands that shells are starting. Until its exec, a child shows the traps of
// its shell, and would take a signal in the shell's place only to drop it. A subshell with a trap of its
// own looks the same, until it sleeps or has done some work, and so is given a moment for that.
func settled(read func() ([]member, error), signal syscall.Signal) ([]member, error) {
	members, err := read()
	first := starting(members, signal)
	last := first
	for range settleTries {
		if err != nil || !slices.ContainsFunc(members, func(m member) bool { return first[m.pid] && last[m.pid] }) {
			break
		}
		time.Sleep(settlePause)
		members, err = read()
		last = starting(members, signal)
	}
	return slices.DeleteFunc(members, func(m member) bool { return last[m.pid] }), err
}

func starting(members []member, signal syscall.Signal) map[int]bool {
	traps, found := map[int]uint64{}, map[int]bool{}
	for _, m := range members {
		if m.isShell() && m.expects(signal) {
			traps[m.pid] = m.caught
		}
	}
	for _, m := range members {
		// Bash changes its handlers once it has forked. Within an exec, the new program shows the old ones.
		if inherited, trapped := traps[m.parent]; trapped && (m.isShell() || m.caught == inherited) {
			found[m.pid] = m.expects(signal) && m.busy && m.worked < execWork
		}
	}
	return found
}

// A member is a process of a pod.
type member struct {
	// pid and parent are as the host knows them, and inner as the pod does.
	pid, parent, inner int
	program            string
	// caught and blocked have a bit for each signal.
	caught, blocked uint64
	// busy is set unless it sleeps, or has been stopped.
	busy bool
	// worked is its CPU time, which only readMembers fills in.
	worked time.Duration
}

func readMember(pid int) (member, error) {
	m := member{pid: pid}
	program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	// That link is gone if the main thread has ended before the others.
	if err == nil {
		m.program = filepath.Base(strings.TrimSuffix(program, " (deleted)"))
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(status)) {
		fields := strings.Fields(line)
		switch last := fields[len(fields)-1]; fields[0] {
		case "State:":
			m.busy = fields[1] == "R" || fields[1] == "D"
		case "PPid:":
			m.parent, _ = strconv.Atoi(last)
		case "NSpid:":
			m.inner, _ = strconv.Atoi(last)
		case "SigCgt:":
			m.caught, _ = strconv.ParseUint(last, 16, 64)
		case "SigBlk:":
			m.blocked, _ = strconv.ParseUint(last, 16, 64)
		}
	}
	return m, err
}

// isLauncher is true of programs that would pass a signal on, so that a rank got it twice, or end
// the ranks for it.
func (m member) isLauncher() bool {
	name, _, _ := strings.Cut(m.program, ".")
	return m.inner == 1 || slices.Contains([]string{
		filepath.Base(podinit.ProgramPath), filepath.Base(model.WorkerPath), "timeout",
		"mpirun", "mpiexec", "prte", "prterun", "prted", "orterun", "orted", "hydra_pmi_proxy", "pvmd", "pvmd3", "pvmgs",
	}, name)
}

func (m member) isShell() bool {
	return slices.Contains([]string{"sh", "dash", "bash", "ksh", "ksh93", "mksh", "zsh", "csh", "bsd-csh", "tcsh"}, m.program)
}

// expects takes a blocked signal for one that is read with sigwait or signalfd. Every shell catches SIGINT.
func (m member) expects(signal syscall.Signal) bool {
	bit := uint64(1) << (signal - 1)
	if m.isShell() {
		return m.caught&bit != 0 && signal != syscall.SIGINT
	}
	return (m.caught|m.blocked)&bit != 0
}

// choose gives the processes that expect the signal, since the script or a tee that died of it would
// take the job along. It passes over a shell with such a process beneath it: that trap may pass the
// signal on, and bash catches every fatal signal, and then dies, if it has a trap on EXIT.
func (a Audience) choose(members []member, signal syscall.Signal) []member {
	if a.ScriptOnly {
		return scriptOf(members)
	}
	parents, above := map[int]int{}, map[int]bool{}
	for _, m := range members {
		parents[m.pid] = m.parent
	}
	members = slices.DeleteFunc(members, member.isLauncher)
	expecting := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !m.expects(signal) })
	if len(expecting) == 0 && a.First {
		return members // so that it has its usual effect
	}
	for _, m := range expecting {
		for pid := m.parent; pid != 0 && !above[pid]; pid = parents[pid] {
			above[pid] = true
		}
	}
	return slices.DeleteFunc(expecting, func(m member) bool { return m.isShell() && above[m.pid] })
}

// scriptOf finds init's first child but for PVM's daemon. Ids that have wrapped round begin again above it.
func scriptOf(members []member) []member {
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.inner, b.inner) })
	for _, m := range members {
		if m.parent == members[0].pid && !strings.HasPrefix(m.program, "pvmd") {
			return []member{m}
		}
	}
	return nil
}
