package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Template is a job that a program describes field by field, as through DRMAA.
type Template struct {
	// Args are a command and its arguments.
	Args []string
	// Paths are from the submitter's directory. An output that is a directory gets a file in it.
	Input, Output, Error string
	// Joined sends standard error to Output. So does naming neither.
	Joined bool
	// Env is added to the submitter's variables, even those that would stay behind.
	Env     map[string]string
	Options []Option
}

// Prepare makes the job that the template describes. Its errors are of bad input.
func (t Template) Prepare(from Submitter, jobs JobList) (Job, error) {
	w, err := newWork(t.Args, true, "")
	if err != nil {
		return Job{}, err
	}
	return w.build(grammar{settle: t.settle}, nil, t.Options, from, jobs)
}

func (t Template) settle(d *draft) error {
	file := func(path, suffix string) string {
		return d.inDirectory(under(d.from.Dir, path), "lull-"+jobMark+suffix)
	}
	maps.Copy(d.exports.values, t.Env)
	d.places.input = under(d.from.Dir, t.Input)
	if t.Output != "" {
		d.places.output = file(t.Output, ".out")
	}
	if !t.Joined && t.Output+t.Error != "" {
		d.places.error, d.places.errorNamed = file(cmp.Or(t.Error, "."), ".err"), true
	}
	return nil
}

// ParseOptions reads options of "lull submit" from one line, with quotes as in a shell.
func ParseOptions(line string) (options []Option, err error) {
	g := grammar{options: map[string]option{}}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(ownTerms())), maps.Keys(ownOverrides())) {
		g.options["--"+name] = valued(harmless)
	}
	g.options["--hold"], g.options["--rerun"] = flag(harmless), flag(harmless)
	words, err := g.split(line)
	if err != nil {
		return nil, err
	}
	settings, rest, err := g.lex(words)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("%.40q is no option; put a value with spaces in quotes", rest[0])
	}
	for _, s := range settings {
		if s.words == 0 {
			s.value = cmp.Or(s.value, "true")
		}
		options = append(options, Option{strings.TrimPrefix(s.name, "--"), s.value})
	}
	return options, nil
}
