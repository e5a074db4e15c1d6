//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"lull/api"
	"lull/model"
)

// takeAdditions plays an agent whose farm 41 has ten tasks, and which is away for the first call.
func (sh shell) takeAdditions() (taken func() []model.Addition) {
	var mu sync.Mutex
	var additions []model.Addition
	next := 11
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/status", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	routes.HandleFunc("POST /v1/farms/41/tasks", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var addition model.Addition
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&addition); err != nil {
			sh.t.Error(err)
		}
		if additions = append(additions, addition); len(additions) == 1 {
			http.Error(w, `{"error":"away"}`, http.StatusServiceUnavailable)
			return
		}
		_ = json.NewEncoder(w).Encode(model.Added{First: next, Count: len(addition.Tasks)})
		next += len(addition.Tasks)
	})
	listener, err := net.Listen("unix", sh.socket)
	must(sh.t, err)
	agent := &http.Server{Handler: routes}
	go agent.Serve(listener) //nolint:errcheck // it ends by being closed
	sh.t.Cleanup(func() { agent.Close() })
	return func() []model.Addition {
		mu.Lock()
		defer mu.Unlock()
		return additions
	}
}

func (sh shell) insideTask() shell {
	sh.env = []string{"LULL_JOB_ID=41", "LULL_WORKER_ID=42", "LULL_TASK_ID=7", api.WorkerSocketVariable + "=" + sh.socket + ".worker"}
	return sh
}

func TestAddingTasks(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	taken := sh.takeAdditions()
	sh.write("more", "one\r\n\r\n#LULL --name own\r\ntwo\r\n#LULL --after 1,own\r\nthree")
	sh.insideTask().succeeds("task", "add", "--", "./sim", "--seed=7", "a b").printsOnly("11\n")
	sh.succeeds("task", "add", "--farm", "41", "--name", "all", "--after", "3", "more").printsOnly("12\n13\n14\n")
	sh.insideTask().succeeds("task", "add", "-").printsOnly("")
	calls := taken()
	if calls[0].Key != calls[1].Key || calls[1].Key == calls[2].Key {
		t.Errorf("the keys are wrong: %+v", calls)
	}
	got := ""
	for _, call := range calls[1:] {
		got += fmt.Sprintln(call.Parent, call.Worker, call.Tasks)
	}
	if want := "7 42 [{./sim --seed=7 'a b'  []}]\n0 0 [{one all [3]} {two own [3]}]\n0 0 [{three all [12 own 3]}]\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}

	sh.write("many", strings.Repeat(strings.Repeat("<", 1000)+"\n", 400))
	if printed := strings.Fields(sh.insideTask().succeeds("task", "add", "many").stdout.String()); len(printed) != 400 || printed[399] != "414" {
		t.Errorf("got %v", printed)
	}
}

func TestAnAddedCommandKeepsItsWords(t *testing.T) {
	t.Parallel()
	words := []string{"", "it's", "$HOME", "a b", "*", "~", "#", "x\ny", `\`, "é", "a=b", "`id`"}
	got, err := exec.Command("/bin/sh", "-c", commandLine(append([]string{"printf", "%s|"}, words...))).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(got) != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestMistakesInAddingAndWaiting(t *testing.T) {
	t.Parallel()
	outside := newShell(t)
	outside.refuses("task add -- true", 2, "--farm ID")
	outside.refuses("task add --farm 41 -- true", 1, "not running")
	outside.refuses("task wait", 2, "lull wait ID")
	sh := outside.insideTask()
	sh.write("bad", "true\n#LULL --after 5\ntrue\n")
	sh.refuses("task add", 2, `a command after "--"`)
	sh.refuses("task add ./sim 7", 2, `a command after "--"`)
	sh.refuses("task add missing", 2, "missing", `put "--" before a command`)
	sh.refuses("task add bad", 2, "bad:2:")
	sh.refuses("task add --name 7up -- true", 2, "7up")
	sh.refuses("task add --after= -- true", 2, "--after has an empty value")
	sh.refuses("task wait seven", 2, "seven")
	sh.refuses("task wait ,", 2, "empty")
	sh.refuses("task wait 3", 1, "worker does not answer")
}
