//go:build system

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// openSession has root open a logind session of the class through PAM, as cron or a greeter does.
func (s *story) openSession(desk, unit, class, command string) {
	s.Helper()
	s.undo(desk, "systemctl stop "+unit+" || :; loginctl terminate-user student || :")
	s.root(desk, fmt.Sprintf("systemd-run --quiet --collect --unit %s --uid student -p Type=exec -p PAMName=login -E XDG_SESSION_CLASS=%s %s", unit, class, command))
}

func TestSessionsThatAreNotPeopleEvictNothing(t *testing.T) {
	s := begin(t)
	serial := s.script(waitToGo)
	desk := serial.hosts()[0]
	s.openSession(desk, "like-cron", "background", "sleep infinity")
	s.openSession(desk, "like-a-greeter", "greeter", "sleep infinity")
	s.undo(desk, "loginctl disable-linger student")
	s.root(desk, "loginctl enable-linger student")
	s.eventually("the sessions", func() error {
		_, err := s.lab.Run(s.ctx, desk, lab.Root, "sh", "-ec", "for class in background greeter manager; do loginctl | grep $class; done")
		return err
	})
	// A real login comes after them in the agent's queue, so whatever they caused shows before it.
	s.login(desk)
	moved := serial.awaitRunningWithout(desk)
	var frozen []string
	for _, event := range moved.History {
		if strings.Contains(event.Text, "frozen") {
			frozen = append(frozen, event.Text)
		}
	}
	s.equal("evictions", len(frozen), 1)
	s.contains(fmt.Sprint(frozen), "student is active on seat0")
	s.logout(desk)
	s.awaitHost(desk, model.HostFree, "")
}

func TestWhatALogoutLeavesBehindCountsOnlyByItsLoad(t *testing.T) {
	s := begin(t)
	const desk = "desk1"
	s.openSession(desk, "leaver", "user", `sh -c 'tmux new-session -d "until [ -e /tmp/spin ]; do sleep 1; done; while :; do :; done"; exec sleep infinity'`)
	s.undo(desk, "rm -f /tmp/spin")
	s.awaitHost(desk, model.HostInUse, lab.Student)
	s.eventually("tmux", func() error {
		_, err := s.lab.Run(s.ctx, desk, lab.Root, "pgrep", "tmux")
		return err
	})
	s.root(desk, "systemctl stop leaver")
	s.awaitHost(desk, model.HostFree, "")
	s.contains(s.root(desk, "pgrep -l tmux; loginctl show-user student -P State"), "tmux", "closing")

	s.root(desk, "touch /tmp/spin")
	s.awaitHost(desk, model.HostInUse, "CPU")
}

func TestAnIdleDesktopIsFreeUntilSomeoneTypesOverSSH(t *testing.T) {
	s := begin(t)
	const desk = "desk2"
	s.configure("idle_after: 10s", desk)
	s.login(desk)
	s.as(lab.Student, lab.Head, `mkdir -p .ssh; [ -e .ssh/id_ed25519 ] || ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519; cp .ssh/id_ed25519.pub .ssh/authorized_keys`)
	ssh := s.lab.Command(t.Context(), lab.Head, lab.Student, "ssh", "-tt", "-o", "StrictHostKeyChecking=no", s.lab.Address(desk).String(), "cat")
	keyboard, err := ssh.StdinPipe()
	s.must(err)
	s.must(ssh.Start())
	t.Cleanup(func() { _ = ssh.Wait() }) // the end of the test kills it
	s.eventually("the ssh session", func() error {
		_, err := s.lab.Run(s.ctx, desk, lab.Root, "pgrep", "-u", lab.Student, "-x", "cat")
		return err
	})
	s.awaitHost(desk, model.HostInUse, lab.Student)

	// The desktop never sets logind's idle hint, and neither does ssh.
	s.awaitHost(desk, model.HostFree, "")
	_, err = fmt.Fprintln(keyboard, "still here")
	s.must(err)
	s.awaitHost(desk, model.HostInUse, lab.Student)
}

func TestNoPartRunsWhileLogindCannotBeAsked(t *testing.T) {
	s := begin(t)
	serial := s.script(waitToGo)
	desk := serial.hosts()[0]
	s.undo(desk, "systemctl start dbus.socket; systemctl restart dbus systemd-logind")
	s.root(desk, "systemctl stop dbus.socket dbus")
	serial.await("moved", func(shown api.Job) bool { return shown.Moves == 1 })
	s.awaitHost(desk, model.HostInUse, "logind")
	s.root(desk, "systemctl start dbus.socket; systemctl restart dbus systemd-logind")
	s.awaitHost(desk, model.HostFree, "")
	s.login(desk)
	s.awaitHost(desk, model.HostInUse, lab.Student)
}
