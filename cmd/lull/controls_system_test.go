//go:build system

package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lull/model"
)

// do runs a command line that has no word with a space in it, and must succeed.
func (sh shell) do(line string) *process {
	sh.t.Helper()
	return sh.succeeds(strings.Fields(line)...)
}

func TestHoldSignalAndAlter(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.do("submit --hold --time 1h --begin 2h --on-evict signal:USR1 --grace 5s --prefers cores>2 -- true")
	r.do("why 1").prints("job 1 is held: held by root", "lull release 1")
	r.do("show 1.lull").prints("Not before:", "Prefers:", "cores>2", "signal:USR1")
	r.refuses("signal 1 usr1", 1, "no processes yet")
	r.refuses("alter 1 --mem 3G", 2, "could never run", "nearest host")
	r.refuses("alter 1 --priority 2000", 2, "from -1024 to 1024")
	r.do("alter 1 --json --name sea --time none --mem 512M --begin now --on-evict signal:TERM").printsJSON(
		`{"name": "sea", "request": {"time_limit_s": 0, "mem_per_rank_bytes": 536870912, "on_evict": "signal:TERM", "grace_s": 5}}`)
	r.do("alter 1 --json --grace 9s").printsJSON(`{"request": {"on_evict": "signal:TERM", "grace_s": 9}}`)
	r.refuses("alter 1 --on-evict park --grace 9s", 2, "no grace")
	r.do("release --json 1").printsJSON(`[{"state": "queued"}]`)
	r.refuses("release 1", 1, "it is queued, not held")

	r.do("submit --mem 1G -- true")
	r.startOn(1, "desk1")
	r.startOn(2, "desk1")
	r.change(1, func(job *model.Job) { job.RanFor = time.Hour })
	r.refuses("alter 1 --time 30m", 1, "already run for 1h")
	r.refuses("alter 1 --begin 1h", 1, "comes too late")
	r.refuses("alter 1 --mem 1M", 1, "part 0 has used 100M")
	r.refuses("alter 1 --mem 1.5G", 1, "1.5G on desk1, which has 1G for it")
	r.do("alter 1 --mem 1G --time 2h --on-evict migrate").printsOnly("altered job 1\n")
	r.do("signal 1 10").printsOnly("sent SIGUSR1 to job 1\n")
	r.do("show 1").prints("root set --time 2h0m0s, --mem 1G, --on-evict migrate", "root sent SIGUSR1")

	holding := r.start("hold", "--json", "1")
	r.awaitJob(1, func(job model.Job) bool { return job.KeptParked != "" })
	r.change(1, func(job *model.Job) { save(job, 0) })
	holding.exits(0).printsJSON(`[{"state": "parked", "held": "held by root"}]`)
	r.do("alter 1 --mem 2G")
	r.do("release --json 1").printsJSON(`[{"kept_parked": false}]`)
}

func TestWhatAJobWaitsForMustBeAbleToHappen(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.do("submit -- true")
	r.do("submit --every 02:30 -- true")
	r.refuses("submit --after 9 -- true", 2, "job 9 to succeed", "no job 9")
	r.refuses("submit --after 2 -- true", 2, "recurs until it is cancelled")
	r.do("cancel 1")
	r.refuses("submit --after 1 -- true", 2, "for ever for job 1 to succeed", "(cancelled)")
	r.refuses("submit --after start:1 -- true", 2, "for ever for job 1 to start")
	r.do("submit --after any:1 --after start:2 -- true").printsOnly("3\n")
	r.do("show --json 3").printsJSON(`{"after": [{"job": 2, "when": "start"}]}`)

	r.refuses("submit --error ../errors -- true", 2, "cannot reach the error file")
	own := r.shell
	own.dir = filepath.Join(r.dir, "100%j")
	r.mkdir(own.dir, 0o755)
	own.refuses("submit --array 1-3 --checkpoint-every 1h -- true", 2, "tasks of an array share")
	own.do("submit --checkpoint-every 1h -- true")
	r.do("show --json 4").printsJSON(`{"output": "` + own.dir + `/lull-4.out"}`)
	r.refuses("submit --error 100%j/errors -- true", 2, "job 4 works in")

	r.plan()
	r.do("submit --needs name!=\"desk1\" -- true")
	r.eventually("there is a planner", func() bool { return !strings.Contains(r.do("why 5").stdout.String(), "no planner") })
	r.do("why 5").prints("Place in the queue:  2", "Expected start:      not known", `name!="desk1"`, "1 of 3")
	r.do("why --json 5").printsJSON(`{"id": 5, "state": "queued", "position": 2, "hosts": 3}`)
}

// runTask plays the host of a task.
func (r *room) runTask(id model.JobID, output string, status int) {
	r.t.Helper()
	r.startOn(id, "desk1")
	r.appendOutput(id, output)
	r.end(id, status)
}

func TestAnArrayIsUsedAsOneJob(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.plan()
	running := r.start("run", "--name", "sweep", "--array", "10-40:10%2", "--output", "out.%a", "--error", "err.%a", "--", "true")
	r.job(3)
	r.do("jobs").printsOnly("ID  NAME   OWNER  STATE   RANKS  TIME  HOSTS\n1   sweep  root   queued  1      -     (0 of 4 tasks done)\n")
	r.do("jobs --json").printsJSON(`[{"id": 1, "tasks": {"total": 4, "done": 0, "failed": 0}}, {"id": 2}, {"id": 3}]`)
	r.refuses("signal 1 USR1", 1, "none of its tasks is running")
	r.refuses("park 1", 1, "a job of its own")
	r.refuses("logs 1 --task 15", 2, "its tasks are 10-40:10")
	r.refuses("cancel 1[40]", 1, "not a job yet")
	r.refuses("logs 2 --task 1", 2, "has no tasks")
	waitingForLast := r.start("wait", "1_40")

	r.startOn(3, "desk2")
	r.change(3, func(job *model.Job) { job.RanFor = time.Hour })
	r.do("jobs").prints("sweep[20]")
	r.do("signal 1 USR1")
	r.refuses("alter 1 --time 1m", 1, "job 3: it has already run")
	r.do("show --json 1[10].lull").printsJSON(`{"id": 2, "request": {"time_limit_s": 0}}`)
	r.do("alter 1 --time 2h --begin now")
	r.do("jobs --json").printsJSON(`[` + strings.Repeat(`{"request": {"time_limit_s": 7200}},`, 2) + `{"request": {"time_limit_s": 7200}}]`)
	r.do("show 3").prints("20 of job 1", "sent SIGUSR1")

	for _, index := range []string{"10", "20", "30", "40"} {
		r.write("err."+index, "")
	}
	r.appendOutput(3, "twenty\n")
	r.write("err.20", "it went wrong\n")
	r.end(3, 5)
	r.runTask(2, "ten\n", 0)
	r.runTask(4, "thirty\n", 0)
	r.runTask(5, "forty\n", 0)
	waitingForLast.exits(0)
	const all = "ten\ntwenty\nthirty\nforty\n"
	running.exits(1).printsOnly(all)
	r.awaitText(&running.stderr, "it went wrong\nlull: job 1 has failed: 1 of 4 tasks failed")
	r.do("logs 1").printsOnly(all)
	r.do("logs 1 --task 20").printsOnly("twenty\n").says("it went wrong")
	r.do("show 1").prints("10-40:10%2", "3 of 4 tasks done, 1 failed", "20    3    failed")

	// The first task is further back than one look at the archive goes.
	for range 100 {
		_, err := r.catalog.CreateJob(t.Context(), func(id model.JobID) model.Job {
			return model.Job{ID: id, Ended: time.Now(), Outcome: &model.Outcome{State: model.JobDone}}
		}, model.Launch{})
		must(t, err)
	}
	r.do("logs 1 --task 10").printsOnly("ten\n")

	r.do("submit --array 1-2 --output both -- true").printsOnly("106\n")
	r.runTask(107, "one\n", 0)
	r.runTask(108, "two\n", 0)
	r.do("wait 106")
	r.do("logs 106").printsOnly("one\ntwo\n")

	r.do("submit --every 1h -- true").printsOnly("109\n")
	r.runTask(110, "first run\n", 0)
	r.awaitJob(109, func(job model.Job) bool { return job.Series.Done == 1 })
	r.do("alter 109 --begin now")
	r.runTask(111, "second run\n", 0)
	r.do("logs 109").printsOnly("second run\n")
	r.do("logs 109 --task 1").printsOnly("first run\n")
	r.do("cancel 109")
	r.refuses("wait 109", 1, "cancelled by root")
}

func TestReservations(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.plan()
	for line, cause := range map[string]string{
		"--hosts 4":                   "has only 3 that would do",
		"desk1 desk9":                 `no host "desk9"`,
		"head":                        "head takes no jobs",
		"--needs cores>99":            "no host that takes jobs would do",
		"--needs cors>2":              `no fact "cors"`,
		"desk1 --users nobody,--help": `no user "--help"`,
		"desk1 --every 1h --time 2h":  "last into the next",
		"cancel class":                `no reservation "class"`,
	} {
		r.refuses("reserve "+line, 2, cause)
	}
	r.do("submit -- true")
	r.startOn(1, "desk2")

	r.do("reserve desk2 --let-finish").printsOnly(`r1 holds desk2 until "lull reserve cancel r1"` + "\n").says("finishing on desk2")
	r.do("reserve").prints("r1    clearing", "desk2 (jobs on desk2)")
	r.do("reserve delete r1")

	reserving := r.start("reserve", "--name", "exam", "--hosts", "desk1,desk2", "--for", "2h", "--json")
	r.awaitJob(1, func(job model.Job) bool { return job.Parts[0].Ousted != "" })
	if early := reserving.stdout.String(); early != "" {
		t.Errorf("with a job still there, reserve printed %s", early)
	}
	r.change(1, func(job *model.Job) { save(job, 0) })
	reserving.exits(0).printsJSON(`{"name": "exam", "held": ["desk1", "desk2"], "busy": [], "length_s": 7200}`)
	r.do("hosts --json").printsJSON(`[{"state": "drained"}, {"state": "drained"}, {"state": "free"}, {"name": "head"}]`)
	r.do("hosts").prints("reserved for exam until 2")
	r.refuses("reserve --name exam desk3", 1, "a reservation exam already")
	r.start("reserve", "2").exits(1).prints("r1 holds desk3").says("only 1 of 2 hosts could be had")

	far := r.shell
	far.env = []string{"TZ=Asia/Tokyo"}
	far.succeeds("reserve", "--name", "class", "--hosts", "all", "--every", "tue 14:00", "--time", "2h", "--begin", "1d").prints(
		"class takes 3 hosts from 2", " 14:00:00 until 2", " 16:00:00, and again every tue 14:00")
	r.do("reserve list").prints("class  booked", "tue 14:00 in Asia/Tokyo", "exam   active", "desk3 (1 of 2)")
	r.do("reserve cancel r1")
	r.do("reserve cancel exam")
	r.do("hosts --json").printsJSON(`[{"state": "free", "reason": ""}, {"state": "free"}, {"state": "free"}, {"name": "head"}]`)

	for i := range 99 {
		must(t, r.catalog.StoreReservation(t.Context(), model.Reservation{Name: strings.Repeat("x", i+1), Start: time.Now().Add(time.Hour)}))
	}
	r.refuses("reserve desk1", 1, "100 reservations, which is the limit")
}
