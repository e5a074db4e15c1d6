// Package history counts what the lab has done: what users' jobs have had, and what its hosts have
// offered. It does no I/O and reads no clock.
//
// A job's own record says what it has had. Some time after it ends, that is added to the ledger, which
// outlives the record. A report is the sum of the ledger and of the jobs that are not in it yet.
package history

import (
	"cmp"
	"math"
	"slices"
	"time"

	"lull/model"
)

const (
	// Slot is the ledger's grain. In every time zone, a day begins with one.
	Slot = 15 * time.Minute
	// KeptDays is how many days the ledger has, not counting those on which nothing happened.
	KeptDays = 800

	day = 24 * time.Hour
)

// DayOf names a day of the ledger. Those are in UTC.
func DayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func slotOf(t time.Time) int { return int(t.Sub(t.Truncate(day)) / Slot) }

// Slots has a number for each slot of a day, up to the last that is not 0.
type Slots []float64

func (s *Slots) at(slot int) *float64 {
	*s = append(*s, make(Slots, max(slot+1-len(*s), 0))...)
	return &(*s)[slot]
}

// Counts are the events of some stretch of time. Waits are in seconds, and count when their jobs start.
type Counts struct {
	Jobs        int     `json:"jobs,omitempty"`
	Moves       int     `json:"moves,omitempty"`
	Waited      float64 `json:"wait,omitempty"`
	LongestWait float64 `json:"longest,omitempty"`
}

func (c Counts) plus(more Counts) Counts {
	return Counts{c.Jobs + more.Jobs, c.Moves + more.Moves, rounded(c.Waited + more.Waited), max(c.LongestWait, more.LongestWait)}
}

// rounded keeps stored seconds short.
func rounded(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }

// A Page is one user's day in the ledger.
type Page struct {
	Day  string `json:"day"`
	User string `json:"user"`
	// Batch is the last that has been added to it: see Contents.
	Batch       int            `json:"batch"`
	CoreSeconds Slots          `json:"core_s,omitempty"`
	Counts      map[int]Counts `json:"counts,omitempty"`
}

// Add adds a batch's page for the same day and user, unless that has been done.
func (p *Page) Add(more Page) {
	if p.Batch >= more.Batch {
		return
	}
	p.Day, p.User, p.Batch = more.Day, more.User, more.Batch
	for slot, seconds := range more.CoreSeconds {
		p.use(slot, seconds)
	}
	for slot, counts := range more.Counts {
		p.count(slot, counts)
	}
}

func (p *Page) use(slot int, coreSeconds float64) {
	sum := p.CoreSeconds.at(slot)
	*sum = rounded(*sum + coreSeconds)
}

func (p *Page) count(slot int, counts Counts) {
	if p.Counts == nil {
		p.Counts = map[int]Counts{}
	}
	p.Counts[slot] = p.Counts[slot].plus(counts)
}

// PagesOf gives what a batch of ended jobs adds to the ledger.
func PagesOf(jobs []model.Job, batch int) (pages []Page) {
	places := map[[2]string]int{}
	for _, job := range jobs {
		pageAt := func(t time.Time) *Page {
			key := [2]string{DayOf(t), job.Owner.Name}
			if _, known := places[key]; !known {
				places[key], pages = len(pages), append(pages, Page{Day: key[0], User: key[1], Batch: batch})
			}
			return &pages[places[key]]
		}
		for _, use := range Uses(job, job.Ended) {
			if use.Counts != (Counts{}) {
				pageAt(use.From).count(slotOf(use.From), use.Counts)
			}
			for t := use.From.Truncate(Slot); use.Cores > 0 && t.Before(use.Until); t = t.Add(Slot) {
				pageAt(t).use(slotOf(t), use.within(t, t.Add(Slot)))
			}
		}
	}
	return pages
}

// Contents says which jobs the ledger has. They are added in batches, which may touch more pages than a
// transaction holds. So a batch is named here first, and whoever finds it Pending can finish it.
type Contents struct {
	// Booked has the first and last ids of each range of jobs, in order. It takes in those that are Pending.
	Booked  [][2]model.JobID `json:"booked"`
	Batch   int              `json:"batch"`
	Pending []model.JobID    `json:"pending,omitempty"`
}

// Has reports whether a job is in the ledger, or on its way there.
func (c Contents) Has(id model.JobID) bool {
	i, _ := slices.BinarySearchFunc(c.Booked, id, func(ids [2]model.JobID, id model.JobID) int { return cmp.Compare(ids[1], id) })
	return i < len(c.Booked) && c.Booked[i][0] <= id
}

// Begin makes a batch of those of the jobs that the ledger lacks, unless the last is still pending.
func (c *Contents) Begin(ids []model.JobID) {
	if len(c.Pending) > 0 {
		return
	}
	if c.Pending = slices.DeleteFunc(slices.Clone(ids), c.Has); len(c.Pending) == 0 {
		return
	}
	ranges := slices.Clone(c.Booked)
	for _, id := range c.Pending {
		ranges = append(ranges, [2]model.JobID{id, id})
	}
	slices.SortFunc(ranges, func(a, b [2]model.JobID) int { return cmp.Compare(a[0], b[0]) })
	c.Batch, c.Booked = c.Batch+1, nil
	for _, ids := range ranges {
		if last := len(c.Booked) - 1; last >= 0 && c.Booked[last][1]+1 == ids[0] {
			c.Booked[last][1] = ids[1]
		} else {
			c.Booked = append(c.Booked, ids)
		}
	}
}
