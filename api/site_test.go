//go:build system

package api_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lull/agent/server"
	"lull/api"
	"lull/api/apitest"
	"lull/catalog"
	"lull/catalog/consultest"
	"lull/migrate/pod"
	"lull/model"
)

const patience = 3 * time.Minute

// A site is a real Consul, with a real server on each of two desks. The test plays their runners.
type site struct {
	*testing.T
	ctx          context.Context
	dir          string
	consul       *consultest.Server
	catalog      *catalog.Catalog
	contract     *apitest.Contract
	desk1, desk2 *desk
}

// A desk's client calls through a proxy, which holds every answer against the description.
type desk struct {
	*api.Client
	socket string
	http   *http.Client
	config server.Config
	stop   func()
	// answersToLose is how many more the proxy drops.
	answersToLose atomic.Int32
}

func newSite(t *testing.T) *site {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s := &site{T: t, ctx: ctx, consul: consultest.Start(t)}
	var err error
	// The test's own directory is closed to other users, and can be too long for a socket's path.
	s.dir, err = os.MkdirTemp("", "lull")
	s.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(s.dir) })
	s.must(os.Chmod(s.dir, 0o755))
	s.contract, err = apitest.Load(ctx)
	s.must(err)
	s.catalog, s.desk1, s.desk2 = s.consul.Catalog("head"), s.newDesk("desk1", 16<<30), s.newDesk("desk2", 4<<30)
	for hosts := []model.Host{}; len(hosts) < 2; time.Sleep(10 * time.Millisecond) {
		hosts, err = s.catalog.Hosts(ctx)
		s.must(err)
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	s.Cleanup(stop)
	return stop
}

func overSocket(path string) *http.Transport {
	return &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}}
}

func (s *site) newDesk(name string, memory int64) *desk {
	socket := filepath.Join(s.dir, name)
	d := &desk{Client: api.NewClient(socket), socket: socket, http: &http.Client{Transport: overSocket(socket)}}
	d.config = server.Config{
		Host: name, Catalog: s.consul.Catalog(name), ReadFile: new(pod.Reader).Read,
		Locate: func(ctx context.Context, owner model.Owner, path string, _ []model.Host) (model.Directory, bool, error) {
			dir, err := pod.Identify(ctx, owner, path)
			return dir, true, err
		},
	}
	records := make(chan model.Host, 1)
	records <- model.Host{Name: name, State: model.HostFree, Facts: model.Facts{Cores: 2, MemBytes: memory}, Offer: model.Room{Cores: 2, MemBytes: memory}}
	s.background(func(ctx context.Context) { d.config.Catalog.Announce(ctx, records) })
	s.start(d)
	l, err := net.Listen("unix", socket)
	s.must(err)
	front := &http.Server{Handler: &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "agent" },
		Transport:      overSocket(socket + ".sock"),
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ModifyResponse: func(r *http.Response) error { return s.inspect(d, r) },
	}}
	go front.Serve(l) //nolint:errcheck // It ends with the test.
	s.Cleanup(func() { _ = front.Close() })
	return d
}

func (s *site) start(d *desk) {
	l, err := net.Listen("unix", d.socket+".sock")
	s.must(err)
	d.stop = s.background(func(ctx context.Context) {
		if err := server.Serve(ctx, l, d.config); err != nil {
			s.Error(err)
		}
	})
}

func (s *site) inspect(d *desk, r *http.Response) error {
	if d.answersToLose.Add(-1) >= 0 {
		return errors.New("lost")
	}
	d.answersToLose.Store(0)
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(r.Body, &lineChecker{site: s, response: r}), r.Body}
	return nil
}

type lineChecker struct {
	site     *site
	response *http.Response
	pending  []byte
}

func (c *lineChecker) Write(data []byte) (int, error) {
	c.pending = append(c.pending, data...)
	if whole := bytes.LastIndexByte(c.pending, '\n') + 1; whole > 0 {
		r := c.response
		if err := c.site.contract.Check(r.Request, r.StatusCode, r.Header.Get("Content-Type"), c.pending[:whole]); err != nil {
			c.site.Error(err)
		}
		c.pending = c.pending[whole:]
	}
	return len(data), nil
}

// ask makes a request as curl would, and gives the status and the body.
func (s *site) ask(d *desk, method, path, body string, header ...string) (int, string) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.ctx, method, "http://agent"+path, strings.NewReader(body))
	s.must(err)
	if len(header) == 2 {
		request.Header.Set(header[0], header[1])
	}
	response, err := d.http.Do(request)
	s.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(answer)
}

func (s *site) submission(key string) api.Submission {
	return api.Submission{Key: key, Name: "ocean", WorkDir: s.dir, Request: api.Request{Ranks: 1, Threads: 1}, Launch: model.Launch{Args: [][]byte{[]byte("true")}}}
}

// store puts a job of ada's in the catalog, as changed.
func (s *site) store(change func(*model.Job)) model.JobID {
	s.Helper()
	job, err := s.catalog.CreateJob(s.ctx, func(model.JobID) model.Job {
		job := model.Job{Name: "ocean", Owner: model.Owner{Name: "ada", UID: 1, GID: 1}, Request: model.Request{Ranks: 1, Threads: 1}}
		change(&job)
		return job
	}, model.Launch{})
	s.must(err)
	return job.ID
}

func queued(*model.Job) {}

func ended(job *model.Job) {
	job.Started, job.Ended, job.Outcome = time.Now(), time.Now(), &model.Outcome{State: model.JobDone, ExitCode: new(0)}
}

func (s *site) change(id model.JobID, change func(*model.Job)) {
	s.Helper()
	_, err := s.catalog.UpdateJob(s.ctx, id, func(job *model.Job) error {
		change(job)
		return nil
	})
	s.must(err)
}

func (s *site) refused(err error, status int, words string) {
	s.Helper()
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != status || !strings.Contains(refusal.Message, words) {
		s.Errorf("got %v; want %d with %q", err, status, words)
	}
}
