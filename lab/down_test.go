//go:build system

package lab

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// checkUnseen fails if this machine can see a mount or a network device of the lab.
func checkUnseen(t *testing.T, l *Lab) {
	t.Helper()
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	must(t, err)
	if strings.Contains(string(mounts), l.dir) {
		t.Errorf("the lab has mounts outside its namespaces:\n%s", mounts)
	}
	for _, name := range []string{bridgeName, Head, "desk1"} {
		if _, err := net.InterfaceByName(name); err == nil {
			t.Errorf("the device %s is outside the lab's namespaces", name)
		}
	}
}

func checkGone(t *testing.T) {
	t.Helper()
	l, err := locate()
	must(t, err)
	checkUnseen(t, l)
	for _, path := range []string{l.dir, string(l.cgroup)} {
		if exists(path) {
			t.Errorf("%s is left behind", path)
		}
	}
	if _, err := Open(); !errors.Is(err, ErrNoLab) {
		t.Errorf("Open: got %v, want ErrNoLab", err)
	}
}

func TestDownLeavesNothingEvenOfAFrozenUnit(t *testing.T) {
	l := bareLab(t)
	checkUnseen(t, l)
	sh(t, l, "desk1", "systemd-run --unit stuck sleep infinity; systemctl freeze stuck")
	must(t, l.Down())
	checkGone(t)
}

func TestUpLeavesARunningLabAlone(t *testing.T) {
	l := bareLab(t)
	if _, err := Up(t.Context(), Options{Bare: true}); !errors.Is(err, ErrAlreadyUp) {
		t.Errorf("got %v, want ErrAlreadyUp", err)
	}
	sh(t, l, "desk2", "true")
}

func TestUpReplacesALabThatDiedWithTheMachine(t *testing.T) {
	old := bareLab(t)
	sh(t, old, "desk1", "touch /var/old")
	must(t, old.cgroup.destroy())
	sh(t, bareLab(t), "desk1", "test ! -e /var/old")
}

func TestAnInterruptedUpLeavesNothing(t *testing.T) {
	l, err := locate()
	must(t, err)
	for _, sign := range []string{l.recordFile(), string(l.switchCgroup()), l.CgroupDir("desk1")} {
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			defer interrupt()
			for !exists(sign) && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
		}()
		if _, err := Up(ctx, Options{Bare: true, Log: t.Output()}); !errors.Is(err, context.Canceled) {
			t.Errorf("interrupted at %s: got %v", sign, err)
		}
		interrupt()
		checkGone(t)
	}
}

func TestAFailedUpLeavesNothing(t *testing.T) {
	if _, err := Up(t.Context(), Options{Deb: "down_test.go", Log: t.Output()}); err == nil || !strings.Contains(err.Error(), "make deb") {
		t.Errorf("with a file that is no package: got %v", err)
	}
	checkGone(t)
}

func TestADirectoryThatIsNoLabIsNeverDeleted(t *testing.T) {
	thesis := filepath.Join(t.TempDir(), "thesis.tex")
	must(t, os.WriteFile(thesis, nil, 0o600))
	t.Setenv(DirVariable, filepath.Dir(thesis))
	if _, err := Up(t.Context(), Options{Bare: true}); err == nil {
		t.Error("Up used it")
	}
	if err := Down(); err == nil || !exists(thesis) {
		t.Errorf("Down: got %v, and the file exists: %t", err, exists(thesis))
	}
}
