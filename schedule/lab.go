package schedule

import (
	"cmp"
	"slices"
	"time"

	"lull/model"
	"lull/model/needs"
)

// leastImageBytes is the disk room kept for a part whose size is not known yet.
const leastImageBytes = 256 << 20

// A room is cores, memory, and disk space for images.
type room struct {
	cores     int
	mem, disk int64
}

func (r room) plus(other room) room {
	return room{r.cores + other.cores, r.mem + other.mem, r.disk + other.disk}
}
func (r room) less(other room) room {
	return room{r.cores - other.cores, r.mem - other.mem, r.disk - other.disk}
}

// A desk is a host, with what the plan has not given away yet.
type desk struct {
	*model.Host
	index int
	// whole is its room with no job on it. Like attended, it spares a search the host's large record.
	whole, free room
	attended    bool
	// vacating is the part of that which preempted jobs have yet to leave.
	vacating room
	// open is set if it takes jobs, and dormant if it would once awake.
	open, dormant bool
	memPerCore    int64
	tenants       []tenant
	// booking is that of the first job that waits for this host, and booked the room of all that do.
	booking *booking
	booked  []tenant
	// awaited is a job that will want this host once people have left others.
	awaited      *Entry
	reservations []*model.Reservation
	// band counts the steps of speed below the fastest host. near numbers its switch and its room.
	band  int
	near  [2]int
	facts *needs.Facts
}

// A tenant is a part that has room on a desk, or is to have it, until some time from now.
type tenant struct {
	*Entry
	part  int
	room  room
	until time.Duration
}

// A lab is every host, in order of name.
type lab struct {
	desks      []*desk
	byName     map[string]*desk
	anyDormant bool
}

func labOf(hosts []model.Host) lab {
	l := lab{byName: make(map[string]*desk, len(hosts))}
	desks := make([]desk, len(hosts))
	for i := range hosts {
		host, d := &hosts[i], &desks[i]
		*d = desk{Host: host, open: host.TakesJobs(), dormant: host.State == model.HostAsleep || host.Waking && !host.TakesJobs()}
		d.whole, d.attended = room{host.Offer.Cores, host.Offer.MemBytes, host.ImageRoomBytes}, host.LoggedIn
		d.free, d.memPerCore = d.whole, host.Offer.MemBytes/int64(max(host.Offer.Cores, 1))
		l.desks, l.byName[host.Name] = append(l.desks, d), d
	}
	slices.SortFunc(l.desks, func(a, b *desk) int { return cmp.Compare(a.Name, b.Name) })
	for i, d := range l.desks {
		d.index, l.anyDormant = i, l.anyDormant || d.dormant
	}
	return l
}

// book takes the room that a job has, or has been promised.
func (l lab) book(e *Entry) {
	for i := range e.Parts {
		part := &e.Parts[i]
		// A job that stops for a checkpoint keeps its hosts.
		if d := l.find(part.Location().Name); d != nil && (part.Placed() || e.Checkpointing) {
			d.lodge(e, i)
		}
		if part.Live() && part.Move != nil && part.Move.Granted {
			if d := l.find(part.Move.To); d != nil {
				d.lodge(e, i)
			}
		}
		if e.edited() {
			l.bookCopies(e.Images(i))
		}
	}
}

func (l lab) bookCopies(images []model.Image) {
	for _, image := range images {
		for _, holder := range image.Holders {
			if d := l.find(holder.Name); d != nil && !holder.Ready && !holder.Failed {
				d.free.disk -= image.DiskBytes()
			}
		}
	}
}

func (l lab) find(name string) *desk { return l.byName[name] }

func (l lab) isDown(name string) bool {
	d := l.find(name)
	return d == nil || d.Away()
}

// keepsParts reports whether the parts on a host may stay there.
func (l lab) keepsParts(name string) bool {
	d := l.find(name)
	return d != nil && !d.Away() && d.State != model.HostInUse && !d.Evicting
}

func (d *desk) lodge(e *Entry, part int) {
	taken := d.roomFor(&e.Request, &e.Parts[part])
	d.free, d.tenants = d.free.less(taken), append(d.tenants, tenant{e, part, taken, e.Left})
}

// roomFor is what a part counts for. Its memory is what it asked for or uses, and until that is known, its cores' share.
func (d *desk) roomFor(r *model.Request, part *model.Part) room {
	size, cores := knownSize(r, part), part.Ranks*r.Threads
	disk := size
	if part.Image != nil {
		disk += part.Image.Extra
	}
	return room{cores, cmp.Or(size, d.memPerCore*int64(cores)), max(disk, leastImageBytes)}
}

func knownSize(r *model.Request, part *model.Part) int64 {
	used := part.PeakBytes
	if part.Image != nil {
		used = min(part.Image.Bytes, cmp.Or(used, part.Image.Bytes))
	}
	return max(used, r.MemPerRank*int64(part.Ranks))
}

// lacks names what there is too little of for a part, in some room on the desk, if anything.
func (d *desk) lacks(there room, r *model.Request, part *model.Part) string {
	if part.Image != nil && part.Host.Name == d.Name && r.CheckpointEvery == 0 {
		there.disk += part.Image.Bytes + part.Image.Extra // it is deleted before the next one is written
	} else if part.Heir == d.Name {
		there.disk += knownSize(r, part) // it had the room, and is filling that with the image
	}
	switch left := there.less(d.roomFor(r, part)); {
	case left.cores < 0:
		return "cores"
	case left.mem < 0:
		return "memory"
	case left.disk < 0:
		return "disk space"
	}
	return ""
}

// holds is the most ranks of a job that has yet to start for which lacks finds nothing.
func (d *desk) holds(there room, r *model.Request) int {
	if there.cores < r.Threads || there.disk < leastImageBytes {
		return 0
	}
	ranks := min(there.cores/r.Threads, cmp.Or(r.PerHost, r.Ranks))
	perRank, space := r.MemPerRank, min(there.mem, there.disk)
	if perRank == 0 {
		perRank, space = d.memPerCore*int64(r.Threads), there.mem
	}
	if perRank > 0 && space < perRank*int64(ranks) {
		return int(max(space/perRank, 0))
	}
	return ranks
}

// idleCores counts those that no part has, on hosts that take jobs or could be woken.
func (l lab) idleCores() (cores int) {
	for _, d := range l.desks {
		if d.open || d.dormant {
			cores += max(d.free.cores, 0)
		}
	}
	return cores
}
