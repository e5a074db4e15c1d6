//go:build linux

package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func TestAFarmIsCheckedWithNoCluster(t *testing.T) {
	sh := newShell(t)
	sh.write("tasks.txt", "\ufeff# two\r\n./sim 1\r\n\r\n./sim 2")
	sh.write("wrong.txt", "./sim 1\n#LULL --after mesh\n./sim 2\n")
	sh.succeeds(strings.Fields("farm tasks.txt --dry-run --repeatable --tries 5 --threads 2 --time 90s")...).printsJSON(`{
		"name": "tasks.txt", "task_count": 2, "ranks": 1, "threads": 2, "time_limit_s": 90, "repeatable": true, "tries": 5}`)
	for line, remedy := range map[string]string{
		"":                                "one file of tasks",
		"missing.txt":                     "no such file",
		".":                               "is a directory",
		"-":                               "stdin: it is empty",
		"/dev/zero":                       "binary",
		"wrong.txt":                       `wrong.txt:2: cannot use the #LULL directive: no earlier task is named "mesh"`,
		"--tries 2 tasks.txt":             "add --repeatable",
		"--tries 0 tasks.txt":             "from 1 to 100",
		"--max-workers -1 tasks.txt":      "a positive number",
		"--ranks 2 tasks.txt":             "--threads",
		"--hosts 2 tasks.txt":             "--max-workers",
		"--array 1-3 tasks.txt":           "a line for each index",
		"--every 1h tasks.txt":            "let a recurring job",
		"--rerun tasks.txt":               "--repeatable",
		"--checkpoint-every 1h tasks.txt": "--repeatable",
		"--on-evict restart tasks.txt":    "migrate, park or suspend",
		"--on-evict signal:INT tasks.txt": "migrate, park or suspend",
		"--error errs tasks.txt":          "redirect them",
	} {
		sh.refuses("farm --dry-run "+line, 2, remedy)
	}
}

func TestAnArraysTasksBeforeAndAfterTheyAreJobs(t *testing.T) {
	indices, err := model.ParseArray("0-8:2")
	must(t, err)
	array := api.Job{ID: 7, Tasks: &api.Tasks{Total: 5, Made: 4, Done: 2, Failed: 1, Array: indices, Failures: []model.OpenTask{{Job: 9, Index: 2}}}}
	jobs := []api.Job{
		{ID: 10, Task: &model.Task{Index: 4}, State: model.JobDone, ExitCode: new(0), RunSeconds: 2.5},
		{ID: 11, Task: &model.Task{Index: 6}, State: model.JobRunning, RunSeconds: 100},
	}
	var states []string
	sum, err := summarizeEach(func(yield func(listedTask, error) bool) {
		for task := range seriesTasks(array, jobs) {
			states = append(states, fmt.Sprint(task.ID, " ", task.State))
			yield(task, nil)
		}
	})
	must(t, err)
	if got := strings.Join(states, ", "); got != "0 done, 2 failed, 4 done, 6 running, 8 queued" {
		t.Errorf("the tasks are %s", got)
	}
	if text := fmt.Sprint(sum.tables(array)); !containsAll(text, []string{"5 (2 done, 1 failed, 1 queued, 1 running)", "max 2.5s", "lull submit --array 2 "}) {
		t.Errorf("the summary is %s", text)
	}
}

func TestAListOfTasksStaysText(t *testing.T) {
	task := listedTask{FarmTask: model.FarmTask{ID: 1, TaskSpec: model.TaskSpec{Command: "echo \x1b[2J\u009b\n2"}, Reason: "\u202e"}}
	broken := errors.New("the agent has gone")
	for _, test := range []struct {
		json     bool
		errs     []error
		lines    int
		endsWith string
	}{
		{false, nil, 1, "WHAT\n"},
		{false, []error{nil, nil}, 3, `echo \x1b[2J\u009b\n2  # \u202e` + "\n"},
		{false, []error{broken}, 0, ""},
		{true, nil, 1, "[]\n"},
		{true, []error{nil, nil}, 20, "  }\n]\n"},
		// Half a list must not read as a whole one.
		{true, []error{nil, broken}, 10, "  }\n"},
	} {
		var out strings.Builder
		var last error
		err := (&cli{stdout: &out, json: test.json}).listTasks(func(yield func(listedTask, error) bool) {
			for _, last = range test.errs {
				yield(task, last)
			}
		})
		steers := strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && model.SteersTerminal(r) })
		if !errors.Is(err, last) || steers || strings.Count(out.String(), "\n") != test.lines || !strings.HasSuffix(out.String(), test.endsWith) {
			t.Errorf("%+v: got %v and %q", test, err, &out)
		}
	}
}

func TestTheProgressBarGoesByTheLatestRate(t *testing.T) {
	var screen strings.Builder
	width, start := 80, time.Now()
	bar := &progressBar{terminal: &screen, width: func() int { return width }}
	farm := api.Job{State: model.JobQueued, Reason: "it waits for\x1b[2J", Farm: &api.Farm{}, Tasks: &api.Tasks{Total: 10_000}}
	showsAt := func(seconds int, want string) {
		t.Helper()
		screen.Reset()
		bar.show(farm, start.Add(time.Duration(seconds)*time.Second))
		if got := strings.TrimRight(screen.String(), " "); want != "" && got != "\r"+want {
			t.Errorf("after %d s: got %q, want %q", seconds, got, want)
		}
	}
	showsAt(0, `[                    ] 0/10000, queued: it waits for\x1b[2J`)
	farm.State, farm.Started, farm.Tasks.Done = model.JobRunning, start, 1000
	showsAt(1000, "[##                  ] 1000/10000, 1.0/s, 02:30:00 left")
	for second := 1001; second < 1040; second++ {
		farm.Tasks.Done += 100
		showsAt(second, "")
	}
	farm.Tasks.Failed = 100
	showsAt(1040, "[##########          ] 5000/10000, 100 failed, 100/s, 00:00:50 left")
	farm.Tasks.Failed, width = 0, 28
	showsAt(1041, "[#########           ] 4900")
	screen.Reset()
	(&cli{stderr: bar}).tell("news")
	if got, want := screen.String(), "\r"+strings.Repeat(" ", 27)+"\rlull: news\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
