package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"lull/api"
	"lull/model"
)

// flavours are the systems that a command may answer as. Of several, the first is taken.
type flavours []model.Dialect

func allFlavours() flavours { return flavours{model.Torque, model.PBSPro, model.GridEngine} }

// narrow keeps those that a hint allows, unless that is none.
func (f flavours) narrow(hint flavours) flavours {
	if kept := slices.DeleteFunc(slices.Clone(f), func(d model.Dialect) bool { return !slices.Contains(hint, d) }); len(kept) > 0 {
		return kept
	}
	return f
}

// flavoursOf gives those that take scripts of a dialect. PBS Pro takes most of Torque's.
func flavoursOf(dialect model.Dialect) flavours {
	switch dialect {
	case model.Torque:
		return flavours{model.Torque, model.PBSPro}
	case model.DQS:
		return flavours{model.GridEngine}
	}
	return flavours{dialect}
}

func parseFlavour(text, source string) (flavours, error) {
	switch name := strings.ToLower(strings.Trim(text, " \t\r\n\ufeff")); name {
	case "":
		return nil, nil
	case "pbs":
		return flavoursOf(model.Torque), nil
	case "torque", "pbspro", "sge":
		return flavours{model.Dialect(name)}, nil
	}
	return nil, usageErrorf("%s says %.40q; make that pbs, torque, pbspro or sge", source, text)
}

// enclosingFlavours are those of the job that this command is run from, if any.
func (p *program) enclosingFlavours() flavours {
	switch {
	case p.getenv("PBS_JOBID") != "" && p.getenv("PBS_JOBDIR") != "":
		return flavours{model.PBSPro}
	case p.getenv("PBS_JOBID") != "":
		return flavoursOf(model.Torque)
	case p.getenv("JOB_ID") != "" && p.getenv("SGE_TASK_ID") != "":
		return flavours{model.GridEngine}
	}
	return nil
}

// choose settles the flavour, by the job that is named, the surroundings, and the site's default.
// With lastUsed, the caller's latest job counts before the site's default.
func (p *program) choose(open, named flavours, lastUsed func() (flavours, error)) error {
	wished, err := parseFlavour(p.getenv("LULL_COMPAT"), "LULL_COMPAT")
	if err != nil {
		return err
	}
	open = open.narrow(named).narrow(p.enclosingFlavours()).narrow(wished)
	if lastUsed != nil && len(open) > 1 {
		used, err := lastUsed()
		if err != nil {
			return err
		}
		open = open.narrow(used)
	}
	text, err := os.ReadFile(p.siteFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the site's flavour: %w; make the file readable", err)
	}
	site, err := parseFlavour(string(text), p.siteFile)
	p.flavour = open.narrow(site)[0]
	return err
}

// grammars has the command line of each flavour that has the command.
type grammars map[model.Dialect]grammar

// parse gives each reading of a command line, and the flavours that have one.
func (p *program) parse(args []string, g grammars) (lines map[model.Dialect]commandLine, open flavours, err error) {
	lines = map[model.Dialect]commandLine{}
	var nearest error
	furthest := -1
	for _, flavour := range allFlavours() {
		if grammar, ok := g[flavour]; ok {
			line, understood, err := grammar.parse(args)
			if err == nil {
				lines[flavour], open = line, append(open, flavour)
			} else if understood > furthest {
				nearest, furthest = err, understood
			}
		}
	}
	if len(open) == 0 {
		return nil, nil, usageErrorf(`%w; see "%s --help"`, nearest, p.name)
	}
	return lines, open, nil
}

// readJobCommand parses the command line of a command on jobs, and settles its flavour.
func (p *program) readJobCommand(ctx context.Context, args []string, g grammars) (commandLine, error) {
	lines, open, err := p.parse(args, g)
	if err != nil {
		return commandLine{}, err
	}
	var named flavours
	lastUsed := func() (flavours, error) { return p.lastUsed(ctx) }
	if operands := items(lines[open[0]].operands); len(operands) > 0 {
		if ref, err := parseRef(operands[0]); err == nil {
			open = open.narrow(ref.flavours)
			if job, err := p.job(ctx, ref.id); err == nil {
				named, lastUsed = flavoursOf(job.Dialect), nil
			} else if !errors.Is(err, errUnknown) {
				return commandLine{}, err
			}
		}
	}
	err = p.choose(open, named, lastUsed)
	return lines[p.flavour], err
}

// lastUsed goes by the caller's latest job, an unfinished one first. A program that submits
// Grid Engine's scripts and polls with a bare qstat would take PBS's table for the end of its jobs.
func (p *program) lastUsed(ctx context.Context) (flavours, error) {
	jobs, err := p.jobs(ctx)
	var latest api.Job
	for _, job := range jobs {
		known := slices.Contains(allFlavours(), flavoursOf(job.Dialect)[0])
		if known && job.Owner == p.user && (!job.Over() || latest.ID == 0 || latest.Over()) {
			latest = job
		}
	}
	return flavoursOf(latest.Dialect), err
}
