package batch

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"lull/model"
)

// slurmDraft is what Slurm keeps until it settles.
type slurmDraft struct {
	// nodes are those that the job must have, and mostNodes is the upper end of --nodes.
	nodes     []string
	mostNodes int
	// threadsGiven is set if the script has --cpus-per-task, and so its variable.
	threadsGiven bool
	account      string
}

func slurmGrammar() grammar {
	return grammar{prefix: slurmPrefix, attached: true, clustered: true, settle: settleSlurm, options: table[option]{
		"-J --job-name":                      valued(setName),
		"-n --ntasks":                        valued(setRanks),
		"-N --nodes":                         valued(slurmNodes),
		"--ntasks-per-node --tasks-per-node": valued(setPerHost),
		"-c --cpus-per-task":                 valued(setThreads),
		"--mem":                              valued(slurmMemory(func(m *memory) *int64 { return &m.perHost })),
		"--mem-per-cpu":                      valued(slurmMemory(func(m *memory) *int64 { return &m.perCore })),
		"-t --time":                          valued(sets(func(d *draft) *time.Duration { return &d.request.TimeLimit }, slurmTime)),
		"-C --constraint":                    valued(needFeatures),
		"--prefer":                           valued(slurmPrefer),
		"-w --nodelist":                      valued(sets(func(d *draft) *[]string { return &d.slurm.nodes }, expandHosts)),
		"-x --exclude":                       valued(slurmExclude),
		"--mincpus":                          valued(atLeast("cores")),
		"--sockets-per-node":                 valued(atLeast("sockets")),
		"-o --output":                        valued(setOutput),
		"-e --error":                         valued(setError),
		"-i --input":                         valued(setInput),
		"--open-mode":                        valued(slurmOpenMode),
		"-D --chdir --workdir":               valued(setDir),
		"--export":                           valued(slurmExport),
		"-a --array":                         valued(slurmArray),
		"-d --dependency":                    valued(slurmDependencies),
		"-b --begin":                         valued(slurmBegin),
		"-H --hold":                          flag(setHold),
		"-W --wait":                          flag(setWait),
		"--test-only":                        flag(does(func(d *draft, _ string) { d.Verify = true })),
		"--nice":                             flag(slurmNice),
		"--priority":                         valued(setPriority),
		"--requeue":                          flag(does(func(d *draft, _ string) { d.request.Rerun = true })),
		"--no-requeue":                       flag(does(func(d *draft, _ string) { d.request.Rerun = false })),
		"--signal":                           valued(slurmSignal),
		"-p --partition":                     valued(setQueue),
		"--uid":                              valued(onlyOwnUser),
		"--parsable --ignore-pbs --use-min-nodes": flag(harmless),

		"-A --account": valued(func(d *draft, name string) error {
			d.slurm.account = name
			return errNoEffect
		}),
		"--mail-type --mail-user": valued(noMail),
		"-q --qos --comment --wckey -M --clusters --cluster-constraint -L --licenses":                                          valued(noEffect),
		"-m --distribution --hint --mem-bind --cpu-freq --threads-per-core --cores-per-socket -B --extra-node-info --switches": valued(noEffect),
		"--ntasks-per-core --ntasks-per-socket -S --core-spec --thread-spec --network --power --profile --acctg-freq --tmp":    valued(noEffect),
		"--time-min --kill-on-invalid-dep --wait-all-nodes --delay-boot --mcs-label --gres-flags --extra --gid":                valued(noEffect),
		"--exclusive -s --oversubscribe --contiguous --spread-job -k --no-kill --get-user-env --propagate --reboot":            flag(noEffect),
		"-Q --quiet -v --verbose -O --overcommit --share":                                                                      flag(noEffect),
		"--cluster --reservation --mem_bind": valued(noEffect),

		"--gres": valued(listed(slurmResource)),
		"-G --gpus --gpus-per-node --gpus-per-task --gpus-per-socket":         valued(unlessZero(noGPUs)),
		"--cpus-per-gpu --mem-per-gpu --ntasks-per-gpu --gpu-bind --gpu-freq": valued(refused(noGPUs)),
		"--bb --bbf":                  valued(refused(noStaging)),
		"--container --container-id":  valued(refused(noContainers)),
		"--deadline":                  valued(refused(noDeadline)),
		"--x11":                       flag(refused(noInteraction)),
		"-F --nodefile --export-file": valued(refused(noOptionFile)),
		"--batch":                     valued(refused("it would tie the script to a host of its own; put that host first with --group")),
		"--wrap":                      valued(refused("the script is what runs; put the command in it")),
	}.byName()}
}

func slurmNodes(d *draft, text string) (err error) {
	_, most, _ := strings.Cut(text, "-")
	d.slurm.mostNodes, _ = strconv.Atoi(most) // least reports the error.
	d.request.Hosts, err = d.least(text, "-", hostCount)
	return err
}

func slurmMemory(field func(*memory) *int64) effect {
	return func(d *draft, text string) error {
		bytes, err := size(text, inMegabytes)
		d.memory = memory{}
		// 0 is all that a node has.
		if *field(&d.memory) = divideUp(bytes, inMegabytes) * inMegabytes; bytes == 0 && err == nil {
			return errNoEffect
		}
		return err
	}
}

// slurmArray takes [1-20]%5 too, which is how squeue shows an array.
func slurmArray(d *draft, text string) error {
	return setArray(d, strings.NewReplacer("[", "", "]", "").Replace(text))
}

func slurmPrefer(d *draft, text string) (err error) {
	d.preferred["features"], err = features(text)
	return err
}

func slurmExclude(d *draft, list string) error {
	names, err := expandHosts(list)
	if err != nil || len(names) == 0 {
		return err
	}
	return d.need("excluded", "!("+isHost(names)+")")
}

var diskSpace = regexp.MustCompile(`tmp|scratch|disk|ssd|nvme`)

func slurmResource(_ *draft, item string) error {
	switch name, _, _ := strings.Cut(strings.TrimPrefix(item, "gres/"), ":"); {
	case strings.HasSuffix(item, ":0") || strings.EqualFold(name, "none"):
	case name == "gpu" || name == "mps" || name == "shard":
		return refusal(noGPUs)
	case !diskSpace.MatchString(name):
		return refusal("Lull hands out only cores and memory; remove it, and pick hosts that have the thing with --constraint")
	}
	return errNoEffect
}

func slurmOpenMode(d *draft, mode string) error {
	if d.Append = mode == "append"; !d.Append && mode != "truncate" {
		return errors.New("that is no mode; write append or truncate")
	}
	return nil
}

func slurmExport(d *draft, list string) error {
	first, rest, _ := strings.Cut(list, ",")
	clear(d.exports.values)
	switch d.exports.onlyBasic = !strings.EqualFold(first, "ALL"); strings.ToUpper(first) {
	case "ALL", "NONE", "NIL":
		list = rest
	}
	return exportList(d, list)
}

func slurmDependencies(d *draft, list string) error {
	d.awaited = nil
	return d.awaitList(list)
}

func slurmNice(d *draft, text string) error {
	nice, err := number(cmp.Or(text, "100"), -1<<31, 1<<31)
	d.request.Priority = min(max(-nice, -model.MaxPriority), model.MaxPriority)
	return err
}

var signalPattern = regexp.MustCompile(`^(?:([RB]{1,2}):)?(\w+)(?:@(\d+))?$`)

func slurmSignal(d *draft, text string) (err error) {
	match := signalPattern.FindStringSubmatch(text)
	if match == nil {
		return errors.New("that is no signal and time; write it like B:USR1@60")
	}
	seconds, err := number(cmp.Or(match[3], "60"), 0, 65535)
	signal, unknown := model.ParseSignal(match[2])
	d.request.Warning = model.Warning{Signal: signal, Before: time.Duration(seconds) * time.Second, ScriptOnly: strings.Contains(match[1], "B")}
	return cmp.Or(err, unknown)
}

func settleSlurm(d *draft) error {
	p := &d.places
	p.dir = under(d.from.Dir, p.dir)
	if p.output == "" {
		p.output = map[bool]string{false: "slurm-%j.out", true: "slurm-%A_%a.out"}[d.isArray()]
	}
	for _, file := range []*string{&p.output, &p.error, &p.input} {
		*file = under(cmp.Or(p.dir, d.from.Dir), d.slurmFile(*file))
	}
	d.exports.values["SLURM_SUBMIT_DIR"], d.exports.values["SLURM_SUBMIT_HOST"] = d.from.Dir, d.from.Host
	if d.slurm.account != "" {
		d.exports.values["SLURM_JOB_ACCOUNT"] = d.slurm.account
	}
	d.slurm.threadsGiven = d.request.Threads > 0
	return d.settleSlurmHosts()
}

var slurmPattern = regexp.MustCompile(`%(\d*)([%AaJjNnstux])`)

func (d *draft) slurmFile(written string) string {
	values := map[string]string{
		"%": "%", "A": d.idMark(), "a": d.indexOr("4294967294"), "J": jobMark, "j": jobMark,
		"N": "pod0", "n": "0", "s": "batch", "t": "0", "u": d.from.User, "x": d.fileName(),
	}
	if strings.EqualFold(written, "none") {
		return "/dev/null"
	}
	if strings.Contains(written, `\`) {
		return strings.ReplaceAll(written, `\`, "")
	}
	return slurmPattern.ReplaceAllStringFunc(written, func(symbol string) string {
		value := values[symbol[len(symbol)-1:]]
		width, _ := strconv.Atoi(symbol[1 : len(symbol)-1])
		if width = min(width, 10); value == "0" {
			return strings.Repeat("0", max(width, 1))
		}
		if width > 1 && strings.HasPrefix(value, mark) {
			return mark + strconv.Itoa(width) + value[len(mark):]
		}
		return value
	})
}

func (d *draft) settleSlurmHosts() error {
	r, nodes := &d.request, d.slurm.nodes
	if len(nodes) > 0 {
		if r.Hosts > len(nodes) {
			return errors.New("--nodelist names only some of the job's hosts; name them all, or use --group")
		}
		r.Hosts = cmp.Or(r.Hosts, len(nodes))
		d.needed["nodes"] = isHost(nodes)
	}
	switch {
	case r.Ranks == 0:
		r.Hosts = cmp.Or(r.Hosts, min(r.PerHost, 1))
		r.Ranks = r.Hosts * max(r.PerHost, 1)
	case r.PerHost > 0 && (r.Hosts == 0 || divideUp(r.Ranks, r.PerHost) <= d.slurm.mostNodes):
		r.Hosts = max(r.Hosts, divideUp(r.Ranks, r.PerHost))
	case r.Hosts > r.Ranks:
		d.warn("%s cannot use %d nodes, and so the job gets %d", model.Count(r.Ranks, "task"), r.Hosts, r.Ranks)
		r.Hosts = r.Ranks
	}
	return nil
}

// tellSlurmSize sets the variables that Slurm has only for what a job asked, once nothing can change that.
func (d *draft) tellSlurmSize() {
	if d.Dialect != model.Slurm {
		return
	}
	r := d.request
	tell := func(name string, value int64, asked bool) {
		if asked {
			d.exports.values[name] = strconv.FormatInt(value, 10)
		}
	}
	tell("SLURM_CPUS_PER_TASK", int64(r.Threads), d.slurm.threadsGiven || r.Threads > 1)
	tell("SLURM_NTASKS_PER_NODE", int64(r.PerHost), r.PerHost > 0)
	tell("SLURM_MEM_PER_NODE", d.memory.perHost/inMegabytes, d.memory.perHost > 0)
	tell("SLURM_MEM_PER_CPU", r.MemPerRank/int64(max(r.Threads, 1))/inMegabytes, d.memory.perCore > 0)
}
