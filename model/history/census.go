package history

import (
	"maps"
	"slices"
	"time"

	"lull/model"
)

const (
	// KeptHours is how many hours' censuses are kept, besides that of this hour.
	KeptHours = 7 * 24
	// QuietTime is the longest that a planner leaves a census unstored while no host changes.
	QuietTime = time.Hour
)

// A Census is what the hosts did in one hour, in whole seconds.
type Census struct {
	// Until is how far it has counted. That of the latest census is within its hour.
	Start time.Time `json:"start"`
	Until time.Time `json:"until"`
	// Hosts has the seconds that each spent in each state, in the order of states.
	Hosts map[string][]int `json:"hosts"`
	// Offered has, for each slot, the core-seconds of the hosts that were free or working.
	Offered [time.Hour / Slot]float64 `json:"offered"`
	// Latest has each host as it was at Until. Only the latest census has it.
	Latest map[string]Sighting `json:"latest,omitempty"`
}

// A Sighting is what counts of a host.
type Sighting struct {
	State model.HostState `json:"state"`
	// Cores are those that jobs could have, or had.
	Cores int `json:"cores,omitempty"`
}

func sightingOf(host *model.Host) Sighting {
	if host.TakesJobs() {
		return Sighting{host.State, host.Offer.Cores}
	}
	return Sighting{State: host.State}
}

// states may only be added to, at its end.
func states() []model.HostState {
	return []model.HostState{model.HostFree, model.HostWorking, model.HostInUse, model.HostDown, model.HostAsleep, model.HostDrained, model.HostConverging}
}

// Seconds says how long a host was in each state.
func (c *Census) Seconds(host string) map[model.HostState]int {
	seconds := map[model.HostState]int{}
	for i, state := range states() {
		if counts := c.Hosts[host]; i < len(counts) && counts[i] > 0 {
			seconds[state] = counts[i]
		}
	}
	return seconds
}

// CopyOffered puts what was offered in this hour among the slots of its day.
func (c *Census) CopyOffered(slots *Slots) {
	for i, seconds := range c.Offered {
		*slots.at(slotOf(c.Start) + i) = seconds
	}
}

// Differs reports whether a host has come, gone or changed since the census last saw them.
func (c *Census) Differs(hosts []model.Host) bool {
	for i := range hosts {
		if c.Latest[hosts[i].Name] != sightingOf(&hosts[i]) {
			return true
		}
	}
	return len(hosts) != len(c.Latest)
}

// Follow is for one who has watched the hosts since Until, and sees them so now. It counts the time
// between, and gives the hours that this completes.
func (c *Census) Follow(hosts []model.Host, now time.Time) (completed []Census) {
	return c.advance(hosts, now, func(host *model.Host, from, until time.Time) {
		c.count(host.Name, c.Latest[host.Name], from, until)
	})
}

// CatchUp is Follow for one who has not been watching. Each host's record says since when it has been as
// it is. Before that it was as last seen, until a planner would have stored the census again.
func (c *Census) CatchUp(hosts []model.Host, now time.Time) (completed []Census) {
	vouched := c.Until.Add(QuietTime)
	return c.advance(hosts, now, func(host *model.Host, from, until time.Time) {
		since := host.Since
		if since.IsZero() && host.State == model.HostDown {
			since = now // it has only just been missed
		}
		c.count(host.Name, c.Latest[host.Name], from, earlier(until, earlier(since, vouched)))
		c.count(host.Name, sightingOf(host), later(from, since), until)
	})
}

func (c *Census) advance(hosts []model.Host, now time.Time, count func(host *model.Host, from, until time.Time)) (completed []Census) {
	now = now.Truncate(time.Second).UTC()
	switch oldest := now.Truncate(time.Hour).Add(-KeptHours * time.Hour); {
	case c.Until.IsZero() || now.Before(c.Start.Add(-time.Hour)): // a clock was wrong
		c.begin(now)
	case c.Until.Before(oldest):
		c.begin(oldest)
	}
	for c.Until.Before(now) {
		until := earlier(now, c.Start.Add(time.Hour))
		for i := range hosts {
			count(&hosts[i], c.Until, until)
		}
		if c.Until = until; until.Sub(c.Start) == time.Hour {
			completed = append(completed, Census{Start: c.Start, Until: c.Until, Hosts: c.Hosts, Offered: c.Offered})
			c.begin(until)
		}
	}
	if c.Differs(hosts) {
		c.Latest = make(map[string]Sighting, len(hosts))
		for i := range hosts {
			c.Latest[hosts[i].Name] = sightingOf(&hosts[i])
		}
		maps.DeleteFunc(c.Hosts, func(name string, _ []int) bool { return c.Latest[name].State == "" })
	}
	return completed
}

func (c *Census) begin(at time.Time) {
	*c = Census{Start: at.Truncate(time.Hour), Until: at, Hosts: map[string][]int{}, Latest: c.Latest}
}

func (c *Census) count(host string, seen Sighting, from, until time.Time) {
	from, until = from.Truncate(time.Second), until.Truncate(time.Second)
	state := slices.Index(states(), seen.State)
	if state < 0 || !from.Before(until) {
		return
	}
	counts := append(c.Hosts[host], make([]int, max(state+1-len(c.Hosts[host]), 0))...)
	counts[state] += int(until.Sub(from) / time.Second)
	c.Hosts[host] = counts
	offer := Use{From: from, Until: until, Cores: float64(seen.Cores)}
	for slot := range c.Offered {
		start := c.Start.Add(time.Duration(slot) * Slot)
		c.Offered[slot] += offer.within(start, start.Add(Slot))
	}
}
