package batch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"lull/model"
	"lull/model/dialect"
)

// pbsDraft is what Torque and PBS Pro keep until they settle.
type pbsDraft struct {
	// join and keep are the values of -j and -k, and origin that of -w.
	join, keep, origin string
	startHere          bool
	args               []string
	nodes              []model.Group
	chunks             []chunk
	// processors are asked for besides the nodes, or with none.
	processors  int
	arrangement string
}

var errNotPBS = errors.New("PBS has no such option: it is Grid Engine's; use one system's options only")

// pbsGrammar is that of Torque and PBS Pro together, since few of their options clash.
func pbsGrammar() grammar {
	options := table[option]{
		"-N":       valued(setName),
		"-l":       valued(listed(named(pbsResources(), siteAmounts()))),
		"-W":       valued(pbsAttributes()),
		"-o":       valued(setOutput),
		"-e":       valued(setError),
		"-j":       valued(pbsJoin),
		"-k":       valued(pbsKeep),
		"-d":       valued(setDir),
		"-w":       valued(func(d *draft, path string) error { return setPath(&d.pbs.origin, path) }),
		"-S":       valued(setShell),
		"-V":       flag(exportAll),
		"-v":       valued(exportList),
		"-F":       valued(sets(func(d *draft) *[]string { return &d.pbs.args }, grammar{}.split)),
		"-t -J":    valued(setArray),
		"-a":       valued(beginAtStamp),
		"-h":       flag(setHold),
		"-p":       valued(setPriority),
		"-r":       valued(setRerun),
		"-q":       valued(setQueue),
		"-u":       valued(onlyOwnUser),
		"-z":       flag(does(func(d *draft, _ string) { d.Quiet = true })),
		"-C":       valued(onlyPrefix(pbsPrefix)),
		"-A -c -P": valued(noEffect),
		"-m -M":    valued(noMail),
		"-K -R":    valued(noEffect),
		"-f -n":    flag(noEffect),
		"-b": valued(func(_ *draft, seconds string) error {
			_, err := number(seconds, -1, 1<<31)
			return cmp.Or(err, errNoEffect)
		}),
		"-I -X -x -G": flag(refused(noInteraction)),
		"-T":          flag(refused(noHooks)),
		"-D":          flag(refused("a job has the host's own root directory; remove it")),
		"-L":          flag(refused("Lull does not place tasks within a host; write it as -l nodes=N:ppn=M")),
	}.byName()
	// These would otherwise read as a letter with its value, as in "-c wd".
	for name := range gridEngineGrammar().options {
		if len(name) > 2 {
			options[name] = flag(func(*draft, string) error { return errNotPBS })
		}
	}
	return grammar{prefix: pbsPrefix, options: options, attached: true, clustered: true, settle: settlePBS}
}

var (
	proOption    = regexp.MustCompile(`(?i:[ ,l](?:select|place)=)| -J`)
	torqueOption = regexp.MustCompile(`(?i:[ ,l](?:nodes|procs)=)| -t[ \d]`)
)

func pbsDialect(options string, script []byte, usual model.Dialect) model.Dialect {
	switch {
	case bytes.Contains(script, []byte("PBS_ARRAYID")) && !bytes.Contains(script, []byte("PBS_ARRAY_INDEX")):
		return model.Torque
	case proOption.MatchString(options):
		return model.PBSPro
	case torqueOption.MatchString(options):
		return model.Torque
	case usual == model.PBSPro || strings.Contains(options, "ncpus=") || bytes.Contains(script, []byte("PBS_ARRAY_INDEX")):
		return model.PBSPro
	}
	return model.Torque
}

// onlyPrefix takes the value of -C. An empty one, on the command line, has turned the directives off.
func onlyPrefix(usual string) effect {
	return func(_ *draft, prefix string) error {
		if prefix != usual && prefix != "" {
			return fmt.Errorf("directives are read only after %s; change the script's prefix to that", usual)
		}
		return nil
	}
}

func pbsJoin(d *draft, how string) error {
	if d.pbs.join = strings.ToLower(how); d.pbs.join != "oe" && d.pbs.join != "eo" && d.pbs.join != "n" {
		return errors.New("PBS joins streams in another way; write oe, eo or n")
	}
	return nil
}

func pbsKeep(d *draft, streams string) error {
	if d.pbs.keep = streams; strings.Trim(streams, "oedn") != "" {
		return errors.New("it names no streams; write o, e, oe or n")
	}
	// With d they are written where they belong while the job runs, as they always are.
	if strings.Contains(streams, "d") {
		d.pbs.keep = ""
	}
	return nil
}

var nextAttribute = regexp.MustCompile(`,\s*\w+=`)

func pbsAttributes() effect {
	apply := named(table[effect]{
		"depend":                     func(d *draft, list string) error { return d.awaitList(strings.Trim(list, `"'`)) },
		"block":                      sets(func(d *draft) *bool { return &d.Wait }, yesOrNo),
		"umask":                      pbsUmask,
		"max_run_subjobs":            setTaskLimit,
		"stagein stageout":           refused(noStaging),
		"interactive forward_x11":    unlessZero(noInteraction),
		"group_list run_count pwd x": noEffect,
		"tolerate_node_failures release_nodes_on_stageout": noEffect,
		"sandbox": func(d *draft, where string) error {
			if !strings.EqualFold(where, "home") {
				return errors.New("a job has no private directory to start in; remove it, and change to $TMPDIR in the script")
			}
			return nil
		},
	}, nil)
	return func(d *draft, list string) error {
		// A list of dependencies has commas of its own.
		items := nextAttribute.ReplaceAllStringFunc(list, func(next string) string { return mark + next[1:] })
		return d.each(strings.Split(items, mark), apply)
	}
}

func pbsUmask(d *draft, text string) error {
	base := 8
	if d.Dialect == model.Torque && !strings.HasPrefix(text, "0") {
		base = 10
	}
	mask, err := strconv.ParseUint(text, base, 9)
	if err != nil {
		return errors.New("that is no umask; write it like 0022")
	}
	d.Launch.Umask = uint32(mask)
	return nil
}

func settlePBS(d *draft) error {
	p := &d.places
	variables := map[string]string{
		"PBS_JOBID": jobMark + "." + dialect.Server, "PBS_JOBNAME": d.fileName(), "PBS_ARRAYID": d.indexOr(""), "PBS_ARRAY_INDEX": d.indexOr(""),
		"PBS_O_WORKDIR": d.from.Dir, "PBS_O_HOME": d.from.Home, "PBS_O_LOGNAME": d.from.User,
	}
	if d.isArray() {
		variables["PBS_JOBID"] = arrayMark + "[" + indexMark + "]." + dialect.Server
	}
	p.dir = under(d.from.Dir, d.expand(p.dir, variables))
	origin := cmp.Or(under(d.from.Dir, d.expand(d.pbs.origin, variables)), p.dir, d.from.Dir)
	if p.dir != "" {
		d.exports.values["PBS_O_INITDIR"] = p.dir
	} else if p.dir = origin; !d.pbs.startHere {
		p.start = d.from.Home
	}
	d.exportOrigin("PBS_O_", origin, "HOME", "LANG", "LOGNAME", "PATH", "MAIL", "SHELL", "TZ")
	d.exports.values["PBS_SERVER"], d.exports.values["PBS_O_SERVER"], d.exports.values["PBS_O_SYSTEM"] = dialect.Server, dialect.Server, "Linux"
	switch d.pbs.join {
	case "oe":
		p.output, p.error, p.errorNamed = d.pbsFile(p.output, "o", variables), "", false
	case "eo":
		p.output, p.error, p.errorNamed = d.pbsFile(p.error, "e", variables), "", false
	default:
		p.output, p.error = d.pbsFile(p.output, "o", variables), d.pbsFile(p.error, "e", variables)
	}
	d.settleTaskLimit()
	return d.settlePBSHosts()
}

// tellPBSProSize gives the cores of a rank, or those of the one chunk that ncpus is with no select.
func (d *draft) tellPBSProSize() {
	if d.Dialect != model.PBSPro {
		return
	}
	cores := d.request.Threads
	if d.pbs.processors > 0 {
		cores = d.request.Cores()
	}
	d.exports.values["NCPUS"] = strconv.Itoa(cores)
}

// pbsFile gives the full name of the file for the stream o or e.
func (d *draft) pbsFile(written, stream string, variables map[string]string) string {
	name, task, dir := d.fileName()+"."+stream+d.idMark(), "", d.from.Dir
	if d.isArray() {
		task = map[model.Dialect]string{model.Torque: "-", model.PBSPro: "."}[d.Dialect] + indexMark
	}
	if strings.Contains(d.pbs.keep, stream) {
		return under(d.from.Home, name+task)
	}
	if host := hostPrefix.FindString(written); host != "" {
		written, dir = written[len(host):], d.from.Home
	} else if written == "" {
		dir = d.places.dir
	}
	if written == "" {
		return under(dir, name+task)
	}
	path := under(dir, strings.ReplaceAll(d.expand(written, variables), "^array_index^", d.indexOr("")))
	if d.Dialect == model.PBSPro {
		return d.inDirectory(path, variables["PBS_JOBID"]+map[string]string{"o": ".OU", "e": ".ER"}[stream])
	}
	if path == "/dev/null" {
		return path
	}
	return d.inDirectory(path, name) + task
}
