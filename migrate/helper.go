package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
)

// HelperCommand is the first argument with which the agent's program must call Help.
// Pods are built, connected and saved by such processes, because that takes a mount namespace of its own.
const HelperCommand = "pod-helper"

const (
	helpStart   = "start"
	helpRestore = "restore"
	helpSave    = "save"
	helpRelay   = "relay"

	// A helper writes why it failed to this descriptor: one line, and then any log.
	// A starting pod's init takes it over.
	failureFD = 3
	// A helper that saves keeps the pod's lock open here.
	lockFD = 4
)

// A task is what a helper reads from its standard input.
type task struct {
	Pod      pod.Pod
	Spec     pod.Spec
	Address  netip.Addr
	CPU      string
	CRIU     int
	MayThaw  bool
	ImageDir string
	Clocks   pod.Clocks
	// Ghosts are the deleted files that an earlier restore may have brought back and left.
	Ghosts   []string
	StandIns []pod.StandIn
}

// Help is the whole life of a helper process. It gives the exit status.
func Help(action string) int {
	failures := os.NewFile(failureFD, "failures")
	defer failures.Close()
	if action == helpSave {
		growDescriptorTable()
	}
	var t task
	err := json.NewDecoder(os.Stdin).Decode(&t)
	if err == nil {
		err = t.do(context.Background(), action, func() { failures.Close() })
	}
	if err == nil {
		return 0
	}
	fmt.Fprint(failures, err)
	if failure, ok := errors.AsType[*checkpoint.Failure](err); ok {
		fmt.Fprint(failures, "\n", failure.Log)
	}
	return 1
}

// growDescriptorTable makes room for a pod's libraries while the helper has yet to get its task.
// Each growth of the table keeps a process with threads waiting for some 15 ms.
func growDescriptorTable() {
	if fd, err := unix.FcntlInt(failureFD, unix.F_DUPFD_CLOEXEC, 1000); err == nil {
		unix.Close(fd)
	}
}

// do calls ready if it goes on after the agent has what it asked for.
func (t task) do(ctx context.Context, action string, ready func()) error {
	if action == helpStart {
		return pod.Boot(t.Spec, initProgram, t.Address)
	}
	syscall.CloseOnExec(failureFD)
	if err := pod.EnterStage(); err != nil {
		return err
	}
	switch action {
	case helpSave:
		syscall.CloseOnExec(lockFD)
		return t.save(ctx)
	case helpRelay:
		return t.Pod.Relay(ctx, t.Spec, ready)
	}
	return t.restore(ctx)
}

// restore needs no timeout of its own: the agent bounds it, and a new agent removes the pod.
func (t task) restore(ctx context.Context) error {
	if err := errors.Join(checkpoint.Prepare(ctx, t.Spec.Owner), pod.RemoveGhosts(t.Spec.Owner, t.Ghosts)); err != nil {
		return err
	}
	standIns, err := t.openStandIns()
	if err != nil {
		return err
	}
	namespaces, err := pod.NewNamespaces(t.Spec, t.Address)
	if err != nil {
		return err
	}
	err = pod.BuildRoot(t.Spec, filepath.Join(t.ImageDir, initName))
	if err == nil {
		err = checkpoint.Restore(ctx, t.Pod, t.Spec, namespaces, standIns, t.ImageDir, t.Clocks)
	}
	if err != nil {
		_ = namespaces.Delete() // else the kernel does, a little later
	}
	return err
}
