package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"lull/agent/rollout"
	"lull/host/away"
	"lull/host/facts"
	"lull/host/presence"
	"lull/migrate"
	"lull/model"
	"lull/model/lifecycle"
)

// conditions are what a host's state follows from. A nil one is not known yet.
type conditions struct {
	desk *presence.Status
	// away has the orders of "lull away", the longest first.
	away  []away.Order
	drain *string
	test  *testResult
	roles rollout.Effect
	// leaving says that the machine is shutting down or going to sleep.
	leaving string
	strikes model.Strikes
	era     int64
	idle    idleness
	measures
	// card has the member's address.
	card facts.Link
	// assigned is set while a job counts on this host. It is followed only on one that may sleep.
	assigned     bool
	slumber      *slumber
	sleepTrouble string
	// woke is when the agent started, or the machine last resumed.
	woke time.Time
}

// wanted says why a person has the machine, if one has.
func (c conditions) wanted() string {
	switch {
	case len(c.away) > 0:
		return fmt.Sprintf("%s keeps Lull away until %s", c.away[0].User, c.away[0].Until.Local().Format(time.DateTime))
	case c.desk != nil:
		return c.desk.Reason
	}
	return ""
}

// A status gathers the conditions, and passes on what follows from them.
type status struct {
	config Config
	base   model.Host
	// onTaken is told at once why the host is not for jobs, or nothing if it is.
	onTaken func(reason string)
	// onDesk is told who is at the machine, whenever that changes.
	onDesk func(rollout.Desk)
	// powerOf gives the part of the record that is about sleep.
	powerOf func(conditions) *model.Power
	// touched is for the host's record, and stirred for its sleep.
	touched, stirred chan struct{}

	mu sync.Mutex
	conditions
	// told is what onDesk last heard.
	told struct{ wanted, loggedIn string }
}

func newStatus(config Config, base model.Host) *status {
	if config.TakeJobs {
		base.Offer = model.Room{Cores: cmp.Or(config.Cores, base.Facts.Cores), MemBytes: max(base.Facts.MemBytes-config.MemoryReserve, 0)}
	}
	return &status{config: config, base: base, onTaken: func(string) {}, touched: make(chan struct{}, 1), stirred: make(chan struct{}, 1)}
}

func (s *status) change(update func(*conditions)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.conditions)
	if s.desk != nil {
		_, reason := s.taken()
		s.onTaken(reason)
		if wanted := s.wanted(); wanted != s.told.wanted || s.desk.LoggedIn != s.told.loggedIn {
			s.told.wanted, s.told.loggedIn = wanted, s.desk.LoggedIn
			s.onDesk(rollout.Desk{InUse: wanted, LoggedIn: strings.Fields(s.desk.LoggedIn)})
		}
	}
	s.touch()
}

// known gives the conditions as they are now. What they point to is replaced, never changed.
func (s *status) known() conditions {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conditions
}

// touch has the host's record worked out again. It never blocks.
func (s *status) touch() {
	for _, news := range []chan struct{}{s.touched, s.stirred} {
		select {
		case news <- struct{}{}:
		default:
		}
	}
}

func (s *status) inUse() bool { return s.known().wanted() != "" }

// taken gives the state and reason of a host that parts must leave.
func (s *status) taken() (model.HostState, string) {
	switch {
	case s.slumber != nil:
		return model.HostAsleep, lifecycle.GoingToSleep
	case s.leaving != "":
		return model.HostDrained, s.leaving
	case s.drain != nil && *s.drain != "":
		return model.HostDrained, *s.drain
	case !s.config.TakeJobs:
		return model.HostDrained, "it takes no jobs, by take_jobs in " + ConfigDir
	case s.wanted() != "":
		return model.HostInUse, s.wanted()
	case s.roles.Vacate:
		return model.HostConverging, s.roles.Converging
	}
	return "", ""
}

// record gives the host's record, and whether that is complete. Until Consul has answered, it lacks any drain.
func (s *status) record(working []model.JobID) (host model.Host, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if host = s.base; s.desk == nil {
		host.State, host.Reason = model.HostDrained, "its agent is starting"
		return host, false
	}
	s.describe(&host)
	switch host.State, host.Reason = s.taken(); {
	case host.State == model.HostAsleep:
		host.Reason = "it is woken by " + host.Power.WakeMethod() + " when it is needed"
	case host.State != "":
		host.Evicting = true
	case s.roles.Converging != "":
		host.State, host.Reason = model.HostConverging, s.roles.Converging
	case s.strikes.AsideAt(time.Now()) != "":
		host.State, host.Reason = model.HostDrained, s.strikes.Aside
	case s.test == nil:
		host.State, host.Reason = model.HostDrained, "it is testing that it can save and restore a job"
	case s.test.err != nil:
		cause, _, _ := strings.Cut(s.test.err.Error(), "\n")
		host.State, host.Reason = model.HostDrained, cause+`; run "lull doctor" there`
	case len(working) > 0:
		host.State, host.Reason = model.HostWorking, "job "+strings.ReplaceAll(strings.Trim(fmt.Sprint(working), "[]"), " ", ", ")
	default:
		host.State = model.HostFree
	}
	getsReady := host.State == model.HostConverging || host.State == model.HostDrained && s.test == nil && !host.Evicting
	host.Waking = getsReady && host.Power != nil && time.Since(s.woke) < host.Power.WakeWithin
	return host, s.drain != nil
}

// describe fills in what does not decide the host's state.
func (s *status) describe(host *model.Host) {
	if host.Roles, host.Labels, host.Era = s.roles.Roles, s.roles.Labels, s.era; s.test != nil {
		host.CRIU = s.test.criu
	}
	if len(host.OwnLabels) > 0 {
		host.Labels = map[string]string{}
		maps.Copy(host.Labels, s.roles.Labels)
		maps.Copy(host.Labels, host.OwnLabels)
	}
	host.IdleSince, host.LoggedIn = s.idle.Since, s.desk.LoggedIn != ""
	host.Facts.Speed, host.Facts.LinkMbit = s.speed, s.link
	host.Facts.MemAvailableBytes, host.Facts.DiskBytes = min(s.memory, host.Offer.MemBytes), s.disk
	host.Power = s.powerOf(s.conditions)
}

// publish sends the host's record whenever it changes, until ctx ends.
func (s *status) publish(ctx context.Context, place model.Place, working func() []model.JobID, records chan<- model.Host) {
	var last model.Host
	for {
		host, known := s.record(working())
		host.Name, host.Address, host.Since, host.ImageRoomBytes = place.Name, place.Address, last.Since, migrate.RoomToPromise()
		if host.State != last.State {
			host.Since = time.Now()
		}
		if known && !host.Equal(last) {
			select {
			case records <- host:
				last = host
			case <-ctx.Done():
			}
		}
		select {
		case <-s.touched:
		case <-time.After(time.Minute): // the disk fills and empties unannounced
		case <-ctx.Done():
			return
		}
	}
}
