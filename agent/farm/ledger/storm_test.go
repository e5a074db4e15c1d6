package ledger

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lull/model"
)

var storms = flag.Int("storms", 150, "how many seeded histories to run")

// A hand is a worker as the protocol describes one. Its tasks are "ok", "fail", "poison" and "tree N".
type hand struct {
	id      model.JobID
	serial  int
	queued  []model.Grant
	running *model.Grant
	waiting []model.Grant
	resumed map[int]bool
	results []model.TaskResult
	spooled int64
	opened  bool
}

type storm struct {
	*farm
	random *rand.Rand
	calm   bool
	hands  []*hand
	// late has calls that the network will deliver some time.
	late   []model.Sync
	starts map[int]int
	// outcomes has the first that each task was seen with.
	outcomes map[int]string
	// doomed has the tasks that were under way on a worker when it died.
	doomed map[int]bool
	file   []byte
}

// TestStorm loses, delays and repeats messages, and pauses and kills workers and writers.
func TestStorm(t *testing.T) {
	for seed := range uint64(*storms) {
		s := &storm{random: rand.New(rand.NewPCG(seed, 0)), starts: map[int]int{}, outcomes: map[int]string{}, doomed: map[int]bool{}}
		s.farm = newFarm(t, model.FarmTerms{Repeatable: seed%2 == 0}, s.someTasks()...)
		s.setting.Output = "out"
		for step := 0; !s.Finished(s.setting); step++ {
			if s.calm = step > 1500; step > 50_000 {
				t.Fatalf("seed %d never ends: %v", seed, s.states())
			}
			s.step()
		}
		if s.judge(); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func (s *storm) chance(in int) bool { return !s.calm && s.random.IntN(in) == 0 }

func (s *storm) someTasks() (specs []model.TaskSpec) {
	named := false
	for i := range 1 + s.random.IntN(120) {
		spec := model.TaskSpec{Command: "ok"}
		if kinds := []string{"fail", "poison", "tree 1", "tree 3"}; s.chance(10) {
			spec.Command = kinds[s.random.IntN(len(kinds))]
		}
		if i > 0 && s.chance(8) {
			spec.After = append(spec.After, strconv.Itoa(1+s.random.IntN(i)))
		}
		if named && s.chance(15) {
			spec.After = append(spec.After, "group")
		}
		if s.chance(10) {
			spec.Name, named = "group", true
		}
		specs = append(specs, spec)
	}
	return specs
}

func (s *storm) step() {
	s.after(50 * time.Millisecond)
	s.hands = slices.DeleteFunc(s.hands, func(h *hand) bool { return s.jobs[h.id].Over() })
	if len(s.hands) < min(s.Progress(s.setting, s.now).Wanted, 4) {
		s.hands = append(s.hands, &hand{id: s.hire(fmt.Sprint("desk", s.random.IntN(3))), resumed: map[int]bool{}})
	}
	if s.chance(100) {
		s.noteOutcomes()
		before := s.view().Summary()
		s.failOver()
		after := s.view().Summary()
		before.States[model.TaskRunning] += before.States[model.TaskWaiting]
		s.equal("after a replay", fmt.Sprint(after.States[model.TaskDone], after.States[model.TaskRunning], after.Retries, after.Backups),
			fmt.Sprint(before.States[model.TaskDone], before.States[model.TaskRunning], before.Retries, before.Backups))
	}
	if len(s.late) > 0 && s.chance(10) {
		s.call(s.late[0])
		s.late = s.late[1:]
	}
	for _, h := range s.hands {
		job := s.jobs[h.id]
		switch part := &job.Parts[0]; {
		case job.Over():
		case s.chance(300):
			s.die(h)
		case s.chance(200):
			job.Retiring = "another job waits"
		case part.State != model.PartRunning && (s.calm || s.chance(20)):
			part.State = model.PartRunning
		case part.State != model.PartRunning, s.chance(100):
			part.State = model.PartSaving
		case s.random.IntN(2) == 0:
			s.work(h)
		default:
			s.sync(h)
		}
	}
}

func (s *storm) die(h *hand) {
	if w := s.workers[h.id]; w != nil {
		for id := range w.holds {
			s.doomed[int(id)] = true
		}
	}
	s.kill(h.id)
}

func (s *storm) work(h *hand) {
	if h.running == nil {
		if len(h.queued) > 0 {
			if h.running, h.queued = &h.queued[0], h.queued[1:]; !h.resumed[h.running.Task] {
				s.start(h.running.Task)
			}
		}
		return
	}
	g := *h.running
	depth, _ := strconv.Atoi(strings.TrimPrefix(g.Command, "tree "))
	result := model.TaskResult{Task: g.Task, RunSeconds: 0.01, Output: model.TaskOutput{Text: fmt.Appendf(nil, "%d\n", g.Task)}}
	switch h.running = nil; {
	case g.Command == "poison":
		s.die(h)
		return
	case g.Command == "fail":
		result.ExitCode = 1
	case depth > 0 && !h.resumed[g.Task]:
		child := model.TaskSpec{Command: fmt.Sprint("tree ", depth-1)}
		if _, err := s.Add(model.Addition{Key: fmt.Sprint(s.random.Int()), Parent: g.Task, Worker: h.id, Tasks: []model.TaskSpec{child, child}}); err == nil {
			h.waiting = append(h.waiting, g)
		}
		return
	}
	delete(h.resumed, g.Task)
	h.results = append(h.results, result)
}

func (s *storm) start(id int) {
	s.starts[id]++
	for _, word := range s.read(s.task(int32(id)).spec).Task.After {
		for earlier := int32(1); int(earlier) < id; earlier++ {
			awaited := word == fmt.Sprint(earlier) || word == s.read(s.task(earlier).spec).Task.Name
			if awaited && s.task(earlier).stage != done {
				s.Errorf("task %d started before %d was done", id, earlier)
			}
		}
	}
}

func (s *storm) sync(h *hand) {
	h.serial++
	call := model.Sync{Worker: h.id, Serial: h.serial, Results: h.results, Spooled: h.spooled, Opened: h.opened}
	call.Hungry = s.terms.Repeatable || h.running == nil && len(h.queued) == 0
	if h.running != nil {
		call.Running = h.running.Task
	}
	for _, g := range h.queued {
		call.Queued = append(call.Queued, g.Task)
	}
	for _, g := range h.waiting {
		call.Waiting = append(call.Waiting, model.Wait{Task: g.Task})
	}
	if s.chance(15) {
		s.late = append(s.late, call)
		return
	}
	if orders := s.call(call); !s.chance(15) {
		h.results = nil
		s.obey(h, orders)
	}
}

func (s *storm) obey(h *hand, orders model.Orders) {
	for _, id := range orders.Drop {
		isIt := func(g model.Grant) bool { return g.Task == id }
		if h.queued, h.waiting = slices.DeleteFunc(slices.Clone(h.queued), isIt), slices.DeleteFunc(h.waiting, isIt); h.running != nil && isIt(*h.running) {
			h.running = nil
		}
		delete(h.resumed, id)
	}
	for _, r := range orders.Resumptions {
		i := slices.IndexFunc(h.waiting, func(g model.Grant) bool { return g.Task == r.Task })
		h.queued, h.resumed[r.Task] = append([]model.Grant{h.waiting[i]}, h.queued...), true
		h.waiting = slices.Delete(h.waiting, i, i+1)
		for id, t := range s.tasks {
			if int(t.parent) == r.Task && !t.hasOutcome() || r.Refusal != "" {
				s.Errorf("%+v came before task %d had ended", r, id+1)
			}
		}
	}
	if h.queued = append(h.queued, orders.Grants...); !s.terms.Repeatable && len(orders.Grants) > 0 && (len(h.queued) > 1 || h.running != nil) {
		s.Errorf("worker %d was given %v, which it cannot start at once", h.id, orders.Grants)
	}
	if spool := orders.Spool; spool != nil && spool.Fresh {
		s.file, h.opened = nil, true
	} else if spool != nil {
		h.spooled = spool.Offset + int64(len(spool.Text))
		s.file = append(s.file, make([]byte, max(int(h.spooled)-len(s.file), 0))...)
		copy(s.file[spool.Offset:], spool.Text)
	}
	if orders.Stop {
		s.kill(h.id)
	}
}

func (s *storm) noteOutcomes() {
	for i, t := range s.tasks {
		now := fmt.Sprint(t.stage, t.outcome)
		if first, seen := s.outcomes[i+1]; seen && first != now {
			s.Errorf("the outcome of task %d changed from %s to %s", i+1, first, now)
		} else if t.hasOutcome() {
			s.outcomes[i+1] = now
		}
	}
}

func (s *storm) judge() {
	s.noteOutcomes()
	var want []string
	children := map[int]int{}
	for _, task := range s.view().Tasks(model.TaskQuery{}).Tasks {
		children[task.Parent]++
		allowed := map[string]model.TaskState{"fail": model.TaskFailed, "poison": model.TaskLost}[task.Command]
		switch {
		case !s.terms.Repeatable && s.starts[task.ID] > 1, task.Parent != 0 && children[task.Parent] > 2, task.Tries > model.DefaultTries:
			s.Errorf("%+v started %d times", task, s.starts[task.ID])
		case task.State == model.TaskSkipped && len(task.After) > 0 && s.starts[task.ID] == 0:
		case task.State == model.TaskLost && s.doomed[task.ID]:
		case task.State == allowed, task.State == model.TaskDone && allowed == "":
			want = append(want, fmt.Sprint(task.ID))
		default:
			s.Errorf("%+v started %d times", task, s.starts[task.ID])
		}
	}
	s.equal("the output file", slices.Sorted(strings.FieldsSeq(string(s.file))), slices.Sorted(slices.Values(want)))
}

func TestATaskThatKillsEveryWorkerFailsAloneAfterItsTries(t *testing.T) {
	specs := plain(2000)
	specs[700].Command = "poison"
	s := &storm{random: rand.New(rand.NewPCG(1, 0)), calm: true, starts: map[int]int{}, doomed: map[int]bool{}, farm: newFarm(t, repeatable, specs...)}
	for !s.Finished(s.setting) {
		s.step()
	}
	s.equal("states", s.view().Summary().States, "map[done:1999 lost:1]")
	s.equal("its starts: one in a batch, and its tries", s.starts[701], 1+model.DefaultTries)
}
