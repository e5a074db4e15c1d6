//go:build system

// Package e2e tells stories of use in a lab, from the package to a job's result.
package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// patience bounds every wait. No test passes or fails by its speed.
const patience = 3 * time.Minute

// sharedLab serves every story in turn. Each leaves it as it found it.
var sharedLab *lab.Lab

func TestMain(m *testing.M) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	sharedLab, err = lab.Up(ctx, lab.Options{Desks: 4})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := make(chan int, 1)
	go func() { status <- m.Run() }()
	code := 1
	select {
	case code = <-status:
	case <-ctx.Done():
	}
	if err := sharedLab.Down(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	stop()
	os.Exit(code)
}

// A story is one test's use of the lab. Its methods end the test if they fail.
type story struct {
	testing.TB
	lab.Workspace
	lab *lab.Lab
	// ctx outlasts the test's own, so that cleaning up can use it.
	ctx context.Context
}

func begin(t testing.TB) *story {
	s := &story{TB: t, lab: sharedLab, ctx: context.Background()}
	var err error
	s.Workspace, err = s.lab.NewWorkspace(s.ctx, fmt.Sprintf("%s-%d", strings.ReplaceAll(t.Name(), "/", "-"), time.Now().UnixMilli()))
	s.must(err)
	s.must(s.lab.WaitFree(s.ctx))
	t.Cleanup(s.end)
	return s
}

// end runs after the story's own cleaning up, and holds every story to leaving nothing behind.
func (s *story) end() {
	if s.Failed() {
		s.lab.WriteJournals(s.ctx, s.Output(), 80)
	}
	var jobs []api.Job
	s.eventually("the list of jobs", func() error { return s.report(&jobs, "jobs") })
	for _, job := range jobs {
		_, _ = s.lab.Run(s.ctx, lab.Head, lab.Root, "lull", "cancel", fmt.Sprint(job.ID)) // it may have just ended
	}
	for _, desk := range s.lab.Desks() {
		s.logout(desk)
	}
	for _, desk := range s.lab.Desks() {
		s.awaitNoTrace(desk)
	}
	s.eventually("the copies of images to go", func() error {
		if left := s.root(lab.Head, "find /var/lib/lull/images /var/lib/lull/parts -name 'lull-part-*' 2>/dev/null || :"); left != "" {
			return fmt.Errorf("there are:\n%s", left)
		}
		return nil
	})
}

func (s *story) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *story) eventually(what string, check func() error) {
	s.Helper()
	if err := lab.Poll(s.ctx, patience, func(context.Context) error { return check() }); err != nil {
		s.Fatalf("waiting for %s: %v", what, err)
	}
}

// run runs a command as the modeller, in the story's directory.
func (s *story) run(argv ...string) string {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	out, err := s.Run(ctx, argv...)
	s.must(err)
	return out
}

// as runs a shell script on a host.
func (s *story) as(user, host, script string) string {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	out, err := s.lab.Run(ctx, host, user, "sh", "-ec", script)
	s.must(err)
	return out
}

func (s *story) root(host, script string) string {
	s.Helper()
	return s.as(lab.Root, host, script)
}

// undo has root run a script when the story ends, however it does.
func (s *story) undo(host, script string) { s.Cleanup(func() { s.root(host, script) }) }

// refused runs a command that must fail with that status, and with one line that says all of want.
func (s *story) refused(user, host, command string, status int, want ...string) {
	s.Helper()
	out := s.as(user, host, command+` 2>&1 || echo "$?"`)
	lines := strings.Split(out, "\n")
	if len(lines) != 2 || lines[1] != fmt.Sprint(status) {
		s.Errorf("%s: want one line and status %d, got:\n%s", command, status, out)
	}
	s.contains(out, want...)
}

func (s *story) contains(text string, wanted ...string) {
	s.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			s.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func (s *story) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (s *story) write(name, content string) {
	s.Helper()
	s.must(s.Write(s.ctx, name, content))
}

func (s *story) awaitFile(name, want string) {
	s.Helper()
	s.eventually(name, func() error {
		if text := s.Read(name); !strings.Contains(text, want) {
			return fmt.Errorf("no %q in %q", want, text)
		}
		return nil
	})
}

func (s *story) report(into any, command ...string) error {
	out, err := s.lab.Run(s.ctx, lab.Head, lab.Root, slices.Concat([]string{"lull"}, command, []string{"--json"})...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), into)
}

func (s *story) login(desks ...string) {
	s.Helper()
	failures := make(chan error, len(desks))
	for _, desk := range desks {
		go func() {
			_, err := s.lab.Login(s.ctx, desk, lab.Student)
			failures <- err
		}()
	}
	for range desks {
		s.must(<-failures)
	}
}

func (s *story) logout(desks ...string) {
	s.Helper()
	for _, desk := range desks {
		s.must(s.lab.Logout(s.ctx, desk, lab.Student))
	}
}

// desksBut lists the desks other than the given ones.
func (s *story) desksBut(desks ...string) []string {
	return slices.DeleteFunc(s.lab.Desks(), func(desk string) bool { return slices.Contains(desks, desk) })
}

// awaitHost waits until a host is in the state, for a reason that has the given words.
func (s *story) awaitHost(name string, state model.HostState, reason string) {
	s.Helper()
	s.eventually(fmt.Sprintf("%s to be %s (%s)", name, state, reason), func() error {
		var hosts []api.Host
		if err := s.report(&hosts, "hosts"); err != nil {
			return err
		}
		if !slices.ContainsFunc(hosts, func(h api.Host) bool { return h.Name == name && h.State == state && strings.Contains(h.Reason, reason) }) {
			return fmt.Errorf("the hosts are %+v", hosts)
		}
		return nil
	})
}

// configure changes settings on the hosts for the length of the story.
func (s *story) configure(settings string, hosts ...string) {
	s.Helper()
	for _, host := range hosts {
		s.restartWith(host, settings)
	}
	s.must(s.lab.WaitFree(s.ctx))
}

func (s *story) restartWith(host, settings string) {
	s.Helper()
	const file = "/etc/lull/conf.d/story.yaml"
	s.undo(host, "rm "+file+"; systemctl restart lull")
	s.must(s.lab.WriteFile(s.ctx, host, lab.Root, file, strings.NewReader(settings), 0o644))
	s.root(host, "systemctl restart lull")
}

// findTraces prints a line for each kind of thing that a job has on a desk.
const findTraces = `
	found() { [ -z "$2" ] || echo "$1: $(echo $2)"; }
	found processes "$(pgrep -l -u modeller; pgrep -lx criu; pgrep -lf '^lulld pod-helper')"
	found namespaces "$(for kind in net pid ipc time; do lsns -rn -t $kind -o NS,TYPE | grep -v "^$(stat -Lc %i /proc/1/ns/$kind) "; done)"
	found 'namespace handles' "$(find /proc/[0-9]*/fd -regextype egrep -lname '*:\[*' -printf '%l\n' 2>/dev/null | grep -E '^(net|pid|ipc|uts|time|mnt):')"
	found mounts "$(grep -lE ' /(run/lull/|lull/|var/lib/lull/)' /proc/[0-9]*/mountinfo 2>/dev/null)"
	found 'network devices' "$(ip -br link | grep -vE '^(lo|eth0)'; ss -Hlun sport 7712)"
	found 'firewall rules' "$(nft list tables)"
	found scopes "$(systemctl list-units --all --plain --no-legend 'lull-*.scope'; find /sys/fs/cgroup -name 'lull-*.scope')"
	found files "$(find /run/lull/pods /var/lib/lull/images /var/lib/lull/parts -mindepth 1 -maxdepth 1 -name 'lull-*' 2>/dev/null)"
`

func (s *story) traces(desk string) string {
	s.Helper()
	return s.root(desk, "set +e"+findTraces)
}

func (s *story) awaitNoTrace(desk string) {
	s.Helper()
	s.eventually("the job to leave no trace on "+desk, func() error {
		if traces := s.traces(desk); traces != "" {
			return fmt.Errorf("there are:\n%s", traces)
		}
		return nil
	})
}
