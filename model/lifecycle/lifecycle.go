// Package lifecycle decides what becomes of a part. It does no I/O and reads no clock.
//
// Step is one host's side: it gives a part's next state there, and the effects to carry out.
// Apply is the shared side: it changes a job's record as a host reports. The orders that users
// give change the record too, and reach the hosts through it.
package lifecycle

import (
	"net/netip"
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
	// Deadline is when Stopping gives way to SIGKILL, or when a failed save may be tried again.
	Deadline time.Time `json:"deadline,omitzero"`
	// Images are those saved here that the record needs, or may yet need.
	Images []SavedImage `json:"images,omitempty"`
	// Departed lists other parts' departures that the record does not show yet.
	Departed  []Departure    `json:"departed,omitempty"`
	Refusal   *model.Refusal `json:"refusal,omitempty"`
	Outcome   *model.Outcome `json:"outcome,omitempty"`
	PeakBytes int64          `json:"peak_bytes,omitempty"`

	// The rest lasts only as long as the agent does.

	// Taken says why the host is not for jobs now, if it is not.
	Taken     string       `json:"-"`
	Thawed    bool         `json:"-"`
	Routes    []netip.Addr `json:"-"`
	Reporting bool         `json:"-"`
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
}

// Finished reports whether the host has nothing left of the part, and may forget it.
func (s State) Finished() bool {
	return s.Phase == Absent && len(s.Images) == 0 && !s.Reporting
}

// Concerns reports whether the record gives a host something to do for a part.
func Concerns(p model.Part, host string) bool {
	return p.Target.Name == host || p.Live() && p.Host.Name == host
}

// An Event is something that Step is told: a Departure, or one of the types below.
type Event interface{ event() }

type (
	// Restarted is the first event for a state that an earlier agent stored.
	Restarted struct {
		PodExists bool
		Taken     string
	}
	// Recorded brings the job's record.
	Recorded struct{ Job model.Job }
	// DeskChanged says why the host is not for jobs, or nothing if it is.
	DeskChanged struct{ Taken string }
	// Ticked lets deadlines pass.
	Ticked struct{}
	// Measured is the memory that the part uses.
	Measured struct{ Bytes int64 }

	// Reported answers a Report with the record that followed it.
	Reported struct{ Job model.Job }
	// Arrived answers Arrive. With no refusal, the pod is there: frozen, and blocked.
	Arrived struct {
		Epoch   int
		Refusal *model.Refusal
	}
	// Saved answers Save: the pod is gone.
	Saved struct{ Image model.Image }
	// NotSaved answers Save: the pod is frozen and whole.
	NotSaved struct{ Cause string }
	// Lost answers Save: there is neither pod nor image.
	Lost struct{}
	// Exited answers Watch. With no outcome, the pod has vanished.
	Exited struct {
		Epoch   int
		Outcome *model.Outcome
	}
	// Removed answers Remove.
	Removed struct{}
	// Faltered says that a Connect, Freeze or Thaw failed.
	Faltered struct{}
)

func (Departure) event()   {}
func (Restarted) event()   {}
func (Recorded) event()    {}
func (DeskChanged) event() {}
func (Ticked) event()      {}
func (Measured) event()    {}
func (Reported) event()    {}
func (Arrived) event()     {}
func (Saved) event()       {}
func (NotSaved) event()    {}
func (Lost) event()        {}
func (Exited) event()      {}
func (Removed) event()     {}
func (Faltered) event()    {}

// An Effect is something that Step wants done: a Report, or one of the types below.
// Effects take hold in the order given, and each may be repeated.
type Effect interface{ effect() }

type (
	// Arrive starts the part, or restores it if the record has an image.
	Arrive struct{}
	// Connect sends each part's traffic to the host at the same index, and unblocks the pod's.
	Connect struct{ Hosts []netip.Addr }
	// Watch waits for the part's command to end, in place of any earlier Watch.
	Watch struct{}
	// Freeze takes the CPU from the part, and flushes its files.
	Freeze struct{}
	// Thaw lets the part run.
	Thaw struct{}
	// Save freezes the part, tells the job's other hosts, and turns it into an image.
	Save struct {
		Departure Departure
		// MayThaw allows a moment's running, to get past an instant at which it cannot be saved.
		MayThaw bool
	}
	// Terminate sends SIGTERM to the part's processes.
	Terminate struct{}
	// Remove ends the pod, and any Arrive that is under way.
	Remove struct{}
	// KeepImages deletes all the part's images but these.
	KeepImages struct{ Hashes []string }
)

func (Report) effect()     {}
func (Arrive) effect()     {}
func (Connect) effect()    {}
func (Watch) effect()      {}
func (Freeze) effect()     {}
func (Thaw) effect()       {}
func (Save) effect()       {}
func (Terminate) effect()  {}
func (Remove) effect()     {}
func (KeepImages) effect() {}
