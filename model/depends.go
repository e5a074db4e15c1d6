package model

import "slices"

// DependsOn reports whether the job would lose work with the named host: that has or is offered
// a part, or has an image of which none of the other hosts has a copy.
func (j Job) DependsOn(name string, hosts []Host) bool {
	isHere := func(source Place) bool { return source.Name == name }
	isElsewhere := func(source Place) bool {
		return source.Name != name && slices.ContainsFunc(hosts, func(h Host) bool { return h.Name == source.Name })
	}
	for i, part := range j.Parts {
		if part.Live() && part.Host.Name == name || part.Target.Name == name {
			return true
		}
		for _, image := range j.Images(i) {
			if sources := image.Sources(); slices.ContainsFunc(sources, isHere) && !slices.ContainsFunc(sources, isElsewhere) {
				return true
			}
		}
	}
	return false
}
