package batch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"lull/model"
)

// dqsGrammar is that of Grid Engine's forerunner, which differs most in -l.
func dqsGrammar() grammar {
	options := gridEngineOptions().byName()
	maps.Copy(options, table[option]{
		"-l":                            valued(dqsResources),
		"-par":                          valued(dqsParadigm),
		"-master":                       valued(masterQueue),
		"-u":                            valued(onlyOwnUser),
		"-z":                            flag(does(func(d *draft, _ string) { d.Quiet = true })),
		"-cell -k -reauth -passwd_file": valued(noEffect),
		"-clean -passwd -rc":            flag(noEffect),
	}.byName())
	return grammar{prefix: gridEnginePrefix, options: options, settle: func(d *draft) error {
		d.exportOrigin("DQS_O_", d.from.Dir, "HOME", "LOGNAME", "PATH", "MAIL", "SHELL", "TZ")
		return settleGridEngine(d)
	}}
}

var dqsOption = regexp.MustCompile(`(?i) -(?:par|cell|master|reauth) | -l (?:\S*,)?qty\b| -l \S*\w(?:\.(?:eq|ne|gt|ge|lt|le)\.|[<>]|[=!]=)`)

func gridEngineDialect(options string, usual model.Dialect) model.Dialect {
	if usual == model.DQS || dqsOption.MatchString(options) {
		return model.DQS
	}
	return model.GridEngine
}

var (
	dqsAnd  = regexp.MustCompile(`(?i)\.and\.|&&`)
	dqsOr   = regexp.MustCompile(`(?i)\.or\.|\|\|`)
	dqsTest = regexp.MustCompile(`(?i)^(!|\.not\.)?(-?\w[\w-]*)(?:(\.(?:eq|ne|gt|ge|lt|le)\.|[=!<>]=|[=<>])(.+))?$`)
)

func dqsResources(d *draft, list string) error {
	// In a list, a comma and .and. are the same.
	return d.each(splitList(list), func(d *draft, item string) error {
		var alternatives []string
		for _, alternative := range dqsOr.Split(item, -1) {
			var tests []string
			for _, term := range dqsAnd.Split(alternative, -1) {
				test, err := d.dqsTerm(term, alternative == item)
				if err != nil {
					return err
				}
				tests = append(tests, test)
			}
			alternatives = append(alternatives, allOf(tests...))
		}
		return d.need(item, strings.Join(alternatives, " || "))
	})
}

// dqsTerm gives the test for one resource. A number of hosts is no test, and so cannot be an alternative.
func (d *draft) dqsTerm(term string, required bool) (string, error) {
	match := dqsTest.FindStringSubmatch(term)
	if match == nil {
		return "", fmt.Errorf("%.40q is no request; write it like qty.eq.4,mem.gt.128,linux", term)
	}
	negated, name, value := match[1] != "", match[2], match[4]
	operator := cmp.Or(map[string]string{
		".eq.": "==", "=": "==", ".ne.": "!=", ".gt.": ">", ".ge.": ">=", ".lt.": "<", ".le.": "<=",
	}[strings.ToLower(match[3])], match[3])
	var test string
	switch lower := strings.ToLower(name); {
	case lower == "qty":
		if !required || negated || operator != "==" && operator != ">" && operator != ">=" {
			return "", errors.New("a job has one number of hosts; write it like qty.eq.4")
		}
		// To DQS, qty.gt.6 is six or more.
		hosts, err := hostCount(value)
		if err == nil && d.request.Hosts > 0 && d.within != "-l" {
			err = errors.New("it asks for hosts a second time; give hosts of several kinds with --group")
		}
		d.request.Ranks, d.request.Hosts = hosts, hosts
		return "", err
	case strings.TrimPrefix(lower, "-") == "exec":
		return "", refusal("Lull starts only the script; start the other hosts' programs in it, with mpirun")
	case operator == "":
		test = isArch(name)
	case lower == "mem" || lower == "disk":
		bytes, err := size(value, inMegabytes)
		if err != nil {
			return "", err
		}
		test = fmt.Sprintf("%s %s %dM", lower, operator, divideUp(bytes, inMegabytes))
	case operator != "==" && operator != "!=" || lower != "group" && !siteItem.MatchString(name+"="+value):
		return "", fmt.Errorf("%w; only qty, mem and disk have amounts", errUnknown)
	case lower == "arch":
		test, negated = isArch(value), negated != (operator == "!=")
	case lower == "group":
		test, negated = hasTag(value), negated != (operator == "!=")
	default:
		test = fmt.Sprintf("labels[%q] %s %q", name, operator, value)
	}
	if test == "" && (negated || !required) {
		test = "true"
	}
	if negated {
		test = "!(" + test + ")"
	}
	return test, nil
}

func dqsParadigm(d *draft, name string) error {
	switch strings.ToUpper(name) {
	case "PVM":
		d.Launch.PVM = true
	case "MPI":
	default:
		return errors.New("only PVM and MPI are set up for a job; write one of those")
	}
	return nil
}
