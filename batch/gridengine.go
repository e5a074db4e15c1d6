package batch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

// gridEngineDraft is what Grid Engine and DQS keep until they settle.
type gridEngineDraft struct {
	// environment is the parallel environment, which has so many slots.
	environment string
	slots       int
	softLimit   time.Duration
	notify      bool
}

// notifyTime is Grid Engine's default for a queue.
const notifyTime = time.Minute

func gridEngineOptions() table[option] {
	return table[option]{
		"-N":                valued(setName),
		"-l":                valued(listed(named(gridEngineResources(), gridEngineSiteResources()))),
		"-pe":               {2, parallelEnvironment},
		"-q":                valued(gridEngineQueues),
		"-hard":             flag(does(func(d *draft, _ string) { d.soft = false })),
		"-soft":             flag(does(func(d *draft, _ string) { d.soft = true })),
		"-o":                valued(setOutput),
		"-e":                valued(setError),
		"-i":                valued(setInput),
		"-j":                valued(sets(func(d *draft) *bool { return &d.places.joined }, yesOrNo)),
		"-cwd":              flag(does(func(d *draft, _ string) { d.places.dir = "." })),
		"-wd":               valued(setDir),
		"-S":                valued(setShell),
		"-V":                flag(exportAll),
		"-v":                valued(exportList),
		"-t":                valued(gridEngineTasks),
		"-tc":               valued(setTaskLimit),
		"-hold_jid":         valued(listed(holdForJob)),
		"-a":                valued(beginAtStamp),
		"-h":                flag(setHold),
		"-p":                valued(setPriority),
		"-r":                valued(setRerun),
		"-notify":           flag(does(func(d *draft, _ string) { d.gridEngine.notify = true })),
		"-sync":             valued(sets(func(d *draft) *bool { return &d.Wait }, yesOrNo)),
		"-terse":            flag(does(func(d *draft, _ string) { d.Terse = true })),
		"-verify":           flag(does(func(d *draft, _ string) { d.Verify = true })),
		"-w":                valued(gridEngineValidation),
		"-C":                valued(onlyPrefix(gridEnginePrefix)),
		"-clear":            flag(clearOptions),
		"-b -shell":         valued(onlyYesOrNo),
		"-now":              valued(onlyNo("Lull queues a job that cannot start at once; remove it")),
		"-pty":              valued(onlyNo(noInteraction)),
		"-display -inherit": flag(refused(noInteraction)),
		"-hold_jid_ad":      flag(refused("Lull cannot pair the tasks of two arrays; wait for the whole array with -hold_jid")),
		"-masterq":          valued(masterQueue),
		"-jsv":              flag(refused(noHooks)),
		"-@":                flag(refused(noOptionFile)),
		"-binding":          {1, noEffect},
		"-m -M":             valued(noMail),
		"-A -P -R -js -c -ckpt -dl -ar -ac -dc -sc": valued(noEffect),
	}
}

func gridEngineGrammar() grammar {
	return grammar{prefix: gridEnginePrefix, options: gridEngineOptions().byName(), settle: settleGridEngine}
}

// gridEngineMemoryNames are what sites call the memory of a slot.
const gridEngineMemoryNames = "mem_free mf m_mem_free virtual_free vf h_rss h_data mem rmem tmem ram_free mem_req mem_per_core memory mfree"

func gridEngineMemory(d *draft, text string) error {
	bytes, err := gridEngineSize(text)
	if d.soft {
		return cmp.Or(err, errNoEffect)
	}
	d.memory.perCore = bytes
	return err
}

func gridEngineResources() table[effect] {
	return table[effect]{
		"h_rt":                           sets(func(d *draft) *time.Duration { return &d.request.TimeLimit }, gridEngineTime),
		"s_rt":                           sets(func(d *draft) *time.Duration { return &d.gridEngine.softLimit }, gridEngineTime),
		gridEngineMemoryNames:            gridEngineMemory,
		"h_vmem":                         memoryLimit(func(d *draft) *int64 { return &d.memory.virtualPerRank }, gridEngineSize),
		"h_stack s_stack":                gridEngineStack,
		"mem_total mt":                   needTotalMemory,
		"arch a":                         needArch,
		"hostname h":                     gridEngineHosts,
		"num_proc p":                     exactly("threads"),
		"m_core core":                    atLeast("cores"),
		"m_socket socket":                atLeast("sockets"),
		"qname q":                        setQueue,
		gpuNames:                         unlessZero(noGPUs),
		"h_cpu s_cpu h_core s_core":      noEffect,
		"h_fsize s_fsize s_vmem s_rss":   noEffect,
		"s_data exclusive excl d_rt":     noEffect,
		"tmpfs tmp_free scratch jobfs":   noEffect,
		"highp short long tmpspace tscr": noEffect,
		"threads":                        noEffect,
	}
}

func gridEngineSiteResources() effect {
	pbs, amount := pbsResources().byName(), siteAmounts()
	return func(d *draft, item string) error {
		test, err := siteResource(item)
		name, _, _ := strings.Cut(item, "=")
		// PBS's own, with a mistake in its value, must not pass for a label.
		if _, isPBS := pbs[strings.ToLower(name)]; isPBS {
			return errUnknown
		}
		if err != nil {
			return amount(d, item)
		}
		return d.need(name, test)
	}
}

func exactly(fact string) effect {
	return func(d *draft, text string) error {
		n, err := threadCount(text)
		return cmp.Or(err, d.need(fact, fmt.Sprintf("%s == %d", fact, n)))
	}
}

// gridEngineSize counts in thousands after a small letter, and in powers of 1024 after a capital.
func gridEngineSize(text string) (int64, error) {
	if strings.EqualFold(text, "infinity") {
		return 0, nil
	}
	if strings.TrimRight(text, "kmgt") != text {
		return sizeInPowers(text, inBytes, 1000)
	}
	return size(text, inBytes)
}

// gridEngineTime reads seconds or H:M:S, where a field that is 0 may be left out.
func gridEngineTime(text string) (time.Duration, error) {
	fields := strings.Split(text, ":")
	switch {
	case strings.EqualFold(text, "infinity"):
		return 0, nil
	case len(fields) == 2:
		return 0, fmt.Errorf("%.40q could be hours or minutes; write it as HH:MM:SS", text)
	case len(fields) == 3:
		text = cmp.Or(fields[0], "0") + ":" + cmp.Or(fields[1], "0") + ":" + cmp.Or(fields[2], "0")
	}
	return clock(text, "HH:MM:SS", time.Hour, time.Minute, time.Second)
}

func gridEngineStack(d *draft, text string) error {
	bytes, err := gridEngineSize(text)
	d.Launch.StackLimit = cmp.Or(uint64(bytes), math.MaxUint64)
	return err
}

func needTotalMemory(d *draft, text string) error {
	bytes, err := gridEngineSize(text)
	return cmp.Or(err, d.need("mem", fmt.Sprintf("mem >= %d", bytes)))
}

// gridEngineHosts reads names, host groups and patterns, joined by &, | and !.
func gridEngineHosts(d *draft, text string) error {
	test, err := translate(text, func(name string) (string, error) {
		if group, isGroup := strings.CutPrefix(name, "@"); isGroup {
			return hasTag(group), nil
		}
		if !strings.ContainsAny(name, "*?") {
			return isHost([]string{name}), nil
		}
		name, _, _ = strings.Cut(name, ".")
		return "name matches " + strconv.Quote("^"+strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(name))+"$"), nil
	})
	return cmp.Or(err, d.need("hosts", test))
}

// gridEngineQueues keeps the hosts of a list such as all.q@desk1,all.q@@room.
func gridEngineQueues(d *draft, list string) error {
	ignored := setQueue(d, list)
	var hosts []string
	for _, queue := range splitList(list) {
		_, host, _ := strings.Cut(queue, "@")
		if host == "" || host == "*" {
			return ignored
		}
		hosts = append(hosts, host)
	}
	return gridEngineHosts(d, strings.Join(hosts, "|"))
}

func masterQueue(_ *draft, list string) error {
	if strings.Contains(list, "@") {
		return errors.New("it would tie the script to a host of its own; put that host first with --group")
	}
	return errNoEffect
}

func parallelEnvironment(d *draft, text string) (err error) {
	name, slots, _ := strings.Cut(text, " ")
	slots, _, _ = strings.Cut(slots, ",")
	d.gridEngine.environment = name
	d.gridEngine.slots, err = d.least(slots, "-", rankCount)
	return err
}

func gridEngineTasks(d *draft, text string) error {
	if err := setArray(d, text); err != nil {
		return err
	}
	if d.Array.Spans[0].First == 0 {
		return refusal("Grid Engine counts tasks from 1; begin there")
	}
	return nil
}

func setTaskLimit(d *draft, text string) (err error) {
	d.taskLimit, err = number(text, 0, math.MaxInt32)
	return err
}

func (d *draft) settleTaskLimit() {
	if d.isArray() {
		d.Array.Limit = cmp.Or(d.Array.Limit, d.taskLimit)
	}
}

var idOrTasks = regexp.MustCompile(`^\d+(?:\.|$)`)

func holdForJob(d *draft, job string) error {
	if idOrTasks.MatchString(job) {
		return d.awaitID(model.AfterAny, job)
	}
	d.awaited = append(d.awaited, awaited{when: model.AfterAny, name: job})
	return nil
}

func gridEngineValidation(d *draft, level string) error {
	if len(level) != 1 || !strings.Contains("ewnpv", level) {
		return errors.New("that is no level of checking; write e, w, n, p or v")
	}
	d.Verify = level == "v" || level == "p"
	return nil
}

func clearOptions(d *draft, _ string) error {
	cleared := newDraft(d.from, d.Dialect)
	cleared.exports.onlyBasic, cleared.Warnings = true, d.Warnings
	*d = *cleared
	return nil
}

// onlyYesOrNo is for options that qsub has acted on before it reads a script.
func onlyYesOrNo(_ *draft, text string) error {
	_, err := yesOrNo(text)
	return err
}

func onlyNo(why string) effect {
	return func(_ *draft, text string) error {
		if yes, err := yesOrNo(text); err != nil || !yes {
			return err
		}
		return refusal(why)
	}
}

func settleGridEngine(d *draft) error {
	p := &d.places
	variables := map[string]string{"JOB_ID": d.idMark(), "JOB_NAME": d.fileName(), "TASK_ID": d.indexOr("0"), "HOSTNAME": "pod0"}
	if p.dir = under(d.from.Dir, d.expand(p.dir, variables)); p.dir == "" {
		p.start = d.from.Home
	}
	start := cmp.Or(p.dir, p.start)
	full := func(written string) string {
		return under(start, d.expand(strings.TrimPrefix(written, hostPrefix.FindString(written)), variables))
	}
	file := func(written, stream string) string {
		name := d.fileName() + "." + stream + d.idMark()
		if d.isArray() {
			name += "." + indexMark
		}
		return d.inDirectory(cmp.Or(full(written), start+"/"), name)
	}
	p.input, p.output, p.error, d.Append = full(p.input), file(p.output, "o"), file(p.error, "e"), true
	if p.joined {
		p.error, p.errorNamed = "", false
	}
	d.exportOrigin("SGE_O_", d.from.Dir, "HOME", "LOGNAME", "PATH", "MAIL", "SHELL", "TZ")
	d.exports.values["SGE_CWD_PATH"], d.exports.values["SGE_STDIN_PATH"] = path.Clean(start), path.Clean(cmp.Or(p.input, api.DevNull))
	d.exportRangeEnd("SGE_TASK_LAST")
	d.settleTaskLimit()
	d.settleSlots()
	d.settleSoftLimit()
	return nil
}

// A site defines its parallel environments, and so Lull goes by what their usual names mean.
var (
	threadedEnvironment = regexp.MustCompile(`(?i)^(?:openmp|omp|p?threads?|threaded)\b`)
	oneHostEnvironment  = regexp.MustCompile(`(?i)^(?:smp|shm|shmem|shared|sharedmem|serial|local|node|onenode|multicore|pe_slots|by_node|def_slot|make)(?:\b|_)`)
)

func (d *draft) settleSlots() {
	r, g := &d.request, d.gridEngine
	switch {
	case g.slots == 0:
		return
	case threadedEnvironment.MatchString(g.environment):
		r.Threads, d.memory.virtualPerRank = g.slots, min(d.memory.virtualPerRank, 1<<48)*int64(g.slots)
	case oneHostEnvironment.MatchString(g.environment):
		r.Ranks, r.Hosts = g.slots, 1
	default:
		r.Ranks, d.Launch.PVM = g.slots, d.Launch.PVM || strings.EqualFold(g.environment, "pvm")
	}
	d.exports.values["PE"] = g.environment
}

// settleSoftLimit has a job warned as Grid Engine does: by USR1 at s_rt, or under -notify by USR2.
func (d *draft) settleSoftLimit() {
	r, g := &d.request, d.gridEngine
	if r.TimeLimit == 0 {
		r.TimeLimit = g.softLimit
	}
	switch {
	case g.softLimit > 0 && g.softLimit < r.TimeLimit:
		r.Warning = model.Warning{Signal: "USR1", Before: r.TimeLimit - g.softLimit}
	case g.notify && r.TimeLimit > notifyTime:
		r.Warning = model.Warning{Signal: "USR2", Before: notifyTime}
		return
	}
	if g.notify {
		d.ignore(gridEnginePrefix + " -notify")
	}
}
