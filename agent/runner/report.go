package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/model/lifecycle"
)

var errRecovering = errors.New("the job is being recovered from a backup")

// report waits out any outage. Repeating a report is safe, and is how a lost answer is recovered.
func (p *part) report(ctx context.Context, r lifecycle.Report) lifecycle.Reported {
	var job model.Job
	var strikes []model.Strike
	retry(ctx, p.pod, "report", func() (err error) {
		job, err = p.job.catalog.UpdateJob(ctx, p.job.id, func(job *model.Job) error {
			if job.Recovery != nil {
				return errRecovering
			}
			strikes = lifecycle.Blame(*job, r, time.Now())
			lifecycle.Apply(job, r, time.Now())
			return nil
		})
		if catalog.Forgotten(err) {
			job, err = forgotten(p.job.id), nil
		}
		return err
	})
	succeeded := r.Outcome != nil && r.Outcome.State == model.JobDone
	if ctx.Err() == nil && (succeeded || len(strikes) > 0) {
		// The job's loop may be about to end, and the job must not wait.
		p.job.loops.Go(func() {
			p.warn("keep count of a host's failures", p.job.keepScore(context.WithoutCancel(ctx), job, strikes, succeeded))
		})
	}
	return lifecycle.Reported{Job: job}
}

func (r *Runner) keepScore(ctx context.Context, job model.Job, strikes []model.Strike, succeeded bool) (err error) {
	if succeeded {
		return r.catalog.UpdateStrikes(ctx, r.machine.Place.Name, func(s *model.Strikes) { *s = model.Strikes{} })
	}
	for _, strike := range strikes {
		err = errors.Join(err, r.catalog.UpdateStrikes(ctx, strike.Host, func(s *model.Strikes) {
			s.Add(strike, func() bool { return r.doesWellElsewhere(ctx, job, strike.Host) })
		}))
	}
	return err
}

func (r *Runner) doesWellElsewhere(ctx context.Context, job model.Job, host string) bool {
	const recent = 32
	ended, _ := r.catalog.EndedJobs(ctx, recent) // with no evidence, the host keeps its place
	unended, _ := r.catalog.Jobs(ctx)
	return lifecycle.DoesWellElsewhere(job, host, slices.Concat(ended, unended), time.Now())
}
