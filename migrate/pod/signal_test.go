package pod

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lull/model"
)

func TestSignalsHaveTheKernelsNumbers(t *testing.T) {
	for number := 1; number < 32; number++ {
		if name := unix.SignalName(syscall.Signal(number)); model.SignalNumber(name[3:]) != number {
			t.Errorf("%s is %d, not %d", name, number, model.SignalNumber(name[3:]))
		}
	}
}

func TestWhoGetsASignal(t *testing.T) {
	const all, usr1 = ^uint64(0), 1 << (syscall.SIGUSR1 - 1)
	// Init, PVM, the script, mpirun with its rsh and one rank, and tee.
	pod := func(script, rank member) []member {
		return []member{
			{pid: 1, inner: 1, program: "lull-pod", caught: all},
			{pid: 7, inner: 8, parent: 1, program: "pvmd", caught: all},
			{pid: 2, inner: 9, parent: 1, program: "bash", caught: script.caught},
			{pid: 3, inner: 10, parent: 2, program: "prte", caught: all},
			{pid: 4, inner: 11, parent: 3, program: "lull-pod", caught: all},
			{pid: 5, inner: 12, parent: 3, program: "model", caught: rank.caught, blocked: rank.blocked},
			{pid: 6, inner: 13, parent: 2, program: "tee"},
		}
	}
	first, heeding := Audience{First: true}, member{caught: all}
	for name, c := range map[string]struct {
		to           Audience
		script, rank member
		signal       syscall.Signal
		want         []int
	}{
		"a rank with a handler":        {first, member{}, heeding, syscall.SIGUSR1, []int{5}},
		"a rank that waits for it":     {first, member{}, member{blocked: usr1}, syscall.SIGUSR1, []int{5}},
		"a trap above such a rank":     {first, heeding, heeding, syscall.SIGUSR1, []int{5}},
		"only a trap":                  {first, heeding, member{}, syscall.SIGUSR1, []int{2}},
		"a handler for another signal": {first, member{}, member{caught: usr1}, syscall.SIGTERM, []int{2, 5, 6}},
		"a shell's own SIGINT":         {first, heeding, member{}, syscall.SIGINT, []int{2, 5, 6}},
		"no handler in another pod":    {Audience{}, member{}, member{}, syscall.SIGUSR1, nil},
		"the script alone":             {Audience{First: true, ScriptOnly: true}, member{}, heeding, syscall.SIGUSR1, []int{2}},
	} {
		var got []int
		for _, m := range c.to.choose(pod(c.script, c.rank), c.signal) {
			got = append(got, m.pid)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAProcessShowsWhatItExpects(t *testing.T) {
	signal.Ignore(syscall.SIGUSR2)
	defer signal.Reset(syscall.SIGUSR2)
	m, err := readMember(os.Getpid())
	got := fmt.Sprint(err, m.parent, m.inner, m.program, m.caught>>(syscall.SIGUSR1-1)&1, m.caught>>(syscall.SIGUSR2-1)&1)
	if want := fmt.Sprint(nil, os.Getppid(), os.Getpid(), "pod.test", 1, 0); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAShellGetsItsSignalThoughItIsStartingACommand(t *testing.T) {
	const hup = 1 << (syscall.SIGHUP - 1)
	shell := member{pid: 2, inner: 2, parent: 1, program: "dash", caught: hup}
	forked := member{pid: 3, inner: 3, parent: 2, program: "dash", caught: hup, busy: true}
	for name, c := range map[string]struct {
		child func(reading int) member
		want  int
	}{
		"until its exec": {func(reading int) member {
			return []member{forked, {pid: 3, inner: 3, parent: 2, program: "sleep"}}[min(reading/2, 1)]
		}, 2},
		"one after another":    {func(reading int) member { next := forked; next.pid += reading; return next }, 2},
		"one that gets no CPU": {func(int) member { return forked }, 2},
		"a busy subshell": {func(reading int) member {
			subshell := forked
			subshell.worked = time.Duration(reading) * settlePause
			return subshell
		}, 3},
		"a subshell that was only just woken": {func(reading int) member { woken := forked; woken.busy = reading == 0; return woken }, 3},
	} {
		reading := -1
		members, _ := settled(func() ([]member, error) { reading++; return []member{shell, c.child(reading)}, nil }, syscall.SIGHUP)
		if got := (Audience{First: true}).choose(members, syscall.SIGHUP); len(got) != 1 || got[0].pid != c.want {
			t.Errorf("%s: got %+v, want process %d", name, got, c.want)
		}
	}
}

func TestARealShellThatKeepsStartingCommandsIsAlwaysTheOneChosen(t *testing.T) {
	for _, program := range []string{"bash", "dash"} {
		shell := exec.CommandContext(t.Context(), program, "-c", "trap : HUP TERM; echo; while :; do /bin/true; done")
		out, err := shell.StdoutPipe()
		if err := cmp.Or(err, shell.Start()); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = shell.Wait() })
		if _, err := out.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		pid := shell.Process.Pid
		family := func() ([]member, error) {
			children, err := readIDs(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
			return readMembers(append(children, pid)), err
		}
		// Bash blocks SIGTERM while it forks.
		for _, sent := range slices.Repeat([]syscall.Signal{syscall.SIGHUP, syscall.SIGTERM}, 50) {
			members, err := settled(family, sent)
			if got := (Audience{First: true}).choose(members, sent); err != nil || len(got) != 1 || got[0].pid != pid {
				t.Fatalf("%s is process %d, but %q is for %+v (%v)", program, pid, sent, got, err)
			}
		}
		_ = shell.Process.Kill()
	}
}
