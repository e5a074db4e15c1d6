package model

import "slices"

// One host in so many changes packages at a time.
const hostsPerTurn = 4

// Turns says which hosts are closed to jobs in order to change packages. They are few, so that
// a job has somewhere to go.
type Turns struct {
	Holding []string `json:"holding,omitempty"`
	// Idle lists waiting hosts that have no part. They go first, so that a part moves only once.
	Idle []string `json:"idle,omitempty"`
}

// Take gives a host its turn if it can, among the given hosts that are up.
func (t *Turns) Take(host string, hasParts bool, up []string) bool {
	isDown := func(name string) bool { return !slices.Contains(up, name) }
	t.Holding, t.Idle = slices.DeleteFunc(t.Holding, isDown), slices.DeleteFunc(t.Idle, isDown)
	othersFirst := hasParts && slices.ContainsFunc(t.Idle, func(name string) bool { return name != host })
	switch {
	case slices.Contains(t.Holding, host), len(t.Holding) < max(len(up)/hostsPerTurn, 1) && !othersFirst:
		t.Leave(host)
		t.Holding = append(t.Holding, host)
		return true
	case hasParts:
		t.Leave(host)
	case !slices.Contains(t.Idle, host):
		t.Idle = append(t.Idle, host)
	}
	return false
}

// Leave ends a host's turn, or its wait for one.
func (t *Turns) Leave(host string) {
	isHost := func(name string) bool { return name == host }
	t.Holding, t.Idle = slices.DeleteFunc(t.Holding, isHost), slices.DeleteFunc(t.Idle, isHost)
}
