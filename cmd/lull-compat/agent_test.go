package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

// A site is a stand-in for the agent, and the surroundings of its user ada.
type site struct {
	*testing.T
	dir, stdin string
	env        map[string]string
	patience   time.Duration
	ctx        context.Context
	// watched is called at each watch of a job.
	watched func()

	mutex sync.Mutex
	jobs  []api.Job
	hosts []api.Host
	// unlisted jobs ended too long ago to be in a list.
	unlisted []api.Job
	// orders has a line for each request that would change something.
	orders    []string
	submitted api.Submission
	// outage counts the requests that are yet to find Consul away.
	outage int
}

func noon() time.Time { return time.Date(2027, 3, 4, 12, 0, 0, 0, time.Local) }

func queued(id model.JobID, name string, changes ...func(*api.Job)) api.Job {
	job := api.Job{
		ID: id, Revision: 1, Name: name, Owner: "ada", State: model.JobQueued, Request: api.Request{Ranks: 1, Threads: 1},
		WorkDir: "/home/ada", Output: "/home/ada/out", Submitted: noon(),
	}
	for _, change := range changes {
		change(&job)
	}
	return job
}

func on(state model.JobState, hosts ...string) func(*api.Job) {
	return func(job *api.Job) {
		job.State, job.Started, job.RunSeconds = state, noon().Add(time.Minute), 3725
		for _, host := range hosts {
			job.Parts = append(job.Parts, api.Part{Host: host, Ranks: job.Request.Ranks / len(hosts)})
		}
	}
}

func ended(state model.JobState, code *int) func(*api.Job) {
	return func(job *api.Job) { job.State, job.ExitCode, job.Ended = state, code, time.Now() }
}

func taskOf(series model.JobID, index int) func(*api.Job) {
	return func(job *api.Job) { job.Task = &model.Task{Series: series, Index: index, Count: 6} }
}

func host(name string, state model.HostState, reason string) api.Host {
	return api.Host{Name: name, State: state, Reason: reason, Cores: 2, MemBytes: 7 << 30, Facts: map[string]any{
		"arch": "x86_64", "sockets": 1, "cores": 2, "threads": 4, "mem": 8 << 30, "mem_available": 15 << 29, "tags": []string{name, "ocean"},
	}}
}

// newSite has a job of each kind. Of the array 45, tasks 1 and 3 have ended, 5 runs, 7 waits, and 9 and 11 are not jobs yet.
func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir(), env: map[string]string{}, ctx: t.Context(), watched: func() {}}
	s.jobs = []api.Job{
		queued(40, "old", on(model.JobRunning, "desk1"), ended(model.JobFailed, new(3))),
		queued(41, "ocean", func(j *api.Job) {
			j.Request, j.Queue = api.Request{Ranks: 4, Threads: 1, MemPerRank: 512 << 20, TimeLimitSeconds: 7200}, "long"
		}, on(model.JobRunning, "desk1", "desk2")),
		queued(42, "post", func(j *api.Job) { j.After = []model.Dependency{{Job: 41, When: model.AfterOK}} }),
		queued(43, "kept", func(j *api.Job) { j.State, j.Held, j.Reason = model.JobHeld, "held by ada", "held by ada" }),
		queued(44, "theirs", func(j *api.Job) { j.Owner = "bob" }),
		queued(45, "sweep", on(model.JobRunning), func(j *api.Job) {
			j.RunSeconds, j.Tasks = 0, &api.Tasks{
				Total: 6, Made: 4, Done: 1, Failed: 1, Array: model.Array{Spans: []model.Span{{First: 1, Last: 11, Step: 2}}},
				Open: []model.OpenTask{{Job: 48, Index: 5}, {Job: 49, Index: 7}}, Failures: []model.OpenTask{{Job: 47, Index: 3}},
			}
		}),
		queued(48, "sweep", taskOf(45, 5), on(model.JobRunning, "desk3")),
		queued(49, "sweep", taskOf(45, 7)),
	}
	s.unlisted = []api.Job{queued(47, "sweep", taskOf(45, 3), ended(model.JobFailed, new(9)), func(j *api.Job) { j.Ended = time.Now().Add(-time.Hour) })}
	s.hosts = []api.Host{
		host("desk1", model.HostWorking, "job 41"), host("desk2", model.HostWorking, ""), host("desk3", model.HostWorking, ""),
		host("desk4", model.HostInUse, "bob is at the desk"), host("desk5", model.HostDrained, "drained by root"), host("desk6", model.HostDown, "it vanished"),
	}
	// A test's own directory may have too long a path for a socket.
	socketDir, err := os.MkdirTemp("", "compat")
	s.must(err)
	t.Cleanup(func() { os.RemoveAll(socketDir) })
	s.env["LULL_SOCKET"] = filepath.Join(socketDir, "agent")
	listener, err := net.Listen("unix", s.env["LULL_SOCKET"])
	s.must(err)
	agent := &httptest.Server{Listener: listener, Config: &http.Server{Handler: s}}
	agent.Start()
	t.Cleanup(agent.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	answer := s.answer(r)
	if refusal, ok := answer.(*api.Error); ok {
		w.WriteHeader(refusal.Status)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *site) answer(r *http.Request) any {
	if s.outage > 0 {
		s.outage--
		return &api.Error{Status: http.StatusServiceUnavailable, Message: "Consul is away"}
	}
	body, _ := io.ReadAll(r.Body)
	note := func(what string) { s.orders = append(s.orders, strings.TrimSpace(what+" "+string(body))) }
	switch r.Method + " " + r.URL.Path {
	case "GET /v1/status":
		return api.Status{Member: true}
	case "GET /v1/hosts":
		return api.Page[api.Host]{Items: s.hosts}
	case "GET /v1/jobs":
		return api.Page[api.Job]{Items: s.jobs}
	case "POST /v1/jobs":
		s.submitted = api.Submission{}
		return map[string]any{"id": 50, "error": json.Unmarshal(body, &s.submitted)}
	case "PUT /v1/drains", "DELETE /v1/drains":
		note(r.Method + " " + r.URL.Query().Get("host"))
		return api.Drain{}
	}
	id, verb, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1/jobs/"), "/")
	all := slices.Concat(s.jobs, s.unlisted)
	i := slices.IndexFunc(all, func(job api.Job) bool { return fmt.Sprint(job.ID) == id })
	switch {
	case i < 0:
		return &api.Error{Status: http.StatusNotFound, Message: "there is no such job"}
	case verb == "watch":
		s.watched()
	case r.Method == http.MethodGet:
	case all[i].Owner != "ada":
		return &api.Error{Status: http.StatusForbidden, Message: "that is for its owner"}
	case all[i].Over():
		return &api.Error{Status: http.StatusConflict, Message: "it has ended"}
	default:
		note(verb + " " + id)
	}
	return all[i]
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

type result struct {
	stdout, stderr string
	status         int
}

// run takes words apart at blanks. The first may set LULL_COMPAT, as in "sge: qstat".
func (s *site) run(line string) result {
	env := func(name string) string { return s.env[name] }
	argv := strings.Fields(line)
	if flavour, ok := strings.CutSuffix(argv[0], ":"); ok {
		argv = argv[1:]
		env = func(name string) string { return map[string]string{"LULL_COMPAT": flavour}[name] }
	}
	return s.runWith(env, argv...)
}

func (s *site) runWith(env func(string) string, argv ...string) result {
	var stdout, stderr strings.Builder
	s.orders = nil
	p := &program{
		agent: api.NewClient(s.env["LULL_SOCKET"]), stdin: strings.NewReader(s.stdin), stdout: bufio.NewWriter(&stdout), stderr: &stderr,
		getenv: env, user: "ada", siteFile: filepath.Join(s.dir, "compat"), patience: s.patience,
	}
	status := p.execute(s.ctx, argv)
	return result{stdout.String(), stderr.String(), status}
}

func (s *site) output(line string) string {
	s.Helper()
	got := s.run(line)
	if got.status != 0 || got.stderr != "" {
		s.Errorf("%s: status %d, and %s", line, got.status, got.stderr)
	}
	return got.stdout
}

// prints compares all but the blanks at the ends of lines, and empty lines at both ends.
func (s *site) prints(line, want string) {
	s.Helper()
	trim := func(text string) (trimmed string) {
		for line := range strings.Lines(strings.Trim(text, "\n")) {
			trimmed += strings.TrimRight(line, " \n") + "\n"
		}
		return trimmed
	}
	if got := s.output(line); trim(got) != trim(want) {
		s.Errorf("%s prints:\n%s\nwant:\n%s", line, got, want)
	}
}

func (s *site) mentions(line string, wanted ...string) {
	s.Helper()
	got := s.output(line)
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			s.Errorf("%s lacks %q:\n%s", line, want, got)
		}
	}
}

// columns checks some columns of a table's rows, which follow its line of dashes.
func (s *site) columns(line, want string, columns ...int) {
	s.Helper()
	out := s.output(line)
	var got []string
	for row := range strings.Lines(out[strings.LastIndex(out, "---\n")+1:]) {
		if cells := strings.Fields(row); len(cells) > 1 {
			var picked []string
			for _, column := range columns {
				picked = append(picked, cells[(column+len(cells))%len(cells)])
			}
			got = append(got, strings.Join(picked, " "))
		}
	}
	if strings.Join(got, ", ") != want {
		s.Errorf("%s: got %q, want %q, of:\n%s", line, strings.Join(got, ", "), want, out)
	}
}

func (s *site) fails(line string, status int, words string) {
	s.Helper()
	if got := s.run(line); got.status != status || !strings.Contains(got.stdout+got.stderr, words) {
		s.Errorf("%s: got %+v, want status %d and %q", line, got, status, words)
	}
}

func (s *site) ordered(want ...string) {
	s.Helper()
	if !slices.Equal(s.orders, want) {
		s.Errorf("the agent got %q, want %q", s.orders, want)
	}
}
