//go:build system

package scale

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/host/facts"
	"lull/lab"
	"lull/model"
)

const (
	head       = "head"
	deskCores  = 4
	partsOfJob = 2
	// bootTime spreads the agents' starts, and so their heartbeats and watches.
	bootTime = 7 * time.Second
	// An agent's watches and calls hold this many connections, and the planner's so many more.
	agentConnections, plannerConnections = 16, 1000
	patience                             = time.Minute
	loginReason                          = "student is active on seat0; free after 15m without input"
)

// A campus is a Consul server, the agent of that server, which plans, and the agents of desks.
type campus struct {
	testing.TB
	dir    string
	meter  meter
	moves  moves
	agents map[string]*agent
	tasks  sync.WaitGroup
	// observer is the benchmark's own view, and is not metered.
	observer *catalog.Admin
	// seated are the desks in use, in order of arrival.
	seated []*agent
}

// openCampus has people at a tenth of the desks, and jobs on eight tenths.
func openCampus(t testing.TB, desks int) *campus {
	connections := agentConnections*desks + plannerConnections
	allowFiles(t, connections)
	consul := consultest.StartFor(t, connections)
	c := &campus{TB: t, dir: t.TempDir(), agents: map[string]*agent{}, moves: moves{byJob: map[model.JobID]*move{}}}
	var err error
	c.observer, err = catalog.OpenAdmin(catalog.Config{Socket: consul.Socket, Node: "observer"})
	c.must(err)
	booting := c.enrol(consul.Socket, desks)

	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(func() {
		// With Consul gone first, no one stands for election or says goodbye.
		stop()
		consul.Stop()
		c.tasks.Wait()
	})
	booting[0].start(ctx)
	c.eventually("the server to plan", c.checkPlanner)
	for i, desk := range booting[1:] {
		if i%10 == 0 {
			desk.taken, c.seated = loginReason, append(c.seated, desk)
		}
		desk.start(ctx)
		time.Sleep(bootTime / time.Duration(desks))
	}
	c.eventually("every host to be up", c.checkHosts)
	for range desks * 8 / 10 / partsOfJob {
		_, err := c.observer.CreateJob(ctx, newJob, model.Launch{Script: []byte("#!/bin/sh\nmpirun ./ocean\n")})
		c.must(err)
	}
	c.eventually("every job to run", c.checkJobs)
	return c
}

// allowFiles also lets Consul inherit the limit, which Go otherwise lowers again for a child.
func allowFiles(t testing.TB, count int) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	if limit.Max = max(limit.Max, uint64(count)); err == nil {
		limit.Cur = limit.Max
		err = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
	}
	if err != nil {
		t.Fatalf("cannot allow %d open files: %v; raise the hard limit", count, err)
	}
}

// enrol makes the roster and the agents, of which the server's is first. All have this machine's facts.
func (c *campus) enrol(socket string, desks int) (agents []*agent) {
	hardware, err := facts.Read()
	c.must(err)
	var members []catalog.Enrolment
	for address := netip.MustParseAddr("10.77.0.1"); len(agents) <= desks; address = address.Next() {
		host := model.Host{Name: head, Address: address, Facts: hardware, CRIU: 40201, Version: "0.1.0", ImageRoomBytes: 100 << 30, IdleSince: time.Now()}
		if len(agents) > 0 {
			host.Name, host.Offer = fmt.Sprint("desk", len(agents)), model.Room{Cores: deskCores, MemBytes: 14 << 30}
		}
		cat, err := catalog.Open(catalog.Config{Socket: socket, Node: host.Name, Through: c.meter.through(host.Name)})
		c.must(err)
		c.agents[host.Name] = &agent{
			campus: c, catalog: cat, record: host, records: make(chan model.Host),
			jobs: map[model.JobID]*jobLoop{}, working: map[model.JobID]bool{},
		}
		agents = append(agents, c.agents[host.Name])
		members = append(members, catalog.Enrolment{Name: host.Name, Key: fmt.Sprintf("%032x", len(agents)), Address: address, Server: host.Name == head})
	}
	_, err = c.observer.UpdateRoster(c.Context(), func(roster *catalog.Roster) error {
		roster.Members = members
		return nil
	})
	c.must(err)
	return agents
}

func newJob(id model.JobID) model.Job {
	user := fmt.Sprint("user", id%20)
	job := model.Job{
		ID: id, Name: "ocean", Owner: model.Owner{Name: user, UID: 1000 + uint32(id%20), Home: "/home/" + user}, Submitted: time.Now(),
		Request: model.Request{Ranks: partsOfJob * deskCores, Threads: 1, Hosts: partsOfJob},
		WorkDir: model.Directory{Path: "/home/" + user}, Output: fmt.Sprintf("/home/%s/lull-%d.out", user, id),
	}
	job.Note(job.Submitted, "submitted by %s on %s", user, head)
	return job
}

func (c *campus) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// note fails the run for an agent's error, unless that agent is stopping.
func (c *campus) note(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		c.Error(err)
	}
}

func (c *campus) eventually(what string, check func(context.Context) error) {
	c.Helper()
	if err := lab.Poll(c.Context(), patience, check); err != nil {
		c.Fatalf("waiting for %s: %v", what, err)
	}
}

func (c *campus) checkPlanner(ctx context.Context) error {
	planner, err := c.observer.Planner(ctx)
	if err == nil && planner != head {
		err = fmt.Errorf("the planner is %q", planner)
	}
	return err
}

// checkHosts wants the catalog to show each host as its agent does.
func (c *campus) checkHosts(ctx context.Context) error {
	hosts, err := c.observer.Hosts(ctx)
	for _, host := range hosts {
		a := c.agents[host.Name]
		a.mu.Lock()
		if host.State != a.record.State {
			err = fmt.Errorf("%s is %s, and is shown as %s", host.Name, a.record.State, host.State)
		}
		a.mu.Unlock()
	}
	if err == nil && len(hosts) != len(c.agents) {
		err = fmt.Errorf("%d of %d hosts are listed", len(hosts), len(c.agents))
	}
	return err
}

// checkJobs wants each job to run on desks of its own that no one uses, and to have moved just if it was evicted.
func (c *campus) checkJobs(ctx context.Context) error {
	jobs, err := c.observer.Jobs(ctx)
	used := map[string]bool{}
	for _, job := range jobs {
		if !job.AllRunning() || job.Moves != c.moves.count(job.ID) {
			return fmt.Errorf("job %d is %s after %d moves: %s", job.ID, job.State(), job.Moves, job.Waiting)
		}
		for _, part := range job.Parts {
			if used[part.Host.Name] || slices.Contains(c.seated, c.agents[part.Host.Name]) {
				return fmt.Errorf("job %d runs on %s, which is not free for it", job.ID, part.Host.Name)
			}
			used[part.Host.Name] = true
		}
	}
	return err
}

// logIn seats a person at a desk that runs half of the job.
func (c *campus) logIn(id model.JobID) {
	job, err := c.observer.Job(c.Context(), id)
	c.must(err)
	desk := c.agents[job.Parts[id%partsOfJob].Host.Name]
	c.seated = append(c.seated, desk)
	c.moves.begin(id)
	desk.setTaken(c.Context(), loginReason)
}

func (c *campus) logOut() {
	c.seated[0].setTaken(c.Context(), "")
	c.seated = c.seated[1:]
}
