package model

import (
	"net/netip"
	"reflect"
	"time"
)

// The ports that members use between them, besides Consul's.
const (
	// AgentPort is TCP, with mutual TLS.
	AgentPort = 7711
	// OverlayPort is UDP, and carries the pods' VXLAN traffic.
	OverlayPort = 7712
)

// A HostState says what a host is doing.
type HostState string

// The states of a host.
const (
	HostFree    HostState = "free"
	HostWorking HostState = "working"
	HostInUse   HostState = "in-use"
	// HostConverging is being brought to its roles, and takes no new part meanwhile.
	HostConverging HostState = "converging"
	// HostDrained takes no jobs: by an admin's order, by its configuration, or for a failed self-test.
	HostDrained HostState = "drained"
	// HostAsleep was put to sleep by Lull, which can wake it.
	HostAsleep HostState = "asleep"
	HostDown   HostState = "down"
)

// A Host is the record that a member's agent keeps of its machine.
type Host struct {
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
	State   HostState  `json:"state"`
	Reason  string     `json:"reason,omitempty"`
	// Evicting is set while parts must leave. In other states that take no jobs, they may stay.
	Evicting bool `json:"evicting,omitempty"`
	// Waking is set while a host that has just woken gets ready for jobs, for a bounded time.
	Waking bool `json:"waking,omitempty"`
	// Since is when the state began. For a host that is down, it is when it was last seen.
	Since time.Time `json:"since,omitzero"`
	// IdleSince is when a person last used the host, or else when it booted. LoggedIn is set while anyone is, idle or not.
	IdleSince time.Time `json:"idle_since,omitzero"`
	LoggedIn  bool      `json:"logged_in,omitempty"`
	Facts     Facts     `json:"facts"`
	// Sharing is set if the host's settings have any of it: see SharingOf.
	Sharing *Sharing `json:"sharing,omitempty"`
	// Offer is the room that jobs may have. It is zero on a host configured to take none.
	Offer Room `json:"offer"`
	// ImageRoomBytes is the disk space left for images, in whole GiB so that it seldom changes.
	ImageRoomBytes int64 `json:"image_room_bytes"`
	// CRIU is the version that passed the self-test, as in 40201 for 4.2.1, or 0.
	CRIU    int    `json:"criu,omitempty"`
	Version string `json:"version"`
	// MachineKey is a hash of /etc/machine-id, keyed by the cluster. It tells only whether two members have the same.
	MachineKey string `json:"machine_key,omitempty"`
	// Era is that of the last restored backup to which the host has added what it knows.
	Era int64 `json:"era,omitempty"`
	// Roles are those that the host has converged. Labels come from site.yaml and lull.yaml.
	Roles  []string          `json:"roles,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// OwnLabels are those of Labels that come from lull.yaml.
	OwnLabels map[string]string `json:"own_labels,omitempty"`
	// Power is set if the host may sleep.
	Power *Power `json:"power,omitempty"`
}

// Facts describe a machine's hardware and system.
type Facts struct {
	// Cores counts the physical cores of all sockets, and Threads their hardware threads.
	Sockets  int   `json:"sockets,omitempty"`
	Cores    int   `json:"cores"`
	Threads  int   `json:"threads,omitempty"`
	MemBytes int64 `json:"mem_bytes"`
	// MemAvailableBytes and DiskBytes are what jobs could have, counting what they have already.
	MemAvailableBytes int64 `json:"mem_available_bytes,omitempty"`
	DiskBytes         int64 `json:"disk_bytes,omitempty"`
	// GPUs has the model of each.
	GPUs []string `json:"gpus,omitempty"`
	// LinkMbit is the speed of the interface that has the member's address, or 0 if it is not known.
	LinkMbit int `json:"link_mbit,omitempty"`
	// Speed is that of one core, as measured, or 0 if it is not known.
	Speed     int    `json:"speed,omitempty"`
	CPUVendor string `json:"cpu_vendor,omitempty"`
	CPUModel  string `json:"cpu_model"`
	// CPU says, to package cpu, which hosts a running program can pass between.
	CPU      string   `json:"cpu"`
	CPUFlags []string `json:"cpu_flags,omitempty"`
	Kernel   string   `json:"kernel"`
	Arch     string   `json:"arch"`
	OS       OS       `json:"os"`
}

// An OS is a release of a distribution, as /etc/os-release names it.
type OS struct {
	ID       string `json:"id"`
	Version  string `json:"version"`
	Codename string `json:"codename"`
}

// Equal reports whether two records say the same.
func (h Host) Equal(other Host) bool { return reflect.DeepEqual(h, other) }

// URL is the address of a path on the host's agent.
func (p Place) URL(path string) string {
	return "https://" + netip.AddrPortFrom(p.Address, AgentPort).String() + path
}

// Place is the host's name and address.
func (h Host) Place() Place { return Place{Name: h.Name, Address: h.Address} }

// Away reports whether the host's agent is not there to answer.
func (h Host) Away() bool { return h.State == HostDown || h.State == HostAsleep }

// TakesJobs reports whether parts may be placed on the host now.
func (h Host) TakesJobs() bool { return h.State == HostFree || h.State == HostWorking }

// A Check is one finding of "lull doctor".
type Check struct {
	Name   string      `json:"name"`
	Result CheckResult `json:"result"`
	Detail string      `json:"detail"`
	// Remedy is set unless the check passed.
	Remedy string `json:"remedy,omitempty"`
}

// A CheckResult grades a check. Only CheckFailed keeps a host from doing its job.
type CheckResult string

// The results of a check.
const (
	CheckPassed  CheckResult = "ok"
	CheckWarning CheckResult = "warning"
	CheckFailed  CheckResult = "failed"
)
