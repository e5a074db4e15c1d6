// Package lifecycle decides what becomes of a part. It does no I/O and reads no clock.
//
// Step is one host's side: it gives a part's next state there, and the effects to carry out.
// Apply is the shared side: it changes a job's record as a host reports. The orders that users
// give change the record too, and reach the hosts through it.
package lifecycle

import (
	"net/netip"
	"slices"
	"time"

	"lull/model"
)

// A Phase is what a host is doing with a part.
type Phase string

// The phases of a part on a host.
const (
	// Absent has no pod, though the host may hold an image or owe a report.
	Absent Phase = ""
	// Arriving is being started or restored.
	Arriving Phase = "arriving"
	// Claiming has a pod that has never run, until the record says whose the part is.
	Claiming Phase = "claiming"
	// Resident runs whenever all the job's parts are in place.
	Resident Phase = "resident"
	Saving   Phase = "saving"
	// Stuck could not be saved, and stays frozen.
	Stuck Phase = "stuck"
	// Suspended is frozen in place, by its job's choice.
	Suspended Phase = "suspended"
	// Leaving has had the signal of an eviction, and is in its grace.
	Leaving Phase = "leaving"
	// Stopping has been sent SIGTERM.
	Stopping Phase = "stopping"
	Removing Phase = "removing"
)

// A State is what one host knows of one part. It is stored before its effects are carried out.
type State struct {
	Host string `json:"host"`
	Part int    `json:"part"`
	// Job is the latest record seen, so that the host can do without the catalog.
	Job   model.Job `json:"job"`
	Phase Phase     `json:"phase,omitempty"`
	// Epoch is the offer that the host took up last.
	Epoch      int    `json:"epoch"`
	Departures int    `json:"departures,omitempty"`
	Evicted    bool   `json:"evicted,omitempty"`
	Reason     string `json:"reason,omitempty"`
	// Deadline is when Stopping or Leaving gives way to SIGKILL, or when a failed save may be tried again.
	Deadline time.Time `json:"deadline,omitzero"`
	// Images are those saved here that the record needs, or may yet need.
	Images []SavedImage `json:"images,omitempty"`
	// Departed lists other parts' departures that the record does not show yet.
	Departed  []Departure    `json:"departed,omitempty"`
	Refusal   *model.Refusal `json:"refusal,omitempty"`
	Outcome   *model.Outcome `json:"outcome,omitempty"`
	PeakBytes int64          `json:"peak_bytes,omitempty"`
	// Ran is the part's running time before CountedTo.
	Ran time.Duration `json:"ran,omitempty"`
	// ForCheckpoint is set if the part last left for a checkpoint of its own accord.
	ForCheckpoint bool `json:"for_checkpoint,omitempty"`
	// Notice is set once an eviction is to end the part. It has no signal if there is no grace.
	Notice model.Notice `json:"notice,omitzero"`
	// Signalled is the serial of the last signal that the part was sent here.
	Signalled int `json:"signalled,omitempty"`
	// Crashed is set if the pod went while no agent ran, as it does in a power cut.
	Crashed bool `json:"crashed,omitempty"`
	// Kept lists the blobs that the store may hold for the record's sake.
	Kept []string `json:"kept,omitempty"`

	// The rest lasts only as long as the agent does.

	// MaxGrace is the longest that the host lets an evicted part go on.
	MaxGrace time.Duration `json:"-"`
	// Taken says why the host is not for jobs now, if it is not.
	Taken     string       `json:"-"`
	Thawed    bool         `json:"-"`
	Routes    []netip.Addr `json:"-"`
	Reporting bool         `json:"-"`
	CountedTo time.Time    `json:"-"`
	LeaseEnds time.Time    `json:"-"`
	// RestoreBegan is set until a restored part first runs. CaughtUp is when its connections are sure to work.
	RestoreBegan time.Time `json:"-"`
	CaughtUp     time.Time `json:"-"`
	// Stowing is the hash for which a Copy, Snapshot or Prefetch is under way. Stowed is set until the record has its result.
	Stowing string  `json:"-"`
	Stowed  *Stowed `json:"-"`
	// Prefetched is the last draft that was asked for. One try is enough, since Arrive fetches what it lacks.
	Prefetched string `json:"-"`
}

// A SavedImage is an image, and the epoch that it ended.
type SavedImage struct {
	Epoch int         `json:"epoch"`
	Image model.Image `json:"image"`
}

// A Departure is the news that a part has begun to leave its host. It goes straight to the hosts
// of the job's other parts, since it cannot wait for the catalog.
type Departure struct {
	Part       int `json:"part"`
	Epoch      int `json:"epoch"`
	Departures int `json:"departures"`
	// With a Notice the other parts go on, and get its signal. With none they freeze.
	Notice model.Notice `json:"notice,omitzero"`
}

// Finished reports whether the host has nothing left of the part, and may forget it.
func (s State) Finished() bool {
	return s.Phase == Absent && len(s.Images)+len(s.Kept) == 0 && !s.Reporting && s.Stowing == "" && !Concerns(s.Job, s.Part, s.Host)
}

// AtRisk reports whether work would be lost, or out of reach, if the host went down now.
// Nothing can be done for a part that cannot be saved.
func (s State) AtRisk() bool {
	if s.Phase != Absent {
		return s.Phase != Stuck
	}
	return s.Reporting || slices.ContainsFunc(s.Job.Images(s.Part), func(image model.Image) bool {
		sources := image.Sources()
		return len(sources) == 1 && sources[0].Name == s.Host
	})
}

// Resident gives the part as this host would vouch for it, or nil.
func (s State) Resident() *model.Resident {
	if s.Phase != Resident {
		return nil
	}
	return &model.Resident{Part: s.Part, Epoch: s.Epoch, Departures: s.Departures}
}

// Concerns reports whether the record gives a host something to do for a part.
func Concerns(job model.Job, part int, host string) bool {
	p := partOf(job, part)
	return p.Target.Name == host || p.Live() && p.Host.Name == host || len(keptFor(job, part, host)) > 0
}

// partOf allows for a record that ended with fewer parts than a host knew, or none.
func partOf(job model.Job, index int) model.Part {
	if index >= len(job.Parts) {
		return model.Part{State: model.PartEnded}
	}
	return job.Parts[index]
}
