package site

import (
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"lull/converge/resource"
	"lull/model/needs"
)

// maxResources bounds one host's resources.
const maxResources = 100_000

// A Plan is all that one host should have.
type Plan struct {
	// Steps are in the order in which they run.
	Steps []*Step
	// Roles has the host's roles, each after those that it includes.
	Roles  []Role
	Labels map[string]string
	// Files is the directory files/.
	Files fs.FS
}

// A Role is one of a host's roles.
type Role struct {
	Name     string
	Includes []string
	Steps    []*Step
}

// A Step is one resource in a plan.
type Step struct {
	// ID is as roles refer to it, such as "package:chrony".
	ID       string
	Resource resource.Resource
	// After lists the steps that must succeed first.
	After              []*Step
	Notifies           []*Step
	Disruptive, Reboot bool

	origin  position
	written int
	// rank is its place in the order, where nothing holds it back.
	rank int
}

// Group names the plan's set of roles.
func (p *Plan) Group() string {
	var names []string
	for _, r := range p.Roles {
		names = append(names, r.Name)
	}
	return strings.Join(slices.Sorted(slices.Values(names)), " ")
}

// Plan gives what a host should have, from the facts of needs.ForRoles. Its error is Mistakes, with those that concern this host.
func (s *Site) Plan(facts needs.Facts) (*Plan, error) { return s.begin(facts).finish() }

func (c *compilation) finish() (*Plan, error) {
	plan := c.compile(c.matchingEntries())
	if err := c.found.asError(); err != nil {
		return nil, err
	}
	return plan, nil
}

// A compilation works out one host's plan.
type compilation struct {
	site  *Site
	facts needs.Facts
	found findings
	files fs.FS
	scope *scope
	// rehearsal is set if the host is only assumed, and unassigned if no host has the role.
	rehearsal, unassigned bool

	plan  *Plan
	steps map[string]*Step
	// unbuilt has the ids that may be referred to, though they have no step.
	unbuilt   map[string]bool
	widened   bool
	relations []relation
	edges     int
}

func (s *Site) begin(facts needs.Facts) *compilation {
	files, _ := fs.Sub(s.dir, s.filesDir) // the name is valid
	return &compilation{
		site: s, facts: facts, found: maps.Clone(s.found), files: files,
		steps: map[string]*Step{}, unbuilt: map[string]bool{}, plan: &Plan{Files: files, Labels: map[string]string{}},
	}
}

// matchingEntries lets each entry see the labels and roles that those above it gave.
func (c *compilation) matchingEntries() (matching []*entry) {
	var roles []string
	labels := map[string]string{}
	facts := c.factsWith(roles, labels)
	for _, e := range c.site.entries {
		if matches, err := e.hosts.Holds(facts, nil); err != nil {
			c.found.note(e.position, "%v", err)
		} else if matches {
			matching = append(matching, e)
			maps.Copy(labels, e.labels)
			for _, m := range e.roles {
				if !slices.Contains(roles, m.name) {
					roles = append(roles, m.name)
				}
			}
			facts = c.factsWith(roles, labels)
		}
	}
	return matching
}

// factsWith lays the host's own labels over those that the site gives it.
func (c *compilation) factsWith(roles []string, given map[string]string) needs.Facts {
	labels := maps.Clone(given)
	maps.Copy(labels, c.facts.Labels)
	return c.facts.With(roles, labels)
}

// rolesOf lists the entries' roles, each after those that it includes.
func (s *Site) rolesOf(entries []*entry) (roles []*role) {
	seen := map[string]bool{}
	var add func([]mention)
	add = func(mentions []mention) {
		for _, m := range mentions {
			if !seen[m.name] {
				seen[m.name] = true
				add(s.roles[m.name].includes)
				roles = append(roles, s.roles[m.name])
			}
		}
	}
	for _, e := range entries {
		add(e.roles)
	}
	return roles
}

// addValues gathers the variables and labels of entries and their roles.
func (c *compilation) addValues(vars map[string]any, entries []*entry) {
	for _, r := range c.site.rolesOf(entries) {
		maps.Copy(vars, r.vars)
	}
	for _, e := range entries {
		maps.Copy(vars, e.vars)
		maps.Copy(c.plan.Labels, e.labels)
	}
}

func (c *compilation) compile(entries []*entry) *Plan {
	roles, vars := c.site.rolesOf(entries), map[string]any{}
	if c.rehearsal {
		// The host may match any other entry as well.
		c.addValues(vars, c.site.entries)
	}
	c.addValues(vars, entries)
	var names []string
	for _, r := range roles {
		names = append(names, r.name)
	}
	c.scope = newScope(c.factsWith(names, c.plan.Labels), vars)
	if c.rehearsal {
		c.scope.assumed = c.site.varsSetBesides(entries)
	}
	for _, r := range roles {
		planned := Role{Name: r.name}
		for _, m := range r.includes {
			planned.Includes = append(planned.Includes, m.name)
		}
		for _, d := range r.declarations {
			planned.Steps = append(planned.Steps, c.declare(d)...)
		}
		c.plan.Roles = append(c.plan.Roles, planned)
	}
	c.relate()
	c.nest()
	c.order()
	return c.plan
}

func (s *Site) varsSetBesides(entries []*entry) map[string]bool {
	names := map[string]bool{}
	for _, e := range s.entries {
		if !slices.Contains(entries, e) {
			for name := range e.vars {
				names[name] = true
			}
		}
	}
	return names
}

// excuses reports whether an error is only for a variable that the site has yet to give.
func (c *compilation) excuses(err error) bool {
	undefined, ok := errors.AsType[undefinedError](err)
	return ok && undefined.isVariable && (c.unassigned || c.site.incomplete)
}

func (c *compilation) declare(d *declaration) (steps []*Step) {
	active, err := c.scope.holds(d.when)
	if _, undefined := errors.AsType[undefinedError](err); err != nil && !c.excuses(err) && (undefined || !c.scope.assumes(d.written("when"))) {
		c.found.note(d.positionOf("when"), "%v", err)
	}
	if c.rehearsal && d.when != nil && (d.when.ReadsFacts || c.scope.assumes(d.written("when"))) {
		active = false
	}
	if c.found.full() || !active && !c.rehearsal {
		c.mayReferTo(d)
		return nil
	}
	b := c.build(d, active)
	if !active || b.resources == nil {
		c.mayReferTo(d)
	} else if len(c.steps)+len(b.ids) > maxResources {
		c.found.note(position{file: d.file}, "a host would have more resources than the limit of %d; copy trees with directory", maxResources)
	} else {
		for i, id := range b.ids {
			steps = append(steps, c.addStep(d, id, b.resources[i], b.common))
		}
	}
	c.relations = append(c.relations, relation{d, b.common, steps})
	return steps
}

// mayReferTo lets others refer to a declaration that the host does not get.
func (c *compilation) mayReferTo(d *declaration) {
	titles, _ := decoder{found: findings{}, scope: c.scope}.texts(d.kind.form[d.kind.name], d.title.value) // build reports that
	for _, title := range titles {
		c.unbuilt[d.kind.name+":"+resource.Canonical(d.kind.name, title)] = true
	}
}

// addStep makes one step of declarations that agree.
func (c *compilation) addStep(d *declaration, id string, r resource.Resource, options common) *Step {
	step := c.steps[id]
	if step == nil {
		step = &Step{ID: id, Resource: r, origin: d.position, written: len(c.steps), rank: len(c.steps)}
		c.steps[id], c.plan.Steps = step, append(c.plan.Steps, step)
	} else if !reflect.DeepEqual(step.Resource, r) {
		c.found.note(d.position, "%s is declared with another %s at %s; make them agree, or keep one and use vars or when",
			id, difference(d.kind, step.Resource, r), step.origin)
	}
	step.Disruptive, step.Reboot = step.Disruptive || options.Disruptive, step.Reboot || options.Reboot
	return step
}

func difference(k *kind, a, b resource.Resource) string {
	var names []string
	for name, f := range k.form {
		value := func(r resource.Resource) any { return reflect.ValueOf(r).Elem().FieldByIndex(f.Index).Interface() }
		if !reflect.DeepEqual(value(a), value(b)) {
			names = append(names, name)
		}
	}
	return strings.Join(slices.Sorted(slices.Values(names)), " and ")
}
