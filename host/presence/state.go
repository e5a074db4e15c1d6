package presence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lull/model"
)

// state is the decision: observations go in, and a status comes out.
type state struct {
	cfg             Config
	heardFromLogind bool
	blind           [sourceCount]bool
	// people is in order of arrival, so that the reason does not swing between two who are active.
	people []*person
	// names has the user of every session, by uid.
	names map[string]string
	// trace keeps the host in use for someone who has no session, or has one no longer.
	trace       claim
	load        load
	leftRunning bool
}

// A claim keeps the host in use for a time.
type claim struct {
	reason string
	until  instant
}

// A person is a session that counts, with what Lull has learnt of it.
type person struct {
	session
	lastActive instant
}

func newState(cfg Config) *state {
	s := &state{cfg: cfg}
	s.blind[logindSource] = true
	return s
}

func (s *state) observe(o observation, now instant) { o.applyTo(s, now) }

// status also returns when it will change with no further observation, or zero if it will not.
func (s *state) status(now instant) (Status, instant) {
	inUse := func(reason string) Status { return Status{InUse: true, Reason: reason} }
	if blind := slices.Index(s.blind[:], true); blind >= 0 {
		return inUse(source(blind).doubt()), 0
	}
	for _, p := range s.people {
		if p.vouchedFor() {
			return inUse(fmt.Sprintf("%s is active %s; free %s after their desktop reports that it is idle",
				p.user, p.place(), model.FormatTime(s.cfg.IdleAfter))), 0
		}
		if until := p.lastActive + s.cfg.IdleAfter; now < until {
			return inUse(withoutInput(p.user+" is active "+p.place(), s.cfg.IdleAfter)), until
		}
	}
	if s.load.heavy {
		return inUse(s.loadOwner() + " programs put a load on the CPU; free when they use less than half a core"), 0
	}
	if now < s.trace.until {
		return inUse(s.trace.reason), s.trace.until
	}
	return Status{}, 0
}

// uidsOf lists the people who have a session of some kind.
func (s *state) uidsOf(counts func(session) bool) string {
	var uids []string
	for _, p := range s.people {
		if counts(p.session) {
			uids = append(uids, p.uid)
		}
	}
	slices.Sort(uids)
	return strings.Join(slices.Compact(uids), " ")
}

func (s *state) loadOwner() string {
	if s.load.owner == "" {
		return "users'"
	}
	return cmp.Or(s.names[s.load.owner], "user "+s.load.owner) + "'s"
}

func (o sight) applyTo(s *state, _ instant) {
	s.blind[o.source] = o.blind
	s.heardFromLogind = s.heardFromLogind || o.source == logindSource
}

func (o cpuSample) applyTo(s *state, _ instant) { s.load.add(o) }

func (o activity) applyTo(s *state, now instant) {
	if p := s.person(string(o)); p != nil {
		p.lastActive = now
	}
}

func (touch) applyTo(s *state, now instant) {
	wait := s.cfg.IdleAfterLogout
	for _, p := range s.people {
		wait = s.cfg.IdleAfter
		if p.hasKeyboard() {
			p.lastActive = now
		}
	}
	s.trace = claim{withoutInput("someone is at the keyboard or mouse", wait), now + wait}
}

func (o arrival) applyTo(s *state, now instant) {
	if session(o).isPerson() && s.person(o.id) == nil {
		s.people = append(s.people, meet(session(o), now))
	}
}

func (o roster) applyTo(s *state, now instant) {
	sight{source: logindSource}.applyTo(s, now)
	s.names, s.leftRunning = map[string]string{}, slices.ContainsFunc(o, session.isLeftRunning)
	present := map[string]bool{}
	for _, current := range o {
		s.names[current.uid] = current.user
		if !current.isPerson() {
			continue
		}
		present[current.id] = true
		if p := s.person(current.id); p != nil {
			p.update(current, now)
		} else {
			s.people = append(s.people, meet(current, now))
		}
	}
	for _, p := range slices.Clone(s.people) {
		if !present[p.id] {
			s.logOut(p, now)
		}
	}
}

// logOut never puts a free host in use: a forgotten ssh session that times out evicts nothing.
func (s *state) logOut(p *person, now instant) {
	s.people = slices.DeleteFunc(s.people, func(other *person) bool { return other == p })
	if p.vouchedFor() {
		p.lastActive = now
	}
	cause, until := p.user+" has logged out", p.lastActive+s.cfg.IdleAfter
	switch {
	case len(s.people) == 0 && now < max(until, s.trace.until):
		s.trace = claim{withoutInput(cause, s.cfg.IdleAfterLogout), now + s.cfg.IdleAfterLogout}
	case until >= s.trace.until:
		s.trace = claim{withoutInput(cause, s.cfg.IdleAfter), until}
	}
}

func (s *state) person(id string) *person {
	if i := slices.IndexFunc(s.people, func(p *person) bool { return p.id == id }); i >= 0 {
		return s.people[i]
	}
	return nil
}

// meet takes a person to be active now, unless their desktop says since when they have been idle.
func meet(current session, now instant) *person {
	p := &person{session: current, lastActive: now}
	if current.idle {
		p.lastActive = cmp.Or(current.hintChanged, now)
	}
	return p
}

func (p *person) update(current session, now instant) {
	// A later start means that logind has used the id again.
	p.lastActive = max(p.lastActive, current.opened)
	// Going idle is no sign of life in itself: a desktop may do so long after the host is free.
	woke := p.idle && (!current.idle || current.hintChanged != p.hintChanged)
	if p.vouchedFor() || woke {
		p.lastActive = max(p.lastActive, meet(current, now).lastActive)
	}
	p.session = current
}

// vouchedFor reports whether the desktop says that the person is there, as during a film, and is
// to be believed. Many leave IdleHint false for ever, so it must have been set before. A remote
// desktop is always believed, since Lull cannot see its input.
func (p *person) vouchedFor() bool {
	return p.isDesktop() && !p.idle && (p.hintChanged != 0 || p.remote)
}

func (s source) doubt() string {
	return [sourceCount]string{
		logindSource: "cannot tell who is logged in; free once D-Bus and systemd-logind answer",
		inputSource:  "cannot watch the keyboard and mouse; free once lull doctor can read them",
		loadSource:   "cannot measure users' load; free once lull doctor can read it",
	}[s]
}

func withoutInput(cause string, wait time.Duration) string {
	return fmt.Sprintf("%s; free after %s without input", cause, model.FormatTime(wait))
}
