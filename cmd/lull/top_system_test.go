//go:build system

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"lull/model"
	"lull/model/lifecycle"
)

// A window is a shell in a tmux of its own, with lull on its PATH.
type window struct {
	*room
	tmuxSocket string
}

func (r *room) openWindow() window {
	r.t.Helper()
	w := window{r, filepath.Join(r.dir, "tmux.sock")}
	self, err := os.Executable()
	must(r.t, err, os.Symlink(self, filepath.Join(r.dir, "lull")))
	w.tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", r.dir, "sh")
	r.t.Cleanup(func() { w.tmux("kill-server") })
	return w
}

func (w window) tmux(args ...string) string {
	w.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-S", w.tmuxSocket, "-f", "/dev/null"}, args...)...)
	cmd.Env = []string{"PATH=" + w.dir + ":/usr/bin:/bin", "LULL_SOCKET=" + w.socket, "LANG=C.UTF-8", "GORACE=atexit_sleep_ms=0"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("tmux %q: %v: %s", args, err, output)
	}
	return string(output)
}

// shows waits for the phrases, in which a space stands for any run of them.
func (w window) shows(phrases ...string) {
	w.t.Helper()
	for deadline := time.Now().Add(testPatience); ; time.Sleep(20 * time.Millisecond) {
		screen := w.tmux("capture-pane", "-p")
		if containsAll(strings.Join(strings.Fields(screen), " "), phrases) {
			return
		} else if time.Now().After(deadline) {
			w.t.Fatalf("want %q on\n%s", phrases, screen)
		}
	}
}

// startTop leaves its process id in the file pid, and says afterwards if the terminal is as it was.
func (w window) startTop(env string) {
	w.tmux("send-keys", fmt.Sprintf(`clear; was=$(stty -g); %s sh -c 'echo $$ >pid; exec lull top'; echo status $? $([ $was = $(stty -g) ] && echo sane)`, env), "Enter")
	w.shows("Hosts:", "q quit")
}

func (w window) isRestored() {
	w.t.Helper()
	w.shows("status 0 sane")
	if got := w.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag}"); got != "0 1\n" {
		w.t.Errorf("the alternate screen and the cursor are %q", got)
	}
}

func TestTopFollowsAMoveAndOutlivesItsAgent(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.staffedFarm()
	w := r.openWindow()
	w.startTop("")
	w.shows("Hosts: 4 free", "desk1 free 1/2")
	r.change(3, func(worker *model.Job) {
		save(worker, 0)
		arrive(worker, 0, "desk3")
	})
	r.change(1, func(farm *model.Job) { farm.Farm().Progress.Done++ })

	r.do("submit --name 海洋\x1b[2J --ranks 2 -- true")
	w.shows(`5 海洋\x1b[2J root queued`)
	r.startOn(5, "desk1", "desk2")
	w.shows("Jobs: 2 running")
	r.change(5, func(job *model.Job) {
		reportPart(job, 1, lifecycle.Report{State: model.PartSaving, Reason: "someone logged in", Evicted: true})
	})
	w.shows("Moves: 1 under way", "5 1 desk2 - saving - someone logged in")
	r.change(5, func(job *model.Job) {
		reportPart(job, 1, lifecycle.Report{State: model.PartWaiting, Reason: "someone logged in", Image: &model.Image{}})
	})
	w.shows("5 1 desk2 - waiting")
	r.change(5, func(job *model.Job) { arrive(job, 1, "desk3") })
	w.shows("Moves: 1 recent", "5 1 desk2 desk3 moved", "someone logged in", "desk3 free 2/2 2G 1,5")

	r.stopAgent()
	w.shows("No news since", "it is not running", "Jobs: 2 running")
	r.end(5, 3)
	r.serve(r.config)
	w.shows("The agent is back", "root failed")

	w.tmux("resize-window", "-x", "44", "-y", "6")
	w.shows("4 free 1-")
	w.tmux("send-keys", "End")
	w.shows("-4 of 4", "head")
	w.tmux("resize-window", "-x", "80", "-y", "24")
	w.tmux("send-keys", "q")
	w.isRestored()
}

func TestTopLeavesTheTerminalAsItFoundIt(t *testing.T) {
	t.Parallel()
	r := newRoom(t)
	r.do("drain desk2")
	w := r.openWindow()
	isColoured := func() bool { return strings.Contains(w.tmux("capture-pane", "-p", "-e"), "\x1b[33mdrained") }

	if w.startTop(""); !isColoured() {
		t.Error("a drained host has no colour")
	}
	w.tmux("send-keys", "C-c")
	w.isRestored()

	if w.startTop("NO_COLOR=1"); isColoured() {
		t.Error("there is colour under NO_COLOR")
	}
	text, err := os.ReadFile(filepath.Join(r.dir, "pid"))
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGTERM))
	w.isRestored()
}
