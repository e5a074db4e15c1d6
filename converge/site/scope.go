package site

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"lull/converge/resource"
	"lull/model"
	"lull/model/needs"
)

// maxRendered bounds what all of a host's templates give together.
const maxRendered = 64 << 20

var (
	wholeVariable = regexp.MustCompile(`^\{\{\s*\.vars\.([\w.]+)\s*\}\}$`)
	variableUse   = regexp.MustCompile(`vars\.(\w+)`)
	templateError = regexp.MustCompile(`(?s)^template: :(\d+)(?::\d+)?: (?:executing "" at <(.*?)>: )?(.*)`)
	missingKey    = regexp.MustCompile(`^map has no entry for key "(.*)"$`)
)

// A scope is what one host's templates and conditions can read.
type scope struct {
	facts           needs.Facts
	vars, plainVars map[string]any
	data            map[string]any
	rendered        int
	// assumed is nil unless the host is. Then it has the variables that another entry may set.
	assumed map[string]bool
}

func newScope(facts needs.Facts, vars map[string]any) *scope {
	return &scope{facts: facts, vars: vars, plainVars: plain(vars).(map[string]any), data: map[string]any{"facts": facts.SteadyTree(), "vars": vars}}
}

// An undefinedError is for a variable or a fact that the scope lacks.
type undefinedError struct {
	error
	isVariable bool
}

// assumes reports whether text reads something that a real host may have otherwise.
func (s *scope) assumes(text string) bool {
	return s.assumed != nil && (strings.Contains(text, ".facts") ||
		slices.ContainsFunc(variableUse.FindAllStringSubmatch(text, -1), func(use []string) bool { return s.assumed[use[1]] }))
}

// An assumedError is one that a real host may not have.
type assumedError struct{ error }

// list gives the items of a list, if text is nothing but its variable.
func (s *scope) list(text string) ([]string, bool) {
	if s == nil || !strings.HasPrefix(text, "{{") {
		return nil, false
	}
	if name := wholeVariable.FindStringSubmatch(text); name != nil {
		var value any = s.vars
		for member := range strings.SplitSeq(name[1], ".") {
			group, _ := value.(map[string]any)
			value = group[member]
		}
		items, isList := value.(list)
		return items.texts(), isList
	}
	return nil, false
}

func (s *scope) render(text string, secret bool) (string, error) {
	if !isTemplate(text) {
		return text, nil
	}
	output := boundedText{scope: s}
	parsed, err := template.New("").Option("missingkey=error").Funcs(template.FuncMap{
		"join":  func(separator string, items any) string { return strings.Join(textsOf(items), separator) },
		"has":   func(item string, items any) bool { return slices.Contains(textsOf(items), item) },
		"quote": func(value any) string { return resource.Quote(fmt.Sprint(value)) },
		"index": index,
	}).Parse(text)
	if err == nil {
		err = parsed.Execute(&output, s.data)
	}
	if err == nil {
		return output.text.String(), nil
	}
	err = s.explain(err, strings.Contains(strings.TrimSpace(text), "\n"), secret)
	if _, undefined := errors.AsType[undefinedError](err); !undefined && parsed != nil && s.assumes(text) {
		err = assumedError{err}
	}
	return "", err
}

// index differs from Go's, which gives "<no value>" for a key that is missing.
func index(value any, keys ...any) (any, error) {
	for _, key := range keys {
		number, isNumber := key.(int)
		var member reflect.Value
		switch group := reflect.ValueOf(value); {
		case group.Kind() == reflect.Map:
			member = group.MapIndex(reflect.ValueOf(fmt.Sprint(key)))
		case group.Kind() == reflect.Slice && isNumber && number >= 0 && number < group.Len():
			member = group.Index(number)
		}
		if !member.IsValid() {
			return nil, fmt.Errorf(`there is no entry %q; add one, or test with "has"`, fmt.Sprint(key))
		}
		value = member.Interface()
	}
	return value, nil
}

func textsOf(items any) []string {
	switch v := items.(type) {
	case []string:
		return v
	case list:
		return v.texts()
	case map[string]any:
		return slices.Sorted(maps.Keys(v))
	case map[string]string:
		return slices.Sorted(maps.Keys(v))
	}
	return []string{fmt.Sprint(items)}
}

type boundedText struct {
	scope *scope
	text  strings.Builder
}

func (b *boundedText) Write(data []byte) (int, error) {
	if b.scope.rendered += len(data); b.scope.rendered > maxRendered {
		return 0, fmt.Errorf("the templates give more than the limit of %s; keep large content in files/", model.FormatSize(maxRendered))
	}
	return b.text.Write(data)
}

func (s *scope) explain(err error, hasLines, secret bool) error {
	parts := templateError.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	line, chain, cause := "", parts[2], parts[3]
	if hasLines {
		line = "line " + parts[1] + " of the template: "
	}
	if key := missingKey.FindStringSubmatch(cause); key != nil {
		hint := model.Suggest(key[1], s.namesBeside(chain, key[1]))
		if !strings.HasPrefix(chain, ".vars.") && !strings.HasPrefix(chain, ".facts.") {
			hint = `write .vars.NAME or .facts.NAME, and {{"{{"}} for the braces themselves`
		}
		return undefinedError{fmt.Errorf("%sthere is no %s; %s", line, chain, hint), strings.HasPrefix(chain, ".vars.")}
	}
	if secret {
		cause = "the template is malformed"
	} else if _, missing, found := strings.Cut(cause, "error calling index: "); found {
		return errors.New(line + chain + ": " + missing)
	}
	return errors.New(line + cause + `; write a value like {{ .vars.NAME }}, and {{"{{"}} for the braces themselves`)
}

// namesBeside lists the names that could stand in a chain such as .vars.a.b in place of the missing one.
func (s *scope) namesBeside(chain, missing string) (names []string) {
	group := reflect.ValueOf(s.data)
	for name := range strings.SplitSeq(strings.TrimPrefix(chain, "."), ".") {
		if group.Kind() != reflect.Map {
			break
		}
		inner := group.MapIndex(reflect.ValueOf(name))
		if name == missing && !inner.IsValid() {
			for _, key := range group.MapKeys() {
				names = append(names, key.String())
			}
		}
		if !inner.IsValid() {
			break
		}
		group = reflect.ValueOf(inner.Interface())
	}
	return names
}

// holds evaluates a condition, all of whose variables must be defined.
func (s *scope) holds(condition *needs.Expr) (bool, error) {
	if condition == nil {
		return true, nil
	}
	for _, name := range condition.Vars {
		if _, defined := s.vars[name]; !defined {
			hint := model.Suggest(name, slices.Collect(maps.Keys(s.vars)))
			return false, undefinedError{fmt.Errorf("there is no vars.%s; %s (a role's vars give defaults)", name, hint), true}
		}
	}
	return condition.Holds(s.facts, s.plainVars)
}
