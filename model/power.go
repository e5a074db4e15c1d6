package model

import (
	"net/netip"
	"time"
)

// A SleepMethod is how a host goes to sleep.
type SleepMethod string

// The ways to sleep.
const (
	SleepSuspend  SleepMethod = "suspend"
	SleepPowerOff SleepMethod = "poweroff"
)

// Power is how a host sleeps and is woken. It has no secret.
type Power struct {
	After time.Duration `json:"after"`
	By    SleepMethod   `json:"by"`
	// WakeWithin is how long the host gets to wake, before it counts as down.
	WakeWithin time.Duration `json:"wake_within"`
	// BMC is set for a host that is woken by IPMI. The others get a magic packet for MAC, from within Subnet.
	BMC    BMC          `json:"bmc,omitzero"`
	MAC    string       `json:"mac,omitempty"`
	Subnet netip.Prefix `json:"subnet,omitzero"`
	// KeptAwake is a cause that only the host knows of. Trouble is why its last try to sleep failed.
	KeptAwake string `json:"kept_awake,omitempty"`
	Trouble   string `json:"trouble,omitempty"`
	// Revision and Errand are the last of each that the host had dealt with when it went to sleep.
	Revision int `json:"revision,omitempty"`
	Errand   int `json:"errand,omitempty"`
}

// A BMC is the controller that can switch a machine on.
type BMC struct {
	User string `json:"user"`
	Host string `json:"host"`
	Port uint16 `json:"port"`
}

// ByIPMI reports whether the host is woken through its BMC.
func (p Power) ByIPMI() bool { return p.BMC.Host != "" }

// WakeMethod names the way in which the host is woken.
func (p Power) WakeMethod() string {
	if p.ByIPMI() {
		return "IPMI"
	}
	return "Wake-on-LAN"
}

// Wakes has, by name, the hosts that are being woken or have failed to wake.
type Wakes map[string]Wake

// A Wake is how the waking of one host stands.
type Wake struct {
	// For says what the host is being woken for, while it is.
	For string `json:"for,omitempty"`
	// Misses counts the times in a row that it did not wake.
	Misses int `json:"misses,omitempty"`
}
