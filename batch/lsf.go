package batch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"lull/model"
)

func lsfGrammar() grammar {
	overwriting := func(set effect, overwrites bool) option {
		return valued(func(d *draft, path string) error {
			d.Append = d.Append || !overwrites
			d.lsf.overwrites = d.lsf.overwrites || overwrites
			return set(d, path)
		})
	}
	return grammar{prefix: lsfPrefix, attached: true, settle: settleLSF, options: table[option]{
		"-J": valued(lsfName),
		"-n": valued(func(d *draft, text string) (err error) {
			d.request.Ranks, err = d.least(text, ",", rankCount)
			return err
		}),
		"-nnodes": valued(sets(func(d *draft) *int { return &d.request.Hosts }, hostCount)),
		"-R":      valued(lsfRequirements()),
		"-m":      valued(lsfHosts),
		"-W":      valued(sets(func(d *draft) *time.Duration { return &d.request.TimeLimit }, lsfTime)),
		"-M":      valued(memoryLimit(func(d *draft) *int64 { return &d.memory.virtualPerRank }, sizeIn(inMegabytes))),
		"-S": valued(func(d *draft, text string) error {
			bytes, err := size(text, inKilobytes)
			d.Launch.StackLimit = cmp.Or(uint64(bytes), math.MaxUint64)
			return err
		}),
		"-o":      overwriting(setOutput, false),
		"-oo":     overwriting(setOutput, true),
		"-e":      overwriting(setError, false),
		"-eo":     overwriting(setError, true),
		"-i":      valued(setInput),
		"-cwd":    valued(setDir),
		"-outdir": valued(func(d *draft, path string) error { return setPath(&d.lsf.outputDir, path) }),
		"-env":    valued(lsfEnvironment),
		"-L":      valued(noEffect),
		"-w":      valued(lsfDependencies),
		"-b":      valued(lsfBegin),
		"-H":      flag(setHold),
		"-K":      flag(setWait),
		"-sp":     valued(setPriority),
		"-r":      flag(does(func(d *draft, _ string) { d.request.Rerun = true })),
		"-rn":     flag(does(func(d *draft, _ string) { d.request.Rerun = false })),
		"-q":      valued(setQueue),
		"-wa":     valued(sets(func(d *draft) *string { return &d.request.Warning.Signal }, model.ParseSignal)),
		"-wt":     valued(sets(func(d *draft) *time.Duration { return &d.request.Warning.Before }, lsfTime)),

		"-B -N -Ne":              flag(noMail),
		"-u":                     valued(noMail),
		"-x -ul -ar -hl -ti -Zs": flag(noEffect),
		"-P -G -g -a -app -sla -Lp -Jd -We -c -C -D -F -T -p -v":     valued(noEffect),
		"-k -mig -s -ext -extsched -freq -network -clusters -notify": valued(noEffect),
		"-U -alloc_flags": valued(noEffect),

		"-I -Ip -Is -IS -ISp -ISs -IX -XF -tty": flag(refused(noInteraction)),
		"-gpu":                                  flag(refused(noGPUs)),
		"-f -is -data -stage":                   flag(refused(noStaging)),
		"-E -Ep -rnc":                           flag(refused(noHooks)),
		"-t":                                    flag(refused(noDeadline)),
		"-jsdl -jsdl_strict -pack -hostfile":    flag(refused(noOptionFile)),
		"-Q":                                    flag(refused("Lull starts no job again for its exit status; loop in the script")),
	}.byName()}
}

// lsfDraft is what LSF keeps until it settles.
type lsfDraft struct {
	outputDir  string
	overwrites bool
}

var lsfArray = regexp.MustCompile(`^([^\[]*)\[([^\]]*)\](%\d+)?$`)

func lsfName(d *draft, text string) error {
	match := lsfArray.FindStringSubmatch(text)
	if match == nil {
		d.Name, d.Array = text, model.Array{}
		return nil
	}
	d.Name = match[1]
	return setArray(d, match[2]+match[3])
}

// lsfTime reads [hours:]minutes, and leaves out a host to scale them by.
func lsfTime(text string) (time.Duration, error) {
	text, _, _ = strings.Cut(text, "/")
	return clock(text, "[HH:]MM", time.Hour, time.Minute)
}

func lsfBegin(d *draft, text string) (err error) {
	var fields []int
	for field := range strings.SplitSeq(text, ":") {
		n, bad := number(field, 0, 9999)
		fields, err = append(fields, n), cmp.Or(err, bad)
	}
	if err != nil || len(fields) < 2 || len(fields) > 5 {
		return fmt.Errorf("%.40q is not a date and time; write it as [[[year:]month:]day:]hour:minute", text)
	}
	d.Begin, err = nextMoment(d.from.Now, fields, 0)
	return err
}

// lsfHosts reads hosts and host groups. A + after one prefers it, and "others" admits the rest.
func lsfHosts(d *draft, list string) error {
	var any, preferred []string
	for entry := range strings.FieldsSeq(list) {
		name, _, favoured := strings.Cut(entry, "+")
		if !featureName.MatchString(name) {
			return fmt.Errorf("%.40q is not a host or a group; name one, and put a first host in a --group of its own", name)
		}
		name, _, _ = strings.Cut(name, ".")
		if any = append(any, hasTag(name)); favoured && name != "others" {
			preferred = append(preferred, hasTag(name))
		}
	}
	if d.preferred["hosts"] = strings.Join(preferred, " || "); slices.Contains(any, hasTag("others")) {
		any = nil
	}
	return d.need("hosts", strings.Join(any, " || "))
}

func lsfEnvironment(d *draft, list string) error {
	var items []string
	d.exports.onlyBasic = true
	for _, item := range listItems(list) {
		switch name := strings.TrimSpace(item); {
		case name == "all":
			d.exports.onlyBasic = false
		case strings.HasPrefix(name, "~"):
			d.exports.withheld = append(d.exports.withheld, name[1:])
		case name != "none":
			items = append(items, item)
		}
	}
	return exportList(d, strings.Join(items, ","))
}

var lsfCondition = regexp.MustCompile(`^\s*(?:(\w+)\s*\(\s*["']?([^()"',|!]+?)["']?\s*\)|["']?([^()"',|!\s]+)["']?)\s*$`)

func lsfDependencies(d *draft, text string) error {
	conditions := map[string]model.Condition{
		"": model.AfterOK, "done": model.AfterOK, "post_done": model.AfterOK, "ended": model.AfterAny, "exit": model.AfterFail, "started": model.AfterStart,
	}
	d.awaited = nil
	for term := range strings.SplitSeq(text, "&&") {
		match := lsfCondition.FindStringSubmatch(term)
		if match == nil || conditions[match[1]] == "" || strings.HasSuffix(match[2], "[*]") {
			return errors.New("a job can wait only until all of some jobs have started or ended; join done(), ended(), exit() and started() with &&")
		}
		when, job := conditions[match[1]], match[2]+match[3]
		if id, _, _ := strings.Cut(job, "["); strings.Trim(id, "0123456789") != "" {
			d.awaited = append(d.awaited, awaited{when: when, name: job, latest: true})
		} else if err := d.awaitID(when, job); err != nil {
			return err
		}
	}
	return nil
}

func settleLSF(d *draft) error {
	p, r := &d.places, &d.request
	numbers := strings.NewReplacer("%J", d.idMark(), "%I", d.indexOr("0"), "%U", d.from.User)
	full := func(dir, written string) string {
		return under(dir, numbers.Replace(d.expand(written, map[string]string{})))
	}
	p.dir = full(d.from.Dir, p.dir)
	start := cmp.Or(p.dir, d.from.Dir)
	outputDir, name := cmp.Or(full(d.from.Dir, d.lsf.outputDir), start), d.idMark()
	if d.isArray() {
		name += "." + indexMark
	}
	p.input, p.output, p.error = full(start, p.input), d.inDirectory(full(outputDir, p.output), name+".out"), d.inDirectory(full(outputDir, p.error), name+".err")
	if d.Append && d.lsf.overwrites {
		d.warn("one output file is to be overwritten and the other appended to, and Lull appends to both; use -oo with -eo")
	}
	d.exportRangeEnd("LSB_JOBINDEX_END")
	d.exports.values["LS_SUBCWD"], d.exports.values["LSB_SUB_HOST"] = d.from.Dir, d.from.Host
	if r.Ranks = cmp.Or(r.Ranks, r.Hosts*max(r.PerHost, 1), 1); r.PerHost > 0 && r.Hosts == 0 {
		r.Hosts = divideUp(r.Ranks, r.PerHost)
	}
	if (r.Warning.Signal == "") != (r.Warning.Before == 0) {
		return errors.New("-wa and -wt go together; give both the signal and its time")
	}
	return nil
}
