//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

const (
	awkwardName   = "海洋モデル\x1b[2J\u202e👩‍🔬e\u0301 sweep of the whole North Atlantic"
	awkwardHost   = "b12-window-side-workstation-07"
	awkwardPath   = "/home/oceanography/ada.lovelace/experiments/2027/north-atlantic/run-0041"
	awkwardReason = `its CPU lacks avx2, and 海洋 is at the desk since a while ago; "sudo lull undrain desk12" lets it take jobs again, or else wait`
)

// awkwardAnswers are an agent's, by path, for a lab in which everything is long, wide or full of escapes.
func awkwardAnswers() map[string]any {
	now, hosts := time.Now(), []string{awkwardHost}
	for i := range 40 {
		hosts = append(hosts, fmt.Sprint("desk", i+1))
	}
	job := api.Job{
		ID: 1234567, Name: awkwardName, Owner: "ada.lovelace@ocean.example", State: model.JobMoving, Reason: awkwardReason, RunSeconds: 4e6,
		Request: api.Request{Ranks: 128, Threads: 2, Needs: awkwardReason}, WorkDir: awkwardPath, Output: awkwardPath + awkwardPath + "/out",
		Parts:   []api.Part{{Host: awkwardHost, State: model.PartSaving, Ranks: 64, ImageOn: hosts[:3], CanMoveTo: hosts}, {Host: "desk12", State: model.PartRunning, Ranks: 64}},
		History: []model.Event{{At: now, Text: awkwardReason}},
		Stays:   []model.Stay{{Host: "desk1", From: now.Add(-time.Hour), Until: now, Left: awkwardReason}, {Host: awkwardHost, From: now}},
		OnEnd:   &model.EndCommand{State: model.JobFailed, Host: "desk3", Reason: "exited with status 9", Output: awkwardPath},
	}
	farm := api.Job{
		ID: 2, Name: "failed", Owner: "root", State: model.JobRunning, Parts: job.Parts, Farm: &api.Farm{Keepers: hosts[:2]},
		Tasks: &api.Tasks{Total: 9e6, Done: 8e6, Failed: 1, Open: []model.OpenTask{{Index: 1, Job: 3}}},
	}
	task := model.FarmTask{ID: 8999999, TaskSpec: model.TaskSpec{Name: "fit", Command: awkwardPath + " " + awkwardName}, State: model.TaskFailed, Reason: awkwardReason, Host: awkwardHost}
	booking := api.Booking{Name: "tuesday-afternoon-class", Start: now, LengthSeconds: 7200, Users: hosts, Every: model.Calendar{Text: "mon,tue,wed,thu,fri 14:00", Zone: "America/Argentina/Buenos_Aires"}}
	desk := api.Desk{
		Host: awkwardHost, State: model.HostDrained, Reason: awkwardReason, Converging: awkwardPath, MaxAwaySeconds: 43200, Away: []api.Away{{User: job.Owner, Until: now}},
		Jobs: []api.DeskJob{{ID: job.ID, Name: awkwardName, Owner: job.Owner, State: api.DeskJobSaved, MemBytes: 1000 << 20, DiskBytes: 1000 << 20}},
	}
	checks := []model.Check{{Name: "shared directories", Result: model.CheckWarning, Detail: awkwardPath, Remedy: awkwardReason}}
	return map[string]any{
		"desk": desk, "desk/away": desk, "doctor": checks, "hosts/doctor": checks,
		"status":       api.Status{Host: "desk1", Member: true},
		"jobs":         pageOf(farm, job),
		"jobs/1234567": job, "jobs/2": farm, "farms/2/tasks": pageOf(task),
		"jobs/1234567/why": model.Explanation{Position: 3, Hosts: 41, Failures: []model.Failure{{Condition: awkwardReason, Hosts: hosts}}},
		"farms/2/summary":  model.FarmSummary{Total: 9e6, States: map[model.TaskState]int{model.TaskFailed: 1}, RunSeconds: model.PercentilesOf([]float64{4e5, 5e6})},
		"hosts": pageOf(
			api.Host{Name: awkwardHost, State: model.HostDown, Reason: awkwardReason, Roles: hosts, LastSeen: now, Facts: map[string]any{"cpu": map[string]any{"flags": hosts}}},
			api.Host{Name: "desk12", State: model.HostWorking, Cores: 128, MemBytes: 16 << 30}),
		"power":           pageOf(api.Power{Name: awkwardHost, State: model.HostConverging, SleepAfterSeconds: 900, SleepBy: "hibernate", WakeBy: "wake-on-lan", Reason: awkwardReason}),
		"reservations":    pageOf(api.Reservation{Booking: booking, By: job.Owner, Active: true, Wanted: 50, Held: hosts, Busy: hosts[:4]}),
		"roles":           api.RolesStatus{Revision: 3, Halted: awkwardReason, Hosts: []model.Standing{{Host: awkwardHost, State: "failed", Reason: awkwardName, Warnings: []string{awkwardReason + "\n" + awkwardPath}}}},
		"roles/revisions": pageOf(model.Revision{Number: 3, Bad: true, At: now, By: job.Owner, Message: awkwardReason}),
		"errands":         pageOf(api.Errand{ID: 7, Args: []string{awkwardName}, At: now, Hosts: []model.ErrandResult{{State: model.ErrandDone}, {State: model.ErrandFailed}, {State: model.ErrandWaiting}, {State: model.ErrandCancelled}}}),
		"tokens":          pageOf(api.TokenInfo{ID: "3fa85f6457b1", Name: "the-laptop-that-i-take-to-sea", User: job.Owner, State: "expired", Created: now, Expires: now}),
		"usage":           pageOf(api.Usage{Name: job.Owner, Account: "@physical-oceanography", Weight: 100, CoreSeconds: 4e10, HalfLifeSeconds: 3600, Cores: 4000}),
		"usage/report":    api.UsageReport{From: now, Until: now, Rows: []api.UsageRow{{Period: "2027-01-31", User: job.Owner, CoreHours: 1e7, Jobs: 1e6, MeanWaitSeconds: 4e6}}},
	}
}

func pageOf[Item any](items ...Item) api.Page[Item] { return api.Page[Item]{Items: items} }

// answer plays an agent that has the given answers.
func (sh shell) answer(answers map[string]any) {
	sh.t.Helper()
	l, err := net.Listen("unix", sh.socket)
	must(sh.t, err)
	agent := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := answers[strings.TrimPrefix(r.URL.Path, "/v1/")]
		if !known {
			w.WriteHeader(http.StatusNotFound)
			answer = api.Error{Message: "the test has no answer for " + r.URL.Path}
		}
		_ = json.NewEncoder(w).Encode(answer)
	})}
	go func() { _ = agent.Serve(l) }()
	sh.t.Cleanup(func() { _ = agent.Close() })
}

// onTerminal gives what a command line prints on a terminal of the given width.
func (sh shell) onTerminal(width int, line string, env ...string) string {
	sh.t.Helper()
	master, slave := openTerminal(sh.t, width)
	cmd := exec.CommandContext(sh.t.Context(), "/proc/self/exe", strings.Fields(line)...)
	cmd.Args[0], cmd.Env, cmd.Stdout, cmd.Stderr = "lull", append(env, "LULL_SOCKET="+sh.socket, "GORACE=atexit_sleep_ms=0"), slave, slave
	must(sh.t, cmd.Start(), slave.Close())
	text, _ := io.ReadAll(master) // A terminal's end is an error.
	if err := cmd.Wait(); err != nil {
		sh.t.Fatalf("lull %s: %v: %s", line, err, text)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}
