package pod

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"lull/migrate/podinit"
)

// Boot builds a pod around the calling process, and replaces that with the pod's init. The caller
// is process 1 of a new PID namespace, in a new mount namespace. Boot returns only on failure.
func Boot(spec Spec, program string, local netip.Addr) error {
	// A program inherits the namespaces, priority and no_new_privs of the thread that starts it.
	runtime.LockOSThread()
	if err := EnterStage(); err != nil {
		return err
	}
	namespaces, err := NewNamespaces(spec, local)
	if err != nil {
		return err
	}
	for _, step := range []func() error{
		namespaces.Enter,
		func() error { return BuildRoot(spec, program) },
		func() error { return mountOwnFileSystems(spec) },
		func() error { return mountView(spec) },
		pivot,
		reopenStreams,
		giveWayToTheDesk,
		func() error { return dropPrivileges(spec) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	var env []string
	if spec.Masked {
		env = []string{"GODEBUG=cpu.all=off"} // init moves with the job, and Go too picks its code at the start
	}
	return syscall.Exec(podinit.ProgramPath, []string{"lull-pod", "init"}, env)
}

func pivot() error {
	if err := os.Chdir(Root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("cannot enter the pod's root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("cannot leave the host's root: %w", err)
	}
	return os.Chdir("/")
}

// reopenStreams leaves no standard stream that leads outside the pod, since CRIU could not save one.
func reopenStreams() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	for stream := range 3 {
		err = errors.Join(err, unix.Dup3(int(null.Fd()), stream, 0))
	}
	return err
}

// giveWayToTheDesk works without cgroup controllers too, unlike the slice's weights.
func giveWayToTheDesk() error {
	return errors.Join(
		unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0),
		os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0),
	)
}

func dropPrivileges(spec Spec) error {
	uid, gid := int(spec.Owner.UID), int(spec.Owner.GID)
	if _, err := unix.Setsid(); err != nil {
		return err
	}
	var none [2]unix.CapUserData
	return errors.Join(
		syscall.Setgroups(groupIDs(spec.Owner)),
		syscall.Setresgid(gid, gid, gid),
		syscall.Setresuid(uid, uid, uid),
		// A change of user leaves the inheritable capabilities, and for root all of them.
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	)
}
