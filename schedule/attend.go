package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

// attend does for a job all that needs no room, and reports whether it lacks only hosts.
func (p *planning) attend(e *Entry) bool {
	p.followSeries(e)
	reason := ""
	switch job := e.Job; {
	case job.Recovery != nil:
		reason = fmt.Sprintf(`a backup was restored, and the job waits to hear from %s; "lull remove" gives up on a host`, nameSome(p.unheard(job)))
	case job.Series != nil && job.Series.Farm != nil:
		reason = p.runFarm(e)
	case job.Series != nil:
		p.runSeries(e)
	case job.Silent && (job.Outcome != nil || job.KeptParked == ""):
		reason = p.awaitSilent(job)
	case job.Outcome != nil:
	case job.KeptParked != "":
		// Parking and resuming must not be a way to the front of the queue.
		if len(job.Parts) > 0 && !e.hasPlacedPart() {
			job.Displaced, job.Turn, job.Preempting = true, time.Time{}, false
		}
	case len(job.Parts) == 0:
		e.lacksHosts, reason = p.mayStart(e)
	case job.Restarting != "" && lifecycle.AnyLive(job):
		reason = job.Restarting + "; the job begins again when its other parts have stopped"
	case job.Restarting != "":
		reason = job.Restarting + "; the job goes back to its checkpoint when a host that has that is up"
	case job.Checkpointing:
		reason = "a checkpoint is being taken"
	case hasPart(job, model.PartSuspended):
		if job.Request.OnEvict.Kind != model.EvictSuspend {
			p.parkAfterGrace(job)
		}
	case hasPart(job, model.PartSaving):
		// Until it is saved, there is no knowing all that the job lacks.
	case e.hasUnplacedPart():
		if reason = cmp.Or(p.rest(job), p.missingImage(job)); reason != "" {
			p.parkAfterGrace(job)
		}
		e.lacksHosts = reason == ""
	case e.edited():
		job.Parking = false
		p.grantMove(e)
	}
	if !e.lacksHosts {
		e.wait(reason)
	}
	return e.lacksHosts
}

func hasPart(job *model.Job, state model.PartState) bool {
	return slices.ContainsFunc(job.Parts, func(part model.Part) bool { return part.State == state })
}

// missingImage gives the reason of a job that has an image out of reach.
func (p *planning) missingImage(job *model.Job) string {
	for i, part := range job.Parts {
		if part.Placed() || part.Image == nil || p.lab.reaches(*part.Image) {
			continue
		}
		var holders []string
		for _, source := range part.Image.Sources() {
			holders = append(holders, source.Name)
		}
		p.Wanted = append(p.Wanted, holders...)
		return fmt.Sprintf("the image of part %d is on %s, which is down; the job goes on when that host is back", i, strings.Join(holders, " and on "))
	}
	return ""
}

// rest holds back a job that keeps being evicted, so that it does not chase a room that is filling up.
func (p *planning) rest(job *model.Job) string {
	short := 0
	for _, stay := range slices.Backward(job.RecentStays) {
		if stay >= p.ShortStay {
			break
		}
		short++
	}
	if short < 2 {
		return ""
	}
	pause := p.ShortStay / 4 << min(short-2, 5)
	if p.since(job.PausedSince) >= pause {
		return ""
	}
	return fmt.Sprintf("it was evicted %d times in quick succession, and rests for %s before it takes another host", short, pause)
}

func (p *planning) parkAfterGrace(job *model.Job) {
	since := cmp.Or(job.PausedSince, job.Submitted)
	due := p.since(since) >= p.ParkAfter || job.Request.OnEvict.Kind == model.EvictPark
	if due && slices.ContainsFunc(job.Parts, func(part model.Part) bool { return part.Epoch > 0 }) {
		p.park(job)
	}
}

func (p *planning) park(job *model.Job) {
	if !job.Parking {
		job.Parking = true
		lifecycle.MarkParked(job)
		job.Note(p.now, "parking, since the job cannot go on for now")
	}
}

// grantMove lets one part leave for a user's move, if there is a host for it now.
func (p *planning) grantMove(e *Entry) {
	i := slices.IndexFunc(e.Parts, func(part model.Part) bool { return part.Move != nil })
	if i < 0 || !e.AllRunning() || e.Parts[i].Move.Granted {
		return
	}
	part := &e.Parts[i]
	asked := func(d *desk) bool { return part.Move.To == "" || d.Name == part.Move.To }
	for d := range p.homes(e, i, p.present(e)) {
		if asked(d) {
			part.Move = &model.Move{To: d.Name, Granted: true}
			d.lodge(e, i)
			return
		}
	}
	e.Note(p.now, "part %d stays on %s: no other host can take it (%s)", i, part.Host.Name, p.firstObstacles(e, i, asked))
	part.Move = nil
}
