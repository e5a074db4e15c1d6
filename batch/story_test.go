package batch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/lifecycle"
)

// A desk is where ann submits from: ~/run, with a directory logs in it, on a Wednesday at 11:15.
type desk struct {
	t    testing.TB
	from Submitter
}

func newDesk(t testing.TB) desk {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil || os.MkdirAll(home+"/run/logs", 0o755) != nil {
		t.Fatal("cannot make a home:", err)
	}
	t.Chdir(home + "/run")
	return desk{t, Submitter{
		User: "ann", Home: home, Host: "desk1", Dir: home + "/run", Umask: 0o22, StackLimit: 8 << 20, Zone: "UTC",
		Now: time.Date(2025, 1, 15, 11, 15, 30, 0, time.UTC),
		Env: map[string]string{"HOME": home, "PATH": "/usr/bin:/bin", "SEA": "north", "DISPLAY": ":0"},
	}}
}

func queue() ([]api.Job, error) {
	return []api.Job{
		{ID: 3, Name: "prep", Owner: "ann", Ended: time.Unix(1, 0)},
		{ID: 4, Name: "prep", Owner: "ann"},
		{ID: 5, Name: "prep", Owner: "bob"},
		{ID: 6, Name: "prep2", Owner: "ann", Tasks: &api.Tasks{Total: 9}},
		{ID: 7, Name: "prep2", Owner: "ann", Task: &model.Task{Series: 6, Index: 2, Count: 9}},
		{ID: 8, Name: "job.sh", Owner: "ann"},
	}, nil
}

func (d desk) write(script string) {
	if err := os.WriteFile("job.sh", []byte(script), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

// submit takes options as NAME=VALUE.
func (d desk) submit(script string, options ...string) (Job, error) {
	d.write(script)
	order := Order{Args: []string{"job.sh"}, Jobs: queue}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if order.Options = append(order.Options, Option{name, value}); name == "dialect" {
			order.Dialect = value
		}
	}
	job, err := Prepare(order, d.from)
	if err == nil {
		err = job.Obstacle
	}
	return job, err
}

func (d desk) describe(job Job) map[string]string {
	r := job.Request.Model()
	shell, _, _ := strings.Cut(string(job.Launch.Script), "\n")
	facts := map[string]any{
		"name": job.Name, "dialect": job.Dialect, "ranks": r.Ranks, "threads": r.Threads, "hosts": r.Hosts, "per-host": r.PerHost, "groups": r.Groups,
		"mem": model.FormatSize(r.MemPerRank), "bytes": r.MemPerRank, "mem-limit": lifecycle.MemoryLimit(model.Job{Request: r, Parts: []model.Part{{Ranks: 1}}}, 0) > 0,
		"time": r.TimeLimit, "needs": r.Needs, "prefers": r.Prefers, "same": r.Same,
		"priority": r.Priority, "rerun": r.Rerun, "signal": r.Warning, "evict": r.OnEvict, "grace": r.OnEvict.Grace,
		"array": job.Array, "every": job.Every.Text, "begin": job.Begin.Format(time.DateTime), "after": job.After, "hold": job.Hold, "queue": job.Queue,
		"dir": job.WorkDir, "start": job.Launch.StartDir, "in": job.Launch.Input, "out": job.Output, "err": job.ErrorOutput,
		"append": job.Append, "numbered": job.Numbered, "shell": shell, "args": fmt.Sprintf("%q", job.Launch.Args), "pvm": job.Launch.PVM,
		"umask": fmt.Sprintf("%o", job.Launch.Umask), "stack": job.Launch.StackLimit, "wait": job.Wait, "terse": job.Terse,
		"ignored": strings.Join(job.Ignored, ", "), "warnings": strings.Join(job.Warnings, ", "),
	}
	for _, variable := range job.Launch.Env {
		name, value, _ := strings.Cut(string(variable), "=")
		facts["$"+name] = value
	}
	described := map[string]string{}
	for name, value := range facts {
		described[name] = strings.ReplaceAll(fmt.Sprint(value), d.from.Home, "~")
	}
	return described
}

// expect takes facts such as "ranks=4; out=~/run/a; warnings~a part", or "error~a part".
func (d desk) expect(story string, job Job, err error, want string) {
	d.t.Helper()
	got := map[string]string{"error": fmt.Sprint(err)}
	if err == nil {
		got = d.describe(job)
	} else if strings.Contains(err.Error(), "\n") {
		d.t.Errorf("%q: the error %q is not one line", story, err)
	}
	for fact := range strings.SplitSeq(want, "; ") {
		i := strings.IndexAny(fact, "=~")
		name, value := fact[:i], fact[i+1:]
		_, known := got[name]
		if !known && (name[0] != '$' || err != nil) || fact[i] == '=' && got[name] != value || fact[i] == '~' && !strings.Contains(got[name], value) {
			d.t.Errorf("%q: %s is %q, with the error %v; want %s", story, name, got[name], err, fact)
		}
	}
}

// directives runs stories that are lines of directives, without their prefix.
func directives(t *testing.T, prefix string, stories map[string]string) {
	t.Helper()
	d := newDesk(t)
	for lines, want := range stories {
		job, err := d.submit("#!/bin/sh\n" + prefix + " " + strings.ReplaceAll(lines, "\n", "\n"+prefix+" ") + "\n./model\n")
		d.expect(lines, job, err, want)
	}
}
