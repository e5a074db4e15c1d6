package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"lull/migrate/overlay"
)

// Create makes the pod's scope around some processes, which it leaves outside Cgroup.
func (p Pod) Create(ctx context.Context, pids ...int) error {
	if err := os.MkdirAll(p.Dir(), 0o700); err != nil {
		return err
	}
	err := startScope(ctx, string(p), pids,
		systemd.PropDescription("Part of a Lull job"),
		systemd.PropSlice(sliceName),
		property("Delegate", true),
		// A shutdown leaves it alone until the agent has saved its parts and stopped.
		systemd.PropBefore("lull.service"),
		// A frozen process never sees SIGTERM, and would hold a shutdown up.
		property("KillSignal", int32(syscall.SIGKILL)),
	)
	if err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(p.Cgroup(), 0o755), os.Mkdir(p.helperCgroup(), 0o755)); err != nil {
		return err
	}
	for _, pid := range pids {
		err = errors.Join(err, p.Release(pid))
	}
	return err
}

// CreateSaver gives the process that saves the pod a scope of its own. There it outlives the
// agent, and is not held to the jobs' idle weight.
func (p Pod) CreateSaver(ctx context.Context, pid int) error {
	return startScope(ctx, fmt.Sprintf("lull-save-%d", pid), []int{pid}, systemd.PropDescription("Saving "+string(p)),
		// So it can start during a shutdown, which then leaves it alone.
		property("DefaultDependencies", false))
}

func (p Pod) helperCgroup() string { return filepath.Join(p.scopeCgroup(), "helper") }

// Admit moves a process into Cgroup.
func (p Pod) Admit(pid int) error { return moveTo(p.Cgroup(), pid) }

// Release moves a process out of Cgroup, but keeps it in the scope.
func (p Pod) Release(pid int) error { return moveTo(p.helperCgroup(), pid) }

func moveTo(cgroup string, pid int) error {
	return os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0)
}

// Kill sends SIGKILL to whatever is in the pod's scope.
func (p Pod) Kill() error {
	return os.WriteFile(filepath.Join(p.scopeCgroup(), "cgroup.kill"), []byte("1"), 0)
}

// Remove kills the pod, and returns when all trace of it has gone.
func (p Pod) Remove(ctx context.Context) error {
	network, err := p.Network()
	if err == nil {
		defer network.Namespace.Close()
	}
	err = Await(ctx, "its processes to end", func() (bool, error) {
		err := p.Kill()
		if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENODEV) {
			return true, nil
		}
		return false, err
	})
	if network.Namespace != nil {
		err = errors.Join(err, network.Delete())
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(p.Dir())
}

// Network opens the pod's network. The caller closes its namespace.
func (p Pod) Network() (overlay.Network, error) {
	pid, err := p.Init()
	if err != nil {
		return overlay.Network{}, err
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return overlay.Network{}, err
	}
	// A pod that is still being built is in the host's namespace, which is not ours to change.
	own, ownErr := os.Stat("/proc/thread-self/ns/net")
	its, itsErr := namespace.Stat()
	if ownErr != nil || itsErr != nil || os.SameFile(own, its) {
		namespace.Close()
		return overlay.Network{}, ErrGone
	}
	return overlay.Network{Namespace: namespace}, nil
}

// startScope talks to systemd directly, so that it works while D-Bus restarts.
func startScope(ctx context.Context, name string, pids []int, properties ...systemd.Property) error {
	conn, err := systemd.NewSystemdConnectionContext(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach systemd: %w", err)
	}
	defer conn.Close()
	members := make([]uint32, len(pids))
	for i, pid := range pids {
		members[i] = uint32(pid)
	}
	properties = append(properties, systemd.PropPids(members...), property("CollectMode", "inactive-or-failed"))
	result := make(chan string, 1)
	err = Await(ctx, "systemd to forget the last "+name, func() (bool, error) {
		_, err := conn.StartTransientUnitContext(ctx, name+".scope", "fail", properties, result)
		if refusal, ok := errors.AsType[dbus.Error](err); ok && refusal.Name == "org.freedesktop.systemd1.UnitExists" {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return fmt.Errorf("cannot start %s.scope: %w", name, err)
	}
	select {
	case outcome := <-result:
		if outcome != "done" {
			return fmt.Errorf("cannot start %s.scope: systemd says %q", name, outcome)
		}
		return nil
	case <-ctx.Done():
		return fmt.Errorf("cannot start %s.scope: %w", name, context.Cause(ctx))
	}
}

func property(name string, value any) systemd.Property {
	return systemd.Property{Name: name, Value: dbus.MakeVariant(value)}
}
