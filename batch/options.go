package batch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"lull/model"
)

// errNoEffect is the answer of an option that Lull accepts, and lists as ignored.
var errNoEffect = errors.New("it has no effect")

// errUnknown marks an option or a resource that the dialect does not have.
const errUnknown = refusal("Lull does not know it")

// A refusal says why an option cannot be used. It may begin with a name, such as Lull.
type refusal string

func (r refusal) Error() string { return string(r) }

// Why some options cannot be honoured, and what to do.
const (
	noGPUs        = "Lull does not hand out GPUs, and cannot move a job that uses one; remove it, and pick hosts with --needs 'gpus > 0' if the job must have one"
	noInteraction = `a job has no terminal; remove it, and follow the output with "lull run"`
	noStaging     = "Lull copies no files for a job; remove it, and copy them in the script"
	noHooks       = `Lull runs no prologue or epilogue; put those commands in the script, or see "lull submit --on-end"`
	noContainers  = "Lull starts no containers; start the container in the script"
	noDeadline    = "Lull has no deadlines; give a time limit instead"
	noOtherUser   = "a job runs as the user who submits it; remove it, or submit as that user"
	noOptionFile  = "Lull reads no options from other files; write them as directives"
)

// An effect is what an option does with its value.
type effect func(d *draft, value string) error

// An option takes so many words after its name. Its effect gets them as one, with spaces between.
type option struct {
	words int
	apply effect
}

func flag(apply effect) option   { return option{0, apply} }
func valued(apply effect) option { return option{1, apply} }

func noEffect(*draft, string) error { return errNoEffect }

// noMail is noEffect, with a word on what takes the place of mail.
func noMail(d *draft, value string) error {
	d.wantsMail = d.wantsMail || !strings.EqualFold(value, "n") && !strings.EqualFold(value, "none")
	return errNoEffect
}

// harmless is for what Lull does in any case.
func harmless(*draft, string) error { return nil }

func refused(why string) effect {
	return func(*draft, string) error { return refusal(why) }
}

// unlessZero refuses a request for some of a thing, and lets one for none pass.
func unlessZero(why string) effect {
	return func(_ *draft, value string) error {
		if value == "0" || strings.EqualFold(value, "false") || strings.EqualFold(value, "none") {
			return errNoEffect
		}
		return refusal(why)
	}
}

// sets makes the effect that parses a value into a field.
func sets[T any](field func(*draft) *T, parse func(string) (T, error)) effect {
	return func(d *draft, value string) (err error) {
		*field(d), err = parse(value)
		return err
	}
}

// does makes the effect of an option that cannot fail.
func does(change func(d *draft, value string)) effect {
	return func(d *draft, value string) error {
		change(d, value)
		return nil
	}
}

// A table has an entry under each of the names in its keys, which spaces separate.
type table[T any] map[string]T

func (t table[T]) byName() map[string]T {
	named := map[string]T{}
	for names, entry := range t {
		for name := range strings.FieldsSeq(names) {
			named[name] = entry
		}
	}
	return named
}

func unknown[T any](name string, known map[string]T) error {
	return fmt.Errorf("%w; %s", errUnknown, model.Suggest(name, slices.Collect(maps.Keys(known))))
}

// A grammar is how one batch system is told about a job.
type grammar struct {
	dialect model.Dialect
	// prefix begins its directives.
	prefix  string
	options map[string]option
	// attached lets a value follow a one-letter option with no space, and clustered lets another option do so.
	attached, clustered bool
	// settle draws the conclusions from all the options together.
	settle func(*draft) error
}

// A setting is one use of an option.
type setting struct {
	option
	name, value string
	// written is how the user wrote it.
	written string
}

// lex reads options up to the first word that is none.
func (g grammar) lex(words []string) (settings []setting, rest []string, err error) {
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' && words[0] != "--" {
		word := words[0]
		s, attached, err := g.find(word)
		if err != nil {
			return nil, nil, fmt.Errorf("%q: %w", word, err)
		}
		switch s.written, words = word, words[1:]; {
		case attached != "" && s.words == 0 && word[1] != '-':
			if !g.clustered {
				return nil, nil, fmt.Errorf("%q: %w", word, unknown(word, g.options))
			}
			// The rest of the word is more options, which need all the words that follow.
			s.written, words = s.name, slices.Concat([]string{"-" + attached}, words)
		case attached != "" || strings.HasSuffix(word, "="):
			s.value = attached
		case len(words) < s.words:
			return nil, nil, fmt.Errorf("%q: its value is missing; write that after it", word)
		case s.words > 0:
			s.value, words = strings.Join(words[:s.words], " "), words[s.words:]
			s.written += " " + s.value
		}
		settings = append(settings, s)
	}
	return settings, words, nil
}

// find gives the option that the word begins with, and what follows its name.
func (g grammar) find(word string) (s setting, attached string, err error) {
	name := word
	if _, known := g.options[name]; !known {
		switch {
		case word[1] == '-':
			name, attached, _ = strings.Cut(word, "=")
			name = g.complete(name)
		case g.attached && (g.clustered || strings.TrimFunc(word[1:], unicode.IsLetter) != ""):
			name, attached = word[:2], word[2:]
		}
	}
	o, known := g.options[name]
	if !known {
		return s, "", unknown(name, g.options)
	}
	return setting{option: o, name: name}, attached, nil
}

// complete gives the long option that alone begins so, as getopt does.
func (g grammar) complete(start string) string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(g.options)), func(name string) bool { return !strings.HasPrefix(name, start) })
	if len(names) == 1 {
		return names[0]
	}
	return start
}

// apply gives the draft the settings. prefix is what they were written after.
func (d *draft) apply(prefix string, settings []setting) error {
	for _, s := range settings {
		d.within, d.written = prefix+s.name, prefix+s.written
		if err := d.judge(prefix+s.written, s.apply(d, s.value)); err != nil {
			return err
		}
	}
	return nil
}

// An itemError already says which part of an option is at fault.
type itemError struct{ error }

func (e itemError) Unwrap() error { return e.error }

// judge notes what has no effect, and names what is wrong.
func (d *draft) judge(written string, err error) error {
	if _, named := errors.AsType[itemError](err); named || err == nil {
		return err
	}
	if errors.Is(err, errNoEffect) {
		d.ignore(written)
		return nil
	}
	return itemError{fmt.Errorf("cannot use %.200q: %w", written, err)}
}

// each applies the items of a list one by one, so that each is listed or blamed alone.
func (d *draft) each(items []string, apply effect) error {
	for _, item := range items {
		written := d.within + " " + item
		d.written = written
		if err := d.judge(written, apply(d, item)); err != nil {
			return err
		}
	}
	return nil
}

// named makes the effect of an item NAME=VALUE. other takes the items whose name is not in the table.
func named(effects table[effect], other effect) effect {
	known := effects.byName()
	return func(d *draft, item string) error {
		name, value, _ := strings.Cut(item, "=")
		if apply, ok := known[strings.ToLower(strings.TrimSpace(name))]; ok {
			return apply(d, strings.TrimSpace(value))
		}
		if other != nil {
			if err := other(d, item); !errors.Is(err, errUnknown) {
				return err
			}
		}
		return unknown(name, known)
	}
}

// listed makes the effect of a list with commas.
func listed(apply effect) effect {
	return func(d *draft, list string) error { return d.each(splitList(list), apply) }
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
