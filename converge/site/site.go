// Package site reads a directory of roles, finds every mistake in it, and works out what one
// host should have, in order. It changes nothing.
package site

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"lull/model"
	"lull/model/needs"
)

// maxEntries bounds the entries of site.yaml, and the roles.
const maxEntries = 1000

var roleName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]*$`)

// A Site is a directory of roles that has been read.
type Site struct {
	dir fs.FS
	// paths lists what is published: the YAML files, and all in filesDir.
	paths    []string
	filesDir string
	entries  []*entry
	roles    map[string]*role

	kinds  map[string]*kind
	common form
	weight weight
	found  findings
	// incomplete is set if something could not be read, to which other things may well refer.
	incomplete bool
}

// An entry is an item of site.yaml.
type entry struct {
	position
	hosts  *needs.Expr
	roles  []mention
	vars   map[string]any
	labels map[string]string
}

type role struct {
	name         string
	includes     []mention
	vars         map[string]any
	declarations []*declaration
}

// A mention is a role's name, where it is used.
type mention struct {
	position
	name string
}

// Read reads a directory. Check and Plan report whatever is wrong with it.
func Read(dir fs.FS) *Site {
	s := &Site{dir: dir, filesDir: "files", roles: map[string]*role{}, kinds: kinds(), common: formOf(new(common)), found: findings{}}
	listing, err := fs.ReadDir(dir, ".")
	if err != nil {
		s.found.note(position{file: "."}, "cannot read the directory: %v; give the one that has site.yaml", cause(err))
		return s
	}
	files := map[string]string{}
	for _, item := range listing {
		file := item.Name()
		ending := strings.ToLower(path.Ext(file))
		name := strings.TrimSuffix(strings.ToLower(file), ending)
		switch {
		case strings.EqualFold(file, "files"):
			s.filesDir = file
			s.survey()
		case strings.HasPrefix(file, "."), ending != ".yaml" && ending != ".yml":
		case files[name] != "":
			s.found.note(position{file: file}, "%s has the same name; remove one", files[name])
		case !roleName.MatchString(name):
			s.found.note(position{file: file}, "that cannot be a role's name; use letters, digits and _ . -")
		case len(files) > maxEntries:
			s.found.note(position{file: "."}, "there are more roles than the limit of %d; merge some", maxEntries)
		default:
			files[name] = file
			s.readFile(name, file)
		}
	}
	if files["site"] == "" {
		s.found.note(position{file: "site.yaml"}, `there is no such file; write one that gives hosts their roles, such as "- roles: [base]"`)
	}
	s.checkMentions()
	return s
}

func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

func (s *Site) readFile(name, file string) {
	s.paths = append(s.paths, file)
	var top *yaml.Node
	switch text, err := s.readAtMost(file, maxFileBytes+1); {
	case err != nil:
		s.found.note(position{file: file}, "cannot read it: %v; make it a readable file", cause(err))
		s.incomplete = true
	case len(text) > maxFileBytes:
		s.found.note(position{file: file}, "it is over the limit of %s; split the role, and keep large content in files/", model.FormatSize(maxFileBytes))
		s.incomplete = true
	case !s.overweight():
		known := len(s.found)
		if top = s.parse(file, text); top == nil && name == "site" && len(s.found) == known {
			s.found.note(position{file: file}, `it is empty; write entries such as "- roles: [base]", or [] to give no host a role`)
		}
	}
	if name == "site" {
		s.readEntries(position{file: file}, top)
	} else {
		s.roles[name] = s.readRole(position{file: file}, name, top)
	}
}

func (s *Site) readAtMost(file string, bytes int64) ([]byte, error) {
	// Opening a pipe would hang.
	if info, err := fs.Stat(s.dir, file); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	opened, err := s.dir.Open(file)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, bytes))
}

func (s *Site) readEntries(where position, top *yaml.Node) {
	for i, node := range items(top) {
		if i == maxEntries {
			s.found.note(where.at(node), "there are more entries than the limit of %d; match hosts with expressions", maxEntries)
			return
		}
		if node.Kind != yaml.MappingNode {
			s.found.note(where.at(node), `an entry has hosts, roles, vars or labels; write it like "- roles: [base]"`)
			continue
		}
		var written siteEntry
		s.found.fill(where, "an entry", node, &written)
		e := &entry{position: where.at(node), roles: s.mentions(where, written.Roles), vars: s.found.variables(where, written.Vars), labels: written.Labels}
		var err error
		if e.hosts, err = needs.ParseSteady(written.Hosts); err != nil {
			s.found.note(where.at(valueOf(node, "hosts")), "%v", err)
			e.hosts, _ = needs.Parse("false") // its roles are still checked
		}
		s.entries = append(s.entries, e)
	}
}

// valueOf falls back on the mapping itself, for a key that was merged in.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for both := range slices.Chunk(mapping.Content, 2) {
		if strings.EqualFold(both[0].Value, key) {
			return both[1]
		}
	}
	return mapping
}

func (s *Site) readRole(where position, name string, top *yaml.Node) *role {
	r := &role{name: name}
	if top == nil {
		return r
	}
	if top.Kind != yaml.MappingNode {
		s.found.note(where.at(top), `a role has description, include, vars and resources; put "resources:" above the list`)
		s.incomplete = true
		return r
	}
	var written roleFile
	s.found.fill(where, "a role", top, &written)
	r.includes, r.vars = s.mentions(where, written.Include), s.found.variables(where, written.Vars)
	for _, node := range items(written.Resources) {
		if d := s.readDeclaration(where.at(node), node); d != nil {
			r.declarations = append(r.declarations, d)
		}
	}
	return r
}

func (s *Site) mentions(where position, node *yaml.Node) (mentions []mention) {
	for _, item := range items(node) {
		mentions = append(mentions, mention{where.at(item), strings.ToLower(item.Value)})
	}
	return mentions
}

func (s *Site) roleNames() []string { return slices.Sorted(maps.Keys(s.roles)) }

// checkMentions reports and drops the roles that do not exist, and includes that go in a circle.
func (s *Site) checkMentions() {
	isUnknown := func(m mention) bool {
		if s.roles[m.name] == nil && !s.found.full() {
			s.found.note(m.position, "there is no role %q; %s", m.name, model.Suggest(m.name, s.roleNames()))
			s.incomplete = true
		}
		return s.roles[m.name] == nil
	}
	for _, e := range s.entries {
		e.roles = slices.DeleteFunc(e.roles, isUnknown)
	}
	done := map[string]bool{}
	var descend func(chain []string)
	descend = func(chain []string) {
		r := s.roles[chain[len(chain)-1]]
		if done[r.name] {
			return
		}
		r.includes = slices.DeleteFunc(r.includes, func(m mention) bool {
			if start := slices.Index(chain, m.name); start >= 0 {
				s.found.note(m.position, "the includes form a cycle: %s → %s; remove one", strings.Join(chain[start:], " → "), m.name)
				return true
			}
			if isUnknown(m) {
				return true
			}
			descend(append(chain, m.name))
			return false
		})
		done[r.name] = true
	}
	for _, name := range s.roleNames() {
		descend([]string{name})
	}
}
