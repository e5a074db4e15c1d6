package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"lull/api"
	"lull/model"
)

const (
	jobsUsage = ` [-u USERS] [-t RANGE] ID...
ID is as in 41, 41.lull, 41[] or 41[3]; as in 41.3 or 41.3-9:2; a job's name; or "all", for all your jobs.
-u takes all the jobs of those users, and -t only those tasks.`
	qdelUsage  = "qdel" + jobsUsage
	qholdUsage = "qhold [-h u|o|s]" + jobsUsage
	qrlsUsage  = "qrls [-h u|o|s]" + jobsUsage
	qsigUsage  = "qsig [-s SIGNAL|suspend|resume] ID...\nThe default is TERM. suspend parks the job."
)

// An order is what a command does to each job.
type order struct {
	give func(context.Context, api.Job) error
	// confirm gives what Grid Engine says of that, and missingStatus is its status for a job that it lacks.
	confirm       func(api.Job) string
	missingStatus int
}

// Grid Engine's qhold, qrls and qalter are one program, which has a status of its own for a missing job.
const alterMissingStatus = 3

func orderGrammars(torque, pro, gridEngine string, check func(commandLine) error) grammars {
	return grammars{
		model.Torque:     {options: "t: u: " + torque, clustered: true, check: check},
		model.PBSPro:     {options: "u: " + pro, clustered: true, check: check},
		model.GridEngine: {options: "t: u: " + gridEngine, check: check},
	}
}

func byID(call func(context.Context, model.JobID) (api.Job, error)) func(context.Context, api.Job) error {
	return func(ctx context.Context, job api.Job) error {
		_, err := call(ctx, job.ID)
		return err
	}
}

func (p *program) qdel(ctx context.Context, args []string) error {
	// Cancelling needs no force, and takes its own time.
	line, err := p.readJobCommand(ctx, args, orderGrammars("a p W:", "W:", "f", nil))
	if err != nil {
		return err
	}
	return p.give(ctx, line, order{byID(p.agent.Cancel), func(job api.Job) string {
		if placed(job) {
			return fmt.Sprintf("%s has registered the %s for deletion", p.user, noun(job))
		}
		return fmt.Sprintf("%s has deleted %s", p.user, noun(job))
	}, 1})
}

func (p *program) qhold(ctx context.Context, args []string) error {
	return p.changeHold(ctx, args, byID(p.agent.Hold))
}

func (p *program) qrls(ctx context.Context, args []string) error {
	return p.changeHold(ctx, args, p.release)
}

// release is content with a job that is not held, as the originals are.
func (p *program) release(ctx context.Context, job api.Job) error {
	if job.Held == "" && !job.Over() {
		return nil
	}
	return byID(p.agent.Release)(ctx, job)
}

func (p *program) changeHold(ctx context.Context, args []string, give func(context.Context, api.Job) error) error {
	line, err := p.readJobCommand(ctx, args, orderGrammars("h:", "h:", "h:", func(line commandLine) error {
		if kinds := line.value("h"); strings.Trim(strings.ToLower(kinds), "uos") != "" {
			return fmt.Errorf("-h takes u, o or s, not %q", kinds)
		}
		return nil
	}))
	if err != nil {
		return err
	}
	return p.give(ctx, line, order{give, func(job api.Job) string { return "modified hold of " + noun(job) }, alterMissingStatus})
}

func (p *program) qsig(ctx context.Context, args []string) error {
	pbs := grammar{options: "s:", clustered: true}
	line, err := p.readJobCommand(ctx, args, grammars{model.Torque: pbs, model.PBSPro: pbs})
	if err != nil {
		return err
	}
	switch signal := cmp.Or(line.value("s"), "TERM"); strings.ToLower(signal) {
	case "suspend":
		return p.give(ctx, line, order{give: byID(p.agent.Park)})
	case "resume":
		return p.give(ctx, line, order{give: byID(p.agent.Resume)})
	default:
		if signal, err = model.ParseSignal(signal); err != nil {
			return usageErrorf("%w", err)
		}
		return p.give(ctx, line, order{give: byID(func(ctx context.Context, id model.JobID) (api.Job, error) { return p.agent.Signal(ctx, id, signal) })})
	}
}

func noun(job api.Job) string {
	if isTask(job) {
		return "job-array task " + gridEngineName(job)
	}
	return "job " + gridEngineName(job)
}

// give goes on after a job that fails.
func (p *program) give(ctx context.Context, line commandLine, o order) error {
	jobs, err := p.targets(ctx, line, o)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		switch {
		case job.ID != 0:
			err = o.give(ctx, job)
		case job.Over():
			err = errFinished
		default:
			err = &api.Error{Status: http.StatusConflict, Message: fmt.Sprintf(
				"task %d is not a job of its own until it is about to start; name the whole array, %d", job.Task.Index, job.Task.Series)}
		}
		if job.ID != 0 && refusedWith(err, http.StatusConflict) {
			// It may have ended only just now.
			if latest, _ := p.agent.Job(ctx, job.ID); latest.Over() {
				err = errFinished
			}
		}
		switch {
		case api.Temporary(err):
			return err
		case p.flavour != model.GridEngine:
			p.fail(p.pbsError(err, pbsName(job)))
		case err == nil:
			p.printf("%s\n", model.Printable(o.confirm(job)))
		default:
			p.failOn(gridEngineName(job), err, o)
		}
	}
	return nil
}

func (p *program) failOn(id string, err error, o order) {
	switch {
	case p.flavour != model.GridEngine:
		p.fail(p.pbsError(err, id))
	case errors.Is(err, errUnknown), errors.Is(err, errFinished):
		p.status = o.missingStatus
		p.printf("denied: job \"%s\" does not exist\n", model.Printable(id))
	default:
		p.fail(err)
	}
}
