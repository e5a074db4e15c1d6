package model

import (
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
	maxMemPerRank  = 1 << 44
)

// A Request is the room that a job asks for.
type Request struct {
	Ranks int `json:"ranks"`
	// Threads is the number of cores for each rank.
	Threads int `json:"threads"`
	// Hosts is the number of hosts to spread the ranks over, or 0 for as few as will do.
	Hosts int `json:"hosts,omitempty"`
	// MemPerRank is in bytes. With 0, a rank counts for its cores' share of a host.
	MemPerRank int64 `json:"mem_per_rank,omitempty"`
	// TimeLimit counts only time spent running. 0 means none.
	TimeLimit time.Duration `json:"time_limit,omitempty"`
	// Needs is an expression that each of the job's hosts must meet, or empty.
	Needs string `json:"needs,omitempty"`
	// CPULevel masks the CPU's features down to a level, such as x86-64-v2, or is empty.
	CPULevel string `json:"cpu_level,omitempty"`
	// Rerun lets the job start again if a part is lost.
	Rerun bool `json:"rerun,omitempty"`
	// CheckpointEvery is in running time. 0 means never.
	CheckpointEvery time.Duration `json:"checkpoint_every,omitempty"`
}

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
	return max(ranks, 0)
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

// A Launch is what a job runs. Only its owner, admins and agents may read it.
// Arguments and variables are bytes because JSON would rewrite a string that is not UTF-8.
type Launch struct {
	// Script is the submitted text, beginning with a "#!" line. If it is empty, Args is a command.
	Script []byte   `json:"script,omitempty"`
	Args   [][]byte `json:"args,omitempty"`
	Env    [][]byte `json:"env,omitempty"`
	Umask  uint32   `json:"umask"`
	// StackLimit is the soft limit in bytes, as getrlimit gives it.
	StackLimit uint64 `json:"stack_limit"`
	// Secret lets the job's pods start commands in each other. The submitting agent makes it.
	Secret []byte `json:"secret,omitempty"`
}
