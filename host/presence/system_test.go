//go:build system

package presence

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"lull/model"
)

const free = ""

func quickLogout() Config {
	return Config{IdleAfter: time.Hour, IdleAfterLogout: 50 * time.Millisecond}
}

// watchFreeHost returns once the watcher has said that the host is free.
func watchFreeHost(t *testing.T, m machine, cfg Config, sessions ...session) (*fakeLogind, <-chan Status) {
	startBus(t, m)
	logind := startLogind(t, m, sessions...)
	changes := statuses(t, m, cfg)
	expect(t, changes, free)
	next(t, logind.asked)
	return logind, changes
}

func TestLoginAndLogout(t *testing.T) {
	m := emptyMachine(t)
	logind, changes := watchFreeHost(t, m, quickLogout())
	expectCheck(t, m.checkLogind(t.Context()), model.CheckPassed)
	logind.login(desktop())
	expect(t, changes, "student is active on seat0")
	logind.logout(desktop())
	expect(t, changes, "student has logged out")
	expect(t, changes, free)

	logind.announce(ssh()) // with no record to peek at
	expect(t, changes, "modeller is active over the network")
	logind.set(ssh().inState("closing"))
	expect(t, changes, "modeller has logged out")
	expect(t, changes, free)
}

func TestLoginIsSeenWhileLogindIsBusy(t *testing.T) {
	logind, changes := watchFreeHost(t, emptyMachine(t), quickLogout())
	logind.busy.Lock()
	logind.login(ssh().ofClass("background"))
	next(t, logind.asked)
	logind.login(desktop())
	expect(t, changes, "student is active")

	// The listing that was under way lacks the student, and must not log them out.
	logind.busy.Unlock()
	next(t, logind.asked)
	next(t, logind.asked)
	if len(changes) > 0 {
		t.Fatalf("the status changed to %+v", <-changes)
	}
}

func TestIdleHintGoingFalseIsSeenWhileLogindIsBusy(t *testing.T) {
	cfg := Config{IdleAfter: monotonicNow() / 2}
	logind, changes := watchFreeHost(t, emptyMachine(t), cfg, desktop().hinting(true, time.Microsecond))
	logind.busy.Lock()
	logind.setHint(desktop(), false)
	expect(t, changes, "student is active")
	logind.busy.Unlock()
	expect(t, changes, "after their desktop reports that it is idle")
}

func TestLoginWhileLogindRestarts(t *testing.T) {
	m := emptyMachine(t)
	logind, changes := watchFreeHost(t, m, quickLogout())
	must(t, logind.bus.Close())
	expect(t, changes, "cannot tell who is logged in")
	startLogind(t, m, desktop())
	expect(t, changes, "student is active")
}

func TestBusRestarts(t *testing.T) {
	m := emptyMachine(t)
	stopBus := startBus(t, m)
	startLogind(t, m)
	changes := statuses(t, m, quickLogout())
	expect(t, changes, free)
	stopBus()
	expect(t, changes, "cannot tell who is logged in")
	startBus(t, m)
	logind := startLogind(t, m)
	expect(t, changes, free)
	logind.login(ssh())
	expect(t, changes, "modeller is active")
}

func TestLogindHangs(t *testing.T) {
	m := emptyMachine(t)
	m.callTimeout = time.Second
	logind, changes := watchFreeHost(t, m, quickLogout())
	logind.busy.Lock()
	logind.login(desktop().ofClass("greeter"))
	expect(t, changes, "cannot tell who is logged in")
	logind.busy.Unlock()
	expect(t, changes, free)
}

func TestKeyAtTheGreeter(t *testing.T) {
	m := emptyMachine(t)
	keys := keyboard().plug(t, m, "event3")
	_, changes := watchFreeHost(t, m, quickLogout(), desktop().ofClass("greeter"))
	send(t, keys, unix.EV_KEY, 1)
	expect(t, changes, "someone is at the keyboard or mouse")
	expect(t, changes, free)
}

func TestSimulationInARealCgroup(t *testing.T) {
	mounts, err := procfs.GetMounts()
	must(t, err)
	i := slices.IndexFunc(mounts, func(mount *procfs.MountInfo) bool { return mount.FSType == "cgroup2" })
	if i < 0 {
		t.Fatal("cgroup v2 is not mounted")
	}
	m := emptyMachine(t)
	m.cgroups, err = os.MkdirTemp(mounts[i].MountPoint, "lull-presence-test")
	must(t, err)
	slice := m.userSlice() + "/user-1001.slice"
	must(t, os.MkdirAll(slice, 0o755))
	t.Cleanup(func() { _, _, _ = os.Remove(slice), os.Remove(m.userSlice()), os.Remove(m.cgroups) })
	cgroup, err := os.Open(slice)
	must(t, err)
	defer cgroup.Close()

	_, changes := watchFreeHost(t, m, quickLogout(), desktop().inState("closing"))
	// At a high priority these get their half of a core even on a busy machine.
	for range 2 {
		simulation := exec.Command("nice", "-n", "-10", "sh", "-c", "while :; do :; done")
		simulation.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
		must(t, simulation.Start())
		t.Cleanup(func() { _, _ = simulation.Process.Kill(), simulation.Wait() })
	}
	expect(t, changes, "student's programs put a load on the CPU")
}
