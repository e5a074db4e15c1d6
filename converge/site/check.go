package site

import (
	"fmt"
	"maps"
	"slices"

	"lull/model/needs"
)

// Check finds the mistakes in the whole directory, with no need of the hosts. It rehearses each
// entry, together with those that apply to all, and then each role that no entry uses. The given
// facts only stand in for a host's: what depends on them is left to Plan. Its error is Mistakes.
func (s *Site) Check(facts needs.Facts) error { return s.rehearse(facts).asError() }

func (s *Site) rehearse(facts needs.Facts) findings {
	found, done := maps.Clone(s.found), map[string]bool{}
	rehearse := func(entries []*entry, unassigned bool) {
		var signature [][]string
		for _, e := range entries {
			for _, m := range e.roles {
				signature = append(signature, []string{m.name})
			}
			// Entries that differ only in values, as one for each host does, are rehearsed once.
			if len(e.vars) > 0 {
				signature = append(signature, append(slices.Sorted(maps.Keys(e.vars)), ""))
			}
		}
		if key := fmt.Sprint(signature); !done[key] {
			done[key] = true
			c := s.begin(facts)
			c.found, c.rehearsal, c.unassigned = found, true, unassigned
			c.compile(entries)
		}
	}
	for _, one := range s.entries {
		rehearse(slices.DeleteFunc(slices.Clone(s.entries), func(e *entry) bool { return e != one && e.hosts != nil }), false)
	}
	assigned := s.rolesOf(s.entries)
	for _, name := range s.roleNames() {
		if !slices.Contains(assigned, s.roles[name]) {
			rehearse([]*entry{{roles: []mention{{name: name}}}}, true)
		}
	}
	return found
}

// CheckedPlan is Check and Plan in one pass.
func (s *Site) CheckedPlan(facts needs.Facts) (*Plan, error) {
	c := s.begin(facts)
	c.found = s.rehearse(facts)
	return c.finish()
}
