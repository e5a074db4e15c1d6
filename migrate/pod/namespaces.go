package pod

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"lull/migrate/overlay"
)

// Namespaces are those of a pod that are never saved, but made anew on each host. CRIU runs inside
// them, and so leaves them alone: as the job's owner, it could not restore them.
type Namespaces struct {
	overlay.Network
	uts, ipc *os.File
}

// NewNamespaces makes a part's namespaces, with its traffic blocked.
func NewNamespaces(spec Spec, local netip.Addr) (n Namespaces, err error) {
	err = OnOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC); err != nil {
			return fmt.Errorf("cannot make namespaces: %w", err)
		}
		n, err = openNamespaces("/proc/thread-self")
		return errors.Join(err, unix.Sethostname([]byte(overlay.HostName(spec.Part))), overlay.Tune())
	})
	if err == nil {
		err = n.Block()
	}
	if err == nil {
		err = n.Create(spec.Job, spec.Part, spec.Parts, local)
	}
	return n, err
}

// NamespacesOf opens the namespaces of a pod's process.
func NamespacesOf(pid int) (Namespaces, error) { return openNamespaces(fmt.Sprintf("/proc/%d", pid)) }

func openNamespaces(proc string) (n Namespaces, err error) {
	for name, file := range map[string]**os.File{"net": &n.Namespace, "uts": &n.uts, "ipc": &n.ipc} {
		if *file, err = os.Open(proc + "/ns/" + name); err != nil {
			return n, err
		}
	}
	return n, nil
}

// Enter moves the calling thread, which must be locked, into the namespaces.
func (n Namespaces) Enter() (err error) {
	for _, file := range []*os.File{n.Namespace, n.uts, n.ipc} {
		err = errors.Join(err, unix.Setns(int(file.Fd()), 0))
	}
	return err
}

// UsesSystemVIPC reports whether the IPC namespace holds anything, which a move would lose.
func (n Namespaces) UsesSystemVIPC() (uses bool, err error) {
	err = OnOwnThread(func() error {
		if err := n.Enter(); err != nil {
			return err
		}
		for _, kind := range []string{"shm", "sem", "msg"} {
			table, err := os.ReadFile("/proc/sysvipc/" + kind)
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
			uses = uses || strings.Count(string(table), "\n") > 1
		}
		return nil
	})
	return uses, err
}

// Clocks are the readings of the clocks that count from a host's boot. A restored pod's go on
// from where they stood, whatever the new host's uptime.
type Clocks struct {
	Monotonic time.Duration `json:"monotonic"`
	Boot      time.Duration `json:"boot"`
}

// ClocksOf reads the clocks as a process sees them.
func ClocksOf(pid int) (Clocks, error) {
	machine, err := machineClocks()
	if err != nil {
		return Clocks{}, err
	}
	offsets, err := clockOffsets(pid)
	return Clocks{machine.Monotonic + offsets.Monotonic, machine.Boot + offsets.Boot}, err
}

// NewTimeNamespace mounts at path a time namespace whose clocks now read as given.
func NewTimeNamespace(path string, clocks Clocks) error {
	machine, err := machineClocks()
	if err != nil {
		return err
	}
	offset := func(d time.Duration) string {
		t := unix.NsecToTimespec(int64(d))
		return fmt.Sprintf("%d %d\n", t.Sec, t.Nsec)
	}
	offsets := "monotonic " + offset(clocks.Monotonic-machine.Monotonic) + "boottime " + offset(clocks.Boot-machine.Boot)
	return OnOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWTIME); err != nil {
			return fmt.Errorf("cannot make a time namespace: %w", err)
		}
		thread := fmt.Sprintf("/proc/%d/", unix.Gettid())
		return errors.Join(
			os.WriteFile(thread+"timens_offsets", []byte(offsets), 0),
			os.WriteFile(path, nil, 0o444),
			unix.Mount(thread+"ns/time_for_children", path, "", unix.MS_BIND, ""),
		)
	})
}

// machineClocks reads the clocks that all offsets count from.
func machineClocks() (Clocks, error) {
	own, err := clockOffsets(os.Getpid())
	var monotonic, boot unix.Timespec
	err = errors.Join(err, unix.ClockGettime(unix.CLOCK_MONOTONIC, &monotonic), unix.ClockGettime(unix.CLOCK_BOOTTIME, &boot))
	return Clocks{time.Duration(monotonic.Nano()) - own.Monotonic, time.Duration(boot.Nano()) - own.Boot}, err
}

func clockOffsets(pid int) (Clocks, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/timens_offsets", pid))
	if err != nil {
		return Clocks{}, err
	}
	var name string
	var monotonic, boot unix.Timespec
	_, err = fmt.Sscan(string(text), &name, &monotonic.Sec, &monotonic.Nsec, &name, &boot.Sec, &boot.Nsec)
	return Clocks{time.Duration(monotonic.Nano()), time.Duration(boot.Nano())}, err
}
