package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"lull/model"
	"lull/model/needs"
)

// A draft is a job while its options are being read. A later option replaces an earlier one.
type draft struct {
	Job
	from Submitter
	// within is the option that is being applied, and written is that with its value or item.
	within, written string
	ignored         map[string]bool

	// request has 0 for ranks and threads until something gives them.
	request model.Request
	// needed and preferred are expressions, under what asked for them. soft sends new ones to preferred.
	needed, preferred map[string]string
	soft              bool
	memory            memory
	awaited           []awaited
	grace             time.Duration
	// taskLimit may come before the array.
	taskLimit int

	places  places
	exports exports
	shell   string

	// What only one dialect keeps until it settles.
	pbs        pbsDraft
	gridEngine gridEngineDraft
	slurm      slurmDraft
	lsf        lsfDraft
}

// memory is what was asked for, in whichever way. The first that is set counts.
type memory struct {
	perRank, perCore, perHost, total int64
	// A limit on address space is all that many scripts say about memory.
	virtualPerRank, virtualTotal int64
	// limits are those as they were written.
	limits []string
}

func memoryLimit(field func(*draft) *int64, parse func(string) (int64, error)) effect {
	return func(d *draft, text string) error {
		d.memory.limits = append(d.memory.limits, d.written)
		return sets(field, parse)(d, text)
	}
}

func newDraft(from Submitter, dialect model.Dialect) *draft {
	d := &draft{from: from, ignored: map[string]bool{}, needed: map[string]string{}, preferred: map[string]string{}}
	d.exports.values, d.exports.named = map[string]string{}, map[string]bool{}
	d.Dialect, d.Ignored = dialect, []string{}
	d.Launch.Umask, d.Launch.StackLimit = from.Umask, from.StackLimit
	return d
}

func (d *draft) ignore(written string) {
	if !d.ignored[written] {
		d.ignored[written] = true
		d.Ignored = append(d.Ignored, written)
	}
}

func (d *draft) warn(format string, args ...any) {
	const most = 20
	if warning := fmt.Sprintf(format, args...); len(d.Warnings) < most && !slices.Contains(d.Warnings, warning) {
		d.Warnings = append(d.Warnings, warning)
	}
}

// need adds a condition on the hosts, in place of any that has the same key.
func (d *draft) need(key, expression string) error {
	if d.soft {
		d.preferred[key] = expression
	} else {
		d.needed[key] = expression
	}
	_, err := needs.Parse(expression)
	return err
}

func hasTag(name string) string { return strconv.Quote(name) + " in tags" }

// isHost tests for any of the hosts. Lull knows them without their domain.
func isHost(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		name, _, _ = strings.Cut(name, ".")
		quoted[i] = strconv.Quote(name)
	}
	if len(names) == 1 {
		return "name == " + quoted[0]
	}
	return "name in [" + strings.Join(quoted, ", ") + "]"
}

// isArch tests for an architecture under any of the names that batch systems give it.
func isArch(name string) string {
	switch lower := strings.ToLower(name); {
	case strings.Contains(lower, "amd64") || strings.Contains(lower, "x86_64") || strings.Contains(lower, "x86-64") || strings.Contains(lower, "x64"):
		return `arch == "amd64"`
	case strings.Contains(lower, "arm64") || strings.Contains(lower, "aarch64"):
		return `arch == "arm64"`
	case slices.Contains([]string{"linux", "any", "local", "*", "lx*", "lx-*"}, lower):
		return ""
	}
	return hasTag(name)
}

func allOf(expressions ...string) string {
	expressions = slices.DeleteFunc(slices.Clone(expressions), func(e string) bool { return e == "" })
	for i, e := range expressions {
		if len(expressions) > 1 && strings.Contains(e, "||") {
			expressions[i] = "(" + e + ")"
		}
	}
	return strings.Join(expressions, " && ")
}

func allIn(keyed map[string]string) string {
	return allOf(slices.Compact(slices.Sorted(maps.Values(keyed)))...)
}

// setGroups asks for the hosts, as plain numbers if they are all of one kind.
func (d *draft) setGroups(groups []model.Group) {
	r := &d.request
	r.Ranks, r.Hosts = countGroups(groups)
	r.PerHost, r.Groups = 0, groups
	if delete(d.needed, "group"); len(groups) == 1 {
		r.PerHost, r.Groups, d.needed["group"] = groups[0].PerHost, nil, groups[0].Needs
	}
}

func countGroups(groups []model.Group) (ranks, hosts int) {
	for _, g := range groups {
		ranks, hosts = ranks+g.Hosts*g.PerHost, hosts+g.Hosts
	}
	return ranks, hosts
}

// settleRequest fills in the request from what every dialect keeps in the same way.
func (d *draft) settleRequest() {
	r, m := &d.request, d.memory
	r.Ranks, r.Threads = cmp.Or(r.Ranks, 1), cmp.Or(r.Threads, 1)
	r.Needs, r.Prefers = allIn(d.needed), allIn(d.preferred)
	ranks := int64(r.Ranks)
	onHost := min(cmp.Or(int64(r.PerHost), ranks), divideUp(ranks, int64(max(r.Hosts, 1))))
	perCore := min(m.perCore, 1<<48) * int64(r.Threads)
	r.MemPerRank = cmp.Or(m.perRank, perCore, divideUp(m.perHost, onHost), divideUp(m.total, ranks), m.virtualPerRank, divideUp(m.virtualTotal, ranks))
	// Sites differ in a directive's unit, in what it is for and in whether they enforce it.
	r.MemOnlyPlaces = r.MemPerRank > 0
	if cmp.Or(m.perRank, m.perCore, m.perHost, m.total) > 0 {
		for _, written := range m.limits {
			d.ignore(written)
		}
	}
}

// The effects that several dialects share.

func setName(d *draft, name string) error {
	d.Name = name
	return nil
}

// setQueue keeps the name for the script's variables and for qstat.
func setQueue(d *draft, list string) error {
	if names := splitList(list); len(names) > 0 {
		d.Queue, _, _ = strings.Cut(names[0], "@")
	}
	return errNoEffect
}

func setHold(d *draft, _ string) error {
	d.Hold = true
	return nil
}

func setWait(d *draft, _ string) error {
	d.Wait = true
	return nil
}

func setArray(d *draft, text string) (err error) {
	d.Array, err = model.ParseArray(text)
	return err
}

func setRerun(d *draft, text string) (err error) {
	d.request.Rerun, err = yesOrNo(text)
	return err
}

func setPriority(d *draft, text string) (err error) {
	d.request.Priority, err = priority(text)
	return err
}

func setRanks(d *draft, text string) (err error) {
	d.request.Ranks, err = rankCount(text)
	return err
}

func setThreads(d *draft, text string) (err error) {
	d.request.Threads, err = threadCount(text)
	return err
}

func setPerHost(d *draft, text string) (err error) {
	d.request.PerHost, err = rankCount(text)
	return err
}

// onlyOwnUser takes a list of user[@host].
func onlyOwnUser(d *draft, list string) error {
	for _, entry := range splitList(list) {
		if name, _, _ := strings.Cut(entry, "@"); name != d.from.User {
			return refusal(noOtherUser)
		}
	}
	return nil
}

func needArch(d *draft, name string) error { return d.need("arch", isArch(name)) }

func needHosts(d *draft, names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("it names no host; name one from %q", "lull hosts")
	}
	return d.need("hosts", isHost(names))
}

// atLeast makes the effect that asks for so many of a fact or more.
func atLeast(fact string) effect {
	return func(d *draft, text string) error {
		n, err := threadCount(text)
		return cmp.Or(err, d.need(fact, fmt.Sprintf("%s >= %d", fact, n)))
	}
}
