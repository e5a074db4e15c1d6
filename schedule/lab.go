package schedule

import (
	"cmp"
	"slices"

	"lull/model"
)

// leastImageBytes is the disk room kept for a part whose size is not known yet.
const leastImageBytes = 256 << 20

// A desk is a host, with what the plan has not given away yet.
type desk struct {
	model.Host
	free     model.Room
	freeDisk int64
	// kept is set if an earlier job waits for this host. No job that has yet to start may take it.
	kept bool
}

// A lab is every host, in order of name.
type lab []*desk

func labOf(hosts []model.Host) lab {
	var l lab
	for _, host := range hosts {
		l = append(l, &desk{Host: host, free: host.Offer, freeDisk: host.ImageRoomBytes})
	}
	slices.SortFunc(l, func(a, b *desk) int { return cmp.Compare(a.Name, b.Name) })
	return l
}

// book takes the room that a job has, or has been promised.
func (l lab) book(job model.Job) {
	for i, part := range job.Parts {
		// A job that stops for a checkpoint keeps its hosts.
		if d := l.find(part.Location().Name); d != nil && (part.Placed() || job.Checkpointing) {
			d.take(job.Request, part)
		}
		if part.Live() && part.Move != nil && part.Move.Granted {
			if d := l.find(part.Move.To); d != nil {
				d.take(job.Request, part)
			}
		}
		for _, image := range job.Images(i) {
			for _, holder := range image.Holders {
				if d := l.find(holder.Name); d != nil && !holder.Ready && !holder.Failed {
					d.freeDisk -= image.DiskBytes()
				}
			}
		}
	}
}

func (l lab) find(name string) *desk {
	i, found := slices.BinarySearchFunc(l, name, func(d *desk, name string) int { return cmp.Compare(d.Name, name) })
	if !found {
		return nil
	}
	return l[i]
}

func (l lab) isDown(name string) bool {
	d := l.find(name)
	return d == nil || d.State == model.HostDown
}

// keepsParts reports whether the parts on a host may stay there.
func (l lab) keepsParts(name string) bool {
	d := l.find(name)
	return d != nil && d.State != model.HostDown && d.State != model.HostInUse && !d.Evicting
}

func (d *desk) take(r model.Request, part model.Part) {
	d.free.Cores -= part.Ranks * r.Threads
	d.free.MemBytes -= d.memoryFor(r, part)
	d.freeDisk -= diskFor(r, part)
}

// emptied is the desk as it would be with no job on it.
func (d *desk) emptied() *desk { return &desk{Host: d.Host, free: d.Offer, freeDisk: d.ImageRoomBytes} }

// memoryFor is what a part counts for: what it asked for or uses, and until that is known, its cores' share.
func (d *desk) memoryFor(r model.Request, part model.Part) int64 {
	if known := knownSize(r, part); known > 0 || d.Offer.Cores == 0 {
		return known
	}
	return d.Offer.MemBytes / int64(d.Offer.Cores) * int64(part.Ranks*r.Threads)
}

func diskFor(r model.Request, part model.Part) int64 {
	size := knownSize(r, part)
	if part.Image != nil {
		size += part.Image.Extra
	}
	return max(size, leastImageBytes)
}

func knownSize(r model.Request, part model.Part) int64 {
	used := part.PeakBytes
	if part.Image != nil {
		used = min(part.Image.Bytes, cmp.Or(used, part.Image.Bytes))
	}
	return max(used, r.MemPerRank*int64(part.Ranks))
}

// lacks names what the desk has too little of for a part, if anything.
func (d *desk) lacks(r model.Request, part model.Part) string {
	disk := d.freeDisk
	if part.Image != nil && part.Host.Name == d.Name && r.CheckpointEvery == 0 {
		disk += part.Image.Bytes + part.Image.Extra // it is deleted before the next one is written
	}
	switch {
	case d.free.Cores < part.Ranks*r.Threads:
		return "cores"
	case d.free.MemBytes < d.memoryFor(r, part):
		return "memory"
	case disk < diskFor(r, part):
		return "disk space"
	}
	return ""
}
