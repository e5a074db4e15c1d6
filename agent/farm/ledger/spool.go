package ledger

import (
	"fmt"
	"time"

	"lull/agent/farm/journal"
	"lull/model"
)

const (
	maxSpoolBytes = 256 << 10
	// spoolEvery keeps workers from syncing the file for each task, and spoolPatience is how long one has for that.
	spoolEvery    = 500 * time.Millisecond
	spoolPatience = 15 * time.Second
	// maxSpoolLosses bounds the workers that fail in a row with the output file in hand.
	maxSpoolLosses = 5
)

// The spool has workers write the farm's output file, since only they have the owner's rights and
// directory. One at a time does so, which is safe on NFS.
type spool struct {
	opened bool
	end    int64
	// due lists the outcomes whose output the file lacks, and dueBytes is roughly its size.
	due      []journal.Ref
	dueBytes int

	// The rest is not in the journal. A loan is the stretch that a worker has been given.
	loan     *model.Spool
	count    int
	borrower *worker
	lent     time.Time
	losses   int
	lastLoss string
}

func (s *spool) add(e ending, ref journal.Ref) {
	if len(e.Output.Text) > 0 || e.Output.File != "" {
		s.due, s.dueBytes = append(s.due, ref), s.dueBytes+len(e.Output.Text)+len(e.Output.File)
	}
}

func (s *spool) apply(e spooled) {
	s.due, s.dueBytes = s.due[e.Count:], max(s.dueBytes-int(max(e.End-s.end, 0)), 0)
	s.opened, s.end, s.loan, s.borrower, s.losses = true, e.End, nil, nil, 0
}

func (s *spool) pending(setting Setting) bool {
	return setting.Output != "" && (!s.opened || len(s.due) > 0)
}

func (s *spool) noteLoss(w *worker, job model.Job) {
	// One that is being ended may yet empty the file.
	if s.borrower == w && (s.opened || job.Over()) {
		if s.borrower = nil; job.Outcome.ExitCode != nil && *job.Outcome.ExitCode == model.WorkerFailed {
			s.losses, s.lastLoss = s.losses+1, job.Outcome.Reason
		}
	}
}

func (s *spool) isBroken() bool { return s.losses >= maxSpoolLosses }

// Unwritable says why the output file cannot be written, if it cannot and the tasks under way have ended.
func (l *Ledger) Unwritable() string {
	if !l.spool.isBroken() || l.counts[held] > 0 {
		return ""
	}
	return l.spool.lastLoss
}

func (l *Ledger) lendSpool(w *worker, setting Setting, now time.Time) *model.Spool {
	s := &l.spool
	switch {
	case !s.pending(setting), !s.opened && len(w.holds) > 0:
		return nil
	case s.borrower == w:
		return s.loan
	case s.borrower != nil && (!s.opened || !s.borrower.dismissed && now.Sub(s.lent) < spoolPatience):
		return nil
	case s.opened && s.dueBytes < maxSpoolBytes && l.counts[ready]+l.counts[held] > 0 && now.Sub(s.lent) < spoolEvery:
		return nil
	}
	if s.loan == nil {
		s.loan = &model.Spool{File: setting.Output, Offset: s.end, Fresh: !s.opened}
		for s.count = 0; s.opened && s.count < len(s.due) && len(s.loan.Text) < maxSpoolBytes; s.count++ {
			s.loan.Text = append(s.loan.Text, spoolText(*l.read(s.due[s.count]).End)...)
		}
	}
	s.borrower, s.lent = w, now
	return s.loan
}

func spoolText(e ending) []byte {
	if e.Output.File == "" {
		return e.Output.Text
	}
	return fmt.Appendf(nil, "lull: the output of task %d, %s, is in %s\n", e.Task, model.FormatSize(e.Output.Length), e.Output.File)
}

func (l *Ledger) acknowledgeSpool(w *worker, sync model.Sync) {
	s := &l.spool
	switch {
	case !s.opened && sync.Opened && (s.borrower == nil || s.borrower == w):
		l.record(entry{Spooled: &spooled{End: min(max(sync.Spooled, 0), s.end)}})
	case s.opened && s.loan != nil && sync.Spooled == s.end+int64(len(s.loan.Text)):
		l.record(entry{Spooled: &spooled{Count: s.count, End: sync.Spooled}})
	}
}
