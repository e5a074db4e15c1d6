package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lull/api"
	"lull/batch"
	"lull/model"
)

const qalterUsage = `qalter [-N NAME] [-p PRIORITY] [-a TIME] [-l RESOURCE=VALUE,...] ID...
The options read as in qsub. RESOURCE is walltime, mem or pmem; or h_rt, h_vmem or mem_free.`

func qalterGrammar(clustered bool, resources ...string) grammar {
	return grammar{options: "N: p: a: l:", clustered: clustered, check: func(line commandLine) error {
		for _, item := range line.list("l") {
			if name, _, _ := strings.Cut(item, "="); !slices.Contains(resources, name) {
				return fmt.Errorf("only the time and the memory of a job can change, not %q", name)
			}
		}
		if len(line.values) == 0 {
			return errors.New("no change is given")
		}
		return nil
	}}
}

func (p *program) qalter(ctx context.Context, args []string) error {
	pbs := qalterGrammar(true, "walltime", "mem", "pmem")
	line, err := p.readJobCommand(ctx, args, grammars{model.Torque: pbs, model.PBSPro: pbs, model.GridEngine: qalterGrammar(false, "h_rt", "h_vmem", "mem_free")})
	if err != nil {
		return err
	}
	// The values mean what they would for a new job of one core.
	var options []string
	for _, name := range []string{"N", "p", "a", "l"} {
		for _, value := range line.values[name] {
			options = append(options, "-"+name, value)
		}
	}
	script := "#PBS -N altered\ntrue\n"
	if p.flavour == model.GridEngine {
		script = "#$ -N altered\ntrue\n"
	}
	terms, err := batch.Qsub(options, strings.NewReader(script), p.flavour, batch.Anywhere(), nil)
	// That job need not be able to run from here.
	if err != nil && !errors.Is(err, terms.Obstacle) {
		return usageErrorf("%w", err)
	}
	return p.give(ctx, line, order{func(ctx context.Context, job api.Job) error {
		_, err := p.agent.Alter(ctx, job.ID, alteration(line, terms.Submission, job))
		return err
	}, func(job api.Job) string { return "modified " + noun(job) }, alterMissingStatus})
}

func alteration(line commandLine, terms api.Submission, job api.Job) (a api.Alteration) {
	if line.has("N") {
		a.Name = &terms.Name
	}
	if line.has("p") {
		a.Priority = &terms.Request.Priority
	}
	if line.has("a") {
		a.Begin = &terms.Begin
	}
	for _, item := range line.list("l") {
		switch name, _, _ := strings.Cut(item, "="); name {
		case "walltime", "h_rt":
			a.TimeLimitSeconds = &terms.Request.TimeLimitSeconds
		case "mem": // for the whole job
			a.MemPerRank = new(terms.Request.MemPerRank / int64(job.Request.Ranks))
		case "pmem":
			a.MemPerRank = &terms.Request.MemPerRank
		default: // for each slot
			a.MemPerRank = new(terms.Request.MemPerRank * int64(job.Request.Threads))
		}
	}
	return a
}
