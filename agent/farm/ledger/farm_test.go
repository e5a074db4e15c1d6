package ledger

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"lull/agent/farm/journal"
	"lull/model"
)

type memory struct{ lines [][]byte }

func (m *memory) Append(line []byte) journal.Ref {
	m.lines = append(m.lines, line)
	return journal.Ref(len(m.lines))
}

func (m *memory) Read(ref journal.Ref) ([]byte, error) { return m.lines[ref-1], nil }

// A farm is a ledger with its workers' records and a clock.
type farm struct {
	testing.TB
	*Ledger
	log     *memory
	setting Setting
	now     time.Time
	jobs    map[model.JobID]*model.Job
	serial  int
}

func newFarm(t testing.TB, terms model.FarmTerms, specs ...model.TaskSpec) *farm {
	f := &farm{TB: t, log: &memory{}, setting: Setting{Lease: 2 * time.Minute}, now: time.Unix(1e9, 0).UTC(), jobs: map[model.JobID]*model.Job{}}
	f.Ledger = New(f.log, terms)
	for _, spec := range specs {
		if err := f.Stage(spec); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func plain(count int) []model.TaskSpec { return slices.Repeat([]model.TaskSpec{{Command: "x"}}, count) }

// failOver has another writer read the journal.
func (f *farm) failOver() {
	f.Ledger = New(f.log, f.terms)
	for i, line := range f.log.lines {
		if err := f.Replay(line, journal.Ref(i+1)); err != nil {
			f.Fatal(err)
		}
	}
	f.Begin()
	f.look()
}

func (f *farm) hire(host string) model.JobID {
	id := model.JobID(len(f.jobs) + 1)
	f.jobs[id] = &model.Job{ID: id, Started: f.now, Parts: []model.Part{{State: model.PartRunning, Host: model.Place{Name: host}}}}
	f.look()
	return id
}

// look reviews the workers, and ends those that the ledger has no use for.
func (f *farm) look() {
	var jobs []model.Job
	for _, id := range slices.Sorted(maps.Keys(f.jobs)) {
		if !f.jobs[id].Over() || f.workers[id] != nil {
			jobs = append(jobs, *f.jobs[id])
		}
	}
	for id := range f.Review(jobs, f.setting, f.now) {
		f.kill(id)
	}
}

func (f *farm) kill(id model.JobID) {
	f.jobs[id].Outcome, f.jobs[id].Ended = &model.Outcome{State: model.JobFailed, Reason: "it was killed"}, f.now
}

func (f *farm) after(wait time.Duration) {
	f.now = f.now.Add(wait)
	f.look()
}

func (f *farm) call(s model.Sync) model.Orders {
	if s.Serial == 0 {
		f.serial++
		s.Serial = f.serial
	}
	if !f.Knows(s.Worker) || !f.Report(s, f.now) {
		return model.Orders{}
	}
	orders, _ := f.Orders(s, f.setting, f.now)
	return orders
}

// next reports the results, and gives the tasks that are granted.
func (f *farm) next(worker model.JobID, results ...model.TaskResult) (tasks []int) {
	for _, g := range f.call(model.Sync{Worker: worker, Hungry: true, Results: results}).Grants {
		tasks = append(tasks, g.Task)
	}
	return tasks
}

func (f *farm) view() View { return View{Ledger: f.Ledger, Now: f.now} }

func (f *farm) states() (states []model.TaskState) {
	for id := range f.tasks {
		states = append(states, f.view().state(int32(id+1)))
	}
	return states
}

func (f *farm) equal(what string, got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}
