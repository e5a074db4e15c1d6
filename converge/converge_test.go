package converge

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestGuardsDecideWhetherAnExecRuns(t *testing.T) {
	s := newSandbox(t)
	s.converge(`
- {exec: a, command: "echo $WHO in $PWD >a", creates: "@/a", cwd: "@", environment: {WHO: me}}
- {exec: "touch @/b", unless: "test -e @/b"}
- {exec: "touch @/c", onlyif: "test ! -e @/c"}
- {exec: "touch @/never", refreshonly: true}
- {exec: "touch @/nor-this", onlyif: "true", unless: "true", subscribe: "exec:a"}`)
	s.equal("files", []any{len(tree(s.dir)), s.read("a")}, []any{3, "me in " + s.dir + "\n"})
	s.fails(`- {exec: "echo first; echo cause >&2; exit 3"}`, "exit status 3: first\ncause")
	s.fails(`- {exec: "sleep 600 & wait", timeout: 50ms}`, "stopped after 50ms")
	s.fails(`- {exec: "touch @/never", unless: "sleep 600", timeout: 50ms}`, "guard gave no answer")
}

func TestAFailureSkipsItsDependantsAndNothingElse(t *testing.T) {
	s := newSandbox(t)
	s.write("in-the-way", "")
	run := s.run(`
- {exec: "false"}
- {file: "@/needs-it", require: "exec:false"}
- {file: "@/needs-that", require: "file:@/needs-it"}
- {directory: "@/in-the-way"}
- {file: "@/in-the-way/child"}
- {file: "@/independent"}`)
	s.equal("states", states(run), "failed skipped skipped failed skipped changed")
	s.equal("roles", run.Roles, "map[a:failed]")
}

const restarting = `
- {file: ["@/one", "@/two"], content: new, notify: "exec:restart"}
- {exec: restart, command: "test ! -e @/broken && cat @/one @/two >>@/loaded", refreshonly: true}`

func TestANotificationLastsUntilItHasBeenActedOn(t *testing.T) {
	s := newSandbox(t)
	s.write("broken", "")
	s.equal("at first", states(s.run(restarting)), "changed changed failed")
	s.equal("once mended", states(s.converge(`- {file: "@/broken", state: absent}`)), "changed")
	s.equal("afterwards", states(s.converge(restarting)), "unchanged unchanged changed")
	s.equal("restarts", s.read("loaded"), "newnew")
}

// A scriptedGate answers as told, and notes what it was asked.
type scriptedGate struct {
	begin func() string
	wait  string
	asked []string
}

func (g *scriptedGate) Begin() string {
	g.asked = append(g.asked, "begin")
	return g.begin()
}

func (g *scriptedGate) Clear(disruptive bool, _ []string) string {
	g.asked = append(g.asked, fmt.Sprint("clear ", disruptive))
	return g.wait
}

func TestARunThatYieldsFinishesTheResourceInHand(t *testing.T) {
	s := newSandbox(t)
	yield := make(chan struct{})
	s.options.Yield, s.options.Gate = yield, &scriptedGate{begin: func() string {
		close(yield)
		return ""
	}}
	run := s.run(restarting)
	s.equal("the run that yields", []any{states(run), run.Stopped, run.Roles}, "[changed waiting waiting the run was asked to stop map[a:waiting]]")
	s.options.Yield, s.options.Gate = nil, nil
	s.converge(restarting)
	s.equal("restarts", s.read("loaded"), "newnew")
}

func TestTheGateHoldsBackOnlyWhatItShould(t *testing.T) {
	s := newSandbox(t)
	const role = `
- {file: "@/noisy", disruptive: true}
- {file: "@/after", require: "file:@/noisy"}
- {file: "@/quiet"}`
	gate := &scriptedGate{begin: func() string { return "not yet" }}
	s.options.Gate = gate
	s.equal("turned away", []any{states(s.run(role)), tree(s.dir)}, "[waiting waiting waiting []]")
	gate.begin, gate.wait = func() string { return "" }, "a user is logged in"
	s.equal("beside a user", states(s.run(role)), "waiting waiting changed")
	gate.wait = ""
	s.equal("after the logout", states(s.run(role)), "changed changed unchanged")
	s.run(role)
	s.equal("questions", gate.asked, "[begin begin clear true begin clear true]")
}

func TestRunsTakeTurnsAndKnowTheirFormat(t *testing.T) {
	s := newSandbox(t)
	held, err := lock(t.Context(), s.options.StateDir, nil)
	s.must(err)
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := Run(ended, s.plan(restarting), s.options); !errors.Is(err, ErrBusy) {
		t.Errorf("beside another run: got %v", err)
	}
	held.Close()
	s.put(filepath.Join(s.options.StateDir, "notifications.json"), `{"format": 2}`, 0o600)
	if _, err := Run(t.Context(), s.plan(restarting), s.options); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("with newer state: got %v", err)
	}
	s.equal("tree", tree(s.dir), "[]")
}
