//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"

	"lull/api"
	"lull/model"
)

// A viewer looks at a mirror through a simulated screen.
type viewer struct {
	*topView
	t   testing.TB
	sim tcell.SimulationScreen
	lab *labMirror
	now time.Time
}

func newViewer(t testing.TB, hosts []api.Host, jobs []api.Job) *viewer {
	sim := tcell.NewSimulationScreen("UTF-8")
	if err := sim.Init(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Fini)
	v := &viewer{&topView{screen: sim, colour: true}, t, sim, new(labMirror), time.Now()}
	v.lab.replace(hosts, jobs, v.now)
	return v.resize(80, 24).after(0)
}

func largeLab() (hosts []api.Host, jobs []api.Job) {
	for i := range 1000 {
		hosts = append(hosts, api.Host{Name: fmt.Sprint("desk", i+1), State: model.HostWorking, Cores: 4})
	}
	for i := range 10_000 {
		job := api.Job{ID: model.JobID(i + 1), Revision: 5, Name: "sweep", Owner: "ada", State: model.JobQueued, Reason: "it waits its turn", Request: api.Request{Ranks: 1, Threads: 2}}
		if i < len(hosts) {
			job.State, job.Reason, job.Parts = model.JobRunning, "", []api.Part{{Host: hosts[i].Name, State: model.PartRunning, Ranks: 1}}
		}
		jobs = append(jobs, job)
	}
	return hosts, jobs
}

func (v *viewer) resize(width, height int) *viewer {
	v.sim.SetSize(width, height)
	v.handle(tcell.NewEventResize(width, height))
	return v
}

func (v *viewer) after(length time.Duration, events ...api.Event) *viewer {
	v.now = v.now.Add(length)
	for _, event := range events {
		v.lab.apply(event, v.now)
	}
	v.update(v.lab.overview(v.now))
	return v
}

func (v *viewer) press(keys ...tcell.Key) *viewer {
	for _, key := range keys {
		v.handle(tcell.NewEventKey(key, 0, 0))
	}
	return v
}

func (v *viewer) write(text string) *viewer {
	for _, letter := range text {
		if !v.handle(tcell.NewEventKey(tcell.KeyRune, letter, 0)) {
			v.t.Errorf("%q quits", letter)
		}
	}
	return v
}

// text has one space for each run of them.
func (v *viewer) text() string {
	width, height := v.sim.Size()
	var lines []string
	for y := range height {
		var line strings.Builder
		for x := 0; x < width; {
			char, _, cells := v.sim.Get(x, y)
			line.WriteString(char)
			x += cells
		}
		lines = append(lines, strings.Join(strings.Fields(line.String()), " "))
	}
	return strings.Join(lines, "\n")
}

func (v *viewer) shows(phrases ...string) *viewer {
	v.t.Helper()
	if !containsAll(v.text(), phrases) {
		v.t.Errorf("want %q on\n%s", phrases, v.text())
	}
	return v
}

func (v *viewer) lacks(phrase string) *viewer {
	v.t.Helper()
	if strings.Contains(v.text(), phrase) {
		v.t.Errorf("want no %q on\n%s", phrase, v.text())
	}
	return v
}

func TestTopScrollsAndFiltersALargeLab(t *testing.T) {
	t.Parallel()
	hosts, jobs := largeLab()
	v := newViewer(t, hosts, jobs)
	v.shows("Hosts: 1000 working", "desk2 working 2/4 0B 2\ndesk3", "Jobs: 1000 running, 9000 queued", "Moves: none")
	v.press(tcell.KeyEnd).shows("desk1000 ", "-1000 of 1000").press(tcell.KeyHome, tcell.KeyUp).shows("desk1 working")
	v.press(tcell.KeyTab, tcell.KeyEnd, tcell.KeyDown, tcell.KeyUp).shows("10000 sweep ada queued 1 00:00:00 it waits its turn")

	started := jobs[9999]
	started.Revision, started.State = 6, model.JobRunning
	v.after(0, api.Event{Job: &started}, api.Event{Job: &jobs[9999]}).shows("1001 running")
	v.press(tcell.KeyEnter).shows("Id: 9999").press(tcell.KeyEscape)

	v.write("/DESK77q").press(tcell.KeyBackspace2).write("7").press(tcell.KeyEnter).shows("1 found", "777 sweep").lacks("desk776")
	v.after(time.Minute).shows("running 1 00:01:00 desk777")
	v.write("/x").press(tcell.KeyEnter, tcell.KeyEnter, tcell.KeyPgDn).shows("0 found").press(tcell.KeyEscape).shows("of 10000")
	v.after(0, api.Event{Host: &hosts[0], Removed: true}).shows("Hosts: 999 working")
	v.resize(400, 200).shows("desk60 working")
}

func TestTopKeepsTextAsTextOnAnyScreen(t *testing.T) {
	t.Parallel()
	answers := awkwardAnswers()
	v := newViewer(t, answers["hosts"].(api.Page[api.Host]).Items, answers["jobs"].(api.Page[api.Job]).Items)
	v.shows(`海洋モデル\x1b[...`).press(tcell.KeyTab, tcell.KeyEnter).shows(`"sudo lull undrain desk12"`, "else wait").press(tcell.KeyEnter)
	for _, width := range []int{0, 1, 2, 7, 20, 40, 80} {
		for height := range 14 {
			for _, key := range []tcell.Key{tcell.KeyTab, tcell.KeyPgDn, tcell.KeyEnter, tcell.KeyEscape, tcell.KeyPgUp} {
				checkFits(t, "the screen", v.resize(width, height).press(key).text(), width)
			}
		}
	}
	v.focus = 1
	v.resize(40, 5).shows("Jobs:", "1234567", "q quit").lacks("Hosts")
}

func TestTopColoursStatesOnlyIfWanted(t *testing.T) {
	v := newViewer(t, []api.Host{{Name: "desk1", State: model.HostDown}}, nil)
	for colour, want := range map[bool]tcell.Color{true: tcell.ColorMaroon, false: tcell.ColorDefault} {
		v.colour = colour
		_, style, _ := v.after(0).sim.Get(len("desk1  "), 2)
		if got, _, _ := style.Decompose(); got != want {
			t.Errorf("with colour %t the state is %v", colour, got)
		}
	}
}

func TestTopShowsAnEndedJobForAWhileAndThenForgetsIt(t *testing.T) {
	v := newViewer(t, nil, nil).shows("Hosts: none", "Jobs: none")
	for id := range model.JobID(3 * endedJobsKept) {
		v.lab.apply(api.Event{Job: &api.Job{ID: id, State: model.JobFailed, Reason: "it crashed", Ended: v.now}}, v.now)
	}
	v.after(time.Second).shows("it crashed").after(lingerTime).shows("Jobs: none")
	if len(v.lab.jobs) != endedJobsKept {
		t.Errorf("%d jobs are kept", len(v.lab.jobs))
	}
}

func TestMovesComeFromStaysAndParts(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	left := model.Stay{Host: "desk1", From: at(1), Until: at(5), Left: "a login"}
	for name, test := range map[string]struct {
		state model.JobState
		part  api.Part
		stays []model.Stay
		want  []partMove
	}{
		"a start":       {model.JobMoving, api.Part{Host: "desk1", State: model.PartArriving}, nil, nil},
		"no target yet": {model.JobMoving, api.Part{Host: "desk1", State: model.PartWaiting}, []model.Stay{left}, []partMove{{From: "desk1", State: "waiting", Left: at(5), Why: "a login"}}},
		"a target":      {model.JobMoving, api.Part{Host: "desk2", State: model.PartWaiting}, []model.Stay{left}, []partMove{{From: "desk1", To: "desk2", State: "waiting", Left: at(5), Why: "a login"}}},
		"parked":        {model.JobParked, api.Part{Host: "desk1", State: model.PartWaiting}, []model.Stay{left}, nil},
		"back in place": {model.JobRunning, api.Part{Host: "desk1", State: model.PartRunning}, []model.Stay{left, {Host: "desk1", From: at(7)}}, nil},
		"moved": {
			model.JobRunning, api.Part{Host: "desk2", State: model.PartRunning}, []model.Stay{left, {Part: 1, Host: "desk9", From: at(2)}, {Host: "desk2", From: at(7)}},
			[]partMove{{From: "desk1", To: "desk2", State: "moved", Left: at(5), Arrived: at(7), Why: "a login"}},
		},
	} {
		if got := latestMoves([]*api.Job{{State: test.state, Parts: []api.Part{test.part}, Stays: test.stays}}); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %+v; want %+v", name, got, test.want)
		}
	}
}

func TestTopPrintsOnceWhereItCannotDraw(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.refuses("top", 1, "not running")
	sh.answer(awkwardAnswers())
	sh.succeeds("top").prints("Hosts: 1 working, 1 down", "Jobs: 1 moving, 1 running", "Moves: 2 under way, 1 recent")
	sh.succeeds("top", "--json").printsJSON(`{"hosts": [{}, {"name": "desk12"}], "jobs": [{"id": 1234567}, {"id": 2}], "moves": [{}, {"state": "saving"}, {"from": "desk1"}]}`)
	for _, kind := range []string{"dumb", "no-such-terminal"} {
		shown := sh.onTerminal(200, "top", "TERM="+kind, "NO_COLOR=1")
		if checkFits(t, "top", shown, 200); !strings.Contains(shown, "Hosts: 1 working") {
			t.Errorf("with TERM=%s got %q", kind, shown)
		}
	}
}

func BenchmarkAFrameOfALargeLab(b *testing.B) {
	hosts, jobs := largeLab()
	for v := newViewer(b, hosts, jobs); b.Loop(); {
		v.after(time.Second)
	}
}
