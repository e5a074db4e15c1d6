package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"lull/api"
	"lull/batch"
	"lull/model"
)

const qsubUsage = `qsub [OPTIONS] [SCRIPT [ARGS...]]
Takes the options of Torque, PBS Pro or Grid Engine, and the same as #PBS or #$ lines in the
script. With no SCRIPT, it reads one from standard input.
  -W block=true, -sync y   wait, and exit with the job's status
  -z, -terse               print nothing; print only the id
  -b y                     SCRIPT is a command
  -verify                  only check the options and the script
LULL_COMPAT=pbs, torque, pbspro or sge settles what the options and the script leave open.`

// blockedJobLost is the status of PBS Pro's qsub when the job that it waits for has none.
const blockedJobLost = 3

func (p *program) qsub(ctx context.Context, args []string) error {
	if err := p.choose(allFlavours(), nil, nil); err != nil {
		return err
	}
	from, err := batch.SubmitterFor(ctx, p.agent)
	if err != nil {
		return err
	}
	job, err := batch.Qsub(args, p.stdin, p.flavour, from, func() ([]api.Job, error) { return p.jobs(ctx) })
	if api.Temporary(err) {
		return err
	} else if err != nil {
		return usageErrorf("%w", err)
	}
	p.flavour = allFlavours().narrow(flavoursOf(job.Dialect)).narrow(flavours{p.flavour})[0]
	for _, note := range job.Notes() {
		p.tell("qsub: %s", note)
	}
	if job.Verify {
		p.printf("verification: the options and the script are sound\n")
		return nil
	}
	id, err := p.submit(ctx, job.Submission)
	if err != nil {
		return err
	}
	if !job.Quiet {
		p.printf("%s\n", p.receipt(id, job))
	}
	if !job.Wait {
		return nil
	}
	if err := p.stdout.Flush(); err != nil {
		return err
	}
	return p.awaitEnd(ctx, id, job.Terse)
}

func (p *program) submit(ctx context.Context, submission api.Submission) (model.JobID, error) {
	// Only this may be repeated: a submission that got no answer may have been queued.
	if _, err := ask(p, func() (api.Status, error) { return p.agent.Status(ctx) }); err != nil {
		return 0, err
	}
	receipt, err := p.agent.Submit(ctx, submission)
	if refusedWith(err, 0) {
		return 0, fmt.Errorf("%w; qstat then shows whether the job was queued", err)
	}
	for _, warning := range receipt.Warnings {
		p.tell("qsub: warning: %s", warning)
	}
	return receipt.ID, err
}

func (p *program) receipt(id model.JobID, job batch.Job) string {
	if p.flavour != model.GridEngine {
		return pbsName(api.Job{ID: id, Tasks: &api.Tasks{Array: job.Array}})
	}
	kind, name := "job", fmt.Sprint(id)
	if job.Array.Count() > 0 {
		kind, name = "job-array", name+"."+submittedRange(job.Array)
	}
	if job.Terse {
		return name
	}
	return fmt.Sprintf(`Your %s %s ("%s") has been submitted`, kind, name, model.Printable(job.Name))
}

// submittedRange has the step even where that is 1, as Grid Engine's has.
func submittedRange(a model.Array) string {
	if len(a.Spans) != 1 {
		return gridEngineRanges(a)
	}
	return fmt.Sprintf("%d-%d:%d", a.Spans[0].First, a.Spans[0].Last, a.Spans[0].Step)
}

// awaitEnd exits as the job does. As in the originals, a signal cancels the job.
func (p *program) awaitEnd(ctx context.Context, id model.JobID, terse bool) error {
	waiting, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	job, err := p.watch(waiting, id)
	if waiting.Err() != nil {
		stop()
		if _, err = p.agent.Cancel(context.WithoutCancel(ctx), id); err == nil {
			err = p.lost(fmt.Errorf("interrupted, so job %d is cancelled", id))
		}
	}
	if err != nil {
		return err
	}
	if isArray(job) && len(job.Tasks.Failures) > 0 {
		if job, err = p.job(ctx, job.Tasks.Failures[0].Job); err != nil {
			return err
		}
	}
	if p.status = pbsExitStatus(job); job.State != model.JobDone && (job.ExitCode == nil || p.status != *job.ExitCode) {
		return p.lost(fmt.Errorf("job %s is %s: %s", gridEngineName(job), job.State, job.Reason))
	}
	switch report := fmt.Sprintf("Job %s exited with exit code %d.", gridEngineName(job), p.status); {
	case p.flavour != model.GridEngine:
	case p.status != 0:
		p.tell("%s", report)
	case !terse:
		p.printf("%s\n", report)
	}
	return nil
}

func (p *program) lost(err error) error {
	if p.flavour == model.GridEngine {
		return err
	}
	return statusError{err, blockedJobLost}
}

// watch rides out any outage, since the job does.
func (p *program) watch(ctx context.Context, id model.JobID) (job api.Job, err error) {
	for !job.Over() {
		next, err := p.agent.WatchJob(ctx, id, job.Revision)
		if err != nil && !api.Temporary(err) {
			return job, err
		}
		if err != nil || next.Revision == job.Revision {
			time.Sleep(retryPause)
		}
		if err == nil {
			job = next
		}
	}
	return job, nil
}
