package lifecycle

import (
	"net/netip"
	"time"

	"lull/model"
)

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
	// Renewed brings the record as it was at some time after Sent, which may extend the host's lease.
	Renewed struct {
		Job  model.Job
		Sent time.Time
	}
	// DeskChanged says why the host is not for jobs, or nothing if it is.
	DeskChanged struct{ Taken string }
	// Ticked lets deadlines pass.
	Ticked struct{}
	// Measured is the memory that the part uses.
	Measured struct{ Bytes int64 }
	// Starved says that the kernel killed one of the part's processes for want of memory.
	Starved struct{ AtLimit bool }
	// Crowded says that the desk needs the part's memory. Outgrown means that the jobs are to blame.
	Crowded struct{ Outgrown bool }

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
	// Stowed answers Copy, Snapshot and Prefetch. With no Hash, there is nothing to report.
	Stowed struct {
		Hash    string
		Failure string
		// Files and Bytes are a snapshot's blob.
		Files string
		Bytes int64
	}
	// Faltered says that an effect that connects, freezes or thaws has failed.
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
func (Renewed) event()     {}
func (Starved) event()     {}
func (Crowded) event()     {}
func (Stowed) event()      {}

// An Effect is something that Step wants done: a Report, or one of the types below.
// Effects take hold in the order given, and each may be repeated.
type Effect interface{ effect() }

type (
	// Arrive starts the part, or restores it if the record has an image. If the job is rewinding,
	// it first puts the files back.
	Arrive struct{}
	// Connect sends each part's traffic to the host at the same index, and unblocks the pod's.
	Connect struct{ Hosts []netip.Addr }
	// Watch waits for the part's command to end, in place of any earlier Watch.
	Watch struct{}
	// Freeze takes the CPU from the part, and flushes its files.
	Freeze struct{}
	// Thaw lets the part run. On a host that is taken, only one that is Leaving does.
	Thaw struct{}
	// Save freezes the part, tells the job's other hosts, and turns it into an image.
	Save struct {
		Departure Departure
		// MayThaw allows a moment's running, to get past an instant at which it cannot be saved.
		MayThaw bool
	}
	// Halt freezes the part, and tells the job's other hosts before any later Remove.
	Halt struct{ Departure Departure }
	// Announce only tells them.
	Announce struct{ Departure Departure }
	// SwapOut flushes a frozen part's files, and pushes its memory to swap if there is any.
	SwapOut struct{}
	// Send signals the part's processes. It alone is never repeated.
	Send struct {
		Signal     string
		ScriptOnly bool
	}
	// Terminate sends SIGTERM to the part's processes.
	Terminate struct{}
	// Remove ends the pod, and any Arrive that is under way.
	Remove struct{}
	// Copy fetches an image to keep. Arrive, Save and Remove cut it short, as they do Snapshot.
	Copy struct{ Image model.Image }
	// Snapshot saves the working directory, to go with the image of that hash.
	Snapshot struct{ Hash string }
	// Prefetch takes the image that a host is writing, so that a later Arrive finds it here. Arrive
	// waits for it, and Remove cuts it short.
	Prefetch struct{ From model.Place }
	// StopStowing cuts a Copy, Snapshot or Prefetch short.
	StopStowing struct{}
	// KeepImages deletes all the part's blobs but these.
	KeepImages struct{ Hashes []string }
)

func (Report) effect()      {}
func (Arrive) effect()      {}
func (Connect) effect()     {}
func (Watch) effect()       {}
func (Freeze) effect()      {}
func (Thaw) effect()        {}
func (Save) effect()        {}
func (Halt) effect()        {}
func (Announce) effect()    {}
func (SwapOut) effect()     {}
func (Send) effect()        {}
func (Terminate) effect()   {}
func (Remove) effect()      {}
func (KeepImages) effect()  {}
func (StopStowing) effect() {}
func (Copy) effect()        {}
func (Snapshot) effect()    {}
func (Prefetch) effect()    {}
