package workdir

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"lull/blob"
	"lull/model"
)

const aside = "lull-aside-41-2"

var nobody = model.Owner{Name: "nobody", UID: 65534, GID: 65534}

type tester interface {
	Helper()
	Cleanup(func())
	Fatalf(string, ...any)
}

// A job has a directory and a store. Under root it belongs to nobody, so that modes matter.
type job struct {
	workdir
	t       tester
	store   blob.Store
	started time.Time
	limits  limits
	hash    string
	saved   map[string]string
}

func newJob(t tester) *job {
	// Syncs cost nothing there.
	top, err := os.MkdirTemp("/dev/shm", "workdir-")
	must(t, err)
	t.Cleanup(func() {
		if os.RemoveAll(top) != nil {
			must(t, exec.Command("chmod", "-R", "u+rwx", top).Run())
			must(t, os.RemoveAll(top))
		}
	})
	j := &job{t: t, store: blob.Store(top + "/store"), started: time.Now(), limits: limits{maxEntries, olderBudget, 1 << 30}}
	j.workdir = workdir{top + "/run", uint32(os.Getuid()), func(use func() error) error { return use() }}
	must(t, os.Chmod(top, 0o755))
	must(t, os.Mkdir(j.path, 0o755))
	if os.Getuid() == 0 {
		j.workdir = ownedBy(nobody, j.path)
		must(t, os.Chown(j.path, int(nobody.UID), int(nobody.GID)))
	}
	return j
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t tester, err error, words string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), "cannot ") || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error about %s", err, words)
	}
}

// age makes every file so far predate the job.
func (j *job) age() { j.started = time.Now().Add(time.Hour) }

func (j *job) in(path string) string { return filepath.Join(j.path, path) }

func (j *job) sh(script string) {
	j.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = j.path
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody.UID, Gid: nobody.GID}}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		j.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (j *job) trySave() (err error) {
	j.hash, _, err = j.snapshot(context.Background(), j.store, j.started, j.limits)
	return err
}

func (j *job) save() {
	j.t.Helper()
	must(j.t, j.trySave())
	j.saved = j.picture()
	// File times move in ticks, and a later change must fall in a later one.
	var tick unix.Timespec
	for now := time.Now().UnixNano(); tick.Nano() <= now; time.Sleep(200 * time.Microsecond) {
		must(j.t, unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &tick))
	}
}

func (j *job) tryBack() error {
	_, err := j.putBack(context.Background(), j.store, j.hash, aside)
	return err
}

// goBack also checks that the directory is as it was saved.
func (j *job) goBack(aside string) int {
	j.t.Helper()
	count, err := j.putBack(context.Background(), j.store, j.hash, aside)
	must(j.t, err)
	same(j.t, j.picture(), j.saved)
	return count
}

func same(t tester, got, want map[string]string) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

func (j *job) walk(top string, visit func(path, content string, s unix.Stat_t)) {
	must(j.t, filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil // a closed directory, or no aside directory
		}
		name, _ := filepath.Rel(top, path)
		if top == j.path && strings.HasPrefix(name, asidePrefix) && d.IsDir() {
			return fs.SkipDir
		}
		content, _ := os.Readlink(path)
		if d.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		var s unix.Stat_t
		err = unix.Lstat(path, &s)
		visit(name, content, s)
		return err
	}))
}

// picture gives each path's mode, time, content and first name.
func (j *job) picture() map[string]string {
	all, first := map[string]string{}, map[uint64]string{}
	j.walk(j.path, func(path, content string, s unix.Stat_t) {
		if first[s.Ino] == "" {
			first[s.Ino] = path
		}
		if path == "." {
			s.Mtim = unix.Timespec{}
		}
		all[path] = fmt.Sprintf("%o %d %s %s", s.Mode, s.Mtim.Nano(), first[s.Ino], content)
	})
	return all
}

func (j *job) files(dir string) map[string]string {
	all := map[string]string{}
	j.walk(j.in(dir), func(path, content string, s unix.Stat_t) {
		if s.Mode&unix.S_IFMT != unix.S_IFDIR {
			all[path] = content
		}
	})
	return all
}

func (j *job) stat(path string) (s unix.Stat_t) {
	must(j.t, unix.Lstat(j.in(path), &s))
	return s
}

// refuses checks that going back fails and changes nothing.
func (j *job) refuses(words string) error {
	j.t.Helper()
	before, top := j.picture(), j.stat(".").Ctim
	err := j.tryBack()
	wantError(j.t, err, words)
	same(j.t, j.picture(), before)
	if j.stat(".").Ctim != top {
		j.t.Fatalf("the directory was changed")
	}
	return err
}

func (j *job) storesNothing(words string) {
	j.t.Helper()
	wantError(j.t, j.trySave(), words)
	if left, _ := os.ReadDir(string(j.store)); len(left) > 0 {
		j.t.Fatalf("the store holds %v", left)
	}
}

// A fuse is a context that decides at each look whether it has ended.
type fuse struct {
	context.Context
	look func() error
}

func (f fuse) Err() error { return f.look() }

func endAfter(looks int) context.Context {
	return fuse{context.Background(), func() error {
		if looks--; looks < 0 {
			return context.Canceled
		}
		return nil
	}}
}
