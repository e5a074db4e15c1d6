package model

import "time"

// A Reservation keeps hosts clear of jobs, for a while or at set times.
type Reservation struct {
	Name string `json:"name"`
	By   string `json:"by"`
	// It takes Count hosts, or with 0 all, of those that meet Needs and are among Hosts, if any are named.
	Count int      `json:"count,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	Needs string   `json:"needs,omitempty"`
	// Start is that of the present or next spell. With no Length it lasts until it is deleted.
	Start  time.Time     `json:"start"`
	Length time.Duration `json:"length,omitempty"`
	Every  Calendar      `json:"every,omitzero"`
	// LetFinish leaves running jobs where they are.
	LetFinish bool `json:"let_finish,omitempty"`
	// Users may still run jobs on its hosts.
	Users []string `json:"users,omitempty"`

	// Held is the planner's choice of hosts, during a spell.
	Held []string `json:"held,omitempty"`
	// Revision grows with every stored change. The catalog sets it.
	Revision uint64 `json:"-"`
}

// Active reports whether a spell is under way.
func (r Reservation) Active(now time.Time) bool {
	return !now.Before(r.Start) && (r.Length == 0 || now.Before(r.Start.Add(r.Length)))
}
