package presence

import "testing"

func TestOnlyThoseAtTheMachineItselfAreSeated(t *testing.T) {
	s := newState(defaults())
	s.observe(roster{
		{id: "desktop", uid: "1", class: "user", kind: "wayland", seat: "seat0"},
		{id: "console", uid: "2", class: "user", kind: "tty", seat: "seat0"},
		{id: "serial console", uid: "9", class: "user", kind: "tty", service: "login"},
		{id: "telnet", uid: "10", class: "user", kind: "tty", service: "login", remote: true},
		{id: "ssh", uid: "3", class: "user", kind: "tty", remote: true},
		{id: "remote desktop", uid: "4", class: "user", kind: "x11", remote: true},
		{id: "xrdp, which names no remote host", uid: "8", class: "user", kind: "x11"},
		{id: "su", uid: "5", class: "user", kind: "tty"},
		{id: "greeter", uid: "6", class: "greeter", kind: "wayland", seat: "seat0"},
		{id: "left behind", uid: "7", class: "user", kind: "x11", seat: "seat0", state: "closing"},
	}, 0)
	if got := s.uidsOf(session.isSeated); got != "1 2 9" {
		t.Errorf("got %q; want the first three", got)
	}
}
