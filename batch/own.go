package batch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/cpu"
)

// An Option is one use of an option of "lull submit", named without its dashes.
type Option struct{ Name, Value string }

// ownTerms are the options that a dialect must know of before it settles.
func ownTerms() map[string]effect {
	return map[string]effect{
		"name":  unlessEmpty(setName),
		"array": setArray,
		"chdir": changeDir,
		"key":   does(func(d *draft, key string) { d.Key = key }),
		"after": setAfter,
		"hold":  sets(func(d *draft) *bool { return &d.Hold }, strconv.ParseBool),
		"begin": func(d *draft, text string) (err error) {
			d.Begin, err = model.ParseMoment(text, d.from.Now)
			return err
		},
		"every": func(d *draft, text string) (err error) {
			d.Every, err = model.ParseCalendar(text, d.from.Zone)
			return err
		},
	}
}

// ownOverrides are those that replace what it has settled on. Request.Validate checks their ranges.
func ownOverrides() map[string]effect {
	return map[string]effect{
		"ranks":            sets(func(d *draft) *int { return &d.request.Ranks }, strconv.Atoi),
		"threads":          sets(func(d *draft) *int { return &d.request.Threads }, strconv.Atoi),
		"hosts":            sets(func(d *draft) *int { return &d.request.Hosts }, strconv.Atoi),
		"per-host":         sets(func(d *draft) *int { return &d.request.PerHost }, strconv.Atoi),
		"priority":         sets(func(d *draft) *int { return &d.request.Priority }, strconv.Atoi),
		"rerun":            sets(func(d *draft) *bool { return &d.request.Rerun }, strconv.ParseBool),
		"on-evict":         sets(func(d *draft) *model.Eviction { return &d.request.OnEvict }, model.ParseEviction),
		"grace":            sets(func(d *draft) *time.Duration { return &d.grace }, model.ParseTime),
		"mem":              unlessEmpty(sets(func(d *draft) *int64 { return &d.request.MemPerRank }, model.ParseSize)),
		"time":             unlessEmpty(sets(func(d *draft) *time.Duration { return &d.request.TimeLimit }, model.ParseTime)),
		"checkpoint-every": unlessEmpty(sets(func(d *draft) *time.Duration { return &d.request.CheckpointEvery }, model.ParseTime)),
		"cpu-level":        unlessEmpty(sets(func(d *draft) *string { return &d.request.CPULevel }, cpu.ParseLevel)),
		"needs":            does(func(d *draft, text string) { d.request.Needs = strings.TrimSpace(text) }),
		"prefers":          does(func(d *draft, text string) { d.request.Prefers = strings.TrimSpace(text) }),
		"same":             does(func(d *draft, text string) { d.request.Same = strings.TrimSpace(text) }),
		"group":            addGroup,
		"env":              exportOne,
		"on-end":           setEndCommand,
		"output": unlessEmpty(does(func(d *draft, path string) {
			if d.places.output = d.ownPath(path); !d.places.errorNamed {
				d.places.error = ""
			}
		})),
		"error": unlessEmpty(does(func(d *draft, path string) { d.places.error, d.places.errorNamed = d.ownPath(path), true })),
	}
}

func unlessEmpty(apply effect) effect {
	return func(d *draft, value string) error {
		if value == "" {
			return nil
		}
		return apply(d, value)
	}
}

func (d *draft) applyOwn(options []Option, effects map[string]effect) error {
	for _, o := range options {
		if apply, known := effects[o.Name]; known {
			if err := apply(d, o.Value); err != nil {
				return fmt.Errorf("cannot use --%s: %w", o.Name, err)
			}
		}
	}
	return nil
}

// override applies the options for the request, and drops what the directives said that goes against them.
func (d *draft) override(options []Option) error {
	given := func(names ...string) bool {
		return slices.ContainsFunc(options, func(o Option) bool { return slices.Contains(names, o.Name) })
	}
	r := &d.request
	if given("group") {
		r.Groups = nil
	}
	if given("ranks", "hosts", "group") {
		r.PerHost = 0
	}
	if slices.ContainsFunc(options, func(o Option) bool { return o.Name == "mem" && o.Value != "" }) {
		r.MemOnlyPlaces = false
	}
	if given("threads") {
		delete(d.exports.values, "OMP_NUM_THREADS")
		d.exports.withheld = append(d.exports.withheld, "OMP_NUM_THREADS")
	}
	if err := d.applyOwn(options, ownOverrides()); err != nil {
		return err
	}
	switch {
	case given("group") && given("ranks", "hosts", "per-host"):
		return errors.New("--group gives the number of hosts and ranks; leave out --ranks, --hosts and --per-host")
	case given("group"):
		r.Ranks, r.Hosts = countGroups(r.Groups)
	case given("hosts", "per-host") && !given("ranks") && r.Hosts > 0 && r.PerHost > 0 && (given("hosts") || d.Dialect != ""):
		r.Ranks = min(r.Hosts, model.MaxHosts) * min(r.PerHost, model.MaxRanks)
	case !given("hosts") && r.Groups == nil && (r.Hosts > r.Ranks || r.PerHost > 0 && r.Hosts*r.PerHost < r.Ranks):
		r.Hosts = 0
	}
	if given("grace") {
		if r.OnEvict.Kind != model.EvictSignal || d.grace == 0 {
			return errors.New("--grace is the time that a job has after its signal; give one above 0, with --on-evict signal:NAME")
		}
		r.OnEvict.Grace = d.grace
	}
	d.tellSlurmSize()
	d.tellPBSProSize()
	return nil
}

// ownPath reads the name of an output file. Only a series has numbers to put in it.
func (d *draft) ownPath(path string) string {
	if d.isSeries() {
		path = strings.NewReplacer("%%", "%", "%j", jobMark, "%A", arrayMark, "%a", indexMark).Replace(path)
	}
	return under(d.from.Dir, d.fromHome(path))
}

// changeDir has the job start in a directory, as if it had been submitted from there.
func changeDir(d *draft, dir string) error {
	if err := setDir(d, under(d.from.Dir, d.fromHome(dir))); err != nil {
		return err
	}
	// An obstacle shows when the places are settled.
	d.places.dir, _ = d.resolve(api.AsDirectory, d.places.dir)
	d.from.Dir = d.places.dir
	return nil
}

func setEndCommand(d *draft, command string) error {
	if strings.TrimSpace(command) == "" {
		return errors.New("it is empty; check the variable that should have the command")
	}
	// It may have been read from a file that was written on Windows.
	command = strings.ReplaceAll(strings.TrimPrefix(command, "\ufeff")+"\n", "\r\n", "\n")
	d.Launch.OnEnd = []byte(strings.TrimSuffix(command, "\n"))
	return api.ValidateEndCommand(d.Launch.OnEnd)
}

func setAfter(d *draft, list string) error {
	items := splitList(list)
	if len(items) == 0 {
		return errors.New("it names no job; check the variable that should have its id")
	}
	for _, item := range items {
		when, id, qualified := strings.Cut(item, ":")
		if !qualified {
			when, id = string(model.AfterOK), item
		}
		condition := model.Condition(strings.ToLower(when))
		if err := cmp.Or(model.Dependency{When: condition}.Validate(), d.awaitID(condition, id)); err != nil {
			return err
		}
	}
	return nil
}

var groupPattern = regexp.MustCompile(`(?s)^\s*(\d+)(?:[xX](\d+))?\s*(?::(.*))?$`)

func addGroup(d *draft, text string) error {
	match := groupPattern.FindStringSubmatch(text)
	if match == nil {
		return fmt.Errorf(`%.40q is not a group; write HOSTS[xRANKS]:EXPR, such as '2x4:mem >= 8G'`, text)
	}
	hosts, badHosts := hostCount(match[1])
	ranks, badRanks := rankCount(cmp.Or(match[2], "1"))
	d.request.Groups = append(d.request.Groups, model.Group{Hosts: hosts, PerHost: ranks, Needs: strings.TrimSpace(match[3])})
	return cmp.Or(badHosts, badRanks)
}
