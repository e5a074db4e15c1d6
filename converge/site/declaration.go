package site

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"lull/converge/resource"
	"lull/model"
	"lull/model/needs"
)

// A declaration is one item under "resources", as it was written.
type declaration struct {
	position
	kind  *kind
	title pair
	pairs []pair
	when  *needs.Expr
	// varies is set if it has templates, and so must be built for each host.
	varies bool
	built  *built
}

// A built declaration has its templates filled in.
type built struct {
	common
	ids []string
	// resources has one for each id, unless there was a mistake.
	resources []resource.Resource
}

func (s *Site) readDeclaration(where position, node *yaml.Node) *declaration {
	if node.Kind != yaml.MappingNode || len(node.Content) == 0 {
		s.found.note(where, `a resource begins with its kind; write it like "- package: vim"`)
		return nil
	}
	d := &declaration{position: where}
	pairs := s.found.pairs(where, node, strings.ToLower)
	if d.kind = s.kindOf(where, pairs); d.kind == nil {
		s.incomplete = true
		return nil
	}
	for _, p := range pairs {
		switch {
		case p.name == d.kind.name:
			d.title = p
		case d.kind.form.has(p.name) || s.common.has(p.name):
			d.pairs = append(d.pairs, p)
		case s.kinds[p.name] != nil && p.name != "user" && p.name != "group":
			s.found.note(where.at(p.key), `%s has no field %q; to begin another resource, write "- %[2]s:"`, d.kind.name, p.name)
		default:
			s.found.note(where.at(p.key), "%s has no field %q; %s", d.kind.name, p.key.Value, suggest(p.name, d.kind.form, s.common))
		}
		d.varies = d.varies || p.name == "template" || p.name != "content" && holds(p.value, isTemplate)
	}
	var err error
	if d.when, err = needs.ParseCondition(d.written("when")); err != nil {
		s.found.note(d.positionOf("when"), "%v", err)
	}
	return d
}

// kindOf goes by the first key that names a kind. User and group are also fields of others.
func (s *Site) kindOf(where position, pairs []pair) *kind {
	var weak *kind
	for _, p := range pairs {
		switch k := s.kinds[p.name]; {
		case k == nil:
		case p.name != "user" && p.name != "group":
			return k
		case weak == nil || p.name == "user":
			weak = k
		}
	}
	first := slices.IndexFunc(pairs, func(p pair) bool { return !s.common.has(p.name) })
	if first < 0 {
		s.found.note(where, `this item has no kind; if it belongs to the resource above, remove its "-"`)
		return nil
	}
	if weak != nil && weak.form.has(pairs[first].name) {
		return weak
	}
	s.found.note(where.at(pairs[first].key), "there is no kind of resource %q; %s",
		pairs[first].key.Value, model.Suggest(pairs[first].name, slices.Collect(maps.Keys(s.kinds))))
	return nil
}

func isTemplate(text string) bool { return strings.Contains(text, "{{") }

func holds(node *yaml.Node, wanted func(text string) bool) bool {
	return wanted(node.Value) || slices.ContainsFunc(node.Content, func(inner *yaml.Node) bool { return holds(inner, wanted) })
}

// pair falls back on the title.
func (d *declaration) pair(name string) pair {
	if i := slices.IndexFunc(d.pairs, func(p pair) bool { return p.name == name }); i >= 0 {
		return d.pairs[i]
	}
	return d.title
}

func (d *declaration) has(name string) bool { return d.pair(name).name == name }

func (d *declaration) written(name string) string {
	if !d.has(name) {
		return ""
	}
	return d.pair(name).value.Value
}

func (d *declaration) positionOf(name string) position { return d.at(d.pair(name).key) }
