package batch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var lsfSection = regexp.MustCompile(`\w+\s*\[[^\]]*\]`)

// lsfRequirements reads -R, as in "select[mem>4000] rusage[mem=512] span[ptile=4]".
func lsfRequirements() effect {
	section := func(effects table[effect], other effect) effect {
		apply := named(effects, other)
		return func(d *draft, list string) error {
			return d.each(strings.FieldsFunc(list, func(r rune) bool { return r == ':' || r == ',' }), apply)
		}
	}
	sections := map[string]effect{
		"select": lsfSelect,
		"span": section(table[effect]{
			"ptile": setPerHost,
			"hosts": func(d *draft, text string) (err error) {
				if d.request.Hosts = 0; text != "-1" {
					d.request.Hosts, err = hostCount(text)
				}
				return err
			},
			"block stripe": noEffect,
		}, nil),
		"rusage": section(table[effect]{
			"mem": lsfMemory,
			gpuNames + " ngpus_physical ngpus_excl_p ngpus_shared": unlessZero(noGPUs),
			"tmp swp scratch duration decay":                       noEffect,
		}, siteAmounts()),
		"same":     lsfSame,
		"affinity": lsfAffinity,
		"order":    noEffect,
		"cu":       noEffect,
	}
	return func(d *draft, text string) error {
		if strings.ContainsAny(text, "{}") {
			return errors.New("it asks for hosts of several kinds; give those with --group")
		}
		// What is in no section is a selection.
		if bare := strings.TrimSpace(lsfSection.ReplaceAllString(text, "")); bare != "" {
			if err := lsfSelect(d, bare); err != nil {
				return err
			}
		}
		return d.each(lsfSection.FindAllString(text, -1), func(d *draft, item string) error {
			name, content, _ := strings.Cut(strings.TrimSuffix(item, "]"), "[")
			apply, known := sections[strings.TrimSpace(name)]
			if !known {
				return unknown(name, sections)
			}
			return apply(d, strings.TrimSpace(content))
		})
	}
}

func lsfMemory(d *draft, text string) (err error) {
	amount, unit, _ := strings.Cut(text, "/")
	field, known := map[string]*int64{"": &d.memory.perRank, "task": &d.memory.perRank, "host": &d.memory.perHost, "job": &d.memory.total}[unit]
	if !known {
		return errors.New("memory is reserved for a task, a host or a job; write it like mem=4GB/task")
	}
	*field, err = size(amount, inMegabytes)
	return err
}

var (
	lsfComparison = regexp.MustCompile(`^(\w+)\s*(?:([=!<>]=|[=<>])\s*["']?([\w.-]+)["']?)?$`)
	lsfDefined    = regexp.MustCompile(`defined\s*\((\w+)\)`)
)

func lsfSelect(d *draft, text string) error {
	test, err := translate(lsfDefined.ReplaceAllString(text, "$1"), lsfTest)
	if test == "true" {
		return nil
	}
	// Several selections must all hold.
	return cmp.Or(err, d.need(text, test))
}

func lsfTest(text string) (string, error) {
	match := lsfComparison.FindStringSubmatch(text)
	if match == nil {
		return "", fmt.Errorf("%.40q is no test of a host; write it like mem>4000, or as the name of a label", text)
	}
	name, operator, value := match[1], match[2], match[3]
	if operator == "=" {
		operator = "=="
	}
	sizes := map[string]string{"mem": "mem", "maxmem": "mem", "tmp": "disk", "maxtmp": "disk"}
	counts := map[string]string{"ncpus": "cores", "ncores": "cores", "nprocs": "sockets"}
	switch {
	case strings.Contains(name, "gpu"):
		return "", refusal(noGPUs)
	case operator == "":
		return hasTag(name), nil
	case sizes[name] != "":
		bytes, err := size(value, inMegabytes)
		return fmt.Sprintf("%s %s %dM", sizes[name], operator, divideUp(bytes, inMegabytes)), err
	case counts[name] != "":
		n, err := number(value, 0, 1<<20)
		return fmt.Sprintf("%s %s %d", counts[name], operator, n), err
	case operator != "==" && operator != "!=":
		return "", fmt.Errorf("hosts have no amount %q; test mem, tmp or ncpus, or use --needs", name)
	case name == "hname":
		return strings.Replace(isHost([]string{value}), "==", operator, 1), nil
	case name == "type" && operator == "==":
		return isArch(value), nil
	case name == "type":
		return "!(" + cmp.Or(isArch(value), "true") + ")", nil
	}
	return "labels[" + strconv.Quote(name) + "] " + operator + " " + strconv.Quote(value), nil
}

func lsfSame(d *draft, list string) error {
	names := strings.Split(list, ":")
	// Hosts of one model are of one type.
	switch d.request.Same = "labels." + list; {
	case list == "model" || list == "type:model" || list == "model:type":
		d.request.Same = "cpu.model"
	case list == "type":
		d.request.Same = "arch"
	case len(names) > 1:
		return errors.New("a job's hosts can be alike in one thing; name one")
	}
	return nil
}

var lsfCores = regexp.MustCompile(`^(?:core|thread)\((\d+)`)

func lsfAffinity(d *draft, text string) error {
	if match := lsfCores.FindStringSubmatch(text); match != nil {
		return setThreads(d, match[1])
	}
	return errNoEffect
}
