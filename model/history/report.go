package history

import (
	"time"

	"lull/model"
)

// Books are what a report is made of. No job is in both the pages and the list.
type Books struct {
	Pages []Page
	Jobs  []model.Job
}

// A Window is the time that a report covers, and how that is divided. Days are those of From's zone.
type Window struct {
	From, Until time.Time
	By          model.Period
}

// A Line names a user, and the first day of a period if there are any.
type Line struct{ Period, User string }

// A Sum is what was had in a window, or in a period of one.
type Sum struct {
	CoreSeconds float64
	Counts
}

// Plus adds two sums.
func (s Sum) Plus(more Sum) Sum { return Sum{s.CoreSeconds + more.CoreSeconds, s.plus(more.Counts)} }

// Sums gives what each user has had in each period.
func (w Window) Sums(books Books, now time.Time) map[Line]Sum {
	r := report{Window: w, sums: map[Line]Sum{}}
	for _, page := range books.Pages {
		for slot, seconds := range page.CoreSeconds {
			r.add(page.User, slotUse(page.Day, slot, seconds, now))
		}
		for slot, counts := range page.Counts {
			use := slotUse(page.Day, slot, 0, now)
			use.Counts = counts
			r.add(page.User, use)
		}
	}
	for _, job := range books.Jobs {
		for _, use := range Uses(job, now) {
			// A host's clock may be ahead, and a job that has ended there must show at once.
			if ahead := use.Until.Sub(now); ahead > 0 {
				use.From, use.Until = use.From.Add(-ahead-time.Millisecond), now.Add(-time.Millisecond)
			}
			r.add(job.Owner.Name, use)
		}
	}
	return r.sums
}

// Offered gives the core-seconds that hosts offered in the window, from each day's.
func (w Window) Offered(days map[string]Slots, now time.Time) (coreSeconds float64) {
	for name, slots := range days {
		for slot, seconds := range slots {
			coreSeconds += slotUse(name, slot, seconds, now).within(w.From, w.Until)
		}
	}
	return coreSeconds
}

// slotUse spreads core-seconds evenly over a slot, or over what has passed of it.
func slotUse(dayName string, slot int, coreSeconds float64, now time.Time) Use {
	midnight, _ := time.Parse(time.DateOnly, dayName) // DayOf wrote it
	use := Use{From: midnight.Add(time.Duration(slot) * Slot)}
	if use.Until = use.From.Add(Slot); now.After(use.From) {
		use.Until = earlier(use.Until, now)
	}
	use.Cores = coreSeconds / use.Until.Sub(use.From).Seconds()
	return use
}

type report struct {
	Window
	sums map[Line]Sum
	// These are of the period that was last asked for, which is most often the next too.
	period     string
	start, end time.Time
}

func (r *report) add(user string, use Use) {
	if use.Counts != (Counts{}) && !use.From.Before(r.From) && use.From.Before(r.Until) {
		r.credit(user, use.From, Sum{Counts: use.Counts})
	}
	until := earlier(use.Until, r.Until)
	for from := later(use.From, r.From); use.Cores > 0 && from.Before(until); from = r.end {
		r.turnTo(from)
		r.credit(user, from, Sum{CoreSeconds: use.within(from, earlier(until, r.end))})
	}
}

func (r *report) credit(user string, at time.Time, sum Sum) {
	r.turnTo(at)
	line := Line{r.period, user}
	r.sums[line] = r.sums[line].Plus(sum)
}

func (r *report) turnTo(t time.Time) {
	switch {
	case r.By == "":
		r.end = r.Until
	case t.Before(r.start) || !t.Before(r.end):
		t = t.In(r.From.Location())
		// Where the clocks go back over midnight, the next day has already begun once.
		r.start, r.end = r.By.Start(t, 0), later(r.By.Start(t, 1), t.Truncate(Slot).Add(Slot))
		r.period = r.start.Format(time.DateOnly)
	}
}
