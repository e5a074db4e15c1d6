package schedule

import (
	"cmp"
	"slices"
	"time"

	"lull/model"
)

const (
	wantedHolders = 2
	// mostHolders bounds the hosts that are asked in turn, as each goes down or fails.
	mostHolders = 5
	copyRetry   = 2 * time.Minute
)

// forgetFormerHolders drops those that have left the cluster, and failures that may be tried again.
// It calls off a copy to a desk that someone has taken.
func (p *planning) forgetFormerHolders(job *model.Job) {
	for i := range job.Parts {
		for _, image := range job.Images(i) {
			var holders []model.Holder
			for _, h := range image.Holders {
				if p.hasLeft(h.Name) {
					continue
				}
				if p.lab.find(h.Name).State == model.HostInUse && !h.Ready {
					h.Failed = true // the person there would feel the copying
				}
				if h.Failed && h.Noticed.IsZero() {
					h.Noticed = p.now
				}
				if !h.Failed || p.since(h.Noticed) < copyRetry {
					holders = append(holders, h)
				}
			}
			if !slices.Equal(holders, image.Holders) {
				job.SetHolders(i, image.Hash, holders)
			}
		}
	}
}

// arrangeCopies asks a second host to keep each image that has to wait, since the first may spend
// the next week switched off.
func (p *planning) arrangeCopies(job *model.Job) {
	// A copy would slow a move down, and one transaction can tell only so many hosts.
	offered := slices.ContainsFunc(job.Parts, func(part model.Part) bool { return part.Target.Name != "" })
	if offered || job.Checkpointing || job.Outcome != nil || job.Recovery != nil {
		return
	}
	asked := len(heirsOf(job))
	for i, part := range job.Parts {
		// It may be offered a host as soon as the others are saved, but a host that is shutting down cannot wait.
		if d := p.lab.find(part.Host.Name); hasPart(job, model.PartSaving) && (d == nil || d.State != model.HostDrained) {
			continue
		}
		for _, image := range job.Images(i) {
			if d := p.secondHolder(image); d != nil && asked < model.MaxHosts {
				job.SetHolders(i, image.Hash, append(slices.Clone(image.Holders), model.Holder{Place: d.Place()}))
				d.free.disk -= image.DiskBytes()
				asked++
			}
		}
	}
}

// secondHolder gives nil if the image needs none, or no host can be it.
func (p *planning) secondHolder(image model.Image) *desk {
	holders := 0
	for _, h := range image.Holders {
		if h.Ready || !h.Failed && !p.lab.isDown(h.Name) {
			holders++
		}
	}
	if holders >= wantedHolders || len(image.Holders) >= mostHolders || !p.lab.reaches(image) {
		return nil
	}
	able := slices.DeleteFunc(slices.Clone(p.lab.desks), func(d *desk) bool {
		listed := slices.ContainsFunc(image.Holders, func(h model.Holder) bool { return h.Name == d.Name })
		return listed || d.free.disk < image.DiskBytes() || !d.TakesJobs() && !d.standsBy()
	})
	if len(able) == 0 {
		return nil
	}
	return slices.MinFunc(able, func(a, b *desk) int {
		return cmp.Or(cmp.Compare(min(a.Offer.Cores, 1), min(b.Offer.Cores, 1)), cmp.Compare(b.free.disk, a.free.disk))
	})
}

// standsBy reports whether the host is up and set to take no jobs, as an always-on one usually is.
func (d *desk) standsBy() bool { return d.Offer.Cores == 0 && !d.Away() }

// reaches reports whether a host that has the image is up.
func (l lab) reaches(image model.Image) bool {
	return slices.ContainsFunc(image.Sources(), func(source model.Place) bool { return !l.isDown(source.Name) })
}

// orderHolders puts those that are up first, at their present addresses. A target asks them in order.
func (p *planning) orderHolders(job *model.Job, index int) {
	var up, down []model.Holder
	for _, holder := range job.Parts[index].Image.Holders {
		if p.lab.isDown(holder.Name) {
			down = append(down, holder)
		} else {
			holder.Place = p.lab.find(holder.Name).Place()
			up = append(up, holder)
		}
	}
	job.SetHolders(index, job.Parts[index].Image.Hash, append(up, down...))
}
