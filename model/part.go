package model

import (
	"fmt"
	"net/netip"
	"time"
)

// A PartState is where a part stands in the shared record.
type PartState string

// The states of a part.
const (
	// PartWaiting has no processes: it has not begun, or it is an image.
	PartWaiting PartState = "waiting"
	// PartArriving has been claimed by a host, which is connecting it.
	PartArriving PartState = "arriving"
	PartRunning  PartState = "running"
	PartSaving   PartState = "saving"
	// PartSuspended could not be saved, and is frozen on its host.
	PartSuspended PartState = "suspended"
	PartEnded     PartState = "ended"
)

// A Part is a job's share of one host: the unit that is placed, frozen and moved.
type Part struct {
	Ranks int `json:"ranks"`
	// Group is its place in the request's groups, if that has any.
	Group int       `json:"group,omitempty"`
	State PartState `json:"state"`
	// Host has the part's processes, or had them last. Only Host may run the part, under Epoch.
	Host  Place `json:"host,omitzero"`
	Epoch int   `json:"epoch,omitempty"`
	// Target is offered a waiting part. By claiming it, Target makes Offer the part's epoch.
	Target Place `json:"target,omitzero"`
	Offer  int   `json:"offer,omitempty"`
	// Heir is the likely Target of a part that is still being saved. It has no right to the part
	// and no room kept for it, but may fetch the image while that is being written.
	Heir string `json:"heir,omitempty"`
	// Image is what the part goes on from. A claim spends it.
	Image *Image `json:"image,omitempty"`
	// Departures counts the times that Host has begun to save the part under this epoch.
	Departures int `json:"departures,omitempty"`
	// Reason says why the part is leaving its host, or why it could not.
	Reason string `json:"reason,omitempty"`
	// Move is a user's wish for another host. It stands until it is met or turned down.
	Move *Move `json:"move,omitempty"`
	// Ousted says why the planner needs the part off its host. The host treats that as an eviction.
	Ousted string `json:"ousted,omitempty"`
	// Refusals lists the hosts that could not take the part since it last ran.
	Refusals  []Refusal `json:"refusals,omitempty"`
	PeakBytes int64     `json:"peak_bytes,omitempty"`
	// Ran is the running time that the part's hosts have counted, on clocks that cannot jump.
	Ran time.Duration `json:"ran,omitempty"`
	// WasParked has the next restore make sure that no one has edited a file that the part has open.
	WasParked bool `json:"was_parked,omitempty"`
}

// A Place is a host and where to reach it.
type Place struct {
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
}

// A Move asks for a part to go to the host To, or to any other if To is empty.
type Move struct {
	To string `json:"to,omitempty"`
	// Granted is set once the planner has seen room. Only then does the part leave its host.
	Granted bool `json:"granted,omitempty"`
}

// A Refusal is a host's reason for not taking a part.
type Refusal struct {
	Host   string `json:"host"`
	Reason string `json:"reason"`
	// At is when the planner saw it, since the host's clock may be hours out.
	At time.Time `json:"at,omitzero"`
	// Unfit means that the host lacks something, rather than that a start or restore failed.
	Unfit bool `json:"unfit,omitempty"`
}

// Live reports whether the part has processes on its host.
func (p Part) Live() bool { return p.State != PartWaiting && p.State != PartEnded }

// Placed reports whether the part takes up room on a host.
func (p Part) Placed() bool { return p.Live() || p.Target.Name != "" }

// Location is the host that has the part or is about to.
func (p Part) Location() Place {
	if p.Target.Name != "" {
		return p.Target
	}
	return p.Host
}

// activity says what keeps the part from running, if anything does.
func (p Part) activity() string {
	switch {
	case p.State == PartSaving:
		return fmt.Sprintf("is being saved on %s: %s", p.Host.Name, p.Reason)
	case p.State == PartSuspended:
		return fmt.Sprintf("is frozen on %s until that host is free: %s", p.Host.Name, p.Reason)
	case p.State == PartArriving || p.Target.Name != "":
		return "is on its way to " + p.Location().Name
	case p.State == PartWaiting:
		return "is waiting for a host"
	}
	return ""
}
