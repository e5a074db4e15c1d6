//go:build system

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lull/lab"
	"lull/model"
)

const (
	idleWindows = 3
	idleWindow  = 30 * time.Second
	// idleSettling lets the desk that was used become free, and the job's last records be written.
	idleSettling = 10 * time.Second
	idlePartMiB  = 200
)

// BenchmarkIdleAgent moves a job from one desk to another, and then leaves the lab alone. It
// watches the agents and Consuls of those desks, of one that has had no job, and of the server.
func BenchmarkIdleAgent(b *testing.B) {
	s := begin(b)
	desks := s.lab.Desks()
	s.restartDesksUnderHead()
	source, target := s.moveOnce()
	untouched := slices.DeleteFunc(desks, func(desk string) bool { return desk == source || desk == target })[0]
	daemons := []*idleDaemon{
		s.idleDaemon("agent, with no job since it started", untouched, "lull"),
		s.idleDaemon("agent, after a part left", source, "lull"),
		s.idleDaemon("agent, after a part came and ended", target, "lull"),
		s.idleDaemon("Consul client", untouched, "lull-consul"),
		s.idleDaemon("agent on the server, which plans", lab.Head, "lull"),
		s.idleDaemon("Consul server", lab.Head, "lull-consul"),
	}
	time.Sleep(idleSettling)

	var entries, records []int
	var changed []string
	for before := s.consulWrites(); len(entries) < idleWindows; {
		for _, d := range daemons {
			d.beginWindow()
		}
		time.Sleep(idleWindow)
		for _, d := range daemons {
			d.endWindow()
		}
		after := s.consulWrites()
		news := after.since(before)
		entries, records, changed = append(entries, after.raftIndex-before.raftIndex), append(records, len(news)), append(changed, news...)
		before = after
	}
	s.equal("the planner", s.lockHolder(), lab.Head)
	s.must(s.lab.WaitFree(s.ctx))

	fmt.Printf("\n%d idle windows of %-17s resident  proportional  anonymous   of a core  (busiest)  wake-ups\n", idleWindows, idleWindow)
	for _, d := range daemons {
		fmt.Printf("%-36s %5.1f MB %10.1f MB %7.1f MB %10.3f%% %9.3f%% %7.1f/s\n", d.name,
			lab.Median(d.resident), lab.Median(d.proportional), lab.Median(d.anonymous), lab.Median(d.percent), slices.Max(d.percent), lab.Median(d.wakeUps))
	}
	fmt.Println("aim for a desk's agent: 25 MB resident, 0.1% of a core, and no record written")
	fmt.Printf("in each window, for all %d hosts: records written %v %v; entries in Raft's log %v, of which Consul's leader makes one a minute\n",
		len(s.lab.Hosts()), records, changed, entries)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(max(lab.Median(daemons[0].resident), lab.Median(daemons[1].resident), lab.Median(daemons[2].resident)), "MB-resident")
	b.ReportMetric(max(lab.Median(daemons[0].percent), lab.Median(daemons[1].percent), lab.Median(daemons[2].percent)), "%-of-a-core")
}

// restartDesksUnderHead leaves every agent with no past, and the planner's lock with the server.
func (s *story) restartDesksUnderHead() {
	for _, desk := range s.lab.Desks() {
		s.undo(desk, "systemctl start lull")
		s.root(desk, "systemctl stop lull")
	}
	s.root(lab.Head, "systemctl restart lull")
	s.eventually("the server to be the planner", func() error {
		if planner := s.lockHolder(); planner != lab.Head {
			return fmt.Errorf("it is %q", planner)
		}
		return nil
	})
	for _, desk := range s.lab.Desks() {
		s.root(desk, "systemctl start lull")
	}
	s.must(s.lab.WaitFree(s.ctx))
}

// moveOnce runs a job that holds random bytes, through one eviction, to its end.
func (s *story) moveOnce() (source, target string) {
	held := s.script(fmt.Sprintf(`#!/bin/sh -e
head -c %dM /dev/urandom >/dev/shm/held
sum=$(cksum </dev/shm/held)
echo filled
until [ -e stop ]; do sleep 0.2; done
[ "$sum" = "$(cksum </dev/shm/held)" ]
`, idlePartMiB))
	held.awaitOutput("filled")
	source, target = held.evict(0)[0], held.hosts()[0]
	s.write("stop", "")
	s.equal("moves", held.awaitState(model.JobDone).Moves, 1)
	s.logout(source)
	s.awaitNoTrace(target)
	return source, target
}

// An idleDaemon is a service's process, with its figures for each window so far.
type idleDaemon struct {
	*story
	name, proc string
	began      time.Time
	threads    map[string]threadUse

	resident, proportional, anonymous, percent, wakeUps []float64
}

type threadUse struct {
	ran  time.Duration
	runs int
}

func (s *story) idleDaemon(name, host, service string) *idleDaemon {
	text, err := os.ReadFile(filepath.Join(s.lab.CgroupDir(host), "system.slice", service+".service", "cgroup.procs"))
	s.must(err)
	pids := strings.Fields(string(text))
	if len(pids) != 1 {
		s.Fatalf("%s on %s has the processes %v, and should have one", service, host, pids)
	}
	return &idleDaemon{story: s, name: name, proc: "/proc/" + pids[0]}
}

func (d *idleDaemon) beginWindow() { d.began, d.threads = time.Now(), d.readThreads() }

func (d *idleDaemon) endWindow() {
	var total threadUse
	for id, use := range d.readThreads() {
		total.ran += use.ran - d.threads[id].ran
		total.runs += use.runs - d.threads[id].runs
	}
	seconds := time.Since(d.began).Seconds()
	d.percent, d.wakeUps = append(d.percent, 100*total.ran.Seconds()/seconds), append(d.wakeUps, float64(total.runs)/seconds)

	rollup, err := os.ReadFile(d.proc + "/smaps_rollup")
	d.must(err)
	for field, figures := range map[string]*[]float64{"Rss": &d.resident, "Pss": &d.proportional, "Anonymous": &d.anonymous} {
		var kibibytes float64
		_, rest, _ := strings.Cut(string(rollup), "\n"+field+":")
		_, err := fmt.Sscan(rest, &kibibytes)
		d.must(err)
		*figures = append(*figures, kibibytes*1024/1e6)
	}
}

func (d *idleDaemon) readThreads() map[string]threadUse {
	tasks, err := os.ReadDir(d.proc + "/task")
	d.must(err)
	threads := map[string]threadUse{}
	for _, task := range tasks {
		var use threadUse
		var waited time.Duration
		text, err := os.ReadFile(filepath.Join(d.proc, "task", task.Name(), "schedstat"))
		d.must(err)
		_, err = fmt.Sscan(string(text), &use.ran, &waited, &use.runs)
		d.must(err)
		threads[task.Name()] = use
	}
	return threads
}

// askConsul reads from the lab's Consul server, with the management token that "lull init" made.
func (s *story) askConsul(path string, into any) {
	s.Helper()
	s.must(json.Unmarshal([]byte(s.root(lab.Head, `token=$(sed -n 's/.*"management_token": "\(.*\)".*/\1/p' /var/lib/lull/cluster/member.json)
		curl -sSf --unix-socket /run/lull-consul/http.sock -H "X-Consul-Token: $token" 'http://consul/v1/`+path+`'`)), into))
}

func (s *story) lockHolder() string {
	var locks []struct {
		Value   []byte
		Session string
	}
	if s.askConsul("kv/lull/planner", &locks); locks[0].Session == "" {
		return ""
	}
	return string(locks[0].Value)
}

// consulWrites says how far Raft's log has come, and at which index each key, check and session was last written.
type consulWrites struct {
	raftIndex int
	records   map[string]int
}

func (s *story) consulWrites() consulWrites {
	var self struct {
		Stats struct {
			Raft map[string]string `json:"raft"`
		}
	}
	s.askConsul("agent/self", &self)
	index, err := strconv.Atoi(self.Stats.Raft["last_log_index"])
	s.must(err)
	writes := consulWrites{index, map[string]int{}}
	for _, table := range []string{"kv/?recurse", "health/state/any", "catalog/service/lull", "session/list"} {
		var records []struct {
			Key, Node, CheckID, ID string
			ModifyIndex            int
		}
		s.askConsul(table, &records)
		for _, r := range records {
			writes.records[cmp.Or(r.Key, table+":"+r.Node+"/"+r.CheckID+r.ID)] = r.ModifyIndex
		}
	}
	return writes
}

// since names the records that have been written or removed.
func (w consulWrites) since(before consulWrites) (names []string) {
	for name, index := range w.records {
		if index != before.records[name] {
			names = append(names, name)
		}
	}
	for name := range before.records {
		if _, kept := w.records[name]; !kept {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
