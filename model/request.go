package model

import (
	"cmp"
	"fmt"
	"time"
)

// Limits of one job.
const (
	// MaxHosts keeps a job's placement within one Consul transaction of 64 operations.
	MaxHosts   = 60
	MaxRanks   = 1 << 16
	MaxThreads = 1 << 12
	// MaxLaunchBytes bounds script, arguments and environment together, to fit one Consul value.
	MaxLaunchBytes = 192 << 10
	// MaxPriority bounds a priority both ways. It covers those of PBS and Grid Engine.
	MaxPriority = 1024
	// maxGroupBytes keeps a job's record, and that of an array with its tasks, within one transaction.
	maxGroupBytes = 4096
	maxMemPerRank = 1 << 44
)

// A Request is the room that a job asks for.
type Request struct {
	Ranks int `json:"ranks"`
	// Threads is the number of cores for each rank.
	Threads int `json:"threads"`
	// Hosts is the number of hosts to spread the ranks over, or 0 for as few as will do.
	Hosts int `json:"hosts,omitempty"`
	// PerHost is the most ranks that one host may have, or 0 for any number.
	PerHost int `json:"per_host,omitempty"`
	// Groups, if there are any, add up to Ranks and Hosts. Their parts come in this order.
	Groups []Group `json:"groups,omitempty"`
	// MemPerRank is in bytes. With 0, a rank counts for its cores' share of a host.
	MemPerRank int64 `json:"mem_per_rank,omitempty"`
	// MemOnlyPlaces makes that no limit.
	MemOnlyPlaces bool `json:"mem_only_places,omitempty"`
	// TimeLimit counts only time spent running. 0 means none.
	TimeLimit time.Duration `json:"time_limit,omitempty"`
	// Needs is an expression that each of the job's hosts must meet, or empty.
	Needs string `json:"needs,omitempty"`
	// Prefers is an expression that they meet if enough such hosts are free.
	Prefers string `json:"prefers,omitempty"`
	// Same names a fact that all the job's hosts must have, and be alike in.
	Same string `json:"same,omitempty"`
	// Priority orders one owner's jobs, highest first. See also Job.Favoured.
	Priority int `json:"priority,omitempty"`
	// OnEvict says what an eviction does.
	OnEvict Eviction `json:"on_evict,omitzero"`
	// Warning is a signal for the job some time before its time limit.
	Warning Warning `json:"warning,omitzero"`
	// CPULevel masks the CPU's features down to a level, such as x86-64-v2, or is empty.
	CPULevel string `json:"cpu_level,omitempty"`
	// Rerun lets the job start again if a part is lost.
	Rerun bool `json:"rerun,omitempty"`
	// CheckpointEvery is in running time. 0 means never.
	CheckpointEvery time.Duration `json:"checkpoint_every,omitempty"`
}

// A Group is some of a job's hosts, with needs besides the job's own.
type Group struct {
	Hosts   int    `json:"hosts"`
	PerHost int    `json:"per_host"`
	Needs   string `json:"needs"`
}

// Cores is what the whole job takes.
func (r Request) Cores() int { return r.Ranks * r.Threads }

// Restartable reports whether the job may outlive the loss of a part.
func (r Request) Restartable() bool { return r.Rerun || r.CheckpointEvery > 0 }

// Validate reports the first thing that is wrong with the request on any cluster.
func (r Request) Validate() error {
	switch {
	case r.Ranks < 1 || r.Ranks > MaxRanks:
		return fmt.Errorf("--ranks is %d; give a number from 1 to %d", r.Ranks, MaxRanks)
	case r.Threads < 1 || r.Threads > MaxThreads:
		return fmt.Errorf("--threads is %d; give a number from 1 to %d", r.Threads, MaxThreads)
	case r.Hosts < 0 || r.Hosts > MaxHosts:
		return fmt.Errorf("--hosts is %d; give a number from 1 to %d, or leave it out", r.Hosts, MaxHosts)
	case r.Hosts > r.Ranks:
		return fmt.Errorf("--hosts %d is more than --ranks %d; --ranks counts the ranks on all hosts together", r.Hosts, r.Ranks)
	case r.MemPerRank < 0 || r.MemPerRank > maxMemPerRank:
		return fmt.Errorf("--mem is out of range; give the size for one rank, up to %s", FormatSize(maxMemPerRank))
	case r.TimeLimit < 0:
		return fmt.Errorf("--time is %s; give a positive time, or leave it out", r.TimeLimit)
	case r.CheckpointEvery != 0 && r.CheckpointEvery < time.Second:
		return fmt.Errorf("--checkpoint-every is %s; give a time such as 2h, or leave it out", r.CheckpointEvery)
	case r.Priority < -MaxPriority || r.Priority > MaxPriority:
		return fmt.Errorf("--priority is %d; give a number from -%d to %[2]d", r.Priority, MaxPriority)
	case r.PerHost < 0 || r.PerHost > MaxRanks:
		return fmt.Errorf("--per-host is %d; give a number from 1 to %d, or leave it out", r.PerHost, MaxRanks)
	case r.PerHost > 0 && r.PerHost*cmp.Or(r.Hosts, MaxHosts) < r.Ranks:
		return fmt.Errorf("%d ranks do not fit on %s at %d each; lower --ranks or raise --per-host", r.Ranks, Count(cmp.Or(r.Hosts, MaxHosts), "host"), r.PerHost)
	}
	return cmp.Or(r.validateGroups(), r.OnEvict.Validate(), r.Warning.Validate())
}

func (r Request) validateGroups() error {
	hosts, ranks, text := 0, 0, 0
	for _, g := range r.Groups {
		if g.Hosts < 1 || g.Hosts > MaxHosts || g.PerHost < 1 || g.PerHost > MaxRanks {
			return fmt.Errorf("a group has %d hosts of %d ranks; give 1 to %d hosts, with a rank or more on each", g.Hosts, g.PerHost, MaxHosts)
		}
		hosts, ranks, text = hosts+g.Hosts, ranks+g.Hosts*g.PerHost, text+len(g.Needs)
	}
	if text > maxGroupBytes {
		return fmt.Errorf("the needs of the groups come to over %d bytes; give the hosts labels, and test those", maxGroupBytes)
	}
	if len(r.Groups) > 0 && (hosts != r.Hosts || ranks != r.Ranks || r.PerHost != 0) {
		return fmt.Errorf("the groups come to %d ranks on %d hosts; leave out --ranks, --hosts and --per-host", ranks, hosts)
	}
	return nil
}

// A Room is the cores and memory that a host has for jobs.
type Room struct {
	Cores    int   `json:"cores"`
	MemBytes int64 `json:"mem_bytes"`
}

// Describe writes the room for people, and leaves out memory if there is none.
func (r Room) Describe() string {
	if r.MemBytes == 0 {
		return Count(r.Cores, "core")
	}
	return Count(r.Cores, "core") + " and " + FormatSize(r.MemBytes)
}

// RoomFor is what so many of the request's ranks ask for.
func (r Request) RoomFor(ranks int) Room {
	return Room{Cores: ranks * r.Threads, MemBytes: int64(ranks) * r.MemPerRank}
}

// RanksThatFit is how many of the request's ranks the room holds.
func (r Request) RanksThatFit(room Room) int {
	ranks := room.Cores / r.Threads
	if r.MemPerRank > 0 {
		ranks = int(min(int64(ranks), room.MemBytes/r.MemPerRank))
	}
	return max(min(ranks, cmp.Or(r.PerHost, ranks)), 0)
}

// Split shares the ranks out over hosts that hold the given numbers of them, largest first.
// It returns the ranks for each of the first hosts, or nil if the job does not fit.
func (r Request) Split(fits []int) []int {
	hosts, held := 0, 0
	for hosts < min(len(fits), MaxHosts) && fits[hosts] > 0 && (hosts < r.Hosts || r.Hosts == 0 && held < r.Ranks) {
		held += fits[hosts]
		hosts++
	}
	if held < r.Ranks || hosts < r.Hosts {
		return nil
	}
	// Even parts are small parts, and a small part has the most hosts to move to.
	shares := make([]int, hosts)
	left := r.Ranks
	for i := hosts - 1; i >= 0; i-- {
		shares[i] = min(fits[i], left/(i+1))
		left -= shares[i]
	}
	return shares
}
