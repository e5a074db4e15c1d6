package schedule_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

const (
	gib       = 1 << 30
	parkAfter = 30 * time.Second
	shortStay = 2 * time.Minute
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func desk(number, cores int) model.Host {
	return model.Host{
		Name: fmt.Sprint("desk", number), Address: netip.AddrFrom4([4]byte{10, 0, 0, byte(number)}), State: model.HostFree,
		Offer: model.Room{Cores: cores, MemBytes: 8 * gib}, ImageRoomBytes: 100 * gib,
	}
}

func queued(id int, request model.Request) model.Job {
	request.Threads = max(request.Threads, 1)
	return model.Job{ID: model.JobID(id), Revision: 1, Request: request, Submitted: noon}
}

// A room is a snapshot whose hosts do at once what a test tells them to.
type room struct {
	*testing.T
	schedule.Snapshot
	now       time.Time
	stopwatch schedule.Stopwatch
	decision  schedule.Decision
}

func newRoom(t *testing.T, cores ...int) *room {
	r := &room{T: t, Snapshot: schedule.Snapshot{ParkAfter: parkAfter, ShortStay: shortStay, Lease: lease}, now: noon}
	for i, n := range cores {
		r.Hosts = append(r.Hosts, desk(i+1, n))
	}
	return r
}

func (r *room) desk(number int) *model.Host { return &r.Hosts[number-1] }

func (r *room) set(state model.HostState, desks ...int) {
	for _, number := range desks {
		r.desk(number).State, r.desk(number).Since = state, r.now
	}
}

func (r *room) job(id int) *model.Job { return &r.Jobs[id-1] }

func (r *room) submit(request model.Request) { r.submitAs("ann", request) }

func (r *room) submitAs(owner string, request model.Request) *model.Job {
	job := queued(len(r.Jobs)+1, request)
	job.Owner.Name, job.Submitted = owner, r.now
	r.Jobs = append(r.Jobs, job)
	return r.job(len(r.Jobs))
}

// sharing gives the lab's settings, to change.
func (r *room) sharing() *model.Sharing {
	if r.Hosts[0].Sharing == nil {
		r.Hosts[0].Sharing = new(model.DefaultSharing())
	}
	return r.Hosts[0].Sharing
}

// obey has the hosts do all that the records ask, and reports whether there was anything.
func (r *room) obey() (busy bool) {
	for i := range r.Jobs {
		job := &r.Jobs[i]
		for index, part := range job.Parts {
			leaves := part.Live() && (part.Ousted != "" || job.Parking || !r.host(part.Host.Name).TakesJobs())
			switch {
			case part.Live() && job.Outcome != nil:
				r.report(i+1, index, lifecycle.Report{State: model.PartEnded, Outcome: job.Outcome})
			case leaves:
				r.save(i+1, index)
			case part.Target.Name != "":
				r.arrive(i + 1)
			default:
				continue
			}
			busy = true
		}
	}
	return busy
}

// settle plans, and has the hosts obey, until nothing is left to do for now.
func (r *room) settle() {
	r.Helper()
	for range 20 {
		if r.plan(); !r.obey() {
			return
		}
	}
	r.Fatal("the lab never comes to rest")
}

func (r *room) host(name string) model.Host {
	return r.Hosts[slices.IndexFunc(r.Hosts, func(h model.Host) bool { return h.Name == name })]
}

// running lists the jobs that run, as in "1 3".
func (r *room) running(want string) {
	r.Helper()
	var ids []string
	for _, job := range r.Jobs {
		if job.AllRunning() {
			ids = append(ids, fmt.Sprint(job.ID))
		}
	}
	if got := strings.Join(ids, " "); got != want {
		r.Fatalf("the jobs that run are %q, not %q", got, want)
	}
}

// run submits a job, and has it start.
func (r *room) run(request model.Request) {
	r.Helper()
	r.submit(request)
	r.plan()
	r.arrive(len(r.Jobs))
}

// plan applies a plan, and gives its number of changes. Every plan must leave its snapshot alone,
// and leave nothing for a second one to do but to bring a reason up to date, or follow a series.
func (r *room) plan() int {
	r.Helper()
	given := r.snapshot()
	decision := schedule.Plan(given, r.now)
	if !reflect.DeepEqual(given, r.snapshot()) {
		r.Fatal("the plan changed its snapshot")
	}
	r.apply(decision)
	again := schedule.Plan(r.snapshot(), r.now)
	for _, more := range again.Changes {
		if more.Before.Waiting = more.After.Waiting; !reflect.DeepEqual(more.Before, more.After) && r.Jobs[0].Series == nil {
			r.Fatalf("a second plan changes\n%+v\nto\n%+v", more.Before, more.After)
		}
	}
	r.apply(again)
	return len(decision.Changes) + len(again.Changes)
}

func (r *room) snapshot() schedule.Snapshot {
	s := r.Snapshot
	s.Jobs, s.Ended = nil, map[model.JobID]model.Job{}
	for _, job := range r.Jobs {
		if !job.Over() {
			s.Jobs = append(s.Jobs, job.Clone())
		}
	}
	for _, id := range schedule.Awaited(s.Jobs) {
		s.Ended[id] = r.Jobs[id-1]
	}
	s.SilentFor = r.stopwatch.Read(s.Jobs, r.now.Sub(noon))
	return s
}

func (r *room) apply(decision schedule.Decision) {
	r.decision = decision
	for _, change := range decision.Changes {
		if change.Tasks > 0 {
			r.Jobs = append(r.Jobs, change.After.MakeTasks(change.Tasks, model.JobID(len(r.Jobs)+1), r.now)...)
		}
		r.Jobs[change.After.ID-1] = change.After
	}
	for _, changed := range slices.Concat(decision.Reservations, decision.Spent) {
		r.Reservations = slices.DeleteFunc(r.Reservations, func(old model.Reservation) bool { return old.Name == changed.Name })
	}
	r.Reservations = append(r.Reservations, decision.Reservations...)
}

func (r *room) wait(length time.Duration) {
	r.Helper()
	r.pass(length)
	r.plan()
}

func (r *room) report(id, index int, report lifecycle.Report) {
	part := r.job(id).Parts[index]
	report.Host, report.Part, report.Epoch = part.Location().Name, index, part.Offer
	report.Departures += part.Departures
	lifecycle.Apply(r.job(id), report, r.now)
}

func (r *room) arrive(id int) {
	for i, part := range r.job(id).Parts {
		if part.Target.Name != "" {
			r.report(id, i, lifecycle.Report{State: model.PartArriving})
			r.report(id, i, lifecycle.Report{State: model.PartRunning})
		}
	}
}

// save turns a part into an image. It is an eviction if its host is in use.
func (r *room) save(id, index int) {
	host := r.host(r.job(id).Parts[index].Host.Name)
	r.report(id, index, lifecycle.Report{
		State: model.PartWaiting, Departures: 1, Evicted: !host.TakesJobs(), Reason: r.job(id).Parts[index].Ousted,
		Image: &model.Image{Hash: "abc", Bytes: gib, CPU: host.Facts.CPU, CRIU: host.CRIU},
	})
}

func (r *room) evict(id, index, desk int) {
	r.Helper()
	r.set(model.HostInUse, desk)
	r.save(id, index)
	r.plan()
}

func (r *room) refuse(id, index int, reason string, unfit bool) {
	r.Helper()
	refusal := &model.Refusal{Host: r.job(id).Parts[index].Target.Name, Reason: reason, Unfit: unfit}
	r.report(id, index, lifecycle.Report{State: model.PartEnded, Refusal: refusal})
	r.plan()
}

func (r *room) finish(id int) {
	r.Helper()
	for i := range r.job(id).Parts {
		r.report(id, i, lifecycle.Report{State: model.PartEnded, Outcome: new(lifecycle.Exit(0))})
	}
	r.plan()
}

func (r *room) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// placed checks where a job's parts are or are going, written as "desk1:2 -:2" for hosts and ranks.
func (r *room) placed(id int, want string) {
	r.Helper()
	var got []string
	for _, part := range r.job(id).Parts {
		host := "-"
		if part.Placed() {
			host = part.Location().Name
		}
		got = append(got, fmt.Sprint(host, ":", part.Ranks))
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("job %d is on %q, not %q: %s", id, strings.Join(got, " "), want, r.job(id).Reason())
	}
}

func (r *room) is(id int, state model.JobState, reason string) {
	r.Helper()
	if job := r.job(id); job.State() != state || !strings.Contains(job.Reason(), reason) {
		r.Fatalf("job %d is %s (%s), not %s (%s)", id, job.State(), job.Reason(), state, reason)
	}
}

func (r *room) parking(id int, want bool) {
	r.Helper()
	if r.job(id).Parking != want {
		r.Fatalf("job %d: parking is %t", id, !want)
	}
}

// pass lets time go by with no plan.
func (r *room) pass(length time.Duration) {
	sharing, _ := model.SharingOf(r.Hosts)
	r.now, r.Usage = r.now.Add(length), schedule.Charge(r.Usage, schedule.Plan(r.snapshot(), r.now).Drawing, length, sharing.HalfLife, r.now)
}

// calm is settle for where one plan leads to another.
func (r *room) calm() {
	r.Helper()
	for range 20 {
		if r.apply(schedule.Plan(r.snapshot(), r.now)); !r.obey() && len(r.decision.Changes) == 0 {
			return
		}
	}
	r.Fatal("the lab never comes to rest")
}
