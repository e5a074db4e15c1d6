package ledger

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lull/model"
)

func (f *farm) exit(id model.JobID, status int) {
	f.kill(id)
	f.jobs[id].Outcome.ExitCode = &status
	f.look()
}

// withOutputDue has run the first task, whose output the file lacks.
func withOutputDue(t *testing.T, terms model.FarmTerms, tasks int) *farm {
	f := newFarm(t, terms, plain(tasks)...)
	f.setting.Output = "out"
	w := f.hire("desk1")
	f.next(w)
	f.call(model.Sync{Worker: w, Hungry: true, Opened: true})
	f.call(model.Sync{Worker: w, Results: []model.TaskResult{ok(1, "text")}})
	f.kill(w)
	f.look()
	return f
}

func TestAWorkerThatCallsIsNotLostThoughItsHostShowsAsDown(t *testing.T) {
	f := newFarm(t, model.FarmTerms{}, plain(1)...)
	w := f.hire("desk1")
	f.next(w)
	f.jobs[w].Silent = true
	for range 60 {
		f.after(10 * time.Second)
		f.call(model.Sync{Worker: w, Running: 1, RunSeconds: 1})
	}
	f.equal("states", f.states(), "[running]")
}

func TestTasksThatKillTheirWorkersAreNotTakenForAFullDisk(t *testing.T) {
	f := withOutputDue(t, model.FarmTerms{}, 20)
	for range 2 * maxSpoolLosses {
		f.after(time.Second)
		w := f.hire("desk1")
		f.next(w)
		f.exit(w, 137)
	}
	f.equal("why the file cannot be written", f.Unwritable(), "")
}

func TestAnUnwritableFileEndsTheFarmOnlyWhenItsRunningTasksHaveEnded(t *testing.T) {
	f := withOutputDue(t, model.FarmTerms{}, 5)
	busy := f.hire("desk1")
	f.next(busy)
	for range maxSpoolLosses {
		f.after(spoolPatience)
		w := f.hire("desk2")
		f.call(model.Sync{Worker: w})
		f.exit(w, model.WorkerFailed)
	}
	f.equal("while one runs", f.Unwritable(), "")
	f.equal("workers wanted", f.Progress(f.setting, f.now).Wanted, 1)
	f.equal("further tasks", f.next(busy, ok(2, "")), "[]")
	f.equal("afterwards", f.Unwritable(), "it was killed")
}

func TestTheLossOfABackupDoesNotEndTheOriginal(t *testing.T) {
	f := newFarm(t, model.FarmTerms{Repeatable: true, Tries: 1}, plain(2)...)
	slow, fast := f.hire("desk1"), f.hire("desk2")
	f.next(slow)
	f.next(fast)
	f.after(time.Minute)
	f.equal("the backup", f.next(fast, ok(2, "")), "[1]")
	f.exit(fast, 137)
	f.next(slow, ok(1, ""))
	f.equal("states", f.states(), "[done done]")
}

func TestAHeldFarmStartsOnlyWhatItsWaitingTasksNeed(t *testing.T) {
	f := newFarm(t, model.FarmTerms{}, plain(3)...)
	parent, other := f.hire("desk1"), f.hire("desk2")
	f.next(parent)
	_, err := f.Add(model.Addition{Key: "k", Parent: 1, Worker: parent, Tasks: plain(2)})
	f.equal("error", err, nil)
	f.next(other)
	f.jobs[parent].Retiring, f.jobs[other].Retiring = "held", "held"
	f.look()
	waiting := model.Sync{Worker: parent, Hungry: true, Waiting: []model.Wait{{Task: 1}}}
	f.equal("its other child", f.call(waiting).Grants, "[{5 x 1}]")
	waiting.Results = []model.TaskResult{ok(5, "")}
	f.equal("while the first runs", f.call(waiting).Grants, "[]")
}

func TestAForgedCallMakesNoLongLineAndLeavesNothingLargeBehind(t *testing.T) {
	f := newFarm(t, model.FarmTerms{}, plain(4)...)
	w, long := f.hire("desk1"), strings.Repeat("<", 1<<20)
	f.next(w)
	f.next(w, model.TaskResult{Task: 1, Output: model.TaskOutput{File: long}})
	f.next(w, ok(2, long))
	for _, line := range f.log.lines {
		if len(line) > 1000 {
			t.Errorf("a line has %d bytes", len(line))
		}
	}
	f.equal("states", f.states(), "[failed failed running queued]")
	f.call(model.Sync{Worker: w, Waiting: []model.Wait{{Task: 3, For: slices.Repeat([]int{4}, 1000)}}})
	f.call(model.Sync{Worker: w, Waiting: []model.Wait{{Task: 3, For: []int{4}}}})
	f.equal("what is kept of the wait", len(f.workers[w].holds[3].wait.spans), 1)
}

// BenchmarkAThousandWorkers has them run 200,000 tasks, with a review after each round of calls.
func BenchmarkAThousandWorkers(b *testing.B) {
	for _, terms := range []model.FarmTerms{{}, repeatable} {
		b.Run(fmt.Sprint("repeatable=", terms.Repeatable), func(b *testing.B) {
			for b.Loop() {
				f := newFarm(b, terms, plain(200_000)...)
				results := map[model.JobID][]model.TaskResult{}
				for i := range 1000 {
					results[f.hire(fmt.Sprint("desk", i/8))] = nil
				}
				for ; !f.Finished(f.setting); f.look() {
					for w, last := range results {
						results[w] = nil
						for _, task := range f.next(w, last...) {
							results[w] = append(results[w], model.TaskResult{Task: task})
						}
					}
					f.Progress(f.setting, f.now)
				}
			}
		})
	}
}

func TestARetryGoesOnWhereTheOutputFileNowEnds(t *testing.T) {
	for _, size := range []int64{0, 4} {
		f := withOutputDue(t, model.FarmTerms{}, 2)
		w := f.hire("desk1")
		f.after(time.Second)
		f.next(w)
		f.call(model.Sync{Worker: w, Spooled: 4, Results: []model.TaskResult{bad(2)}})
		f.kill(w)
		f.setting.Round++
		f.failOver()
		w = f.hire("desk1")
		f.equal("first", f.call(model.Sync{Worker: w, Hungry: true}).Spool, &model.Spool{File: "out", Offset: 4, Fresh: true})
		f.call(model.Sync{Worker: w, Hungry: true, Opened: true, Spooled: size})
		f.equal("then", f.call(model.Sync{Worker: w, Results: []model.TaskResult{ok(2, "more")}}).Spool, &model.Spool{File: "out", Offset: size, Text: []byte("more")})
	}
}

func TestABatchIsTakenBackFromAWorkerThatHasSlowedDown(t *testing.T) {
	f := newFarm(t, repeatable, plain(100)...)
	w := f.hire("desk1")
	f.next(w)
	batch := f.next(w, model.TaskResult{Task: 1, RunSeconds: 0.05})
	slowly := model.Sync{Worker: w, Running: batch[0], RunSeconds: 0.9, Queued: batch[1:]}
	f.equal("at first", f.call(slowly).Drop, "[]")
	f.after(5 * time.Second)
	f.equal("later, though no task has taken long", f.call(slowly).Drop, batch[1:])
}

func TestATaskThatNeverReachedAWorkerIsOfferedToOthersFirst(t *testing.T) {
	f := newFarm(t, model.FarmTerms{}, plain(1)...)
	deaf, other := f.hire("desk1"), f.hire("desk2")
	f.next(deaf)
	f.equal("in the call that lacks it", f.next(deaf), "[]")
	f.equal("in the next, if no one took it", f.next(deaf), "[1]")
	f.next(deaf)
	f.equal("to another", f.next(other), "[1]")
}
