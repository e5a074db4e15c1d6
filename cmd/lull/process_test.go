//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"lull/agent/server"
)

const testPatience = time.Minute

// TestMain lets the test binary serve as lull itself, so that tests see what a user sees.
func TestMain(m *testing.M) {
	if os.Args[0] == "lull" {
		main()
	}
	os.Exit(m.Run())
}

// A shell runs lull as one user, in one directory.
type shell struct {
	t           *testing.T
	dir, socket string
	env         []string
	user        *syscall.Credential
}

func newShell(t *testing.T) shell {
	t.Helper()
	// The test's own directory is closed to other users, and can be too long for a socket's path.
	top, err := os.MkdirTemp("", "lull")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(top) })
	top, err = filepath.EvalSymlinks(top)
	must(t, err)
	must(t, os.Chmod(top, 0o755))
	sh := shell{t: t, dir: filepath.Join(top, "work"), socket: filepath.Join(top, "agent.sock")}
	sh.mkdir(sh.dir, 0o777)
	return sh
}

func (sh shell) mkdir(path string, mode os.FileMode) {
	sh.t.Helper()
	must(sh.t, os.Mkdir(path, mode))
	must(sh.t, os.Chmod(path, mode))
}

func (sh shell) write(name, text string) {
	sh.t.Helper()
	must(sh.t, os.WriteFile(filepath.Join(sh.dir, name), []byte(text), 0o644))
}

// serve runs a real server on the shell's socket, until stop is called or the test ends.
func (sh shell) serve(cfg server.Config) (stop func()) {
	sh.t.Helper()
	l, err := net.Listen("unix", sh.socket)
	must(sh.t, err)
	must(sh.t, os.Chmod(sh.socket, 0o666))
	ctx, cancel := context.WithCancel(sh.t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, l, cfg) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			sh.t.Error(err)
		}
	})
	sh.t.Cleanup(stop)
	return stop
}

// A process is one run of lull.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
}

type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.String()
}

func (sh shell) start(args ...string) *process {
	sh.t.Helper()
	ctx, cancel := context.WithTimeout(sh.t.Context(), testPatience)
	sh.t.Cleanup(cancel)
	// By this name other users can run the binary, although its directory is closed to them.
	p := &process{t: sh.t, cmd: exec.CommandContext(ctx, "/proc/self/exe", args...)}
	p.cmd.Args[0], p.cmd.Dir = "lull", sh.dir
	p.cmd.Env = append([]string{"PATH=/usr/bin:/bin", "LULL_SOCKET=" + sh.socket, "GORACE=atexit_sleep_ms=0"}, sh.env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: sh.user}
	must(sh.t, p.cmd.Start())
	return p
}

func (p *process) String() string {
	return fmt.Sprintf("%q\nstdout: %q\nstderr: %q", p.cmd.Args, &p.stdout, &p.stderr)
}

// exits waits for the process, and checks its status.
func (p *process) exits(status int) *process {
	p.t.Helper()
	_ = p.cmd.Wait()
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Errorf("exit status %d, want %d, from %s", got, status, p)
	}
	return p
}

// says checks that standard error is one line that has all the phrases.
func (p *process) says(phrases ...string) *process {
	p.t.Helper()
	if text := p.stderr.String(); strings.Count(text, "\n") != 1 || !containsAll(text, phrases) {
		p.t.Errorf("want one line with %q from %s", phrases, p)
	}
	return p
}

func (p *process) prints(phrases ...string) *process {
	p.t.Helper()
	if !containsAll(p.stdout.String(), phrases) {
		p.t.Errorf("want %q from %s", phrases, p)
	}
	return p
}

func (p *process) printsOnly(text string) *process {
	p.t.Helper()
	if p.stdout.String() != text {
		p.t.Errorf("want just %q from %s", text, p)
	}
	return p
}

// printsJSON checks that the output has all that the given JSON has.
func (p *process) printsJSON(want string) *process {
	p.t.Helper()
	var got, least any
	must(p.t, json.Unmarshal([]byte(want), &least))
	if err := json.Unmarshal([]byte(p.stdout.String()), &got); err != nil || !covers(got, least) {
		p.t.Errorf("want JSON with %s from %s", want, p)
	}
	return p
}

func covers(got, least any) bool {
	switch least := least.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name := range least {
			value, present := fields[name]
			ok = ok && present && covers(value, least[name])
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(least)
		for i := range least {
			ok = ok && covers(items[i], least[i])
		}
		return ok
	}
	return got == least
}

func (sh shell) succeeds(args ...string) *process {
	sh.t.Helper()
	return sh.start(args...).exits(0)
}

// refuses checks that a command line gives one line on standard error and nothing else.
func (sh shell) refuses(line string, status int, phrases ...string) {
	sh.t.Helper()
	sh.start(strings.Fields(line)...).exits(status).says(phrases...).printsOnly("")
}

func containsAll(text string, phrases []string) bool {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return false
		}
	}
	return true
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}
