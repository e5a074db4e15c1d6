package batch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"lull/api"
	"lull/model"
	"lull/model/dialect"
)

// loginVariable matches the names of variables that lead to a login session, which a job has none of.
var loginVariable = regexp.MustCompile(`^(DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|ICEAUTHORITY|SESSION_MANAGER|WINDOWID|` +
	`DBUS_SESSION_BUS_ADDRESS|XDG_(RUNTIME_DIR|VTNR|SESSION_.*|SEAT.*)|SSH_.*|GPG_(TTY|AGENT_INFO)|TMUX|TMUX_PANE|STY)$`)

// basicVariable matches those that a job gets even if it exports nothing, as it would from a login shell.
var basicVariable = regexp.MustCompile(`^(HOME|USER|LOGNAME|SHELL|PATH|LANG|LC_.*|TZ)$`)

// exports says what a job gets of the submitter's environment.
type exports struct {
	onlyBasic bool
	// withheld are left out, and values are added.
	withheld []string
	values   map[string]string
	// named are those of the values that the submitter asked for.
	named map[string]bool
}

func exportAll(d *draft, _ string) error {
	d.exports.onlyBasic = false
	return nil
}

// exportList takes items NAME and NAME=VALUE between commas. Quotes keep a comma in a value.
func exportList(d *draft, list string) error {
	for _, item := range listItems(list) {
		name, value, given := strings.Cut(item, "=")
		if name = strings.TrimSpace(name); name == "" && !given {
			continue
		} else if name == "" || strings.ContainsAny(name, " \t\n\"'") {
			return fmt.Errorf("%.40q is not the name of a variable; write NAME=VALUE, and put a value with commas in quotes", name)
		}
		if !given {
			if value, given = d.from.lookUp(name); !given {
				d.warn("%s names %s, which is not set here, and so the job does not get it", d.within, name)
				continue
			}
		} else if len(value) > 1 && strings.ContainsAny(value[:1], `"'`) && value[0] == value[len(value)-1] {
			value = value[1 : len(value)-1]
		}
		d.exports.values[name], d.exports.named[name] = value, true
	}
	return nil
}

// exportOne takes NAME or NAME=VALUE, with the value as it is.
func exportOne(d *draft, item string) error {
	name, value, given := strings.Cut(item, "=")
	if name == "" || strings.ContainsAny(name, " \t\n\"',") {
		return fmt.Errorf("%.40q is not the name of a variable; write NAME or NAME=VALUE, and repeat the option for more", name)
	}
	if !given {
		if value, given = d.from.lookUp(name); !given {
			return fmt.Errorf("%s is not set here; export it, or write %[1]s=VALUE", name)
		}
	}
	d.exports.values[name], d.exports.named[name] = value, true
	return nil
}

var listItem = regexp.MustCompile(`^(?:[^,=]*=(?:"[^"]*"|'[^']*')(?:,|$)|[^,]*,?)`)

func listItems(list string) (items []string) {
	for list != "" {
		item := listItem.FindString(list)
		items, list = append(items, strings.TrimSuffix(item, ",")), list[len(item):]
	}
	return items
}

// exportOrigin gives the job some of the submitter's variables under a prefix.
func (d *draft) exportOrigin(prefix, workDir string, names ...string) {
	for _, name := range names {
		if value, set := d.from.Env[name]; set {
			d.exports.values[prefix+name] = value
		}
	}
	d.exports.values[prefix+"HOST"], d.exports.values[prefix+"WORKDIR"] = d.from.Host, workDir
}

// exportRangeEnd gives 100 for 1-100:10, whose last task is 91. Scripts cut their last stretch of work by it.
func (d *draft) exportRangeEnd(name string) {
	if spans := d.Array.Spans; len(spans) > 0 {
		d.exports.values[name] = fmt.Sprint(spans[len(spans)-1].Last)
	}
}

func (d *draft) environment() [][]byte {
	values := map[string]string{}
	maps.Copy(values, d.from.Env)
	dialect.DropStale(values)
	maps.DeleteFunc(values, func(name, value string) bool {
		temporary := name == "TMPDIR" || name == "TMP" || name == "TEMP" || name == "TEMPDIR"
		return loginVariable.MatchString(name) || temporary && goneInPod(value, d.WorkDir) || d.exports.onlyBasic && !basicVariable.MatchString(name)
	})
	for _, name := range d.exports.withheld {
		delete(values, name)
	}
	if _, set := values["PWD"]; set {
		values["PWD"] = cmp.Or(d.Launch.StartDir, d.WorkDir)
	}
	maps.Copy(values, d.exports.values)
	// It would be stored with the job, and reach whatever the job runs.
	delete(values, api.TokenVariable)
	var env [][]byte
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, []byte(name+"="+values[name]))
		if d.Key != "" && !d.exports.named[name] {
			d.Inherited = append(d.Inherited, name)
		}
	}
	return env
}

// goneInPod reports whether a pod may lack the temporary directory. Without it, programs use /tmp.
func goneInPod(dir, workDir string) bool {
	dir = path.Clean(dir)
	return path.IsAbs(dir) && dir != "/tmp" && dir != "/dev/shm" && !model.Beneath(dir, workDir)
}

// setShell takes a list of path[@host] or [host:]path. The entry for no host counts, or else the first.
func setShell(d *draft, list string) error {
	entries := splitList(list)
	if len(entries) == 0 {
		return errors.New("it names no shell; name one, such as /bin/bash")
	}
	d.shell = entries[max(slices.IndexFunc(entries, func(entry string) bool { return !strings.ContainsAny(entry, "@:") }), 0)]
	d.shell, _, _ = strings.Cut(d.shell[strings.Index(d.shell, ":")+1:], "@")
	return nil
}

var loginShell = regexp.MustCompile(` (?:-l|--login)\s*$`)

// withShell gives the script with another interpreter. A login shell stays one, since its modules depend on that.
func withShell(script []byte, shell string) []byte {
	first, rest, _ := strings.Cut(string(script), "\n")
	if !path.IsAbs(shell) {
		shell = "/usr/bin/env " + shell
	} else if loginShell.MatchString(first) && strings.Contains(first, path.Base(shell)+" ") {
		shell += " -l"
	}
	return []byte("#!" + shell + "\n" + rest)
}
