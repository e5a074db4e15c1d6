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

func (r *room) submit(request model.Request) {
	r.Jobs = append(r.Jobs, queued(len(r.Jobs)+1, request))
}

// run submits a job, and has it start.
func (r *room) run(request model.Request) {
	r.Helper()
	r.submit(request)
	r.plan()
	r.arrive(len(r.Jobs))
}

// plan applies a plan, and gives its number of changes. Every plan must leave its snapshot alone,
// and leave nothing for a second one to do.
func (r *room) plan() int {
	r.Helper()
	live := func() schedule.Snapshot {
		s := r.Snapshot
		s.Jobs = nil
		for _, job := range r.Jobs {
			if !job.Over() {
				s.Jobs = append(s.Jobs, job.Clone())
			}
		}
		s.SilentFor = r.stopwatch.Read(s.Jobs, r.now.Sub(noon))
		return s
	}
	given := live()
	changes := schedule.Plan(given, r.now).Changes
	if !reflect.DeepEqual(given, live()) {
		r.Fatal("the plan changed its snapshot")
	}
	for _, change := range changes {
		r.Jobs[change.After.ID-1] = change.After
	}
	if more := schedule.Plan(live(), r.now).Changes; len(more) > 0 {
		r.Fatalf("a second plan changes\n%+v\nto\n%+v", more[0].Before, more[0].After)
	}
	return len(changes)
}

func (r *room) wait(length time.Duration) {
	r.Helper()
	r.now = r.now.Add(length)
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
	name := r.job(id).Parts[index].Host.Name
	host := r.Hosts[slices.IndexFunc(r.Hosts, func(h model.Host) bool { return h.Name == name })]
	r.report(id, index, lifecycle.Report{
		State: model.PartWaiting, Departures: 1, Evicted: !host.TakesJobs(),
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
