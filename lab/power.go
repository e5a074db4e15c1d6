package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// powerLimit exceeds the 90 seconds that systemd gives a unit to start or stop.
const powerLimit = 2 * time.Minute

// Boot starts a host that is down, with its disk and with its cable plugged in. It returns when
// the host's services have started.
func (l *Lab) Boot(ctx context.Context, host string) error {
	if err := l.checkHost(host); err != nil {
		return err
	}
	if l.IsUp(host) {
		return fmt.Errorf("cannot boot %s: it is already up; shut it down or crash it first", host)
	}
	// A host that powered itself off has left its cgroup and perhaps its port.
	if err := l.powerOff(host); err != nil {
		return err
	}
	err := l.startContainer(host)
	if err == nil {
		err = Poll(ctx, powerLimit, func(ctx context.Context) error { return l.checkBooted(ctx, host) })
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot boot %s: %w", host, err), l.powerOff(host))
	}
	return nil
}

func (l *Lab) checkBooted(ctx context.Context, host string) error {
	if !l.hostCgroup(host).populated() {
		console, _ := os.ReadFile(l.hostPath(host, consoleFile))
		return finalError{fmt.Errorf("systemd-nspawn ended: %s", lastLines(console))}
	}
	out, err := l.Command(ctx, host, Root, "systemctl", "is-system-running", "--wait").Output()
	// A failed unit is for the caller to find: a test may have broken it on purpose.
	if strings.TrimSpace(string(out)) == "degraded" {
		return nil
	}
	if err != nil {
		return fmt.Errorf("it has not finished starting: %w", err)
	}
	return nil
}

// Crash cuts the host's power: no program gets to finish, and its peers hear nothing. It loses
// /run and /tmp and keeps its disk, including what a real machine would not yet have written.
func (l *Lab) Crash(host string) error {
	if _, err := l.initPID(host); err != nil {
		return err
	}
	return l.powerOff(host)
}

// Shutdown powers the host off in good order, and returns when it is down.
func (l *Lab) Shutdown(ctx context.Context, host string) error {
	if _, err := l.initPID(host); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*powerLimit)
	defer cancel()
	// This goes through logind, so delay inhibitors get their time. The shutdown may well kill
	// the command that asked for it, so its failure counts only if the host stays up.
	_, refusal := l.Run(ctx, host, Root, "systemctl", "poweroff", "--check-inhibitors=no")
	err := Poll(ctx, powerLimit, func(context.Context) error {
		if l.IsUp(host) {
			return errors.Join(errors.New("it is still up"), refusal)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf(`cannot shut %s down: %w; "lull-lab crash %[1]s" cuts its power`, host, err)
	}
	return l.powerOff(host)
}

// powerOff removes the cable first, or the kernel would tell the peers of each closed connection.
func (l *Lab) powerOff(host string) error {
	if err := l.removePort(host); err != nil {
		return fmt.Errorf("cannot unplug %s: %w", host, err)
	}
	return l.hostCgroup(host).destroy()
}

// IsUp reports whether the host is running, plugged in or not.
func (l *Lab) IsUp(host string) bool {
	_, err := l.initPID(host)
	return err == nil
}

// initPID finds the host's systemd, by this machine's numbering.
func (l *Lab) initPID(host string) (int, error) {
	if err := l.checkHost(host); err != nil {
		return 0, err
	}
	for _, pid := range cgroup(l.CgroupDir(host)).child("init.scope").pids() {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		status, err := process.NewStatus()
		if ids := status.NSpids; err == nil && len(ids) > 1 && ids[len(ids)-1] == 1 {
			return pid, nil
		}
	}
	return 0, fmt.Errorf(`%s is down; start it with "lull-lab boot %[1]s"`, host)
}
