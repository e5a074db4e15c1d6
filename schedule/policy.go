package schedule

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"

	"lull/model"
)

// A Policy says who goes next, and where. Whatever it says, no host is overcommitted, every
// requirement and limit holds, and a job that has come to the front starts.
type Policy interface {
	// Order sorts the jobs that lack hosts. They come oldest first, but for each owner's own
	// priorities, and one owner's jobs should keep their order.
	Order(waiting []*Entry)
	// Yields reports whether a job that has run for preempt_after should give way to another owner's.
	Yields(running, waiting *Entry) bool
	// CompareHosts is negative if a is the better host, and 0 if the fuller one should be taken.
	CompareHosts(a, b Site, long bool) int
}

// A Site is a host as a policy sees it.
type Site struct {
	*model.Host
	// Band is 0 for the fastest hosts, and the same for hosts of like speed.
	Band int
	Idle time.Duration
}

func policies(sharing model.Sharing) map[string]Policy {
	return map[string]Policy{"fair-share": fairShare{horizon: sharing.HalfLife.Seconds() / 8}, "fifo": fifo{}}
}

// PolicyNames lists the values of the setting "policy".
func PolicyNames() []string { return slices.Sorted(maps.Keys(policies(model.Sharing{}))) }

// policyNamed gives the default for one that only a newer release has.
func policyNamed(sharing model.Sharing) Policy {
	all := policies(sharing)
	return cmp.Or(all[sharing.Policy], all[model.DefaultSharing().Policy])
}

// fifo serves jobs in the order of their submission.
type fifo struct{ quietHostsFirst }

func (fifo) Order([]*Entry)          {}
func (fifo) Yields(_, _ *Entry) bool { return false }

// quietHostsFirst gives a long job the hosts where an eviction is least likely, and a short one the fastest.
type quietHostsFirst struct{}

func (quietHostsFirst) CompareHosts(a, b Site, long bool) int {
	attended, slower := compareBools(a.LoggedIn, b.LoggedIn), a.Band-b.Band
	if !long {
		return cmp.Or(slower, attended)
	}
	// Idle times within a factor of two say much the same about the next login.
	return cmp.Or(attended, bits.Len64(uint64(b.Idle/time.Second))-bits.Len64(uint64(a.Idle/time.Second)), slower)
}
