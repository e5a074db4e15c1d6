package model

import "slices"

// A Restoration records the last time that a backup was restored.
type Restoration struct {
	Era int64 `json:"era"`
	// Jobs from FirstLost to LastLost may have been submitted after the backup was made.
	FirstLost JobID `json:"first_lost"`
	LastLost  JobID `json:"last_lost"`
}

// MayHaveLost reports whether only the hosts may know of a job.
func (r Restoration) MayHaveLost(id JobID) bool {
	return r.Era > 0 && r.FirstLost <= id && id <= r.LastLost
}

// A Recovery gathers what the hosts know of a job, whose record in a backup may be long out of date.
type Recovery struct {
	// Era and Revision are those of the newest version found so far.
	Era      int64  `json:"era"`
	Revision uint64 `json:"revision"`
	// Witnesses are the hosts that still have something of the job.
	Witnesses []string `json:"witnesses,omitempty"`
	// Residents are the parts that hosts have in hand, neither saved nor on their way.
	Residents []Resident `json:"residents,omitempty"`
}

// A Resident is a part as its host has it.
type Resident struct {
	Part       int `json:"part"`
	Epoch      int `json:"epoch"`
	Departures int `json:"departures"`
}

// Recovered gives the job as it is stored by a restoration.
func (j Job) Recovered(era int64) Job {
	if j.Recovery == nil && !j.Over() {
		j.Recovery = &Recovery{Era: j.Era, Revision: j.Revision}
	}
	j.Era, j.Waiting, j.OnEndInDoubt = era, "", j.OnEnd != nil
	return j
}

// Witness adds to a record in recovery what a host has: its own version, and perhaps a resident part.
func (j *Job) Witness(host string, known Job, resident *Resident) {
	if j.Recovery == nil {
		return
	}
	recovery := *j.Recovery
	if known.NewerThan(Job{Era: recovery.Era, Revision: recovery.Revision}) {
		recovery.Era, recovery.Revision = known.Era, known.Revision
		known.Era, known.Revision, known.OnEndInDoubt = j.Era, j.Revision, j.OnEndInDoubt
		*j = known.Clone()
	}
	// A job that still has a part in hand has not ended, so its end command has not run.
	j.OnEndInDoubt = j.OnEndInDoubt && resident == nil
	if !slices.Contains(recovery.Witnesses, host) {
		recovery.Witnesses = append(slices.Clone(recovery.Witnesses), host)
	}
	if resident != nil && !slices.Contains(recovery.Residents, *resident) {
		recovery.Residents = append(slices.Clone(recovery.Residents), *resident)
	}
	if j.Recovery = nil; !j.Over() {
		j.Recovery = &recovery
	}
}
