//go:build system

package farm

import (
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lull/model"
)

// hire makes the record of a running worker, and has it take a task.
func (r *room) hire(host string, id model.JobID) model.Job {
	worker, err := r.catalog.CreateJob(r.Context(), model.Job{
		Task: &model.Task{Series: id, Worker: true}, Started: time.Now(), Parts: []model.Part{{State: model.PartRunning, Host: r.desks[host].Place}},
	}.Numbered, model.Launch{})
	r.must(err)
	call := model.Sync{Worker: worker.ID, Hungry: true, Opened: true}
	r.await("a task", func() bool {
		call.Serial++
		orders, err := r.desks[host].Sync(r.Context(), id, 0, call)
		return err == nil && len(orders.Grants) > 0
	})
	return worker
}

func (r *room) change(id model.JobID, change func(*model.Job)) {
	_, err := r.catalog.UpdateJob(r.Context(), id, func(job *model.Job) error { change(job); return nil })
	r.must(err)
}

func TestABackupThatNamesFormerKeepersLearnsOfThePresentOnes(t *testing.T) {
	r := newRoom(t, "a", "b", "c")
	id := r.submit("a")
	backup, err := r.catalog.Export(t.Context())
	r.must(err)
	r.lose("b")
	r.add("a", id, "since")
	r.awaitRecordOn("c", id)
	r.lose("a")
	r.lose("c")
	r.must(r.catalog.Import(t.Context(), backup))
	for _, name := range []string{"b", "c"} {
		r.boot(r.desks[name].Place, r.desks[name].Dir)
		r.desks[name].Testify(t.Context())
	}
	r.change(id, func(job *model.Job) { job.Recovery = nil })
	r.expectTasks("b", id, "first", "since")
}

func TestAWorkerThatABackupLacksIsNotTakenForDead(t *testing.T) {
	r := newRoom(t, "a")
	id := r.submit("a")
	backup, err := r.catalog.Export(t.Context())
	r.must(err)
	worker := r.hire("a", id)
	// This writer sees the restored workers before it sees its farm's record.
	running, before := r.desks["a"].writerOf(id), r.job(id)
	running.mu.Lock()
	late := &writer{Service: running.Service, id: id, book: running.book, file: running.file, serving: t.Context()}
	r.must(r.catalog.Import(t.Context(), backup))
	ended, err := late.endedWorkers(t.Context(), before, nil)
	running.mu.Unlock()
	if err == nil {
		t.Errorf("worker %d counts among the ended: %+v", worker.ID, ended)
	}
}

func TestASweepGoesOnPastAJournalThatABackupLacks(t *testing.T) {
	r := newRoom(t, "a")
	backup, err := r.catalog.Export(t.Context())
	r.must(err)
	r.must(r.catalog.Import(t.Context(), backup))
	a := r.desks["a"]
	for _, name := range []string{"1-LOST", "NEVERSUBMITTED"} {
		r.must(os.WriteFile(a.store.path(name), nil, 0o600))
	}
	r.must(a.sweep(t.Context(), time.Now().Add(time.Hour)))
	if left, _ := os.ReadDir(a.Dir); len(left) != 1 || left[0].Name() != "1-LOST" {
		t.Errorf("%v are left", left)
	}
}

func TestAFarmWaitsWhileItsWritersDiskIsNearlyFull(t *testing.T) {
	r := newRoom(t)
	roomy, dir := t.TempDir(), filepath.Join(t.TempDir(), "farms")
	r.must(os.Symlink(roomy, dir))
	r.boot(model.Place{Name: "a", Address: netip.MustParseAddr("127.0.0.1")}, dir)
	id := r.submit("a")
	r.add("a", id, "second")
	worker := r.hire("a", id)
	r.awaitRecordOn("a", id)
	// The journal stays open, and a directory that is missing has no room.
	r.must(os.Remove(dir))
	r.await("the reason", func() bool { return strings.Contains(r.job(id).Reason(), "a has under 256M free") })
	if _, err := r.desks["a"].Sync(t.Context(), id, 0, model.Sync{Worker: worker.ID, Serial: 1e6}); statusOf(err) != http.StatusServiceUnavailable {
		t.Errorf("a call gave %v", err)
	}
	r.must(os.Symlink(roomy, dir))
	r.hire("a", id)
}
