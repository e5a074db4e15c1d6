//go:build system

package farm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"lull/catalog"
	"lull/catalog/consultest"
	"lull/model"
	"lull/model/lifecycle"
)

// A room is services on one real Consul, with a network between them that a test can cut.
type room struct {
	*testing.T
	consul  *consultest.Server
	catalog *catalog.Catalog
	mu      sync.Mutex
	desks   map[string]*desk
}

type desk struct {
	*Service
	isCut bool
	// vanish makes the host show as down, though its service runs on. stop ends that too.
	vanish, stop func()
}

func newRoom(t *testing.T, names ...string) *room {
	r := &room{T: t, consul: consultest.Start(t), desks: map[string]*desk{}}
	r.catalog = r.consul.Catalog("observer")
	for i, name := range names {
		r.boot(model.Place{Name: name, Address: netip.AddrFrom4([4]byte{127, 0, 0, byte(i + 1)})}, t.TempDir())
	}
	return r
}

func (r *room) boot(place model.Place, dir string) {
	cat := r.consul.Catalog(place.Name)
	d := &desk{Service: New(Config{Catalog: cat, Place: place, Dir: dir, Lease: time.Minute, Peers: &http.Client{Transport: wire{r, place.Name}}})}
	running, stop := context.WithCancel(r.Context())
	shown, vanish := context.WithCancel(running)
	updates := make(chan model.Host, 1)
	updates <- model.Host{Name: place.Name, Address: place.Address, State: model.HostFree, Offer: model.Room{Cores: 2}}
	var duties sync.WaitGroup
	duties.Go(func() { cat.Announce(shown, updates) })
	duties.Go(func() { d.Run(running) })
	d.vanish, d.stop = vanish, func() { stop(); duties.Wait() }
	r.Cleanup(d.stop)
	r.mu.Lock()
	r.desks[place.Name] = d
	r.mu.Unlock()
	r.await(place.Name+" to be up", func() bool {
		hosts, _ := r.catalog.Hosts(r.Context())
		host, known := hostNamed(hosts, place.Name)
		return known && !host.Away()
	})
}

type wire struct {
	*room
	from string
}

func (w wire) RoundTrip(request *http.Request) (*http.Response, error) {
	w.mu.Lock()
	var to *desk
	for _, d := range w.desks {
		if d.Place.Address.String() == request.URL.Hostname() && !d.isCut && !w.desks[w.from].isCut {
			to = d
		}
	}
	w.mu.Unlock()
	if to == nil {
		return nil, errors.New("no route to host")
	}
	answer := httptest.NewRecorder()
	to.Handler().ServeHTTP(answer, request.Clone(request.Context()))
	return answer.Result(), nil
}

func (r *room) cut(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.desks[name].isCut = true
}

func (r *room) lose(name string) {
	r.cut(name)
	r.desks[name].stop()
}

func (r *room) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *room) await(what string, holds func() bool) {
	r.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			r.Fatal("waiting for ", what)
		}
	}
}

func (r *room) job(id model.JobID) model.Job {
	job, err := r.catalog.Job(r.Context(), id)
	r.must(err)
	return job
}

// awaitRecordOn returns when the host has stored the farm's present keepers.
func (r *room) awaitRecordOn(host string, id model.JobID) {
	r.await("the record on "+host, func() bool {
		var stored storedRecord
		job := r.job(id)
		text, _ := os.ReadFile(r.desks[host].store.path(fileOf(job) + recordSuffix))
		return json.Unmarshal(text, &stored) == nil && stored.Job.Farm().Keepers == job.Farm().Keepers
	})
}

func (r *room) submit(host string) model.JobID {
	farm, err := r.desks[host].Stage(r.Context(), model.FarmTerms{}, func(yield func(model.TaskSpec, error) bool) { yield(model.TaskSpec{Command: "first"}, nil) })
	r.must(err)
	job, err := r.catalog.CreateJob(r.Context(), model.Job{Series: &model.Series{Farm: &farm}, Output: "/out"}.Numbered, model.Launch{})
	r.must(err)
	r.must(r.desks[host].Secure(r.Context(), job.ID))
	return job.ID
}

func (r *room) add(host string, id model.JobID, command string) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	_, err := r.desks[host].Add(ctx, id, model.Addition{Key: command, Tasks: []model.TaskSpec{{Command: command}}})
	r.must(err)
}

func (r *room) expectTasks(host string, id model.JobID, want ...string) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	page, err := r.desks[host].Tasks(ctx, id, model.TaskQuery{})
	r.must(err)
	var got []string
	for _, task := range page.Tasks {
		got = append(got, task.Command)
	}
	if !slices.Equal(got, want) {
		r.Errorf("%s lists %v, want %v", host, got, want)
	}
}

func TestWhatWasAnsweredOutlivesOneHostAfterAnother(t *testing.T) {
	r := newRoom(t, "a", "b", "c", "d")
	id := r.submit("a")
	r.add("d", id, "with b")
	r.lose("b")
	r.add("d", id, "with c")
	r.lose("a")
	r.add("d", id, "by c")
	r.lose("c")
	r.add("d", id, "alone")
	r.expectTasks("d", id, "first", "with b", "with c", "by c", "alone")

	// A host that comes back with an old journal is given the new one, and can answer for the ended farm.
	r.boot(r.desks["b"].Place, r.desks["b"].Dir)
	r.await("a copy", func() bool { return r.job(id).Farm().Keepers.Copy.Name == "b" })
	_, err := r.catalog.UpdateJob(t.Context(), id, func(job *model.Job) error { return lifecycle.Cancel(job, "me", time.Now()) })
	r.must(err)
	r.lose("d")
	r.expectTasks("b", id, "first", "with b", "with c", "by c", "alone")
}

func TestAWriterThatIsCutOffAnswersNoOne(t *testing.T) {
	r := newRoom(t, "a", "b", "c")
	id := r.submit("a")
	r.add("a", id, "before")
	old := r.desks["a"].writerOf(id)
	r.cut("a")
	answers := make(chan error, 1)
	go func() {
		_, err := old.add(t.Context(), model.Addition{Key: "k", Tasks: []model.TaskSpec{{Command: "unheard"}}})
		answers <- err
	}()
	r.await("the trouble to show", func() bool { return r.job(id).Farm().Progress.Trouble != "" })
	term := termOf(r.job(id).Farm().Keepers)
	r.desks["a"].vanish()
	if err := <-answers; statusOf(err) != http.StatusServiceUnavailable {
		t.Errorf("the old writer answered %v", err)
	}
	r.add("c", id, "after")
	r.expectTasks("c", id, "first", "before", "after")
	for _, method := range []string{http.MethodPut, http.MethodPatch} {
		for _, host := range []string{"b", "c"} {
			held, err := os.Stat(r.desks[host].store.path(fileOf(r.job(id))))
			r.must(err)
			answer := httptest.NewRecorder()
			r.desks[host].Handler().ServeHTTP(answer, httptest.NewRequest(method, fmt.Sprintf("%s%d/journal?term=%s&offset=%d", Route, id, term, held.Size()), nil))
			if answer.Code != http.StatusServiceUnavailable {
				t.Errorf("%s answered a late %s with %d", host, method, answer.Code)
			}
		}
	}
}

func TestAWriterThatComesBackWithoutItsDiskHandsOver(t *testing.T) {
	r := newRoom(t, "a", "b")
	id := r.submit("a")
	r.add("a", id, "second")
	r.lose("b")
	r.cut("a")
	keepers := r.job(id).Farm().Keepers
	r.lose("a")
	// Both were lost at one instant, whatever the writer made of that.
	_, err := r.catalog.UpdateJob(t.Context(), id, func(job *model.Job) error {
		job.Farm().Keepers.Copy = r.desks["b"].Place
		return nil
	})
	r.must(err)
	r.boot(keepers.Writer, t.TempDir())
	r.await("a handover", func() bool { return r.job(id).Farm().Keepers.Writer.Name == "b" })
	r.boot(r.desks["b"].Place, r.desks["b"].Dir)
	r.expectTasks("a", id, "first", "second")
}

func TestAWriterWithADamagedJournalLeavesItToTheCopy(t *testing.T) {
	r := newRoom(t, "a", "b")
	id := r.submit("a")
	r.add("a", id, "second")
	path := r.desks["a"].store.path(fileOf(r.job(id)))
	text, err := os.ReadFile(path)
	r.must(err)
	r.must(os.WriteFile(path, bytes.Replace(text, []byte("second"), []byte("secund"), 1), 0o600))
	r.desks["a"].writerOf(id).quit(errSuperseded)
	r.expectTasks("a", id, "first", "second")
}

func TestASweepTakesOnlyJournalsThatNoRecordNames(t *testing.T) {
	r := newRoom(t, "a", "b")
	id, a := r.submit("a"), r.desks["a"]
	for _, stray := range []string{"NEVERSUBMITTED", "99-FORGOTTEN", fmt.Sprint(id, "-OTHERCLUSTER")} {
		r.must(os.WriteFile(a.store.path(stray), nil, 0o600))
	}
	r.awaitRecordOn("a", id)
	for _, c := range []struct {
		settled time.Time
		want    int
	}{{time.Now().Add(-time.Hour), 5}, {time.Now().Add(time.Hour), 2}} {
		r.must(a.sweep(t.Context(), c.settled))
		if left, _ := os.ReadDir(a.Dir); len(left) != c.want {
			t.Errorf("%v are left, want %d", left, c.want)
		}
	}
	if _, err := a.store.find(r.job(id)); err != nil {
		t.Error(err)
	}
}
