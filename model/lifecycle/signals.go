package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"lull/model"
)

// A signal stays in the record until each part has had it. A host stores that it has sent one before
// it does so, and says so in every report, including the one that hands the part's image on.

const (
	// maxUnsentSignals bounds those that wait for a paused job.
	maxUnsentSignals = 16
	// leastWarning is more than the time between two ticks, so that a warning comes before the end.
	leastWarning = 2 * time.Second
)

// Signal has a signal sent to the job's processes, on behalf of the user named by.
func Signal(job *model.Job, signal model.Signal, by string, now time.Time) error {
	name, err := model.ParseSignal(signal.Name)
	if err != nil {
		return err
	}
	if err := checkUnended(job, "signal"); err != nil {
		return err
	}
	unbegun := func(p model.Part) bool {
		return p.Image == nil && (!p.Live() || p.State == model.PartArriving && p.Ran == 0)
	}
	switch {
	case len(job.Parts) == 0 || job.Restarting != "" || slices.ContainsFunc(job.Parts, unbegun):
		return fmt.Errorf("cannot signal job %d: it has no processes yet; wait until it runs", job.ID)
	case len(slices.DeleteFunc(slices.Clone(job.Signals), isSpent)) >= maxUnsentSignals:
		return fmt.Errorf("cannot signal job %d: it has yet to get %d earlier signals; wait until it runs", job.ID, maxUnsentSignals)
	}
	addSignal(job, model.Signal{Name: name, ScriptOnly: signal.ScriptOnly})
	job.Note(now, "%s sent SIG%s", by, name)
	return nil
}

func isSpent(s model.Signal) bool {
	return len(s.Unreached) == 0 && s.Limit == 0 && s.Notice == model.Notice{}
}

func addSignal(job *model.Job, signal model.Signal) {
	signal.Serial = 1
	if n := len(job.Signals); n > 0 {
		signal.Serial += job.Signals[n-1].Serial
	}
	for i := range job.Parts {
		if signal.Notice == (model.Notice{}) && (i == 0 || !signal.ScriptOnly) {
			signal.Unreached = append(signal.Unreached, i)
		}
	}
	replaced := func(old model.Signal) bool { return isSpent(old) || old.Limit > 0 && signal.Limit > 0 }
	job.Signals = append(slices.DeleteFunc(job.Signals, replaced), signal)
}

func (t *transition) sendSignals() {
	for _, signal := range t.Job.Signals {
		if signal.Serial > t.Signalled && slices.Contains(signal.Unreached, t.Part) {
			t.Signalled = signal.Serial
			t.do(Send{Signal: signal.Name, ScriptOnly: signal.ScriptOnly})
		}
	}
}

// hasSignalNews reports whether applySignals would change the record.
func hasSignalNews(job *model.Job, r Report) bool {
	return warningDue(job, r) || slices.ContainsFunc(job.Signals, func(s model.Signal) bool { return reached(s, r) })
}

func reached(s model.Signal, r Report) bool {
	return s.Serial <= r.Signalled && slices.Contains(s.Unreached, r.Part)
}

func applySignals(job *model.Job, r Report, now time.Time) {
	for i, signal := range job.Signals {
		if reached(signal, r) {
			job.Signals[i].Unreached = slices.DeleteFunc(slices.Clone(signal.Unreached), func(part int) bool { return part == r.Part })
		}
	}
	if warning, limit := job.Request.Warning, job.Request.TimeLimit; warningDue(job, r) {
		addSignal(job, model.Signal{Name: warning.Signal, ScriptOnly: warning.ScriptOnly, Limit: limit})
		job.Note(now, "SIG%s was sent, since the time limit of %s is near", warning.Signal, limit)
	}
}

// warningDue warns again only of a limit that has been raised.
func warningDue(job *model.Job, r Report) bool {
	warned := func(s model.Signal) bool { return s.Limit >= job.Request.TimeLimit }
	return r.Part == 0 && r.State == model.PartRunning && nearsLimit(job.Request, r.Ran) && !slices.ContainsFunc(job.Signals, warned)
}

func nearsLimit(r model.Request, ran time.Duration) bool {
	before := max(r.Warning.Before, leastWarning)
	if before >= r.TimeLimit {
		before = r.TimeLimit / 2 // at its very start, a job is not ready for a signal
	}
	return r.Warning.Signal != "" && r.TimeLimit > 0 && ran >= r.TimeLimit-before
}

// forgetSignals drops those that were for a job's last attempt, except a warning that it has gone back to having had.
func forgetSignals(job *model.Job) {
	job.Signals = slices.DeleteFunc(job.Signals, func(s model.Signal) bool {
		return s.Limit == 0 || !nearsLimit(job.Request, job.Parts[0].Ran)
	})
}
