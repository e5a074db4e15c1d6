package schedule

import (
	"cmp"
	"slices"
)

const (
	// mostWaste is how many times as many cores a job may give up as its rival's owner has use for.
	mostWaste = 2
	// clearLead is the ratio of burdens at which a job that was preempted gets its hosts back by force.
	clearLead = 1.25
)

// fairShare serves first the account that has had least for its weight, and within a group the user.
type fairShare struct {
	quietHostsFirst
	// horizon is the seconds of use for which a core that is held now counts. Without it, whoever
	// is slightly behind would be given the whole lab.
	horizon float64
}

// burden is what someone has had, and would have with so many more cores, for their weight.
func (f fairShare) burden(s *Standing, more int) float64 {
	return (s.Used + f.horizon*float64(s.Cores+more)) / float64(s.Weight)
}

func (f fairShare) Order(waiting []*Entry) {
	if slices.ContainsFunc(waiting, func(e *Entry) bool { return e.Account != e.User }) {
		f.interleave(waiting, func(e *Entry) *Standing { return e.User })
	}
	f.interleave(waiting, func(e *Entry) *Standing { return e.Account })
}

// interleave sorts the jobs by the burden that each one's payer would have once its earlier ones had started.
func (f fairShare) interleave(waiting []*Entry, payer func(*Entry) *Standing) {
	type bid struct {
		burden float64
		place  int
		entry  *Entry
	}
	bids, ahead := make([]bid, len(waiting)), map[*Standing]int{}
	for i, e := range waiting {
		s := payer(e)
		bids[i] = bid{f.burden(s, ahead[s]), i, e}
		if !e.Stalled {
			ahead[s] += e.cores
		}
	}
	slices.SortFunc(bids, func(a, b bid) int { return cmp.Or(cmp.Compare(a.burden, b.burden), a.place-b.place) })
	for i := range bids {
		waiting[i] = bids[i].entry
	}
}

// Yields takes from someone who has more now than the other would have, so it is not soon undone.
func (f fairShare) Yields(running, waiting *Entry) bool {
	giver, taker, cores := running.Account, waiting.Account, waiting.cores
	if giver == taker {
		giver, taker = running.User, waiting.User
	}
	if waiting.Displaced && taker.Cores == 0 && f.burden(giver, 0) > clearLead*f.burden(taker, cores) {
		return true // or a narrow job that never ends would keep a wide one parked for good
	}
	hasMore := giver.Cores*taker.Weight > (taker.Cores+cores)*giver.Weight
	// A wide job that is parked for a narrow one leaves cores idle, which must not be for long.
	worthIt := running.cores <= mostWaste*taker.Wanted || waiting.Left <= running.Stay
	return hasMore && worthIt && f.burden(giver, 0) > f.burden(taker, cores)
}
