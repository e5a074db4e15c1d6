package presence

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"lull/model"
)

// Checks tests whether each source of presence works on this machine. It needs root, as Watch does.
func Checks(ctx context.Context) []model.Check {
	m := thisMachine()
	return []model.Check{m.checkLogind(ctx), m.checkInput(), m.checkLoad()}
}

func (m machine) checkLogind(ctx context.Context) model.Check {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var found listing
	if l, err := m.dialLogind(ctx); err != nil {
		found.err = err
	} else {
		found = l.list(ctx)
	}
	if found.err != nil {
		return model.Check{
			Name: "logind", Result: model.CheckFailed,
			Detail: fmt.Sprintf("cannot tell who is logged in, so the host counts as in use: %v", found.err),
			Remedy: "install dbus and libpam-systemd, then run: systemctl start dbus systemd-logind",
		}
	}
	return model.Check{Name: "logind", Result: model.CheckPassed, Detail: fmt.Sprintf("answers; sessions: %d", len(found.sessions))}
}

func (m machine) checkInput() model.Check {
	const name = "input devices"
	watched := 0
	for _, node := range m.inputNodes() {
		d, err := m.openDevice(node)
		if err != nil {
			return model.Check{
				Name: name, Result: model.CheckFailed, Detail: err.Error(),
				Remedy: "let lull.service read /dev/input as root; look for a drop-in that restricts its devices",
			}
		}
		if d != nil {
			d.close()
			watched++
		}
	}
	if watched == 0 {
		return model.Check{
			Name: name, Result: model.CheckWarning,
			Detail: "no keyboard or mouse found, so only logins, terminals, idle hints and load show that someone is here",
			Remedy: "if people sit at this machine, plug them in and run: modprobe evdev",
		}
	}
	return model.Check{Name: name, Result: model.CheckPassed, Detail: fmt.Sprintf("%d watched", watched)}
}

func (m machine) checkLoad() model.Check {
	const name = "users' load"
	_, err := os.Stat(filepath.Join(m.cgroups, "cgroup.controllers"))
	if err == nil {
		_, err = cpuTime(m.userSlice())
	}
	if err != nil {
		return model.Check{
			Name: name, Result: model.CheckFailed, Detail: fmt.Sprintf("cannot measure it: %v", err),
			Remedy: "boot with cgroup v2: remove systemd.unified_cgroup_hierarchy=0 from the kernel's command line",
		}
	}
	return model.Check{Name: name, Result: model.CheckPassed, Detail: "measured in " + m.userSlice()}
}
