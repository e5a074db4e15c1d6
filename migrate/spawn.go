package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"lull/migrate/pod"
)

// build has a helper start or restore a pod in a new scope, and another give it a way out.
// Both start at once, since a change of cgroup keeps the kernel waiting for longer than that takes.
func (m *Machine) build(ctx context.Context, action string, t task) error {
	if err := errors.Join(t.Pod.Remove(ctx), forgetSaved(t.Pod)); err != nil {
		return err
	}
	t.Address = m.Place.Address
	builder, err := spawn(action, nil)
	if err != nil {
		return err
	}
	defer builder.release()
	relay, err := spawn(helpRelay, nil)
	if err != nil {
		return err
	}
	defer relay.release()
	// A new pod runs nothing of the job until it is signalled, and so can be built outside its scope.
	if action == helpStart {
		go builder.assign(t)
	}
	if err := enclose(ctx, t, builder, relay); err != nil {
		return builder.abort(ctx, t.Pod, err)
	}
	if action != helpStart {
		builder.assign(t)
	}
	if err := builder.await(ctx, t.Pod); err != nil {
		return err
	}
	relay.assign(task{Pod: t.Pod, Spec: pod.Spec{Owner: t.Spec.Owner}})
	return relay.await(ctx, t.Pod)
}

// enclose puts the relay in the pod's scope too, so that it outlives the agent and not the pod.
// It is never frozen or saved.
func enclose(ctx context.Context, t task, builder, relay *helper) error {
	if err := t.Pod.Create(ctx, builder.pid(), relay.pid()); err != nil {
		return err
	}
	if builder.action == helpStart {
		if err := t.Pod.Admit(builder.pid()); err != nil {
			return err
		}
	}
	return t.Pod.StoreSpec(t.Spec)
}

// runHelper starts a helper, has adopt move it out of the agent's unit, and waits for its word.
// If ctx ends first, the helper carries on.
func runHelper(ctx context.Context, action string, t task, lock *os.File, adopt func(pid int) error) error {
	h, err := spawn(action, lock)
	if err != nil {
		return err
	}
	defer h.release()
	// The end of ctx may have cut short something that adopt waits for.
	if err := cmp.Or(adopt(h.pid()), ctx.Err()); err != nil {
		return err
	}
	h.assign(t)
	return h.await(ctx, t.Pod)
}

// A helper is the agent's hold on such a process, which does nothing until it is assigned a task.
type helper struct {
	action   string
	cmd      *exec.Cmd
	input    io.WriteCloser
	failures *os.File
	reaped   bool
}

func spawn(action string, lock *os.File) (*helper, error) {
	failures, failuresEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer failuresEnd.Close()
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
	if err != nil {
		failures.Close()
		return nil, fmt.Errorf("cannot start a helper: %w", err)
	}
	return &helper{action: action, cmd: cmd, input: input, failures: failures}, nil
}

// pid stays the helper's until await or release, even if it has died.
func (h *helper) pid() int { return h.cmd.Process.Pid }

func (h *helper) assign(t task) {
	_ = json.NewEncoder(h.input).Encode(t) // a helper that lacks any of it fails
	h.input.Close()
}

// await waits for the helper's word, and for its end unless it lasts as long as the pod.
func (h *helper) await(ctx context.Context, p pod.Pod) error {
	if err := h.hear(ctx, p); err != nil {
		return err
	}
	if h.action == helpStart || h.action == helpRelay {
		return nil
	}
	h.reaped = true
	return h.cmd.Wait()
}

func (h *helper) hear(ctx context.Context, p pod.Pod) error {
	defer context.AfterFunc(ctx, func() { h.failures.Close() })()
	failure, err := io.ReadAll(h.failures)
	if err != nil {
		return fmt.Errorf("gave up waiting to %s the part: %w", h.action, context.Cause(ctx))
	}
	if len(failure) == 0 {
		return nil
	}
	cause, detail, _ := strings.Cut(string(failure), "\n")
	for line := range strings.Lines(detail) {
		slog.Info("CRIU", "pod", p, "log", strings.TrimSpace(line))
	}
	return errors.New(cause)
}

// abort kills a helper that could not be given its scope. If it had failed already, that was the cause.
func (h *helper) abort(ctx context.Context, p pod.Pod, err error) error {
	_ = h.cmd.Process.Kill() // it may have ended
	return cmp.Or(h.hear(ctx, p), err)
}

// release lets the helper go on without the agent. One that has no task ends.
func (h *helper) release() {
	h.input.Close()
	h.failures.Close()
	if !h.reaped {
		go h.cmd.Wait() //nolint:errcheck // no one is left to tell
	}
}
