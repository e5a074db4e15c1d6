package ledger

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lull/model"
)

var repeatable = model.FarmTerms{Repeatable: true}

func ok(task int, text string) model.TaskResult {
	return model.TaskResult{Task: task, RunSeconds: 2, Output: model.TaskOutput{Text: []byte(text)}}
}

func bad(task int) model.TaskResult { return model.TaskResult{Task: task, ExitCode: 7, RunSeconds: 2} }

func TestASilentHostHasTheLeaseOrAsLongAsItsTaskHadRun(t *testing.T) {
	f := newFarm(t, model.FarmTerms{}, plain(3)...)
	long := f.hire("desk1")
	f.next(long)
	f.after(time.Hour)
	short := f.hire("desk2")
	f.next(short)
	f.jobs[long].Silent, f.jobs[short].Silent = true, true
	f.look()
	f.after(time.Minute)
	f.equal("within the lease", f.states(), "[running running queued]")
	f.after(time.Minute)
	f.equal("after it", f.states(), "[running lost queued]")
	f.after(time.Hour)
	f.equal("after an hour", f.states(), "[lost lost queued]")
	f.equal("the reason", f.view().describe(1).Reason, "desk1 went down while it had the task")
	f.equal("what a new worker gets", f.next(f.hire("desk3")), "[3]")
}

func TestAnEvictionDropsOnlyAShortRepeatableTask(t *testing.T) {
	for _, c := range []struct {
		terms model.FarmTerms
		ran   time.Duration
		want  string
	}{{repeatable, time.Second, "[queued] true"}, {repeatable, time.Hour, "[running] false"}, {model.FarmTerms{}, time.Second, "[running] false"}} {
		f := newFarm(t, c.terms, plain(1)...)
		w := f.hire("desk1")
		f.next(w)
		f.after(c.ran)
		f.jobs[w].Parts[0].State = model.PartSaving
		f.look()
		f.equal(fmt.Sprint(c), fmt.Sprint(f.states(), f.jobs[w].Over()), c.want)
		f.equal("tries", f.view().describe(1).Tries, 0)
	}
}

func TestTheFirstOfTwoCopiesToFinishIsKeptWhole(t *testing.T) {
	f := newFarm(t, repeatable, plain(2)...)
	slow, beside, fast := f.hire("desk1"), f.hire("desk1"), f.hire("desk2")
	f.next(slow)
	f.next(fast)
	f.after(2 * time.Second)
	f.equal("before it straggles", f.next(fast, ok(2, "")), "[]")
	f.after(time.Second)
	f.equal("hosts to avoid", f.Progress(f.setting, f.now).Avoid, "[desk1]")
	f.equal("on the same host", f.next(beside), "[]")
	f.equal("on another", f.next(fast), "[1]")
	f.next(fast, ok(1, "backup"))
	f.equal("dropped", f.call(model.Sync{Worker: slow, Running: 1}).Drop, "[1]")
	spilled := model.TaskResult{Task: 1, Output: model.TaskOutput{File: "/big", Length: 1 << 20}}
	f.equal("dropped with its file", f.call(model.Sync{Worker: slow, Results: []model.TaskResult{spilled}}).Drop, "[1]")
	output, _ := f.view().Output(1)
	f.equal("output", string(output.Text), "backup")
	f.equal("backups that won", f.view().Summary().BackupsWon, 1)
}

func TestAFailedTaskGoesToAnotherHostAndHasABoundedNumberOfTries(t *testing.T) {
	f := newFarm(t, repeatable, plain(1)...)
	a, b := f.hire("desk1"), f.hire("desk2")
	f.next(a)
	f.next(a, bad(1))
	f.equal("the same host", f.next(a), "[]")
	f.equal("another", f.next(b), "[1]")
	f.next(b, bad(1))
	f.equal("the same result again", f.next(b, bad(1)), "[]")
	f.after(elsewhereWait)
	f.equal("in the end, any", f.next(b), "[1]")
	f.next(b, bad(1))
	task := f.view().describe(1)
	f.equal("the task", fmt.Sprintln(task.State, task.Tries, task.Reason), "failed 3 exited with status 7\n")
}

func TestANameStandsForEarlierTasksAndARoundRunsWhatFailed(t *testing.T) {
	spec := func(name string, after ...string) model.TaskSpec {
		return model.TaskSpec{Command: "x", Name: name, After: after}
	}
	f := newFarm(t, model.FarmTerms{}, spec("a"), spec("a"), spec("", "a"), spec("a"), spec("", "a"), spec("", "5", "1"), spec("", "1"))
	w := f.hire("desk1")
	f.next(w)
	f.equal("after one of a", f.next(w, ok(1, "")), "[2]")
	f.next(w, bad(2))
	f.equal("states", f.states(), "[done failed skipped running skipped skipped queued]")
	f.equal("reason", f.view().describe(6).Reason, "it is after task 2, which failed")
	f.next(w, ok(4, ""))
	f.next(w, ok(7, ""))
	f.equal("finished", f.Finished(f.setting), true)
	f.equal("a page of failures", f.view().Tasks(model.TaskQuery{After: 2, Limit: 2, Failed: true}).Next, 5)

	f.setting.Round++
	f.look()
	f.failOver()
	var order []int
	for tasks := f.next(w); len(tasks) > 0; tasks = f.next(w, ok(tasks[0], "")) {
		order = append(order, tasks...)
	}
	f.equal("the second round", order, "[2 3 5 6]")
}

func TestAParentThatRunsAgainGetsTheSameChildren(t *testing.T) {
	f := newFarm(t, repeatable, plain(1)...)
	add := func(w model.JobID, key string) model.Added {
		added, err := f.Add(model.Addition{Key: key, Parent: 1, Worker: w, Tasks: plain(1)})
		f.equal("error", err, nil)
		return added
	}
	first := f.hire("desk1")
	f.next(first)
	f.equal("a call, its repeat, and another like it", fmt.Sprint(add(first, "a"), add(first, "a"), add(first, "b")), "{2 1} {2 1} {3 1}")
	f.kill(first)
	f.failOver()
	second := f.hire("desk2")
	f.equal("the parent", f.next(second), "[1]")
	f.equal("its children", fmt.Sprint(add(second, "c"), add(second, "d"), add(second, "e")), "{2 1} {3 1} {4 1}")
}

func TestAWaitThatCouldNeverEndIsRefused(t *testing.T) {
	f := newFarm(t, model.FarmTerms{}, plain(1)...)
	w := f.hire("desk1")
	f.next(w)
	_, err := f.Add(model.Addition{Key: "k", Parent: 1, Worker: w, Tasks: []model.TaskSpec{{Command: "x", After: []string{"1"}}}})
	f.equal("error", err, nil)
	waiting := model.Sync{Worker: w, Hungry: true, Waiting: []model.Wait{{Task: 1}}}
	f.equal("at first", f.call(waiting).Resumptions, "[]")
	f.look()
	if got := fmt.Sprint(f.call(waiting).Resumptions); !strings.Contains(got, "for ever") {
		t.Errorf("got %s", got)
	}
}

func TestABadAdditionAddsNothing(t *testing.T) {
	f := newFarm(t, model.FarmTerms{}, plain(1)...)
	for want, a := range map[string]model.Addition{
		`task 3: it is after "3"`: {Key: "k", Tasks: append(plain(1), model.TaskSpec{Command: "x", After: []string{"3"}})},
		`it is after "own"`:       {Key: "k", Tasks: []model.TaskSpec{{Command: "x", Name: "own", After: []string{"own"}}}},
		"it has no command":       {Key: "k", Tasks: append(plain(1), model.TaskSpec{})},
		"a key of":                {Tasks: plain(1)},
		"this run of task 1":      {Key: "k", Parent: 1, Worker: 9, Tasks: plain(1)},
	} {
		if _, err := f.Add(a); err == nil || !strings.Contains(err.Error(), want) || len(f.tasks) != 1 {
			t.Errorf("want %q and 1 task, got %v and %d", want, err, len(f.tasks))
		}
	}
}
