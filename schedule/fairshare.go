package schedule

import (
	"cmp"
	"math"
	"slices"
	"time"

	"lull/model"
)

// mostWaste is how many times as wide as the job that it gives way to a job may be.
const mostWaste = 4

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
		ahead[s] += e.Request.Cores()
	}
	slices.SortFunc(bids, func(a, b bid) int { return cmp.Or(cmp.Compare(a.burden, b.burden), a.place-b.place) })
	for i := range bids {
		waiting[i] = bids[i].entry
	}
}

// Yields takes only from someone who has more now than the other would have, so it is never undone.
func (f fairShare) Yields(running, waiting *Entry) bool {
	giver, taker, cores := running.Account, waiting.Account, waiting.Request.Cores()
	if giver == taker {
		giver, taker = running.User, waiting.User
	}
	hasMore := giver.Cores*taker.Weight > (taker.Cores+cores)*giver.Weight
	// A wide job that is parked for a narrow one leaves cores idle, which must not be for long.
	worthIt := running.Request.Cores() <= mostWaste*cores || waiting.Left <= running.Stay
	return hasMore && worthIt && f.burden(giver, 0) > f.burden(taker, cores)
}

// Charge gives the usage after some time in which users and accounts have had those cores running.
func Charge(usage model.Usage, drawing map[string]int, elapsed, halfLife time.Duration, now time.Time) model.Usage {
	lifetime := halfLife.Seconds() / math.Ln2
	lost := -math.Expm1(-max(elapsed, 0).Seconds() / lifetime)
	after := model.Usage{At: now, CoreSeconds: make(map[string]float64, len(usage.CoreSeconds))}
	for name, used := range usage.CoreSeconds {
		if used *= 1 - lost; used >= 1 || drawing[name] > 0 {
			after.CoreSeconds[name] = used
		}
	}
	for name, cores := range drawing {
		after.CoreSeconds[name] += float64(cores) * lifetime * lost
	}
	return after
}
