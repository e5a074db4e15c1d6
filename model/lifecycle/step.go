package lifecycle

import (
	"net/netip"
	"slices"
	"time"

	"lull/model"
)

const (
	// StopGrace is the time from SIGTERM to SIGKILL.
	StopGrace = 10 * time.Second
	// saveRetry is how often a part that could not be saved is tried again. A disk may have emptied.
	saveRetry = time.Minute
	// countEvery spares the disk: the state is stored whenever it changes.
	countEvery = time.Minute
)

// Step gives a part's next state on a host, and the effects that lead there. Its clock is
// the host's own: one that never jumps, and goes on while the host sleeps.
func Step(s State, e Event, now time.Time) (State, []Effect) {
	t := transition{State: s, now: now, ran: s.Ran}
	if s.Thawed {
		t.ran += now.Sub(s.CountedTo)
	}
	t.Images, t.Departed = slices.Clone(s.Images), slices.Clone(s.Departed)
	t.absorb(e)
	t.advance()
	t.forgetWhatIsRecorded()
	t.stow()
	t.report()
	if !s.Thawed || !t.Thawed || now.Sub(s.CountedTo) >= countEvery {
		t.Ran, t.CountedTo = t.ran, now
	}
	return t.State, t.effects
}

type transition struct {
	State
	now time.Time
	// ran is the part's running time up to now.
	ran     time.Duration
	effects []Effect
}

func (t *transition) do(effects ...Effect) { t.effects = append(t.effects, effects...) }

func (t *transition) part() model.Part { return partOf(t.Job, t.Part) }

func (t *transition) offered() bool { return offered(t.part(), t.Host, t.Epoch) }

func (t *transition) held() bool { return held(t.part(), t.Host, t.Epoch) && t.part().Live() }

// absorb notes what an event says. What follows from that is for advance.
func (t *transition) absorb(event Event) {
	switch e := event.(type) {
	case Restarted:
		t.Taken = e.Taken
		t.resume(e.PodExists)
	case Recorded:
		t.record(e.Job)
	case Reported:
		t.record(e.Job)
		t.Reporting = false
	case Renewed:
		t.renew(e)
	case Stowed:
		t.stowed(e)
	case DeskChanged:
		// Taking a host freezes its pods unasked.
		t.Taken, t.Thawed = e.Taken, t.Thawed && t.Phase != Leaving
	case Departure:
		t.Departed = append(t.Departed, e)
	case Measured, Starved, Crowded:
		t.mindMemory(e)
	case Arrived:
		t.arrived(e)
	case Saved:
		t.Phase, t.Images = Absent, append(t.Images, SavedImage{Epoch: t.Epoch, Image: e.Image})
	case NotSaved:
		t.Phase, t.Reason, t.Deadline, t.Refusal = Stuck, "it cannot be saved: "+e.Cause, t.now.Add(saveRetry), nil
		t.do(Watch{})
	case Lost:
		t.remove()
	case Exited:
		t.exited(e)
	case Removed:
		t.Phase = Absent
		t.keepImages()
	case Faltered:
		if t.Phase == Resident || t.Phase == Leaving {
			t.Thawed, t.Routes = false, nil
			t.do(Freeze{})
		}
	}
}

// hasRestingPod reports whether there is a pod that no effect is making or ending.
func (t *transition) hasRestingPod() bool {
	return t.Phase == Claiming || t.Phase == Resident || t.Phase == Leaving || t.Phase == Stopping || t.isFrozenInPlace()
}

func (t *transition) isFrozenInPlace() bool { return t.Phase == Stuck || t.Phase == Suspended }

func (t *transition) exited(e Exited) {
	switch {
	case e.Epoch != t.Epoch:
	case t.Phase == Leaving:
		t.quit()
	default:
		t.end(e.Outcome)
	}
}

func (t *transition) record(job model.Job) {
	if job.Replaces(t.Job) {
		t.Job = job
	}
}

// end removes a resting pod. With no outcome, the part is lost.
func (t *transition) end(outcome *model.Outcome) {
	if t.hasRestingPod() {
		t.Outcome = outcome
		t.remove()
	}
}

// resume picks up where an earlier agent left off.
func (t *transition) resume(podExists bool) {
	switch {
	case t.Phase == Saving:
		t.do(Save{Departure: t.departure()})
	case t.hasRestingPod() && podExists:
		t.do(Freeze{}, Watch{})
	default:
		t.Crashed = t.Crashed || t.hasRestingPod()
		t.remove()
	}
}

func (t *transition) arrived(e Arrived) {
	switch {
	case t.Phase != Arriving || e.Epoch != t.Epoch:
	case e.Refusal != nil:
		t.Refusal = e.Refusal
		t.remove()
	default:
		t.Phase = Claiming
		t.do(Watch{})
	}
}

// advance moves to the phase that the record and the desk call for.
func (t *transition) advance() {
	superseded := !t.offered() && !t.held() || t.Job.Restarting != ""
	switch {
	case t.Phase == Absent:
		t.takeUp()
	case t.Phase == Saving || t.Phase == Removing:
	case superseded, t.Phase == Arriving && (t.Taken != "" || t.Job.Rewinding && !t.leased()):
		t.remove()
	case t.Phase == Arriving:
	case t.Job.Outcome != nil:
		t.stop()
	case t.Phase == Leaving:
		t.linger()
	case t.Phase == Resident && t.noticeGiven() != model.Notice{}:
		t.beginGrace(t.noticeGiven())
	case t.eviction() != "":
		t.evict(t.eviction())
	case t.Phase == Resident:
		t.reside()
	case t.Phase == Claiming && t.held(), t.isFrozenInPlace() && t.part().State == model.PartSuspended:
		t.Phase, t.Reason = Resident, ""
		t.keepImages()
		t.reside()
	}
}

// takeUp acts on a new offer, and owns up to a part that the record wrongly believes to be here.
func (t *transition) takeUp() {
	part := t.part()
	switch {
	case t.Job.Rewinding && t.Taken == "" && (t.Part > 0 || !t.leased()):
		// Putting files back needs a lease, as running does, and the other parts need those files.
	case part.Target.Name == t.Host && part.Offer > t.Epoch:
		t.State = State{
			Host: t.Host, Part: t.Part, Job: t.Job, Epoch: part.Offer,
			Images: t.Images, Departed: t.Departed, Taken: t.Taken, Reporting: t.Reporting,
			MaxGrace: t.MaxGrace, Kept: t.Kept, LeaseEnds: t.LeaseEnds, Stowing: t.Stowing, Stowed: t.Stowed,
		}
		if t.ran = part.Ran; part.Image != nil && len(t.Job.Parts) > 1 {
			t.RestoreBegan = t.now
		}
		if t.Taken == "" {
			t.Phase = Arriving
			t.do(Arrive{})
		}
	case part.Live() && part.Host.Name == t.Host && part.Epoch > t.Epoch:
		t.Epoch, t.Departures, t.Outcome, t.Notice = part.Epoch, part.Departures, nil, model.Notice{}
	}
}

// reside keeps a part running while, and only while, every part of its job is in place.
func (t *transition) reside() {
	if reason := t.askedToLeave(); reason != "" {
		t.save(reason, false)
		return
	}
	if t.checkpointDue() {
		t.save(forCheckpoint, false)
		t.ForCheckpoint = true
		return
	}
	t.connect()
	mayRun := t.mayRun()
	switch {
	case mayRun && !t.Thawed:
		t.do(Thaw{})
		t.allowForResends()
	case !mayRun && t.Thawed:
		t.do(Freeze{})
	}
	if t.Thawed = mayRun; mayRun {
		t.sendSignals()
	}
}

func (t *transition) mayRun() bool {
	return t.Job.AllRunning() && t.leased() && !slices.ContainsFunc(t.Departed, t.isNews)
}

func (t *transition) connect() {
	if hosts := t.routes(); !slices.Equal(hosts, t.Routes) {
		t.Routes = hosts
		t.do(Connect{hosts})
	}
}

// askedToLeave does not try a failed save again before its time, unless the part would run meanwhile.
func (t *transition) askedToLeave() string {
	switch move := t.part().Move; {
	case t.Job.KeptParked != "" && (t.Job.AllRunning() || t.now.After(t.Deadline)):
		return t.Job.KeptParked
	case move != nil && move.Granted:
		return "it was asked to move"
	case t.Job.Checkpointing:
		return forCheckpoint
	case t.Job.Parking && t.now.After(t.Deadline):
		return "the job is being parked"
	}
	return ""
}

// routes follows a part to its target before it arrives, so that its first packet is answered.
func (t *transition) routes() []netip.Addr {
	hosts := make([]netip.Addr, len(t.Job.Parts))
	for i, part := range t.Job.Parts {
		if i != t.Part && part.Placed() {
			hosts[i] = part.Location().Address
		}
	}
	return hosts
}

func (t *transition) save(reason string, evicted bool) {
	t.Departures++
	// Once a peer is an image, this part could change a file under it.
	peerSaved := slices.ContainsFunc(t.Job.Parts, func(p model.Part) bool { return p.Image != nil })
	t.do(Save{Departure: t.departure(), MayThaw: t.Phase == Resident && !peerSaved && t.leased()})
	t.Phase, t.Reason, t.Evicted, t.Thawed, t.Routes = Saving, reason, evicted, false, nil
	t.ForCheckpoint = false
}

func (t *transition) departure() Departure {
	return Departure{Part: t.Part, Epoch: t.Epoch, Departures: t.Departures}
}

// stop ends a part whose job has an outcome. A running script gets a moment to tidy up.
func (t *transition) stop() {
	t.Outcome = t.Job.Outcome // with none, its going would be reported as a loss
	switch {
	case !t.Thawed || t.Taken != "" || !t.leased() || !t.Job.Parts[0].Live():
		t.remove()
	case t.Phase != Stopping:
		t.Phase, t.Deadline = Stopping, t.now.Add(StopGrace)
		t.do(Terminate{})
	case t.now.After(t.Deadline):
		t.remove()
	}
}

func (t *transition) remove() {
	t.Phase, t.Thawed, t.Routes = Removing, false, nil
	t.do(Remove{})
}
