package main

import (
	"fmt"
	"slices"
	"strings"
)

// A grammar is the command line of one flavour's command.
type grammar struct {
	// options lists their names, each with ":" after it if it takes a value.
	options string
	// clustered lets letters share a word with each other and with a value, as getopt does.
	clustered  bool
	noOperands bool
	// check, if set, refuses what the rest cannot.
	check func(commandLine) error
}

// A commandLine is the values of each option that was given, and the operands.
type commandLine struct {
	values   map[string][]string
	operands []string
}

func (c commandLine) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(c.values[name]) > 0 })
}

// value is the last one given.
func (c commandLine) value(name string) string {
	if !c.has(name) {
		return ""
	}
	return c.values[name][len(c.values[name])-1]
}

// list is the items of all values.
func (c commandLine) list(name string) []string { return items(c.values[name]) }

func items(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' })
}

// parse also says how many words it understood.
func (g grammar) parse(args []string) (line commandLine, understood int, err error) {
	line.values = map[string][]string{}
	for i := 0; i < len(args); i++ {
		word, isOption := strings.CutPrefix(args[i], "-")
		switch {
		case args[i] == "--":
		case isOption && word != "":
			tookNext, err := g.readOption(word, args[i+1:], line.values)
			if err != nil {
				return line, i, err
			} else if tookNext {
				i++
			}
		case g.noOperands:
			return line, i, fmt.Errorf("%q belongs to no option", args[i])
		default:
			line.operands = append(line.operands, args[i])
		}
	}
	if g.check != nil {
		err = g.check(line)
	}
	return line, len(args), err
}

func (g grammar) readOption(word string, next []string, values map[string][]string) (tookNext bool, err error) {
	known := strings.Fields(g.options)
	for rest := word; rest != ""; {
		name, value := rest, ""
		if g.clustered {
			name = rest[:1]
		}
		rest = rest[len(name):]
		switch {
		case strings.Contains(name, ":") || !slices.Contains(known, name) && !slices.Contains(known, name+":"):
			return false, fmt.Errorf("the option -%s is unknown here", word)
		case slices.Contains(known, name):
		case rest != "":
			value, rest = rest, ""
		case len(next) > 0:
			value, tookNext = next[0], true
		default:
			return false, fmt.Errorf("the option -%s lacks its value", name)
		}
		values[name] = append(values[name], value)
	}
	return tookNext, nil
}
