package presence

import (
	"flag"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A world does random things to the state machine, and remembers just enough to judge it.
type world struct {
	state    *state
	now      instant
	sessions roster
	logins   int
	blind    bool
	// lastSign is the last thing that a person did, and lastDirect the last login or input.
	lastSign, lastDirect instant
	samples              []float64
}

func (w *world) status() Status {
	status, _ := w.state.status(w.now)
	return status
}

func (w *world) publish() {
	w.state.observe(slices.Clone(w.sessions), w.now)
	w.blind = false
}

// harmlessly checks that what act does never takes a free host.
func (w *world) harmlessly(t *rapid.T, act func()) {
	before := w.status()
	act()
	if after := w.status(); !before.InUse && after.InUse {
		t.Fatalf("a free host was taken: %s", after.Reason)
	}
}

func (w *world) open(s session) {
	w.logins++
	s.id, s.opened = strconv.Itoa(w.logins), w.now
	w.sessions = append(w.sessions, s)
	w.state.observe(arrival(s), w.now)
}

func (w *world) pick(t *rapid.T) *session {
	if len(w.sessions) == 0 {
		t.Skip("no session to act on")
	}
	return &w.sessions[rapid.IntRange(0, len(w.sessions)-1).Draw(t, "session")]
}

func (w *world) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"login": func(t *rapid.T) {
			w.open(rapid.SampledFrom([]session{desktop(), ssh()}).Draw(t, "login"))
			w.lastSign, w.lastDirect = w.now, w.now
		},
		"daemon": func(t *rapid.T) {
			class := rapid.SampledFrom([]string{"greeter", "background", "manager"}).Draw(t, "class")
			w.harmlessly(t, func() { w.open(desktop().ofClass(class)); w.publish() })
		},
		"logout": func(t *rapid.T) {
			w.pick(t).state, w.lastSign = "closing", w.now
			w.harmlessly(t, w.publish)
		},
		"hint": func(t *rapid.T) {
			if s := w.pick(t); s.isDesktop() {
				*s, w.lastSign = s.hinting(!s.idle, w.now), w.now
			}
			w.publish()
		},
		"touch": func(*rapid.T) {
			w.state.observe(touch{}, w.now)
			w.lastSign, w.lastDirect = w.now, w.now
		},
		"type": func(t *rapid.T) {
			s := w.pick(t)
			if w.state.observe(activity(s.id), w.now); s.isPerson() {
				w.lastSign, w.lastDirect = w.now, w.now
			}
		},
		"relist": func(t *rapid.T) {
			before, wasBlind := w.status(), w.blind
			if w.publish(); !wasBlind && w.status().InUse != before.InUse {
				t.Fatalf("listing the same sessions turned %+v into %+v", before, w.status())
			}
		},
		"lose logind": func(*rapid.T) {
			w.state.observe(sight{logindSource, true}, w.now)
			w.blind = true
		},
		"compute": func(t *rapid.T) {
			w.samples = append(w.samples, rapid.SampledFrom([]float64{0, 0.2, 1, 8}).Draw(t, "cores"))
			w.state.observe(cpuSample{cores: w.samples[len(w.samples)-1]}, w.now)
		},
		"wait": w.wait,
		"":     w.check,
	}
}

func (w *world) wait(t *rapid.T) {
	before, until := w.state.status(w.now)
	w.now += rapid.SampledFrom([]time.Duration{time.Second, idleAfterLogout, 7 * time.Minute, idleAfter}).Draw(t, "wait")
	if due := until != 0 && w.now >= until; !due && w.status() != before {
		t.Fatalf("%+v became %+v before its time", before, w.status())
	}
}

func (w *world) check(t *rapid.T) {
	status, until := w.state.status(w.now)
	if status.InUse != (status.Reason != "") || (until != 0 && until <= w.now) {
		t.Fatalf("got %+v until %s, at %s", status, until, w.now)
	}
	if !status.InUse && (w.blind || w.now < w.lastDirect+idleAfterLogout) {
		t.Fatal("the host is free in doubt, or just after a login or input")
	}
	vouched := slices.ContainsFunc(w.sessions, func(s session) bool { return s.isPerson() && !s.idle && s.hintChanged != 0 })
	loaded := slices.ContainsFunc(w.samples[max(0, len(w.samples)-loadWindow):], func(cores float64) bool { return cores >= busyCores })
	if status.InUse && !w.blind && !vouched && !loaded && w.now >= w.lastSign+idleAfter {
		t.Fatalf("the host is in use with no cause: %s", status.Reason)
	}
}

func TestInvariants(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{state: newState(defaults()), now: 24 * time.Hour}
		w.publish()
		t.Repeat(w.actions())
	})
}
