//go:build system && slow

// Package vm tells the stories that a lab of containers cannot: those that need Debian's own kernel,
// its cgroup controllers, and NFS clients with a cache each. Its desks are virtual machines, and
// slow without KVM, so it runs only under "make vm-test".
package vm

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"lull/api"
	"lull/lab"
	"lull/model"
)

// patience bounds every wait. No test passes or fails by its speed.
const patience = 10 * time.Minute

const pollSoon, pollSeldom = 50 * time.Millisecond, 2 * time.Second

func TestOnDebiansKernel(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Fatalf("cannot boot x86-64 machines from a root file system for %s; use an x86-64 machine", runtime.GOARCH)
	}
	r := bootRoom(t)
	r.makeCluster(t)
	tell := func(name string, tale func(story)) {
		t.Run(name, func(t *testing.T) {
			s := story{t, r}
			s.awaitFree()
			tale(s)
		})
	}
	tell("AnMPIJobOnNFSMovesThereAndBack", anMPIJobOnNFSMovesThereAndBack)
	tell("DoctorPassesAndJobsHaveIdleWeights", doctorPassesAndJobsHaveIdleWeights)
	tell("TheKernelHoldsAJobToItsMemory", theKernelHoldsAJobToItsMemory)
	tell("AJobWithinItsMemoryMoves", aJobWithinItsMemoryMoves)
}

// A story is one test's use of the room. Its methods end the test if they fail.
type story struct {
	*testing.T
	room
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s story) as(user string, m *machine, script string) string {
	s.Helper()
	out, err := m.run(user, script)
	must(s.T, err)
	return out
}

func (s story) root(m *machine, script string) string {
	s.Helper()
	return s.as(lab.Root, m, script)
}

// poll is like lab.Poll, but ever slower: each look takes an emulated CPU from a job at idle priority.
func poll(pause time.Duration, check func() error) error {
	for deadline := time.Now().Add(patience); ; pause = min(pause*3/2, pollSeldom) {
		time.Sleep(pause)
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s story) eventually(what string, check func() error) {
	s.Helper()
	if check() == nil {
		return
	}
	if err := poll(pollSeldom, check); err != nil {
		s.Fatalf("waiting for %s: %v", what, err)
	}
}

func (s story) report(into any, command string) error {
	out, err := s.server.run(lab.Root, "lull "+command+" --json")
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), into)
}

func (s story) awaitFree() {
	s.Helper()
	s.eventually("every desk to be free", func() error {
		var hosts []api.Host
		err := s.report(&hosts, "hosts")
		if err == nil && (len(hosts) != len(s.desks) || slices.ContainsFunc(hosts, func(h api.Host) bool { return h.State != model.HostFree })) {
			err = fmt.Errorf("the hosts are %+v", hosts)
		}
		return err
	})
}

// login opens a graphical logind session through PAM, until logout is called or the story ends.
func (s story) login(m *machine) (logout func()) {
	s.Helper()
	s.root(m, "systemd-run --quiet --collect --unit login --uid student --service-type=exec --property=PAMName=login "+
		"--setenv=XDG_SEAT=seat0 --setenv=XDG_VTNR=1 --setenv=XDG_SESSION_CLASS=user --setenv=XDG_SESSION_TYPE=x11 sleep infinity")
	logout = func() { s.root(m, "! systemctl is-active login || systemctl stop login") }
	s.Cleanup(logout)
	if s.root(m, "loginctl show-seat --value --property=ActiveSession seat0") == "" {
		s.Fatalf("logind on %s opened no session; see its journal", m.name)
	}
	return logout
}
