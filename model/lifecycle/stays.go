package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"lull/model"
)

const (
	// EarlierStays is how many stays a record keeps besides the latest of each part.
	EarlierStays = 50
	// longestCheckpoint is the pause up to which a part that goes on where it was saved has not left.
	longestCheckpoint = 5 * time.Minute
	longestReason     = 160
)

// recordStays ends the stay of each part that is no longer live, and begins one for each that newly is.
func recordStays(job *model.Job, now time.Time) {
	for i := range job.Parts {
		part, last := &job.Parts[i], lastStay(job.Stays, i)
		if last != nil && last.Until.IsZero() {
			if part.Live() && part.Host.Name == last.Host {
				continue
			}
			last.Until, last.Left = stamp(now, last.From), whyLeft(job, part)
		}
		switch {
		case last != nil && last.Left == "" && !part.Live() && job.Restarting != "":
			last.Left = whyLeft(job, part) // its script had exited, and that no longer counts
		case !part.Live():
		case last == nil:
			// A job that an earlier release started is running already.
			beginStay(job, i, stamp(cmp.Or(job.RunningSince, now), time.Time{}))
		case last.Left == forCheckpoint && last.Host == part.Host.Name && now.Sub(last.Until) < longestCheckpoint:
			last.Until, last.Left = time.Time{}, ""
		default:
			beginStay(job, i, stamp(now, last.Until))
		}
	}
}

func lastStay(stays []model.Stay, part int) *model.Stay {
	for i := len(stays) - 1; i >= 0; i-- {
		if stays[i].Part == part {
			return &stays[i]
		}
	}
	return nil
}

// stamp keeps a part's stays in order, whatever its hosts' clocks say.
func stamp(now, earliest time.Time) time.Time {
	if now = now.Truncate(time.Millisecond).UTC(); now.Before(earliest) {
		return earliest
	}
	return now
}

func beginStay(job *model.Job, part int, from time.Time) {
	job.Stays = append(job.Stays, model.Stay{Part: part, Host: job.Parts[part].Host.Name, From: from})
	for i := 0; i < len(job.Stays) && len(job.Stays) > len(job.Parts)+EarlierStays; i++ {
		if lastStay(job.Stays[i+1:], job.Stays[i].Part) != nil {
			job.Stays = slices.Delete(job.Stays, i, i+1)
		}
	}
}

// whyLeft gives words that the job's history has too.
func whyLeft(job *model.Job, part *model.Part) (reason string) {
	switch outcome := job.Outcome; {
	case job.Restarting != "":
		reason = job.Restarting
	case part.State == model.PartWaiting:
		reason = part.Reason
	case outcome != nil && outcome.State == model.JobFailed && outcome.ExitCode == nil:
		reason = outcome.Reason
	}
	if chars := []rune(reason); len(chars) > longestReason {
		return string(chars[:longestReason-3]) + "..."
	}
	return reason
}
