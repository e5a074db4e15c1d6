package pod

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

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
