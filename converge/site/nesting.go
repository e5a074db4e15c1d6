package site

import (
	"cmp"
	"path"
	"slices"

	"lull/converge/resource"
)

// A claim is a step's use of a path.
type claim struct {
	resource.Footprint
	step *Step
}

// nest puts each path after its managed parent, or before one that goes, and finds resources
// that would undo each other.
func (c *compilation) nest() {
	claims, paths := map[string][]claim{}, []string{}
	for _, step := range c.plan.Steps {
		located, ok := step.Resource.(resource.Located)
		if !ok {
			continue
		}
		for _, footprint := range located.Footprints() {
			if footprint.Use == resource.Creates {
				continue
			}
			if claims[footprint.Path] == nil {
				paths = append(paths, footprint.Path)
			}
			claims[footprint.Path] = append(claims[footprint.Path], claim{footprint, step})
		}
	}
	for _, p := range paths {
		slices.SortStableFunc(claims[p], func(a, b claim) int { return cmp.Compare(a.Use, b.Use) })
	}
	for _, p := range paths {
		c.share(claims[p])
		for parent := path.Dir(p); parent != "/"; parent = path.Dir(parent) {
			if above := claims[parent]; above != nil {
				c.putBeneath(claims[p], above[len(above)-1])
				break
			}
		}
	}
}

// share orders the claims to one path.
func (c *compilation) share(claims []claim) {
	first := claims[0]
	for _, next := range claims[1:] {
		switch {
		case first.Use == resource.EditsPart, first.Absent && next.Absent:
			continue
		case first.Use == resource.MountsOn:
		case first.Use == resource.OwnsAccess && next.Use == resource.EditsPart:
		default:
			c.found.note(next.step.origin, "%s and %s, at %s, would undo each other in %s; keep one", next.step.ID, first.step.ID, first.step.origin, next.Path)
			continue
		}
		if next.step.After = append(next.step.After, first.step); first.Use == resource.MountsOn {
			first = next
		}
	}
}

func (c *compilation) putBeneath(claims []claim, parent claim) {
	for _, child := range claims {
		switch {
		case parent.Use > resource.OwnsTree && !parent.Absent && !child.Absent:
			c.found.note(child.step.origin, `%s lies beneath %s, at %s, which is no directory; declare that with "directory"`, child.step.ID, parent.step.ID, parent.step.origin)
		case parent.Absent && !child.Absent:
			c.found.note(child.step.origin, "%s lies beneath %s, which %s removes; keep one", child.step.ID, parent.step.ID, parent.step.origin)
		case parent.Absent:
			parent.step.After = append(parent.step.After, child.step)
		default:
			child.step.After = append(child.step.After, parent.step)
			parent.step.advance(child.step.rank)
		}
	}
}
