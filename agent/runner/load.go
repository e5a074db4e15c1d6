package runner

import (
	"slices"

	"lull/model"
)

// A Load is what jobs have on this host.
type Load struct {
	// Working is set for a pod, and Saving for one that is being turned into an image.
	Working, Saving bool
	// AtRisk is set if work would be lost, or out of reach, if the host went down now.
	AtRisk bool
}

func (l Load) with(other Load) Load {
	return Load{l.Working || other.Working, l.Saving || other.Saving, l.AtRisk || other.AtRisk}
}

// Load is that of all jobs together.
func (r *Runner) Load() (total Load) {
	r.mu.Lock()
	defer r.mu.Unlock()
	total.Working = len(r.commands) > 0
	for _, load := range r.loads {
		total = total.with(load)
	}
	return total
}

// Working lists the jobs that have a part's pod here.
func (r *Runner) Working() (ids []model.JobID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, load := range r.loads {
		if load.Working {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (r *Runner) setLoad(id model.JobID, load Load) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loads[id] == load {
		return
	}
	if r.loads[id] = load; load == (Load{}) {
		delete(r.loads, id)
	}
	r.changed()
}
