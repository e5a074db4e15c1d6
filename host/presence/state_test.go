package presence

import (
	"strings"
	"testing"
	"time"

	"lull/model"
)

const (
	idleAfter       = 15 * time.Minute
	idleAfterLogout = time.Minute
)

func defaults() Config { return Config{IdleAfter: idleAfter, IdleAfterLogout: idleAfterLogout} }

func desktop() session {
	return session{id: "2", uid: "1001", user: "student", class: "user", kind: "x11", state: "active", seat: "seat0"}
}

func ssh() session {
	return session{id: "7", uid: "1000", user: "modeller", class: "user", kind: "tty", state: "active", remote: true, scope: "session-7.scope"}
}

func (s session) hinting(idle bool, changed instant) session {
	s.idle, s.hintChanged = idle, changed
	return s
}

func (s session) inState(state string) session {
	s.state = state
	return s
}

func (s session) ofClass(class string) session {
	s.class = class
	return s
}

// A story drives the state machine with a clock of its own.
type story struct {
	t     *testing.T
	state *state
	now   instant
}

// begin starts an agent, a day after boot, on a host with these sessions.
func begin(t *testing.T, sessions ...session) *story {
	return (&story{t: t, state: newState(defaults()), now: 24 * time.Hour}).see(roster(sessions))
}

func (s *story) see(o observation) *story {
	s.state.observe(o, s.now)
	return s
}

func (s *story) after(length time.Duration) *story {
	s.now += length
	return s
}

func (s *story) burn(length time.Duration, cores float64, uid string) *story {
	for range length / sampleInterval {
		s.after(sampleInterval).see(cpuSample{cores, uid})
	}
	return s
}

func (s *story) isFree() *story {
	s.t.Helper()
	if got, _ := s.state.status(s.now); got != (Status{}) {
		s.t.Fatalf("got %+v, want free", got)
	}
	return s
}

func (s *story) isInUse(reason string) *story {
	s.t.Helper()
	if got, _ := s.state.status(s.now); !got.InUse || !strings.Contains(got.Reason, reason) {
		s.t.Fatalf("got %+v, want in use with %q", got, reason)
	}
	return s
}

func (s *story) isInUseFor(length time.Duration, reason string) *story {
	s.t.Helper()
	return s.isInUse(reason).after(length - 1).isInUse(reason).after(1).isFree()
}

func TestDesktopThatNeverSetsIdleHint(t *testing.T) {
	begin(t, desktop()).isInUseFor(idleAfter, "student is active on seat0; free after 15m without input").
		after(10*time.Hour).see(roster{desktop()}).isFree().
		see(touch{}).isInUseFor(idleAfter, "student is active on seat0")
}

func TestIdleHintWithNoTimeCountsFromWhenItWasSeen(t *testing.T) {
	idle := desktop().hinting(true, 0)
	begin(t, idle).after(time.Minute).see(roster{idle}).isInUseFor(idleAfter-time.Minute, "student").
		see(roster{desktop()}).isInUseFor(idleAfter, "student")
}

func TestAgentStartsBesideAnIdleDesktop(t *testing.T) {
	begin(t, desktop().hinting(true, time.Hour)).isFree()
	begin(t, desktop().hinting(true, 24*time.Hour-5*time.Minute)).isInUseFor(10*time.Minute, "student")
}

func TestDesktopThatKeepsItsHintIsBelieved(t *testing.T) {
	s := begin(t, desktop().hinting(true, time.Hour)).isFree()
	s.see(roster{desktop().hinting(false, s.now)}).after(2 * time.Hour).isInUse("free 15m after their desktop reports")
	s.see(roster{desktop().hinting(true, s.now)}).isInUseFor(idleAfter, "without input")
	// It wakes and sleeps again between two listings.
	s.see(roster{desktop().hinting(true, s.now)}).isInUseFor(idleAfter, "student")
}

func TestDesktopGoingIdleLateEvictsNothing(t *testing.T) {
	s := begin(t, desktop()).after(time.Hour).isFree()
	s.see(roster{desktop().hinting(true, s.now)}).isFree()
}

func TestLogindForgetsTheHintWhenItRestarts(t *testing.T) {
	begin(t, desktop().hinting(true, time.Hour)).see(roster{desktop()}).isInUseFor(idleAfter, "student")
}

func TestRemoteDesktopIsInUseUntilItSaysOtherwise(t *testing.T) {
	remote := ssh()
	remote.kind = "x11"
	s := begin(t, remote).after(time.Hour).isInUse("modeller is active over the network")
	s.see(roster{remote.hinting(true, s.now)}).isInUseFor(idleAfter, "modeller")
}

func TestOnlyPeopleCount(t *testing.T) {
	for _, class := range []string{"greeter", "lock-screen", "background", "background-light", "manager", "manager-early", "none"} {
		other := desktop().ofClass(class)
		begin(t).see(arrival(other)).isFree().see(roster{other}).isFree().see(activity(other.id)).isFree().see(roster{}).isFree()
	}
	for _, class := range []string{"user", "user-early", "user-incomplete", "not-invented-yet"} {
		begin(t).see(arrival(ssh().ofClass(class).inState("opening"))).isInUseFor(idleAfter, "modeller")
	}
}

func TestLogoutLeavesTmuxAsleep(t *testing.T) {
	closing := ssh().inState("closing")
	begin(t, closing).isFree()
	begin(t, ssh()).see(roster{closing}).isInUseFor(idleAfterLogout, "modeller has logged out; free after 1m without input").
		see(activity(closing.id)).isFree()
}

func TestLogoutLeavesASimulation(t *testing.T) {
	begin(t, desktop()).burn(time.Minute, 4, "1001").see(roster{desktop().inState("closing")}).
		burn(time.Hour, 4, "1001").isInUse("student's programs put a load on the CPU").
		burn(4*time.Second, 0, "").burn(2*time.Second, 1, "1000").isInUse("student's").
		burn(10*time.Second, 1, "1000").isInUse("user 1000's").
		burn(10*time.Second, 0.01, "").isFree()
}

func TestBurstsAndLightUseAreNotLoad(t *testing.T) {
	s := begin(t).burn(time.Hour, 0.4, "").isFree()
	for range 10 {
		s.burn(6*time.Second, 16, "0").isFree().burn(time.Minute, 0, "")
	}
}

func TestTypingOverSSHBesideAnIdleDesktop(t *testing.T) {
	begin(t, desktop(), ssh()).after(time.Hour).isFree().
		see(activity(ssh().id)).isInUseFor(idleAfter, "modeller is active over the network")
}

func TestReasonHoldsWhileTwoPeopleTakeTurns(t *testing.T) {
	s := begin(t, desktop(), ssh())
	for range 30 {
		s.after(time.Minute).see(touch{}).see(activity(ssh().id)).see(roster{ssh(), desktop()}).isInUse("student")
	}
}

func TestForgottenSessionThatEndsEvictsNothing(t *testing.T) {
	begin(t, ssh()).after(time.Hour).see(roster{}).isFree()
}

func TestShortWaitNeedsEveryoneLoggedOut(t *testing.T) {
	begin(t, desktop(), ssh()).after(time.Hour).see(touch{}).see(roster{ssh()}).isInUseFor(idleAfter, "student has logged out")
	begin(t, desktop(), ssh()).see(touch{}).see(roster{}).isInUseFor(idleAfterLogout, "logged out")
}

func TestLoginWhileLogindIsOutOfReach(t *testing.T) {
	(&story{t: t, state: newState(defaults())}).isInUse("cannot tell who is logged in")
	begin(t).isFree().see(sight{logindSource, true}).after(time.Hour).isInUse("cannot tell who is logged in").
		see(roster{desktop()}).isInUseFor(idleAfter, "student")
	begin(t).see(sight{logindSource, true}).see(roster{}).isFree()
}

func TestLoginUnderAnIDThatWasInUse(t *testing.T) {
	s := begin(t, desktop()).after(time.Hour).isFree()
	again := desktop()
	again.opened = s.now
	s.see(roster{again}).isInUseFor(idleAfter, "student")
}

func TestCleanerNudgesTheMouse(t *testing.T) {
	begin(t, desktop().ofClass("greeter")).see(touch{}).
		isInUseFor(idleAfterLogout, "someone is at the keyboard or mouse; free after 1m without input")
}

func TestFormatTime(t *testing.T) {
	for _, text := range []string{"0s", "2s", "30s", "10m", "1m30s", "1h", "1h30m", "1h0m10s"} {
		if length, _ := time.ParseDuration(text); model.FormatTime(length) != text {
			t.Errorf("%s is written %s", text, model.FormatTime(length))
		}
	}
}

func TestProgramsLeftBehindAtALogoutAreNoted(t *testing.T) {
	s := begin(t, ssh().inState("closing")).isFree()
	left := s.state.leftRunning
	if s.see(roster{ssh().ofClass("background").inState("closing"), desktop()}); !left || s.state.leftRunning {
		t.Errorf("got %t for tmux, and %t for a cron job that is ending", left, s.state.leftRunning)
	}
}
