package runner

import (
	"maps"
	"slices"

	"lull/migrate/pod"
	"lull/model/lifecycle"
)

// A Guest is a part of which this host has a pod, or perhaps images.
type Guest struct {
	lifecycle.State
	Pod pod.Pod
	// MemBytes is as last measured.
	MemBytes int64
}

// Guests lists them by job. It reads what is stored, and so waits neither for Consul nor for a job's loop.
func (r *Runner) Guests() ([]Guest, error) {
	stored, err := loadStates()
	r.mu.Lock()
	defer r.mu.Unlock()
	var guests []Guest
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		for _, state := range stored[id] {
			p := pod.Of(id, state.Part)
			guests = append(guests, Guest{state, p, r.sizes[p]})
		}
	}
	return guests, err
}
