package presence

import (
	"slices"
	"strings"
)

// An observation is something that a source saw.
type observation interface{ applyTo(s *state, now instant) }

type (
	// A roster is all of logind's sessions.
	roster []session
	// An arrival is a session that has just opened, ahead of the roster that lists it.
	arrival session
	// An activity is a sign of life in the session with this id.
	activity string
	// A touch is the use of a keyboard, mouse or the like.
	touch struct{}
	// A cpuSample is what users' programs consumed over one sampleInterval.
	cpuSample struct {
		cores float64
		// heaviest is the uid that used the most, or empty if that is unknown.
		heaviest string
	}
	// A sight says whether a source can see. A roster implies that logind can.
	sight struct {
		source source
		blind  bool
	}
)

// A source is one whose failure leaves Lull in doubt.
type source int

const (
	logindSource source = iota
	inputSource
	loadSource
	sourceCount
)

// A session is logind's record of a login.
type session struct {
	id, uid, user      string
	class, kind, state string
	seat, tty, scope   string
	service            string
	remote             bool
	opened             instant
	// idle is the desktop's IdleHint, and hintChanged is when it last changed, or zero if unknown.
	idle        bool
	hintChanged instant
}

// isPerson names the classes that are not people, so that one from a later systemd counts as a person.
func (s session) isPerson() bool {
	family, _, _ := strings.Cut(s.class, "-") // as in manager-early, background-light and lock-screen
	return s.state != "closing" && !slices.Contains([]string{"greeter", "lock", "background", "manager", "none"}, family)
}

func (s session) isLeftRunning() bool {
	return s.state == "closing" && session{class: s.class}.isPerson()
}

// isDesktop reports whether the session sets its own idle hint. For the others logind works one
// out from the wall clock.
func (s session) isDesktop() bool { return s.kind == "x11" || s.kind == "wayland" || s.kind == "mir" }

// isSeated goes by what only root can set: a user may change a session's type, and not every remote
// desktop tells logind that it is one. A console that has no seat, as a serial one, is opened by login.
func (s session) isSeated() bool { return !s.remote && (s.seat != "" || s.service == "login") }

// hasKeyboard reports whether the session is in the foreground of a seat.
func (s session) hasKeyboard() bool { return s.seat != "" && s.state != "online" }

func (s session) place() string {
	switch {
	case s.seat != "":
		return "on " + s.seat
	case s.remote:
		return "over the network"
	case s.tty != "":
		return "on " + s.tty
	}
	return "in session " + s.id
}
