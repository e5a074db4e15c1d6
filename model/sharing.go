package model

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Sharing is how the lab is shared out. The shipped lull.yaml explains each setting.
// In the tables a key is a user, a group as @name, or * for everyone else.
type Sharing struct {
	Policy   string        `json:"policy"`
	HalfLife time.Duration `json:"half_life"`
	// PreemptAfter is how long a job runs before it must give way for fairness. 0 means never.
	PreemptAfter time.Duration  `json:"preempt_after"`
	Shares       map[string]int `json:"shares,omitempty"`
	MaxCores     map[string]int `json:"max_cores,omitempty"`
	MaxJobs      map[string]int `json:"max_jobs,omitempty"`
}

// DefaultSharing holds unless a host sets another.
func DefaultSharing() Sharing {
	return Sharing{Policy: "fair-share", HalfLife: 7 * 24 * time.Hour, PreemptAfter: 15 * time.Minute}
}

// SharingOf gives the lab's settings and the host that they come from: the first that has any, up
// or down. So they need setting on one machine only, and do not change with the planner.
func SharingOf(hosts []Host) (sharing Sharing, from string) {
	sharing = DefaultSharing()
	for i := range hosts {
		if host := &hosts[i]; host.Sharing != nil && (from == "" || host.Name < from) {
			sharing, from = *host.Sharing, host.Name
		}
	}
	return sharing, from
}

// Account gives the name under which the owner's use counts, and its weight. A group is one account.
func (s Sharing) Account(owner Owner) (name string, weight int) {
	key := keyFor(s.Shares, owner)
	if key == "*" {
		return owner.Name, cmp.Or(s.Shares[key], 1)
	}
	return key, s.Shares[key]
}

// Limits gives the cores and the jobs that the owner may have running. 0 is any number.
func (s Sharing) Limits(owner Owner) (cores, jobs int) {
	return s.MaxCores[keyFor(s.MaxCores, owner)], s.MaxJobs[keyFor(s.MaxJobs, owner)]
}

// keyFor finds the owner's own entry, or else that of their first group by name.
func keyFor(table map[string]int, owner Owner) string {
	if _, listed := table[owner.Name]; listed {
		return owner.Name
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if len(key) > 1 && key[0] == '@' && slices.Contains(owner.GroupNames, key[1:]) {
			return key
		}
	}
	return "*"
}

// Usage is the core-seconds that each user and account has had, decayed up to a time.
type Usage struct {
	At          time.Time          `json:"at"`
	CoreSeconds map[string]float64 `json:"core_seconds"`
}
