package presence

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"lull/model"
)

const patience = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

// emptyMachine has no bus, device or cgroup until a test makes them.
func emptyMachine(t testing.TB) machine {
	m := machine{callTimeout: patience, sessionFiles: t.TempDir(), dev: t.TempDir(), inputClass: t.TempDir(), cgroups: t.TempDir()}
	m.connectBus = func(options ...dbus.ConnOption) (*dbus.Conn, error) {
		return dbus.Connect("unix:path="+filepath.Join(m.dev, "bus"), options...)
	}
	return m
}

// collect runs a watcher until the test ends, and gives what it reports.
func collect[T any](t testing.TB, watch func(context.Context, func(T))) <-chan T {
	reports, done := make(chan T, 1000), make(chan struct{})
	go func() {
		defer close(done)
		watch(t.Context(), func(report T) { reports <- report })
	}()
	t.Cleanup(func() { next(t, done) })
	return reports
}

func next[T any](t testing.TB, reports <-chan T) (report T) {
	t.Helper()
	select {
	case report = <-reports:
	case <-time.After(patience):
		t.Fatal("nothing was reported")
	}
	return report
}

func statuses(t testing.TB, m machine, cfg Config) <-chan Status {
	return collect(t, func(ctx context.Context, changed func(Status)) { m.watch(ctx, cfg, changed) })
}

// expect checks the very next status, so that none can slip in between. No reason means free.
func expect(t testing.TB, statuses <-chan Status, reason string) {
	t.Helper()
	if got := next(t, statuses); got.InUse != (reason != "") || !strings.Contains(got.Reason, reason) {
		t.Fatalf("got %+v, want the reason %q", got, reason)
	}
}

func expectCheck(t *testing.T, check model.Check, want model.CheckResult) {
	t.Helper()
	if check.Result != want || (check.Remedy == "") != (want == model.CheckPassed) {
		t.Fatalf("got %+v, want %s, with a remedy unless it passes", check, want)
	}
}

func TestNoBus(t *testing.T) {
	m := emptyMachine(t)
	expect(t, statuses(t, m, defaults()), "cannot tell who is logged in")
	expectCheck(t, m.checkLogind(t.Context()), model.CheckFailed)
}
