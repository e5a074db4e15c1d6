package server

import "sync"

// A quotaBy limits how many of something each holder has at once.
type quotaBy[Holder comparable] struct {
	limit int
	mutex sync.Mutex
	held  map[Holder]int
}

// A quota is one for each user.
type quota = quotaBy[uint32]

func newQuota(limit int) *quota { return newQuotaBy[uint32](limit) }

func newQuotaBy[Holder comparable](limit int) *quotaBy[Holder] {
	return &quotaBy[Holder]{limit: limit, held: map[Holder]int{}}
}

func (q *quotaBy[Holder]) take(holder Holder) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.held[holder] == q.limit {
		return false
	}
	q.held[holder]++
	return true
}

func (q *quotaBy[Holder]) release(holder Holder) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.held[holder]--; q.held[holder] == 0 {
		delete(q.held, holder)
	}
}
