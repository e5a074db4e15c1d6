package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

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
	MayThaw  bool
	ImageDir string
	Clocks   pod.Clocks
	// Ghosts are the deleted files that an earlier restore may have brought back and left.
	Ghosts   []string
	StandIns []pod.StandIn
}

// build has a helper start or restore a pod in a new scope, and another give it a way out.
func (m *Machine) build(ctx context.Context, action string, t task) error {
	if err := errors.Join(t.Pod.Remove(ctx), forgetSaved(t.Pod)); err != nil {
		return err
	}
	t.Address = m.Place.Address
	err := runHelper(ctx, action, t, nil, func(pid int) error {
		if err := t.Pod.Create(ctx, pid); err != nil {
			return err
		}
		if action == helpStart {
			if err := t.Pod.Admit(pid); err != nil {
				return err
			}
		}
		return t.Pod.StoreSpec(t.Spec)
	})
	if err != nil {
		return err
	}
	// In the pod's scope, so that it outlives the agent and not the pod, but never frozen or saved.
	return runHelper(ctx, helpRelay, task{Pod: t.Pod, Spec: pod.Spec{Owner: t.Spec.Owner}}, nil, t.Pod.Release)
}

// runHelper starts a helper, has adopt move it out of the agent's unit, and waits for its word.
// If ctx ends first, the helper carries on.
func runHelper(ctx context.Context, action string, t task, lock *os.File, adopt func(pid int) error) error {
	failures, failuresEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer failures.Close()
	defer context.AfterFunc(ctx, func() { failures.Close() })()
	// Not the installed path, which an upgrade may have replaced.
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"lulld", HelperCommand, action}, Env: []string{}, Dir: "/",
		Stderr: os.Stderr, ExtraFiles: []*os.File{failuresEnd, lock},
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS},
	}
	if action == helpStart {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWPID
	}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	failuresEnd.Close()
	if err != nil {
		return fmt.Errorf("cannot start a helper: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }() // for a start or a relay, that is when the pod ends
	if err = adopt(cmd.Process.Pid); err == nil {
		err = json.NewEncoder(input).Encode(t)
	}
	input.Close()
	if err != nil {
		return err
	}
	failure, err := io.ReadAll(failures)
	switch {
	case err != nil:
		return fmt.Errorf("gave up waiting to %s the part: %w", action, context.Cause(ctx))
	case len(failure) > 0:
		cause, detail, _ := strings.Cut(string(failure), "\n")
		for line := range strings.Lines(detail) {
			slog.Info("CRIU", "pod", t.Pod, "log", strings.TrimSpace(line))
		}
		return errors.New(cause)
	case action == helpStart, action == helpRelay:
		return nil
	}
	return <-ended
}

// Help is the whole life of a helper process. It gives the exit status.
func Help(action string) int {
	failures := os.NewFile(failureFD, "failures")
	defer failures.Close()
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
