package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"lull/model"
)

const (
	// signalEvery repeats a signal, since a packet can be lost, or come while the host is still going to sleep.
	signalEvery = 5 * time.Second
	// maxMisses allows for one failure to wake, as when a person had started another system meanwhile.
	maxMisses = 2
	// retrySleepAfter spares a BMC a stream of failed logins.
	retrySleepAfter = 10 * time.Minute
)

// A PowerSnapshot is what sleeping and waking depend on.
type PowerSnapshot struct {
	Hosts []model.Host
	// Wanted names the hosts that jobs or reservations count on.
	Wanted  []string
	Servers []string
	Rollout model.Rollout
	Errands []model.Errand
	Wakes   model.Wakes
	Clocks  PowerClocks
}

// PowerClocks has, by host, the times that only the planner remembers. A new planner has none.
type PowerClocks map[string]PowerClock

// A PowerClock is when a host was last wanted and last told to sleep, and when the waking that is
// under way began and last sent a signal.
type PowerClock struct{ Wanted, Told, Waking, Signalled time.Time }

// A PowerPlan is what to do now.
type PowerPlan struct {
	// Sleep names the hosts to put to sleep, and Signal has those to send a magic packet or an IPMI command.
	Sleep  []string
	Signal []model.Host
	// Records has new states and reasons for hosts that are away.
	Records []model.Host
	// Wakes has the entries that change. A zero one is removed.
	Wakes  model.Wakes
	Clocks PowerClocks
}

// IsEmpty reports whether there is nothing to do but keep the clocks.
func (p PowerPlan) IsEmpty() bool { return len(p.Sleep)+len(p.Signal)+len(p.Records)+len(p.Wakes) == 0 }

// PlanPower decides which hosts go to sleep and which are woken. It reads nothing but its arguments.
func PlanPower(s PowerSnapshot, now time.Time) PowerPlan {
	plan := PowerPlan{Wakes: model.Wakes{}, Clocks: PowerClocks{}}
	wanted, gone := map[string]bool{}, maps.Clone(s.Wakes)
	for _, name := range s.Wanted {
		wanted[name] = true
	}
	// Each host that is to sleep is asleep in here, so that no two count on each other to be woken.
	after := s
	after.Hosts = slices.Clone(s.Hosts)
	for i, host := range s.Hosts {
		if host.Power == nil {
			continue
		}
		delete(gone, host.Name)
		clock, wake := s.Clocks[host.Name], s.Wakes[host.Name]
		if wanted[host.Name] {
			clock.Wanted = now
		}
		if host.State == model.HostAsleep && wake.For == "" {
			wake.For = s.needFor(host, wanted[host.Name])
		}
		switch {
		case wake.For != "" && host.Away():
			plan.wake(s, host, &wake, &clock, now)
		case wake.For != "":
			wake = model.Wake{}
		case isDue(host, clock, now) && after.ObstacleToSleep(host) == "":
			plan.Sleep, clock.Told = append(plan.Sleep, host.Name), now
			after.Hosts[i].State = model.HostAsleep
		}
		if wake.For == "" {
			clock.Waking, clock.Signalled = time.Time{}, time.Time{}
		}
		if plan.Clocks[host.Name] = clock; wake != s.Wakes[host.Name] {
			plan.Wakes[host.Name] = wake
		}
	}
	for name := range gone {
		plan.Wakes[name] = model.Wake{}
	}
	return plan
}

func isDue(host model.Host, clock PowerClock, now time.Time) bool {
	rest := host.Power.After
	if host.Power.Trouble != "" {
		rest = max(rest, retrySleepAfter)
	}
	return now.Sub(host.Since) >= host.Power.After && now.Sub(clock.Wanted) >= host.Power.After && now.Sub(clock.Told) >= rest
}

// needFor says what a sleeping host is needed for, if anything.
func (s PowerSnapshot) needFor(host model.Host, wanted bool) string {
	if wanted {
		return "jobs or a reservation"
	}
	if latest := s.Rollout.Latest().Number; latest > 0 && latest != host.Power.Revision && s.Rollout.Halt() == "" {
		return fmt.Sprintf("revision %d of the roles", latest)
	}
	for _, errand := range s.Errands {
		if errand.ID > host.Power.Errand && !errand.Cancelled && slices.Contains(errand.Hosts, host.Name) {
			return fmt.Sprintf(`command %d of "lull each"`, errand.ID)
		}
	}
	return ""
}

func (p *PowerPlan) wake(s PowerSnapshot, host model.Host, wake *model.Wake, clock *PowerClock, now time.Time) {
	clock.Waking = cmp.Or(clock.Waking, now)
	record := host
	switch stranded, late := s.obstacleToWaking(host), now.Sub(clock.Waking) >= host.Power.WakeWithin; {
	case stranded != "" && (late || host.State == model.HostDown):
		// The host is not to blame, and its time begins anew when it can be reached.
		record.State, record.Reason, clock.Waking = model.HostDown, "it cannot be woken yet: "+stranded, time.Time{}
	case late:
		record.State, *wake = model.HostDown, model.Wake{Misses: wake.Misses + 1}
		record.Reason = fmt.Sprintf(`it did not wake by %s; switch it on and run "lull doctor" there, or try "lull power wake"`, host.Power.WakeMethod())
	case host.State == model.HostAsleep:
		record.Reason = "it is being woken for " + wake.For
		fallthrough
	default:
		if now.Sub(clock.Signalled) >= signalEvery {
			p.Signal, clock.Signalled = append(p.Signal, host), now
		}
	}
	if record.State != host.State || record.Reason != host.Reason {
		p.Records = append(p.Records, record)
	}
}

// ObstacleToSleep says what keeps a host awake however long it is idle, if anything does.
func (s PowerSnapshot) ObstacleToSleep(host model.Host) string {
	switch {
	case host.Power == nil:
		return "sleep_after is not set there"
	case slices.Contains(s.Servers, host.Name):
		return "it is a server"
	case host.State != model.HostFree:
		return "it is " + string(host.State)
	case host.LoggedIn:
		return "someone is logged in"
	case host.Power.KeptAwake != "":
		return host.Power.KeptAwake
	case s.Wakes[host.Name].Misses >= maxMisses:
		return fmt.Sprintf(`it has failed to wake %d times in a row; "lull power sleep" tries again`, s.Wakes[host.Name].Misses)
	}
	if obstacle := s.obstacleToWaking(host); obstacle != "" {
		return obstacle
	}
	// A member that can wake one sleeper of a subnet can wake them all.
	var covered []netip.Prefix
	for i := range s.Hosts {
		sleeper := &s.Hosts[i]
		if sleeper.State != model.HostAsleep || sleeper.Power == nil || !s.canWake(&host, sleeper) || slices.Contains(covered, sleeper.Power.Subnet) {
			continue
		}
		if covered = append(covered, sleeper.Power.Subnet); !s.hasWaker(sleeper, host.Name) {
			return "no other member could wake " + sleeper.Name
		}
	}
	return ""
}

func (s PowerSnapshot) obstacleToWaking(host model.Host) string {
	switch {
	case s.hasWaker(&host, ""):
		return ""
	case host.Power.ByIPMI():
		return "no server's agent is running, to reach its BMC"
	}
	return fmt.Sprintf("no other member is awake in %s, to send it a magic packet", host.Power.Subnet)
}

func (s PowerSnapshot) hasWaker(sleeper *model.Host, besides string) bool {
	for i := range s.Hosts {
		if waker := &s.Hosts[i]; s.canWake(waker, sleeper) && waker.Name != besides {
			return true
		}
	}
	return false
}

// canWake leaves IPMI to the servers, which have the passwords. A magic packet passes no router.
func (s PowerSnapshot) canWake(waker, sleeper *model.Host) bool {
	if waker.Away() || waker.Name == sleeper.Name {
		return false
	}
	if sleeper.Power.ByIPMI() {
		return slices.Contains(s.Servers, waker.Name)
	}
	return sleeper.Power.Subnet.Contains(waker.Address)
}

// Wakers lists the members that could wake a host, servers first.
func (s PowerSnapshot) Wakers(sleeper model.Host) (wakers []model.Place) {
	for _, host := range s.Hosts {
		if !s.canWake(&host, &sleeper) {
			continue
		}
		if slices.Contains(s.Servers, host.Name) {
			wakers = slices.Insert(wakers, 0, host.Place())
		} else {
			wakers = append(wakers, host.Place())
		}
	}
	return wakers
}
