//go:build system

package main

import (
	"strings"
	"testing"
	"time"

	"lull/model"
)

// staffedFarm stores job 1, a farm of root's, and its workers: 2 on desk1, 3 on desk2, and 4, which is queued.
func (r *room) staffedFarm() {
	r.t.Helper()
	farm := model.Job{
		Name: "sweep", Owner: model.Owner{Name: "root"}, Request: model.Request{Ranks: 1, Threads: 1}, Moves: 2, Started: time.Now(),
		Series: &model.Series{Workers: model.JobRunning, Farm: &model.Farm{
			Keepers:  model.Keepers{Writer: model.Place{Name: "head"}, Copy: model.Place{Name: "desk3"}},
			Progress: model.FarmProgress{Total: 90, Done: 40, Failed: 1, Running: 2},
		}},
	}.Numbered(1)
	for _, job := range append([]model.Job{farm}, farm.MakeTasks(3, 2, time.Now())...) {
		_, err := r.catalog.CreateJob(r.t.Context(), job.Numbered, model.Launch{})
		must(r.t, err)
	}
	r.startOn(2, "desk1")
	r.startOn(3, "desk2")
}

// showsOnTerminal is for what a pipe gets in brief.
func (r *room) showsOnTerminal(line, phrase string) {
	r.t.Helper()
	if shown := r.onTerminal(200, line); !strings.Contains(shown, phrase) {
		r.t.Errorf("want %q from lull %s, which shows\n%s", phrase, line, shown)
	}
}

func TestAFarmIsOneJobAndOrdersReachItsWorkers(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.staffedFarm()
	r.succeeds("jobs", "--json").printsJSON(`[{"id": 1, "parts": [{"host": "desk1"}, {"host": "desk2"}]}]`)
	r.succeeds("jobs").prints("1 failed, 40 done")
	r.showsOnTerminal("jobs", "desk1,desk2 (40 of 90 tasks done, 2 running, 1 failed)")
	r.succeeds("show", "1").prints("head, with a copy on desk3", "no task starts twice", "without a host")
	r.refuses("cancel 1[5]", 2, "no job of its own")
	r.refuses("logs 2", 1, `see "lull logs 1"`)
	r.refuses("alter 1 --on-evict restart", 2, "migrate, park or suspend")
	r.succeeds("alter", "1", "--time", "1h", "--priority", "3")
	if farm, worker := r.job(1).Request, r.job(2).Request; farm.TimeLimit != time.Hour || worker.TimeLimit != 0 || worker.Priority != 3 {
		t.Errorf("the farm asks for %+v, and its worker for %+v", farm, worker)
	}

	r.refuses("move 1 desk3", 1, "no running worker")
	moving := r.start(strings.Fields("move 1 desk2 --to desk3")...)
	r.awaitJob(3, func(worker model.Job) bool { return worker.Parts[0].Move != nil })
	r.change(3, func(worker *model.Job) {
		save(worker, 0)
		arrive(worker, 0, "desk3")
	})
	moving.exits(0).prints("running on desk1, desk3")
	r.succeeds("show", "--json", "1").printsJSON(`{"moves": 3, "tasks": {"total": 90, "done": 40, "failed": 1, "running": 2}, "parts": [
		{"worker": 2, "host": "desk1", "state": "running", "ranks": 1, "move_asked": false}, {"worker": 3, "host": "desk3"}]}`)

	parking := r.start("park", "1")
	for _, id := range []model.JobID{2, 3} {
		r.awaitJob(id, func(worker model.Job) bool { return worker.KeptParked != "" })
		r.change(id, func(worker *model.Job) { save(worker, 0) })
	}
	r.change(1, func(farm *model.Job) { farm.Series.Workers = model.JobParked })
	parking.exits(0).prints("job 1 is parked")
	r.showsOnTerminal("jobs", "2 paused")
	r.succeeds("resume", "1")
	for id := range model.JobID(4) {
		if why := r.job(id + 1).KeptParked; why != "" {
			t.Errorf("job %d is still %s", id+1, why)
		}
	}
}
