package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lull/model"
)

// What an eviction does, by the job's choice: first on a host, then in the record.

// The reasons for taking a host that change what an eviction does.
const (
	ShuttingDown = "it is shutting down"
	GoingToSleep = "it is going to sleep"
)

const (
	// These leave time to tell the record, within what a shutdown and a sleep wait for.
	shutdownGrace = 20 * time.Second
	sleepGrace    = 2 * time.Second

	evictedFrom = "it was evicted from "
)

// eviction says why the part may not run on this host, if it may not.
func (t *transition) eviction() string {
	if t.Taken == "" && t.held() {
		return t.part().Ousted
	}
	return t.Taken
}

func (t *transition) evict(reason string) {
	choice, evicted := t.Job.Request.OnEvict, t.Taken != ""
	cause := evictedFrom + t.Host + ": " + reason
	switch {
	case choice.Kind == model.EvictRestart, choice.Kind == model.EvictSignal && t.longestGrace() == 0:
		t.Evicted, t.Notice = evicted, model.Notice{Cause: cause}
		t.quit()
	case choice.Kind == model.EvictSignal && t.Phase == Resident && t.mayRun():
		grace := min(cmp.Or(choice.Grace, model.DefaultGrace), t.longestGrace())
		t.Departures++
		t.Evicted, t.Reason = evicted, fmt.Sprintf("the job has %s from SIG%s to save itself, since %s", grace, choice.Signal, reason)
		t.beginGrace(model.Notice{Signal: choice.Signal, Grace: grace, Cause: cause})
		news := t.departure()
		news.Notice = t.Notice
		t.do(Announce{news})
	case choice.Kind == model.EvictSuspend && t.Taken != ShuttingDown && t.askedToLeave() == "":
		t.suspend(reason, evicted)
	case t.Phase != Stuck || t.now.After(t.Deadline):
		// A paused job cannot act on a signal, so it is saved too. So is a pod that is not yet
		// claimed, since the claim may have gone through.
		t.save(reason, evicted)
	}
}

func (t *transition) suspend(reason string, evicted bool) {
	if t.Phase != Resident && (t.Phase != Claiming || !t.held()) {
		return
	}
	t.Departures++
	t.Phase, t.Reason, t.Evicted, t.ForCheckpoint, t.Thawed, t.Routes = Suspended, reason, evicted, false, false, nil
	t.do(Halt{t.departure()}, SwapOut{})
}

// longestGrace is how long a part may go on from now, on a host that it must leave.
func (t *transition) longestGrace() time.Duration {
	switch t.Taken {
	case ShuttingDown:
		return min(t.MaxGrace, shutdownGrace)
	case GoingToSleep:
		return min(t.MaxGrace, sleepGrace)
	}
	return t.MaxGrace
}

// noticeGiven finds another part's notice, which comes straight from its host and through the record.
func (t *transition) noticeGiven() model.Notice {
	notice := recordedNotice(&t.Job)
	for _, d := range t.Departed {
		if t.isNews(d) {
			notice = cmp.Or(notice, d.Notice)
		}
	}
	return notice
}

func (t *transition) beginGrace(notice model.Notice) {
	t.Phase, t.Notice, t.Deadline, t.ForCheckpoint = Leaving, notice, t.now.Add(notice.Grace), false
	t.do(Send{Signal: notice.Signal})
	// Taking a host freezes its pods unasked.
	t.Thawed = false
	t.linger()
}

// linger lets a part run out its grace, whatever the record says of the others.
func (t *transition) linger() {
	if ends := t.now.Add(t.longestGrace()); t.eviction() != "" && ends.Before(t.Deadline) {
		t.Deadline = ends
	}
	switch {
	case slices.ContainsFunc(t.Departed, func(d Departure) bool { return t.isNews(d) && d.Notice == model.Notice{} }):
		t.do(Freeze{})
		t.remove()
	case !t.now.Before(t.Deadline):
		t.quit()
	case t.leased() && !t.Thawed:
		t.connect()
		t.Thawed = true
		t.do(Thaw{})
	case !t.leased() && t.Thawed:
		t.Thawed = false
		t.do(Freeze{})
	}
}

// quit ends an evicted part. The others stop first, or the script would go on past a failed mpirun.
func (t *transition) quit() {
	t.Departures++
	t.ForCheckpoint = false
	t.do(Halt{t.departure()})
	t.remove()
}

func recordedNotice(job *model.Job) (notice model.Notice) {
	for _, signal := range job.Signals {
		notice = cmp.Or(notice, signal.Notice)
	}
	return notice
}

func applyNotice(job *model.Job, notice model.Notice, now time.Time) {
	if notice.Signal != "" && recordedNotice(job) == (model.Notice{}) {
		addSignal(job, model.Signal{Name: notice.Signal, Notice: notice})
		job.Note(now, "SIG%s was sent, with a grace of %s", notice.Signal, notice.Grace)
	}
}

// endsByEviction reports whether the job must start again for this report. No exit status counts
// then: a program that has written its restart file may well exit with 0, and has not finished.
func endsByEviction(job *model.Job, r Report) bool {
	byExit := func(o *model.Outcome) bool { return o == nil || o.ExitCode != nil }
	return r.State == model.PartEnded && r.Notice.Cause != "" && byExit(r.Outcome) && byExit(job.Outcome)
}

// Evicted reports whether the job's parts are being ended so that it can start again after an eviction.
func Evicted(job *model.Job) bool { return strings.HasPrefix(job.Restarting, evictedFrom) }

// requeue is no setback, and goes back to no checkpoint, which would set the job's own restart files aside.
func requeue(job *model.Job, now time.Time) {
	job.Note(now, "starting again, as --on-evict allows")
	rewind(job, nil)
}
