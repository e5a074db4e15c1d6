package site

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"lull/model"
)

// Limits of the YAML in a directory.
const (
	maxFileBytes = 4 << 20
	maxDepth     = 32
	// These count all files together, with their aliases expanded.
	maxNodes, maxTextBytes = 1 << 20, 32 << 20
)

var (
	syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	tabIndent   = regexp.MustCompile(`^[ -]*\t`)
)

// A document is one YAML file that is being read.
type document struct {
	*Site
	position
	lines  []string
	weighs map[*yaml.Node]weight
}

// A weight is the size of a node with its aliases expanded.
type weight struct{ nodes, bytes, depth int }

// parse returns nil for a file that is empty or unusable. The node is within the limits, and
// has no aliases left.
func (s *Site) parse(file string, text []byte) *yaml.Node {
	d := document{s, position{file: file}, strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n"), map[*yaml.Node]weight{}}
	var top *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return top
		case err != nil:
			d.explain(err)
			s.incomplete = true
			return nil
		case isBlank(next.Content[0]):
		case top != nil:
			s.found.note(d.at(&next), `a second document begins here; remove the "---"`)
			return top
		case !d.admit(next.Content[0]):
			s.incomplete = true
			return nil
		default:
			top = next.Content[0]
		}
	}
}

func isBlank(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.Value == "" && node.Style == 0
}

func (d document) explain(err error) {
	parts := syntaxError.FindStringSubmatch("yaml: " + strings.TrimPrefix(err.Error(), "yaml: "))
	d.line, _ = strconv.Atoi(cmp.Or(parts[1], "1"))
	// The parser often names the line on which the enclosing value began.
	near := d.lines[min(d.line-1, len(d.lines)):]
	tab := slices.IndexFunc(near, tabIndent.MatchString)
	pasted := slices.IndexFunc(d.lines, func(line string) bool { return strings.Contains(line, ":\u00a0") || strings.HasPrefix(line, "\u00a0") })
	switch cause := parts[2]; {
	case strings.HasPrefix(d.lines[0], "```"):
		d.found.note(position{d.file, 1}, "this is a Markdown fence; remove the lines that begin with ```")
	case pasted >= 0:
		d.found.note(position{d.file, pasted + 1}, "this line has a no-break space, as text from a web page does; type a plain one")
	case tab >= 0 && (tab < 3 || strings.Contains(cause, "tab")):
		d.found.note(position{d.file, d.line + tab}, "this line is indented with a tab, which YAML forbids; use spaces")
	case strings.Contains(cause, "depth"):
		d.found.note(d.position, "it is nested deeper than the limit of %d levels; flatten it", maxDepth)
	case strings.Contains(cause, "UTF-8") || strings.Contains(cause, "control characters"):
		d.found.note(d.position, "%s; save the file as UTF-8 text", cause)
	case strings.Contains(cause, "anchor"):
		d.found.note(d.position, "an alias has no anchor; put quotes round a value that begins with *")
	default:
		d.found.note(d.position, `%s; check the indentation from here on, and put quotes round a value that has ": " or begins with a sign such as * or {`, cause)
	}
}

func (d document) admit(top *yaml.Node) bool {
	w := d.weigh(top, 0)
	d.weight.nodes, d.weight.bytes = d.weight.nodes+w.nodes, d.weight.bytes+w.bytes
	switch {
	case w.depth > maxDepth:
		d.found.note(d.at(top), "it is nested deeper than the limit of %d levels, or an alias contains itself; flatten it", maxDepth)
	case d.overweight():
		d.found.note(d.at(top), "with their aliases expanded, the roles pass the limit of %d values or %s; keep large content in files/",
			maxNodes, model.FormatSize(maxTextBytes))
	default:
		return true
	}
	return false
}

func (s *Site) overweight() bool { return s.weight.nodes > maxNodes || s.weight.bytes > maxTextBytes }

// weigh visits each node once, and puts anchored nodes in place of their aliases.
func (d document) weigh(node *yaml.Node, depth int) weight {
	tooDeep := weight{depth: maxDepth + 1}
	if known, seen := d.weighs[node]; seen {
		return known
	} else if depth > maxDepth {
		return tooDeep
	}
	if node.Anchor != "" {
		d.weighs[node] = tooDeep // if it is met again within itself
	}
	if d.hasTag(node) {
		d.found.note(d.at(node), "YAML would drop the ! at the start of this value; put quotes round the value")
	}
	w := weight{1, len(node.Value), 1}
	for i, child := range node.Content {
		node.Content[i] = cmp.Or(child.Alias, child)
		inner := d.weigh(node.Content[i], depth+1)
		w = weight{min(w.nodes+inner.nodes, maxNodes+1), min(w.bytes+inner.bytes, maxTextBytes+1), max(w.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		d.weighs[node] = w
	}
	return w
}

// hasTag also finds the bare "!", of which the parser leaves no trace. "unless: ! test -e x"
// would otherwise mean its opposite.
func (d document) hasTag(node *yaml.Node) bool {
	const farthest = 200
	if node.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(node.Tag, "!!str")
	}
	if node.Kind != yaml.ScalarNode || node.Line > len(d.lines) || node.Column > farthest {
		return false
	}
	column := 0
	for _, char := range d.lines[node.Line-1] {
		if column++; column == node.Column {
			return char == '!'
		}
	}
	return false
}

// A pair is one key of a mapping.
type pair struct {
	name       string
	key, value *yaml.Node
}

// pairs gives a mapping's keys under their normal names, with those that it merges in by "<<".
func (f findings) pairs(where position, mapping *yaml.Node, normal func(string) string) []pair {
	var own, merged []pair
	lines := make(map[string]int, len(mapping.Content)/2)
	for both := range slices.Chunk(mapping.Content, 2) {
		p := pair{normal(both[0].Value), both[0], both[1]}
		if first, twice := lines[p.name]; twice {
			f.note(where.at(p.key), `%q is given twice, here and on line %d; remove one, or begin a new item with "- "`, p.key.Value, first)
			continue
		}
		lines[p.name] = p.key.Line
		if p.key.Tag != "!!merge" {
			own = append(own, p)
			continue
		}
		for _, source := range items(p.value) {
			if source.Kind == yaml.MappingNode {
				merged = append(merged, f.pairs(where, source, normal)...)
			} else {
				f.note(where.at(p.key), `"<<" takes a mapping; give it an alias of one`)
			}
		}
	}
	for _, p := range merged {
		if _, overridden := lines[p.name]; !overridden {
			own, lines[p.name] = append(own, p), p.key.Line
		}
	}
	return own
}

// items lets one value stand for a list of one.
func items(node *yaml.Node) []*yaml.Node {
	switch {
	case isBlank(node):
		return nil
	case node.Kind == yaml.SequenceNode:
		return node.Content
	}
	return []*yaml.Node{node}
}

func asWritten(name string) string { return name }
