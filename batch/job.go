package batch

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"lull/api"
	"lull/model"
	"lull/model/dialect"
)

// A Job is a submission, with what its submitter should be told and what they asked of the command.
type Job struct {
	api.Submission
	Warnings []string
	// Ignored lists the directives and flags that have no effect, each once. It is never nil.
	Ignored []string
	// Terse asks for the id alone, Quiet for no id, Wait for the job's exit status, and Verify for no job.
	Terse, Quiet, Wait, Verify bool
	// Obstacle is why the job cannot be submitted from here, though it might be from elsewhere.
	Obstacle error

	wantsMail bool
}

// Notes gives the lines for standard error.
func (j Job) Notes() (notes []string) {
	const listed = 12
	for _, warning := range j.Warnings {
		notes = append(notes, "warning: "+warning)
	}
	if len(j.Ignored) == 0 {
		return notes
	}
	list := strings.Join(j.Ignored[:min(len(j.Ignored), listed)], ", ")
	if len(j.Ignored) > listed {
		list += fmt.Sprintf(` and %d more, which "lull submit --dry-run" lists`, len(j.Ignored)-listed)
	}
	if j.wantsMail && j.Launch.OnEnd == nil {
		notes = append(notes, `note: Lull sends no mail, but "lull submit --on-end COMMAND" runs a command when the job ends`)
	}
	return append(notes, "note: without effect in Lull: "+list)
}

// An Order is a command line of "lull submit".
type Order struct {
	// Args are a script and its arguments, or a command if IsCommand is set.
	Args      []string
	IsCommand bool
	// Farm makes the order one for a farm's workers, in place of Args. It is the file of tasks, which names the job.
	Farm string
	// Dialect is the value of --dialect. Options has the other options that were given, in order.
	Dialect string
	Options []Option
	// Jobs is nil if there is no cluster to ask.
	Jobs JobList
}

// Prepare makes the job that the order describes. Its errors are of bad input.
func Prepare(o Order, from Submitter) (Job, error) {
	if o.Farm != "" {
		o.Args, o.IsCommand = []string{o.Farm}, true
	}
	w, err := newWork(o.Args, o.IsCommand, "--")
	if err != nil {
		return Job{}, err
	}
	if o.Farm != "" {
		w.args = []string{model.WorkerPath}
	}
	g, err := w.choose(o.Dialect)
	if err != nil {
		return Job{}, err
	}
	return w.build(g, nil, o.Options, from, o.Jobs)
}

// A work is the script or command of a job.
type work struct {
	// file names the script in messages, and name is the job's unless it gets another.
	file, name string
	script     Script
	args       []string
	directives []directive
}

func newWork(args []string, isCommand bool, asCommand string) (w work, err error) {
	if args[0] == "" {
		return w, errors.New("the script or command is an empty word; check the variable that should name it")
	}
	name := filepath.Base(args[0])
	w = work{file: args[0], name: strings.ToValidUTF8(name[:min(len(name), api.MaxNameBytes)], "?"), args: args}
	if !isCommand {
		w.script, err = readFile(args[0], asCommand)
		w.args, w.directives = args[1:], w.script.directives()
	}
	return w, err
}

// choose gives the grammar of the named dialect, or else that of the script's directives.
func (w work) choose(name string) (grammar, error) {
	found := prefixes(w.directives)
	switch {
	case strings.EqualFold(name, "none") || name == "" && len(found) == 0:
		return grammar{settle: func(*draft) error { return nil }}, nil
	case name != "":
		chosen, err := dialect.Parse(name)
		if err != nil {
			return grammar{}, fmt.Errorf("cannot use --dialect: %w, or none", err)
		}
		return grammarOf(chosen), nil
	case len(found) > 1:
		var names []string
		for _, prefix := range found {
			names = append(names, "--dialect "+string(w.dialectOf(prefix, nil, "")))
		}
		return grammar{}, fmt.Errorf("%s has directives of more than one batch system, %s; say which count with %s",
			w.file, strings.Join(found, " and "), strings.Join(names, " or "))
	}
	return grammarOf(w.dialectOf(found[0], nil, "")), nil
}

// dialectOf tells apart the dialects that share a prefix, by what only one of them has.
func (w work) dialectOf(prefix string, flags []string, usual model.Dialect) model.Dialect {
	options := slices.Clone(flags)
	for _, dir := range w.directives {
		if dir.prefix == prefix && dir.flaw == "" {
			words, _ := grammar{}.split(dir.text) // Reading the directive reports the error.
			options = append(options, words...)
		}
	}
	switch text := " " + strings.Join(options, " ") + " "; prefix {
	case pbsPrefix:
		return pbsDialect(text, w.script.Text, usual)
	case gridEnginePrefix:
		return gridEngineDialect(text, usual)
	case lsfPrefix:
		return model.LSF
	}
	return model.Slurm
}

func grammarOf(name model.Dialect) (g grammar) {
	switch name {
	case model.Torque, model.PBSPro:
		g = pbsGrammar()
	case model.GridEngine:
		g = gridEngineGrammar()
	case model.DQS:
		g = dqsGrammar()
	case model.LSF:
		g = lsfGrammar()
	case model.Slurm:
		g = slurmGrammar()
	}
	g.dialect = name
	return g
}

// build reads the directives, then qsub's flags, then Lull's options, so that each overrides the one before.
func (w work) build(g grammar, flags []setting, options []Option, from Submitter, jobs JobList) (Job, error) {
	d := newDraft(from, g.dialect)
	d.exports.onlyBasic = g.prefix == pbsPrefix || g.prefix == gridEnginePrefix
	if err := d.read(g, w.file, w.directives); err != nil {
		return Job{}, err
	}
	inScript := d.awaited
	d.awaited, d.soft = nil, false
	if err := d.apply("", flags); err != nil {
		return Job{}, err
	}
	// File names depend on the job's name and on whether it is an array.
	if err := d.applyOwn(options, ownTerms()); err != nil {
		return Job{}, err
	}
	if d.Name = cmp.Or(d.Name, w.name); d.awaited == nil {
		d.awaited = inScript
	}
	if err := g.settle(d); err != nil {
		return Job{}, fmt.Errorf("%s: %w", w.file, err)
	}
	d.settleRequest()
	if err := cmp.Or(d.override(options), api.ValidateName(d.Name), api.ValidateKey(d.Key)); err != nil {
		return Job{}, err
	}
	d.Request = api.NewRequest(d.request)
	if err := d.Request.Validate(); err != nil {
		if g.dialect != "" {
			err = fmt.Errorf("with the directives of %s, %w", w.file, err)
		}
		return Job{}, err
	}
	if err := cmp.Or(d.settleAfter(jobs), d.ValidateTerms()); err != nil {
		return Job{}, err
	}
	d.Obstacle = d.settleLaunch(w)
	return d.Job, nil
}

func (d *draft) settleLaunch(w work) error {
	misplaced := d.settlePlaces()
	d.Launch.Script, d.Launch.Env = w.script.Text, d.environment()
	if d.shell != "" && w.script.Text != nil {
		d.Launch.Script = withShell(w.script.Text, d.shell)
	}
	for _, arg := range slices.Concat(w.args, d.pbs.args) {
		d.Launch.Args = append(d.Launch.Args, []byte(arg))
	}
	var missing error
	if w.script.Text == nil {
		missing = d.checkCommand(w.args[0])
	}
	if _, unasked := errors.AsType[*api.Error](misplaced); unasked || d.WorkDir == "" {
		return misplaced
	}
	return cmp.Or(d.Validate(), missing, misplaced)
}
