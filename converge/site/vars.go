package site

import (
	"fmt"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"lull/model"
)

// A yesNo is a boolean that prints as it was written, for files such as sshd_config.
type yesNo bool

func (y yesNo) String() string {
	if y {
		return "yes"
	}
	return "no"
}

// A list prints with spaces between its items.
type list []any

func (l list) String() string { return strings.Join(l.texts(), " ") }

func (l list) texts() []string {
	texts := make([]string, len(l))
	for i, item := range l {
		texts[i] = fmt.Sprint(item)
	}
	return texts
}

func (f findings) variables(where position, node *yaml.Node) map[string]any {
	if isBlank(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		f.note(where.at(node), "vars takes names and values; write it like {scratch: /var/scratch}")
		return nil
	}
	vars := map[string]any{}
	for _, p := range f.pairs(where, node, asWritten) {
		if !variableName.MatchString(p.name) {
			f.note(where.at(p.key), "a template could not name the variable %q; use letters, digits and _", p.name)
		}
		vars[p.name] = f.value(where, p.value)
	}
	return vars
}

// value makes a number or a boolean only of what prints the same again.
func (f findings) value(where position, node *yaml.Node) any {
	if isTemplate(node.Value) || node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind != yaml.ScalarNode {
		f.note(where.at(node), "a variable cannot hold a template; write the template where the variable is used")
	}
	switch node.Kind {
	case yaml.SequenceNode:
		values := make(list, len(node.Content))
		for i, item := range node.Content {
			values[i] = f.value(where, item)
		}
		return values
	case yaml.MappingNode:
		values := map[string]any{}
		for _, p := range f.pairs(where, node, asWritten) {
			values[p.name] = f.value(where, p.value)
		}
		return values
	}
	if node.Style != 0 {
		return node.Value
	}
	switch truth, err := model.ParseYesNo(node.Value); {
	case err != nil:
	case node.Value == strconv.FormatBool(truth):
		return truth
	case node.Value != yesNo(truth).String():
		f.note(where.at(node), "%s may be a boolean or text; write it in lower case, or put quotes round it", node.Value)
	default:
		return yesNo(truth)
	}
	if number, err := strconv.Atoi(node.Value); err == nil && strconv.Itoa(number) == node.Value {
		return number
	}
	return node.Value
}

// plain gives a value in the types that expressions know.
func plain(value any) any {
	switch v := value.(type) {
	case yesNo:
		return bool(v)
	case list:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plain(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[name] = plain(member)
		}
		return members
	}
	return value
}
