package pod

import (
	"errors"
	"fmt"
	"net/netip"
	"os"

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
		if err := overlay.Tune(); err != nil {
			return err
		}
		uplink, err := overlay.OpenUplink()
		if err != nil {
			return err
		}
		defer uplink.Close()
		n, err = openNamespaces("/proc/thread-self")
		return errors.Join(err, unix.Sethostname([]byte(overlay.HostName(spec.Part))))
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
