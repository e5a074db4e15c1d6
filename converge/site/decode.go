package site

import (
	"encoding"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"lull/model"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// A decoder fills a struct from YAML. It takes each scalar as it was written, so that 0644 and
// 1.10 stay what they are.
type decoder struct {
	found findings
	where position
	// scope is nil where there are no templates.
	scope *scope
	// secret keeps values out of messages.
	secret bool
}

// set stores a pair's value in its field of a struct, or says why it cannot.
func (d decoder) set(into reflect.Value, f field, p pair) error {
	target := into.FieldByIndex(f.Index)
	switch value := target.Addr().Interface().(type) {
	case **yaml.Node:
		*value = p.value
		return nil
	case *[]string:
		texts, err := d.texts(f, p.value)
		*value = texts
		return err
	case *map[string]string:
		return d.setMap(value, f, p.value)
	}
	text, err := d.text(f, p.value)
	if err != nil {
		return err
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	return setScalar(target, f, text)
}

func (d decoder) text(f field, node *yaml.Node) (string, error) {
	switch {
	case node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode:
		return "", errors.New("YAML reads a value that begins with {{ as a mapping; put quotes round it")
	case node.Kind != yaml.ScalarNode:
		return "", fmt.Errorf(`%s takes plain text here; put quotes round a value that has ": " or begins with [ or {`, f.name)
	case isBlank(node):
		return "", fmt.Errorf("%s has no value; give one, with quotes round it if it is empty or begins with #", f.name)
	case f.literal || d.scope == nil:
		return node.Value, nil
	}
	return d.scope.render(node.Value, d.secret)
}

func (d decoder) texts(f field, node *yaml.Node) (texts []string, err error) {
	if isBlank(node) {
		_, err = d.text(f, node)
	}
	for _, item := range items(node) {
		if expanded, isList := d.scope.list(item.Value); isList {
			texts = append(texts, expanded...)
			continue
		}
		text, err := d.text(f, item)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, err
}

func (d decoder) setMap(into *map[string]string, f field, node *yaml.Node) (err error) {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("%s takes names and values; write it like {NAME: value}", f.name)
	}
	*into = map[string]string{}
	for _, p := range d.found.pairs(d.where, node, asWritten) {
		if !variableName.MatchString(p.name) {
			return fmt.Errorf("the name on line %d is not of letters, digits and _; write %s like {NAME: value}", p.key.Line, f.name)
		}
		if (*into)[p.name], err = d.text(f, p.value); err != nil {
			return err
		}
	}
	return nil
}

func setScalar(target reflect.Value, f field, text string) (err error) {
	switch value := target.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return value.UnmarshalText([]byte(text))
	case *time.Duration:
		if _, notANumber := strconv.Atoi(text); notANumber == nil {
			text += "s"
		}
		if *value, err = model.ParseTime(text); err == nil && *value == 0 {
			err = fmt.Errorf("%s cannot be 0; give a time such as 2h", f.name)
		}
	case *bool:
		*value, err = model.ParseYesNo(text)
	case *int:
		number, parseErr := strconv.ParseUint(text, 10, 31)
		if *value = int(number); parseErr != nil {
			err = fmt.Errorf("%s is %q; give a whole number", f.name, text)
		}
	case *string:
		*value, err = checkText(f, text)
	}
	return err
}

func checkText(f field, text string) (string, error) {
	const longestPath = 4096
	switch {
	case f.enum != nil && !slices.Contains(f.choices(), strings.ToLower(text)):
		return "", fmt.Errorf("%s cannot be %q; %s", f.name, text, model.Suggest(text, f.choices()))
	case f.enum != nil:
		return strings.ToLower(text), nil
	case f.path && (!path.IsAbs(text) || len(text) > longestPath || strings.ContainsAny(text, "\x00\n") || slices.Contains(strings.Split(text, "/"), "..")):
		return "", fmt.Errorf("%.100q is not a full path; begin it with / and leave out any ..", text) //nolint:staticcheck // the dots are no full stop
	case f.path && path.Clean(text) == "/" && f.name != "cwd":
		return "", fmt.Errorf("%s is the root directory; give a path beneath it", f.name)
	case f.path:
		return path.Clean(text), nil
	case text == "" && f.Type.Kind() == reflect.String && (f.required || slices.Contains([]string{"source", "template", "command", "unless", "onlyif"}, f.name)):
		// A variable that is empty would otherwise turn a guard off, or leave a file unmanaged.
		return "", fmt.Errorf("%s is empty; give it a value", f.name)
	}
	return text, nil
}

// fill decodes a mapping that has no templates. what names it in messages.
func (f findings) fill(where position, what string, mapping *yaml.Node, into any) {
	fields := formOf(into)
	for _, p := range f.pairs(where, mapping, strings.ToLower) {
		if !fields.has(p.name) {
			f.note(where.at(p.key), "%s has no field %q; %s", what, p.key.Value, suggest(p.name, fields))
		} else if err := (decoder{found: f, where: where}).set(reflect.ValueOf(into).Elem(), fields[p.name], p); err != nil {
			f.note(where.at(p.key), "%v", err)
		}
	}
}
