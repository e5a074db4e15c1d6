package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"lull/model"
)

// Qsub makes the job that a command line of qsub describes. The flags are PBS's
// or Grid Engine's as the script's directives say, or else the flags themselves, or else the
// script's variables, or else usual. Its errors are of bad input.
func Qsub(args []string, stdin io.Reader, usual model.Dialect, from Submitter, jobs JobList) (Job, error) {
	var readings []reading
	for _, prefix := range []string{pbsPrefix, gridEnginePrefix} {
		readings = append(readings, readFlags(grammarOf(work{}.dialectOf(prefix, args, usual)), args, from))
	}
	if usual == model.GridEngine || usual == model.DQS {
		slices.Reverse(readings)
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return a.fault() - b.fault() })
	best := readings[0]
	if best.err != nil {
		return Job{}, best.err
	}
	w, err := best.work(stdin)
	if err != nil {
		return Job{}, err
	}
	prefix, err := w.qsubPrefix(readings)
	if err != nil {
		return Job{}, err
	}
	chosen := readFlags(grammarOf(w.dialectOf(prefix, args, usual)), args, from)
	if chosen.err != nil {
		return Job{}, fmt.Errorf("%s has %s directives, and so %w", w.file, prefix, chosen.err)
	}
	job, err := w.build(chosen.grammar, chosen.flags, nil, from, jobs)
	return job, cmp.Or(err, job.Obstacle)
}

// A reading is what one grammar makes of qsub's command line.
type reading struct {
	grammar
	flags []setting
	// operands are a script and its arguments, or a command, or none for standard input.
	operands  []string
	isCommand bool
	err       error
}

func readFlags(g grammar, args []string, from Submitter) reading {
	r := reading{grammar: g}
	r.flags, r.operands, r.err = g.lex(args)
	isPBS := g.prefix == pbsPrefix
	switch {
	case len(r.operands) == 0:
	case r.operands[0] == "--" && !isPBS:
		// Grid Engine takes what follows as arguments for the script on standard input.
		r.operands = slices.Concat([]string{"-"}, r.operands[1:])
	case r.operands[0] == "--":
		r.operands, r.isCommand = r.operands[1:], true
	case isPBS:
		// Torque takes flags after the script too.
		more, rest, err := g.lex(r.operands[1:])
		if r.flags, r.operands, r.err = append(r.flags, more...), r.operands[:1], err; len(rest) > 0 {
			r.err = fmt.Errorf(`%q: %w after the script; give a PBS script its arguments with -F "ARGS"`, rest[0], errUnknown)
		}
	}
	if r.err != nil {
		r.err = fmt.Errorf("cannot use %w", r.err)
	}
	r.err = cmp.Or(newDraft(from, g.dialect).apply("", r.flags), r.err)
	return r
}

// fault ranks readings. One that refuses a flag has at least understood it.
func (r reading) fault() int {
	switch {
	case r.err == nil:
		return 0
	case errors.Is(r.err, errNotPBS):
		return 3
	case errors.Is(r.err, errUnknown):
		return 2
	}
	return 1
}

// value gives that of the flag's last use.
func (r reading) value(name, otherwise string) string {
	for _, s := range r.flags {
		if s.name == name {
			otherwise = s.value
		}
	}
	return otherwise
}

func (r reading) work(stdin io.Reader) (w work, err error) {
	binary, _ := yesOrNo(r.value("-b", "n"))
	throughShell, _ := yesOrNo(r.value("-shell", "y"))
	binary = binary && r.prefix == gridEnginePrefix
	switch {
	case (binary || r.isCommand) && len(r.operands) == 0:
		return w, errors.New("there is nothing to run; give the command last")
	case binary && throughShell:
		w, err = newWork(r.operands, true, "")
		w.script.Text, w.args = []byte(defaultInterpreter+strings.Join(r.operands, " ")+"\n"), nil
		w.name, _, _ = strings.Cut(w.name, " ")
	case len(r.operands) > 0 && r.operands[0] != "-":
		w, err = newWork(r.operands, binary || r.isCommand, map[string]string{pbsPrefix: "--", gridEnginePrefix: "-b y"}[r.prefix])
	default:
		w = work{file: "standard input", name: "STDIN", args: r.operands[min(len(r.operands), 1):]}
		if w.script, err = Read(stdin); err != nil {
			return w, fmt.Errorf("cannot read the script from standard input: %w", err)
		}
		w.directives = w.script.directives()
	}
	if r.value("-C", r.prefix) == "" {
		w.directives = nil
	}
	return w, err
}

var usesVariables = map[string]*regexp.Regexp{
	pbsPrefix:        regexp.MustCompile(`\$\{?PBS_`),
	gridEnginePrefix: regexp.MustCompile(`\$\{?(?:SGE_|NSLOTS|JOB_ID|PE_HOSTFILE)`),
}

// qsubPrefix says whether the job is PBS's or Grid Engine's. The readings are in order of merit.
func (w work) qsubPrefix(readings []reading) (string, error) {
	found := prefixes(w.directives)
	readings = slices.DeleteFunc(slices.Clone(readings), func(r reading) bool { return r.err != nil })
	for _, r := range readings {
		if slices.Contains(found, r.prefix) {
			return r.prefix, nil
		}
	}
	for _, prefix := range found {
		if usesVariables[prefix] != nil {
			return prefix, nil
		}
	}
	if len(found) > 0 {
		return "", fmt.Errorf(`%s has %s directives, which qsub does not read; submit it with "lull submit"`, w.file, found[0])
	}
	uses := func(r reading) bool { return usesVariables[r.prefix].Match(w.script.Text) }
	return readings[max(slices.IndexFunc(readings, uses), 0)].prefix, nil
}
