package schedule

import (
	"slices"

	"lull/model"
)

// mostHeirs bounds a job's heirs, since one transaction can tell only so many hosts.
const mostHeirs = 8

// nameHeirs tells the likely target of each part that is being saved, so that the image can be sent
// while it is written. Heirs get only the room that the rest of the plan has left.
func (p *planning) nameHeirs() {
	// Those that are fetching already choose first.
	for _, fetching := range []bool{true, false} {
		for _, e := range p.entries {
			if !e.edited() {
				continue
			}
			for i := range e.Parts {
				if part := &e.Parts[i]; (part.Heir != "") == fetching {
					part.Heir = p.heirOf(e, i)
				}
			}
		}
	}
}

func (p *planning) heirOf(e *Entry, index int) string {
	if !p.isMoving(e, index) {
		return ""
	}
	part := &e.Parts[index]
	if part.Live() && part.Move != nil && part.Move.Granted {
		return part.Move.To // whose room is booked
	}
	others := slices.DeleteFunc(heirsOf(e.Job), func(name string) bool { return name == part.Heir })
	for d := range p.homes(e, index, p.present(e)) {
		if d.Name == part.Host.Name || len(others) >= mostHeirs {
			break
		}
		if !slices.Contains(others, d.Name) {
			d.lodge(e, index)
			return d.Name
		}
	}
	return ""
}

func heirsOf(job *model.Job) (names []string) {
	for _, part := range job.Parts {
		if part.Heir != "" {
			names = append(names, part.Heir)
		}
	}
	return names
}

// isMoving reports whether a part will want another host as soon as its job has been saved.
func (p *planning) isMoving(e *Entry, index int) bool {
	part := &e.Parts[index]
	if p.lab.isDown(part.Host.Name) {
		return false
	}
	// The link of a host that is shutting down is for its image's second copy.
	awaitsOthers := part.Image != nil && !part.Placed() && hasPart(e.Job, model.PartSaving) && p.lab.find(part.Host.Name).State != model.HostDrained
	if part.State != model.PartSaving && !awaitsOthers || e.Outcome != nil || e.Recovery != nil || e.Restarting != "" {
		return false
	}
	if e.Parking || e.KeptParked != "" || e.Checkpointing || e.Displaced || p.rest(e.Job) != "" {
		return false
	}
	return e.Request.OnEvict.Kind == model.EvictMigrate || part.Move != nil && part.Move.Granted
}
