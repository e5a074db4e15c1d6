package schedule_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
	"lull/model/needs"
	"lull/schedule"
)

var departments = flag.Int("departments", 40, "how many departments the property test runs")

// A department is a room of unlike hosts whose users never stop submitting.
type department struct {
	*room
	random *rand.Rand
	// stubborn is what half of the jobs ask of an eviction.
	stubborn model.EvictionKind
	// work is how long each job has to run.
	work map[model.JobID]time.Duration
	// farming is set where some of the jobs are farms.
	farming bool
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func newDepartment(t *testing.T, seed int) *department {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	d := &department{room: newRoom(t), random: random, work: map[model.JobID]time.Duration{}, farming: seed%3 == 2}
	for number := range 2 + random.IntN(5) {
		host := desk(number+1, pick(random, 1, 2, 4))
		host.Offer.MemBytes, host.Facts.Speed = pick[int64](random, 4, 8)*gib, pick(random, 50, 90, 100)
		host.Labels = map[string]string{"room": pick(random, "a", "b"), "switch": pick(random, "", "x", "y")}
		d.Hosts = append(d.Hosts, host)
	}
	d.stubborn = pick(random, model.EvictMigrate, model.EvictPark, model.EvictSuspend)
	sharing := d.sharing()
	sharing.Policy, sharing.HalfLife = pick(random, schedule.PolicyNames()...), pick(random, time.Hour, 7*24*time.Hour)
	sharing.PreemptAfter = pick(random, 0, preemptAfter, preemptAfter)
	sharing.Shares, sharing.MaxCores = map[string]int{"ann": pick(random, 1, 3)}, map[string]int{"bob": pick(random, 3, 100)}
	if random.IntN(3) == 0 {
		d.Reservations = []model.Reservation{{Name: "class", Count: 1, Start: noon, Length: time.Hour, Every: model.Calendar{Text: "5h"}}}
	}
	return d
}

// arrival submits a job that could run. Most are narrow, as are those that starve wide ones elsewhere.
func (d *department) arrival() {
	random, inA := d.random, `labels.room == "a"`
	request := model.Request{
		Ranks: pick(random, 1, 1, 1, 1, 2, 3, 5, 8), Threads: pick(random, 1, 1, 1, 2), MemPerRank: pick[int64](random, 1, 1, 3) * gib,
		Needs: pick(random, "", "", "", inA), Prefers: pick(random, "", inA), Same: pick(random, "", "", "labels.room"),
	}
	switch random.IntN(8) {
	case 0:
		request.Hosts = min(request.Ranks, 2)
	case 1:
		request.PerHost = 1
	case 2:
		request.Ranks, request.Hosts, request.Groups = 3, 2, []model.Group{{Hosts: 1, PerHost: 2}, {Hosts: 1, PerHost: 1, Needs: inA}}
	}
	owner, work := pick(random, "ann", "bob", "cat"), pick(random, 10*time.Minute, 30*time.Minute, 2*time.Hour)
	request.TimeLimit = pick(random, 0, work, 3*work)
	if limit := d.sharing().MaxCores[owner]; schedule.CouldEverFit(request, d.Hosts) && (limit == 0 || request.Cores() <= limit) {
		job := d.submitAs(owner, request)
		d.work[job.ID], job.Request.OnEvict.Kind = work, pick(random, model.EvictMigrate, d.stubborn)
		if host := pick(random, d.Hosts...); random.IntN(8) == 0 && schedule.CouldEverFit(request, []model.Host{host}) {
			job.OnlyHost = host.Name
		}
	}
}

// step is ten minutes. People come by day, and every night is free.
func (d *department) step() {
	const length = 10 * time.Minute
	for i := range d.Hosts {
		if hour := d.now.Hour(); hour < 8 || hour > 16 {
			d.set(model.HostFree, i+1)
		} else if d.random.IntN(6) == 0 {
			d.set(pick(d.random, model.HostFree, model.HostInUse), i+1)
		}
	}
	for range 8 - min(len(slices.DeleteFunc(d.snapshot().Jobs, func(job model.Job) bool { return job.AllRunning() || job.IsWorker() })), 8) {
		d.arrival()
	}
	if d.farming {
		d.sowFarms()
	}
	// However many wide jobs wait, there are always narrow ones to take each core that comes free.
	known := len(d.Jobs)
	d.topUp("dan", 3, model.Request{Ranks: 1, MemPerRank: gib, OnEvict: model.Eviction{Kind: d.stubborn}})
	for _, job := range d.Jobs[known:] {
		d.work[job.ID] = pick(d.random, 20*time.Minute, 50*time.Minute, 110*time.Minute)
	}
	for rounds := 0; ; rounds++ {
		decision := schedule.Plan(d.snapshot(), d.now)
		d.apply(decision)
		d.check(decision)
		if !d.obey() && len(decision.Changes) == 0 && !d.endShortTasks() {
			break
		} else if rounds > 60 {
			d.Fatalf("at %s the lab never comes to rest: %+v", d.now, decision.Changes)
		}
	}
	for _, job := range d.snapshot().Jobs {
		if slices.ContainsFunc(job.Parts, func(part model.Part) bool { return part.Live() && d.isReserved(part.Host.Name) }) {
			d.Fatalf("at %s job %d is still on a reserved host", d.now, job.ID)
		}
	}
	d.pass(length)
	for i := range d.Jobs {
		if job := &d.Jobs[i]; job.AllRunning() && job.IsWorker() {
			d.labour(job, length)
		} else if job.AllRunning() && job.RunTime(d.now) >= d.work[job.ID] {
			lifecycle.End(job, lifecycle.Exit(0), d.now)
		}
	}
	d.obey()
}

// sowFarms keeps two farms going. Those with odd ids have tasks of half an hour, and the others of no length.
func (d *department) sowFarms() {
	for range 2 - len(slices.DeleteFunc(d.snapshot().Jobs, func(job model.Job) bool { return job.Farm() == nil })) {
		farm := d.job(d.submitFarm(pick(d.random, "ann", "bob", "eve"), pick(d.random, 2, 100)))
		farm.Request.MemPerRank, farm.Request.OnEvict.Kind = gib, pick(d.random, model.EvictMigrate, d.stubborn)
		farm.Farm().Progress.Avoid, d.work[farm.ID] = pick(d.random, nil, nil, []string{"desk1"}), pick(d.random, time.Hour, 12*time.Hour)
	}
}

// endShortTasks stops the workers that retire at once. If farms took turns, the lab would never come to rest.
func (d *department) endShortTasks() (ended bool) {
	for _, job := range d.Jobs {
		if job.Retiring != "" && job.AllRunning() && job.Origin()%2 == 0 {
			d.exit(int(job.ID), 0)
			ended = true
		}
	}
	return ended
}

// labour is a worker's step, and its writer's.
func (d *department) labour(worker *model.Job, length time.Duration) {
	if d.work[worker.Origin()] -= length; d.work[worker.Origin()] <= 0 {
		lifecycle.End(d.job(int(worker.Origin())), lifecycle.Exit(0), d.now)
	} else if worker.Retiring != "" && worker.RunTime(d.now)%(3*length) == 0 {
		d.exit(int(worker.ID), 0)
	}
}

// check works out afresh what each host holds, and looks at each new offer.
func (d *department) check(decision schedule.Decision) {
	used, cores := map[string]model.Room{}, map[string]int{}
	for i := range d.Jobs {
		job := &d.Jobs[i]
		for _, part := range job.Parts {
			if name, takes := part.Location().Name, job.Request.RoomFor(part.Ranks); part.Placed() {
				used[name] = model.Room{Cores: used[name].Cores + takes.Cores, MemBytes: used[name].MemBytes + takes.MemBytes}
			}
		}
		if job.AllRunning() && !job.Displaced {
			cores[job.Owner.Name] += job.Request.Cores()
		}
	}
	for _, host := range d.Hosts {
		if has := used[host.Name]; has.Cores > host.Offer.Cores || has.MemBytes > host.Offer.MemBytes {
			d.Fatalf("at %s %s has %+v, and offers %+v", d.now, host.Name, has, host.Offer)
		}
	}
	if limit := d.sharing().MaxCores["bob"]; cores["bob"] > limit {
		d.Fatalf("at %s bob has %d cores, and may have %d", d.now, cores["bob"], limit)
	}
	for _, change := range decision.Changes {
		if broken := d.broken(change); broken != "" {
			d.Fatalf("at %s job %d breaks %s: %+v", d.now, change.After.ID, broken, change.After)
		}
	}
}

func (d *department) isReserved(host string) bool {
	return len(d.Reservations) > 0 && slices.Contains(d.Reservations[0].Held, host)
}

func (d *department) broken(change schedule.Change) string {
	job := change.After
	meets := func(host model.Host, expression string) bool {
		wanted, err := needs.Parse(expression)
		return err == nil && wanted.MetBy(host)
	}
	r, ranks, hosts, rooms, offers := job.Request, 0, map[string]bool{}, map[string]bool{}, 0
	for i, part := range job.Parts {
		if ranks += part.Ranks; !part.Placed() {
			continue
		}
		host := d.host(part.Location().Name)
		hosts[host.Name], rooms[host.Labels["room"]] = true, true
		if i < len(change.Before.Parts) && change.Before.Parts[i].Offer == part.Offer {
			continue
		}
		switch offers++; {
		case !host.TakesJobs() || d.isReserved(host.Name) || job.OnlyHost != "" && job.OnlyHost != host.Name:
			return "into " + host.Name
		case job.IsWorker() && job.Started.IsZero() && slices.Contains(d.progress(int(job.Origin())).Avoid, host.Name):
			return "into a host to avoid"
		case !meets(host, r.Needs):
			return "its needs"
		case r.PerHost > 0 && part.Ranks > r.PerHost:
			return "its ranks per host"
		case len(r.Groups) > 0 && (part.Ranks != r.Groups[i].PerHost || !meets(host, r.Groups[i].Needs)):
			return "its groups"
		}
	}
	switch {
	case job.Displaced && !r.OnEvict.Saves():
		return "--on-evict"
	case offers == 0:
	case ranks != r.Ranks || len(hosts) != len(job.Parts) || r.Hosts > 0 && len(hosts) != r.Hosts:
		return "its size"
	case r.Same != "" && len(rooms) > 1:
		return "--same"
	}
	return ""
}

func TestNoPlanOvercommitsAHostBreaksARequirementOrStarvesAJob(t *testing.T) {
	// Some 16 jobs of up to 2 hours are in the lab at a time, and a wide one may run only at night.
	const firstDay, longestWait = 24 * time.Hour, 4 * 24 * time.Hour
	preempted, overtook, retired := 0, 0, 0
	for seed := range *departments {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := newDepartment(t, seed)
			isOld := func(job model.Job) bool { return !job.Over() && job.Submitted.Sub(noon) < firstDay/2 }
			for d.step(); d.now.Sub(noon) < firstDay || slices.ContainsFunc(d.Jobs, isOld); d.step() {
				if d.now.Sub(noon) > longestWait {
					t.Fatalf("this job starves: %+v", d.Jobs[slices.IndexFunc(d.Jobs, isOld)])
				}
			}
			for _, job := range d.Jobs {
				if job.IsWorker() && job.State() == model.JobDone {
					retired++
				}
				overtook += min(len(job.Overtook), 1)
				if slices.ContainsFunc(job.History, func(e model.Event) bool { return strings.HasPrefix(e.Text, "preempted") }) {
					preempted++
				}
			}
		})
	}
	if t.Logf("%d jobs were preempted, %d overtook one, and %d workers retired", preempted, overtook, retired); min(preempted, overtook, retired) == 0 {
		t.Error("the departments are too idle to show anything")
	}
}
