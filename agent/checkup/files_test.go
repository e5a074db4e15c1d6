package checkup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lull/migrate"
	"lull/model"
)

// machineWith has /home for shared_dirs and the accounts of passwd, and sees its directories through look.
func machineWith(t *testing.T, passwd string, look func(path string) (directory, error)) *Checkup {
	programs := t.TempDir()
	if err := os.WriteFile(filepath.Join(programs, "getent"), []byte("#!/bin/sh\necho '"+passwd+"'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", programs)
	c := New(Config{Machine: &migrate.Machine{SharedDirs: []string{"/home"}}, LoggedIn: func() []string { return nil }})
	c.look = func(path string, _ model.Owner, _ bool) (directory, error) { return look(path) }
	return c
}

func TestAMachinesOwnAdminsAreNoAlarm(t *testing.T) {
	// The installer's account has lost its home beneath the mount, and the other has one out of its way.
	const passwd = "first:x:1000:1000::/home/first:\nadmin:x:1001:1001::/var/admin:\nada:x:2000:2000::/home/ada:"
	own := machineWith(t, passwd, func(path string) (directory, error) {
		if path == "/home/first" {
			return directory{}, unix.ENOENT
		}
		return home(2), nil
	}).ownFiles(t.Context())
	if slices.ContainsFunc(own.Directories, func(d directory) bool { return d.Path == "/var/admin" }) || !slices.Equal(own.atHomeEverywhere, []string{"ada"}) {
		t.Errorf("it compares %+v", own)
	}
}

func TestADirectoryThatIsClosedToTheDoctorIsNoAlarm(t *testing.T) {
	closed := machineWith(t, "", func(string) (directory, error) { return directory{}, unix.EACCES })
	here, there := soundRound(), soundRound()
	here.files = closed.ownFiles(t.Context())
	there.visits[0].files.Directories = closed.lookAtAll(t.Context(), there.files.Directories, false)
	if faults := faultsIn(append(here.checks(), there.checks()...)); faults != nil {
		t.Errorf("got %q", faults)
	}
}

func TestACopyThatItsOwnDoctorHasMarkedSinceIsStillACopy(t *testing.T) {
	changedAt := func(second int64) directory {
		dir := home(2)
		dir.Changed = time.Unix(second, 0)
		return dir
	}
	for now, want := range map[int64]string{1: "/home is not the same directory on desk02", 2: ""} {
		r := soundRound()
		r.visits, r.files.Directories[0], r.visits[0].files.Directories[0] = r.visits[:1], changedAt(1), changedAt(2)
		machineWith(t, "", func(string) (directory, error) { return changedAt(now), nil }).lookAgain(t.Context(), r.files.Directories)
		if got := strings.Join(faultsIn(r.checks()), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("changed at %d: got %q; want %q", now, got, want)
		}
	}
}
