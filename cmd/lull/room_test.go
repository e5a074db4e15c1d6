//go:build system

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"lull/agent/planner"
	"lull/agent/server"
	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
	"lull/model/lifecycle"
	"lull/schedule"
)

// A room is a real server on desk1 and a real Consul, with root's shell. The test plays the
// planner and the hosts' runners, through the lifecycle that they use.
type room struct {
	shell
	consul    *consultest.Server
	catalog   *catalog.Catalog
	config    server.Config
	stopAgent func()
	stopHost  map[string]func()
}

// Debian has these accounts on every machine.
const (
	daemonID = 1
	nobodyID = 65534
)

func newRoom(t *testing.T) *room {
	t.Helper()
	r := &room{shell: newShell(t), consul: consultest.Start(t), stopHost: map[string]func(){}}
	r.catalog = r.consul.Catalog("desk1")
	r.config = server.Config{Host: "desk1", Catalog: r.catalog, SharedDirs: []string{filepath.Join(r.dir, "../shared")}, Locate: locateByName}
	r.config.Explain = func(ctx context.Context, id model.JobID) (model.Explanation, error) {
		return planner.Explain(ctx, r.catalog, schedule.Snapshot{}, id)
	}
	r.stopAgent = r.serve(r.config)
	for name, cores := range map[string]int{"desk1": 2, "desk2": 2, "desk3": 2, "head": 0} {
		r.stopHost[name] = r.background(func(ctx context.Context) { r.playHost(ctx, name, cores) })
	}
	r.eventually("the hosts are up", func() bool {
		hosts, _ := r.catalog.Hosts(t.Context())
		return len(hosts) == len(r.stopHost)
	})
	return r
}

func locateByName(_ context.Context, _ model.Owner, path string, others []model.Host) (model.Directory, bool, error) {
	if slices.ContainsFunc(others, func(host model.Host) bool { return host.Name == "desk1" || host.State == model.HostDown }) {
		return model.Directory{}, false, errors.New("asked a host that cannot tell")
	}
	return model.Directory{Path: path}, filepath.Base(path) != "local", nil
}

func (r *room) playHost(ctx context.Context, name string, cores int) {
	var announcing sync.WaitGroup
	defer announcing.Wait()
	cat, updates := r.consul.Catalog(name), make(chan model.Host)
	announcing.Go(func() { cat.Announce(ctx, updates) })
	cat.WatchDrain(ctx, func(reason string) {
		host := model.Host{
			Name: name, State: model.HostFree, Reason: reason,
			Facts: model.Facts{Cores: 8, MemBytes: 16 << 30}, Offer: model.Room{Cores: cores, MemBytes: int64(cores) << 30},
		}
		if reason != "" {
			host.State = model.HostDrained
		}
		select {
		case updates <- host:
		case <-ctx.Done():
		}
	})
}

// plan runs the real planner. It places nothing, as the hosts have no room for images.
func (r *room) plan() {
	r.background(func(ctx context.Context) {
		planner.Run(ctx, r.catalog, schedule.Snapshot{ParkAfter: time.Hour}, func(context.Context, <-chan planner.Demand) {})
	})
}

func (r *room) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

func (r *room) as(id uint32, groups ...uint32) shell {
	sh := r.shell
	sh.user = &syscall.Credential{Uid: id, Gid: id, Groups: groups}
	return sh
}

func (r *room) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(testPatience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *room) awaitText(in *transcript, text string) {
	r.t.Helper()
	r.eventually("lull writes "+strconv.Quote(text), func() bool { return strings.Contains(in.String(), text) })
}

func (r *room) awaitJob(id model.JobID, holds func(model.Job) bool) (job model.Job) {
	r.t.Helper()
	r.eventually("the job's record is ready", func() bool {
		var err error
		job, err = r.catalog.Job(r.t.Context(), id)
		return err == nil && holds(job)
	})
	return job
}

func (r *room) job(id model.JobID) model.Job {
	r.t.Helper()
	return r.awaitJob(id, func(model.Job) bool { return true })
}

func (r *room) change(id model.JobID, change func(*model.Job)) {
	r.t.Helper()
	r.job(id)
	_, err := r.catalog.UpdateJob(r.t.Context(), id, func(job *model.Job) error {
		change(job)
		return nil
	})
	must(r.t, err)
}

func (r *room) startOn(id model.JobID, hosts ...string) {
	r.t.Helper()
	r.change(id, func(job *model.Job) {
		job.Parts = slices.Repeat([]model.Part{{Ranks: job.Request.Ranks / len(hosts), State: model.PartWaiting}}, len(hosts))
		for i, host := range hosts {
			arrive(job, i, host)
		}
	})
}

func arrive(job *model.Job, part int, host string) {
	epoch := job.Parts[part].Epoch + 1
	job.Parts[part].Target, job.Parts[part].Offer = model.Place{Name: host}, epoch
	for _, state := range []model.PartState{model.PartArriving, model.PartRunning} {
		lifecycle.Apply(job, lifecycle.Report{Host: host, Part: part, Epoch: epoch, State: state, PeakBytes: 100 << 20}, time.Now())
	}
}

// reportPart applies a report from the host that has the part.
func reportPart(job *model.Job, part int, report lifecycle.Report) {
	report.Host, report.Part, report.Epoch = job.Parts[part].Host.Name, part, job.Parts[part].Epoch
	report.Departures = job.Parts[part].Departures + 1
	lifecycle.Apply(job, report, time.Now())
}

func save(job *model.Job, part int) {
	reportPart(job, part, lifecycle.Report{State: model.PartWaiting, Image: &model.Image{Bytes: 1 << 20}})
}

func (r *room) end(id model.JobID, status int) {
	r.t.Helper()
	r.change(id, func(job *model.Job) {
		for i := range job.Parts {
			reportPart(job, i, lifecycle.Report{State: model.PartEnded, Outcome: new(lifecycle.Exit(status))})
		}
	})
}

func (r *room) appendOutput(id model.JobID, text string) {
	r.t.Helper()
	file, err := os.OpenFile(r.job(id).Output, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(r.t, err)
	_, err = file.WriteString(text)
	must(r.t, err, file.Close())
}
