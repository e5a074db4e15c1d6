package ledger

import (
	"fmt"

	"lull/model"
)

// A wait is that of a task which has given up its core.
type wait struct {
	spans []model.Added
	// named counts the tasks that it gave by number.
	named int
	// span and offset are how far the tasks were last found to have outcomes.
	span, offset int
	refusal      string
}

func (l *Ledger) newWait(h *hold, asked model.Wait) *wait {
	if mine := h.broodOf(); len(asked.For) == 0 {
		return &wait{spans: mine.children}
	}
	w := &wait{named: len(asked.For)}
	for _, id := range asked.For {
		if !l.Has(id) || id == asked.Task {
			return &wait{named: w.named, refusal: fmt.Sprintf(`the farm has no other task %d; give numbers that "lull task add" printed`, id)}
		}
		w.spans = append(w.spans, model.Added{First: id, Count: 1})
	}
	return w
}

// resumption gives the end of a wait, if that has come.
func (l *Ledger) resumption(id int32, w *wait) (r model.Resumption, due bool) {
	if r.Task, r.Refusal = int(id), w.refusal; r.Refusal != "" {
		return r, true
	}
	for ; w.span < len(w.spans); w.span, w.offset = w.span+1, 0 {
		for span := w.spans[w.span]; w.offset < span.Count; w.offset++ {
			if !l.task(int32(span.First + w.offset)).hasOutcome() {
				return r, false
			}
		}
	}
	for i, span := range w.spans {
		for child := span.First; child < span.First+span.Count; child++ {
			switch t := l.task(int32(child)); {
			case !t.hasOutcome(): // a new round has begun
				w.span, w.offset = i, 0
				return r, false
			case t.hasFailed():
				if r.Failed++; r.First == 0 || child < r.First {
					r.First = child
				}
			}
		}
	}
	return r, true
}

// breakDeadlock refuses the latest task's wait if all that is left waits, and for each other.
func (l *Ledger) breakDeadlock() {
	if l.counts[ready] > 0 {
		return
	}
	var latest int32
	for id, holders := range l.holders {
		for _, w := range holders {
			if w.holds[id].wait == nil {
				return
			}
			if _, due := l.resumption(id, w.holds[id].wait); due {
				return
			}
		}
		latest = max(latest, id)
	}
	for _, w := range l.holders[latest] {
		w.holds[latest].wait.refusal = "it would wait for ever, since what it waits for cannot end before it does; check --after, and what each task waits for"
	}
}
