package site

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"lull/converge/resource"
	"lull/model"
)

const maxEdges = 1 << 20

// A relation is what one declaration says of others. It has no steps if the host does not get it.
type relation struct {
	*declaration
	common
	steps []*Step
}

// relate joins the steps as require, before, notify and subscribe say.
func (c *compilation) relate() {
	for _, r := range c.relations {
		c.join(r, "require", r.Require)
		c.join(r, "before", r.Before)
		c.join(r, "notify", r.Notify)
		c.join(r, "subscribe", r.Subscribe)
	}
}

func (c *compilation) join(r relation, verb string, references []string) {
	for _, reference := range references {
		other := c.resolve(r.positionOf(verb), reference)
		if other == nil {
			continue
		}
		if c.edges += len(r.steps); c.edges > maxEdges {
			c.found.note(position{file: r.file}, "there are more relations than the limit of %d; rely on the written order", maxEdges)
			return
		}
		for _, first := range r.steps {
			second := other
			if verb == "require" || verb == "subscribe" {
				first, second = second, first
			}
			second.After = append(second.After, first)
			if verb == "require" || verb == "before" {
				continue
			}
			if _, can := second.Resource.(resource.Refresher); !can {
				c.found.note(r.positionOf(verb), `%s cannot be notified, as only a service or an exec can; use "require" or "before"`, second.ID)
			}
			first.Notifies = append(first.Notifies, second)
		}
	}
}

// resolve returns nil for a resource that has no step.
func (c *compilation) resolve(where position, reference string) *Step {
	kind, title, _ := strings.Cut(reference, ":")
	kind = strings.ToLower(strings.TrimSpace(kind))
	id := kind + ":" + resource.Canonical(kind, strings.TrimSpace(title))
	if c.steps[id] == nil && c.rehearsal && !c.widened {
		c.widen()
	}
	if c.steps[id] != nil || c.unbuilt[id] || c.found.full() || c.site.incomplete && c.site.kinds[kind] != nil {
		return c.steps[id]
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(c.steps)), maps.Keys(c.unbuilt))
	slices.Sort(known)
	hint := model.Suggest(id, known)
	if i := slices.IndexFunc(known, func(other string) bool { return strings.HasSuffix(other, ":"+cmp.Or(title, reference)) }); i >= 0 {
		hint = `did you mean "` + known[i] + `"?`
	} else if c.site.kinds[kind] == nil {
		hint = "write it as KIND:TITLE, such as package:chrony"
	} else if !strings.HasSuffix(hint, "?") {
		hint = "declare it, or include the role that does"
	}
	c.found.note(where, "there is no resource %q; %s", reference, hint)
	return nil
}

// widen lets a rehearsal refer to any role that its host may have as well.
func (c *compilation) widen() {
	roles := c.site.rolesOf(c.site.entries)
	if c.widened = true; c.unassigned {
		roles = slices.Collect(maps.Values(c.site.roles))
	}
	for _, r := range roles {
		for _, d := range r.declarations {
			c.mayReferTo(d)
		}
	}
}
