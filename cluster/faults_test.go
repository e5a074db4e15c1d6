//go:build system

package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/catalog"
	"lull/model"
)

// A site is a subnet of its own, so that its test can wait for Consul's timers beside the others.
type site struct {
	t      *testing.T
	subnet int
	head   *computer
}

func newSite(t *testing.T, subnet int) *site {
	t.Parallel()
	s := &site{t: t, subnet: subnet}
	var addresses []string
	for host := 1; host <= 6; host++ {
		addresses = append(addresses, s.address(host)+"/24")
	}
	addLink(t, fmt.Sprint("site", subnet), addresses...)
	s.head = s.computer("head", 1)
	must(s.head.init(t.Context(), Setup{Address: s.address(1)}, false))
	return s
}

func (s *site) address(host int) string { return fmt.Sprintf("10.%d.0.%d", s.subnet, host) }

func (s *site) computer(name string, host int) *computer {
	c := newComputer(s.t, name, 9000+10*s.subnet+host)
	c.members = http.HandlerFunc(streaming)
	return c
}

// add has machines join at once, at the addresses from first on.
func (s *site) add(token string, first int, names ...string) []*computer {
	computers, failures := make([]*computer, len(names)), make([]error, len(names))
	var joining sync.WaitGroup
	for i, name := range names {
		computers[i] = s.computer(name, first+i)
		joining.Go(func() {
			_, failures[i] = computers[i].join(s.t.Context(), token, Setup{Address: s.address(first + i)}, must(parseToken(token)).Pass.Server)
		})
	}
	joining.Wait()
	check(s.t, cmp.Or(failures...))
	return computers
}

func (c *computer) token(asServer bool) string { return must(c.invite(time.Hour, asServer)) }

func (c *computer) url() string { return must(c.load()).enrolment().Place().URL("") }

func (c *computer) remove(name string) error { return must(c.load()).Remove(c.t.Context(), name) }

func (c *computer) awaitUp() {
	c.t.Helper()
	c.awaitSeenBy(c, must(c.load()).Address.String())
}

func (c *computer) awaitLeaving() {
	c.t.Helper()
	eventually(c.t, "a removed machine leaves by itself", func() bool { return len(c.leaving) > 0 })
}

func (c *computer) awaitServers(want string) {
	c.t.Helper()
	eventually(c.t, "the servers are "+want, func() bool { return strings.Join(namesOf(must(c.load()).roster.get().Servers()), " ") == want })
}

// age gives the machine the certificate that it would have, had the server issued it that long ago.
func (c *computer) age(server *Member, age time.Duration) {
	member := must(c.load())
	certificate := certificatePEM(must(server.stored.Authority.issue(member.ca, member.Name, &member.key.PublicKey, member.isServer(), time.Now().Add(-age))))
	check(c.t, cmp.Or(writeSecret(c.statePath(certificateFile), certificate), c.writeConsulFile(consulCertFile, certificate)))
}

func (c *computer) finding(name string) model.Check {
	checks := must(c.load()).Checks(c.t.Context(), c.catalog())
	if i := slices.IndexFunc(checks, func(check model.Check) bool { return check.Name == name }); i >= 0 {
		return checks[i]
	}
	return model.Check{}
}

const months = 120 * 24 * time.Hour

func TestThreeServersSurviveTheLossOfTheFirst(t *testing.T) {
	s := newSite(t, 11)
	desk := s.add(s.head.token(false), 2, "desk1")[0]
	expectError(t, desk.remove("head"), "head is the only server")
	servers := s.add(s.head.token(true), 3, "second", "third")
	second, third, authority := servers[0], servers[1], must(s.head.load())
	desk.awaitServers("head second third")
	s.head.awaitServers("head second third")
	token := s.head.token(false)
	job := must(desk.catalog().CreateJob(t.Context(), func(model.JobID) model.Job { return model.Job{} }, model.Launch{}))
	// It goes down as a shutdown takes it, so that the test need not wait for its session to end.
	s.head.stopAgent()
	s.head.powerOff()

	// The desk comes back with a dead certificate, and with no memory of Consul's own to go by.
	desk.stopAgent()
	desk.powerOff()
	desk.age(authority, months)
	check(t, os.RemoveAll(desk.path(consulDataDir+"/serf")))
	eventually(t, "gossip gives head up", func() bool {
		_, failed := second.browse("GET", "/v1/health/node/head", "", "")
		return strings.Contains(failed, "Agent not live")
	})
	desk.boot()
	desk.awaitUp()
	must(desk.catalog().Job(t.Context(), job.ID))
	s.add(token, 5, "desk2")
	if found := desk.finding("servers"); found.Result != model.CheckWarning || !strings.Contains(found.Detail, "down: head") {
		t.Errorf("the doctor says %+v", found)
	}
	expectError(t, third.leaveGently(), "too few servers")
	expectError(t, desk.remove("third"), "too few servers")
	expectError(t, desk.remove("Head"), "no host")
	check(t, s.head.checkNotRemoved(t.Context()))

	check(t, desk.remove("head"))
	if voters := must(must(second.load()).office.admin.Voters(t.Context())); len(voters) != 2 || desk.hostNames() != "desk1 desk2 second third" {
		t.Errorf("the voters are %v, and the hosts %s", voters, desk.hostNames())
	}
	expectError(t, s.head.checkNotRemoved(t.Context()), "has been removed")
	check(t, s.head.startAgent())
	s.head.awaitLeaving()

	check(t, third.leaveGently())
	desk.awaitServers("second")
	must(second.catalog().Job(t.Context(), job.ID))
}

func TestARemovedMemberIsRefusedEverywhere(t *testing.T) {
	s := newSite(t, 12)
	desks := s.add(s.head.token(false), 2, "desk1", "desk2", "desk3")
	gone, awake, off := desks[0], desks[1], desks[2]
	former := must(gone.load())
	expect := func(want int, at *computer, when string) {
		t.Helper()
		if got := statusOf(t, former.Client(), "GET", at.url()+"/images", ""); got != want {
			t.Errorf("%s, it got %d from %s, want %d", when, got, at.url(), want)
		}
	}
	expect(http.StatusNoContent, off, "as a member")
	awaitCut := openStream(t, former.Client(), awake.url())
	off.stopAgent()
	off.powerOff()

	expectError(t, gone.remove("desk1"), "lull leave")
	check(t, awake.remove("desk1"))
	awaitCut()
	gone.awaitLeaving()
	expect(http.StatusGone, s.head, "once removed")
	if _, err := gone.catalog().Jobs(t.Context()); !errors.Is(err, catalog.ErrDenied) || awake.hostNames() != "desk2 desk3 head" {
		t.Errorf("its token gave %v, and the hosts are %s", err, awake.hostNames())
	}

	eventually(t, "the revocation is on disk", func() bool { return must(awake.load()).roster.get().Revokes(former.enrolment().Key) })
	awake.powerOff()
	check(t, cmp.Or(awake.startAgent(), off.startAgent()))
	expect(http.StatusGone, awake, "after a restart with no Consul")
	expect(http.StatusServiceUnavailable, off, "where no one could tell of its removal")
	off.stopAgent()
	off.boot()
	eventually(t, "the desk that was off knows", func() bool { return statusOf(t, former.Client(), "GET", off.url(), "") == http.StatusGone })
}

func TestCertificatesAreRenewedEvenAfterMonthsOff(t *testing.T) {
	s := newSite(t, 13)
	desks := s.add(s.head.token(false), 2, "desk1", "desk2")
	desk, gone, authority := desks[0], desks[1], must(s.head.load())
	gone.powerOff()
	check(t, desk.remove("desk2"))
	for _, c := range []*computer{desk, s.head} {
		c.stopAgent()
		c.powerOff()
	}
	for _, c := range []*computer{desk, gone, s.head} {
		c.age(authority, months)
	}
	if found := desk.finding("certificate"); found.Result != model.CheckFailed {
		t.Errorf("the doctor says %+v", found)
	}
	desk.boot()
	s.head.boot()
	check(t, gone.startAgent())
	desk.awaitUp()
	if found := desk.finding("certificate"); found.Result != model.CheckPassed {
		t.Errorf("the doctor says %+v", found)
	}
	gone.awaitLeaving()
	if checkCurrent(must(gone.load()).leaf()) == nil {
		t.Error("a removed machine got a new certificate")
	}
	if shown := must(must(desk.load()).consulsCertificate(t.Context(), authority.Address)); !shown.Equal(must(s.head.load()).leaf()) {
		t.Error("Consul does not show the renewed certificate")
	}
}

func TestARestoreElsewhereKeepsUpWithWhoJoinedAndLeft(t *testing.T) {
	s := newSite(t, 14)
	desks := s.add(s.head.token(false), 2, "desk1", "desk2")
	desk, gone, file := desks[0], desks[1], filepath.Join(t.TempDir(), "backup")
	job := must(desk.catalog().CreateJob(t.Context(), func(model.JobID) model.Job { return model.Job{} }, model.Launch{}))
	_, err := desk.backUp(t.Context(), file)
	expectError(t, err, "run it on head")
	_, err = s.head.backUp(t.Context(), filepath.Dir(file))
	expectError(t, err, "not a regular file")
	must(s.head.backUp(t.Context(), file))
	late := s.add(s.head.token(false), 4, "desk3")[0]
	gone.stopAgent()
	check(t, desk.remove("desk2"))
	former := must(gone.load())
	eventually(t, "desk1 knows", func() bool { return must(desk.load()).roster.get().Revokes(former.enrolment().Key) })
	check(t, gone.startAgent())

	spare := s.computer("spare", 5)
	_, err = s.head.restore(t.Context(), file, RestoreOptions{})
	expectError(t, err, "give --force")
	_, err = spare.restore(t.Context(), file, RestoreOptions{Setup: Setup{Address: s.address(5)}})
	expectError(t, err, "head is still a server")
	spare.expectNoSecrets()

	s.head.powerOff()
	late.stopAgent()
	restored := must(spare.restore(t.Context(), file, RestoreOptions{Setup: Setup{Address: s.address(5)}}))
	if got := fmt.Sprint(restored.Retired, restored.Removed, restored.Unheard); got != "[head] [desk2] []" {
		t.Errorf("retired, removed and unheard are %s", got)
	}
	if got := spare.hostNames(); got != "desk1 desk3 spare" {
		t.Errorf("before the desk that joined late has reported, the hosts are %s", got)
	}
	check(t, late.startAgent())
	for _, c := range []*computer{desk, late} {
		c.awaitUp()
		c.awaitServers("spare")
	}
	must(late.catalog().Job(t.Context(), job.ID))
	revoked := former.Catalog()
	revoked.Socket = spare.path(consulSocket)
	if _, err := must(catalog.Open(revoked)).Jobs(t.Context()); !errors.Is(err, catalog.ErrDenied) {
		t.Errorf("the removed host's token gave %v", err)
	}

	// The old server knows of no other, so only desks can tell it.
	expectError(t, s.head.checkNotRemoved(t.Context()), "has been removed")
	check(t, s.head.startAgent())
	s.head.awaitLeaving()
}

func TestDesksThatWereOffDuringARestoreBringTheirNews(t *testing.T) {
	s := newSite(t, 15)
	gone, file := s.add(s.head.token(false), 2, "desk1")[0], filepath.Join(t.TempDir(), "backup")
	must(s.head.backUp(t.Context(), file))
	gone.powerOff()
	check(t, s.head.remove("desk1"))
	late := s.add(s.head.token(false), 3, "desk2")[0]
	late.powerOff()
	s.head.powerOff()

	reinstalled := s.computer("head", 1)
	if restored := must(reinstalled.restore(t.Context(), file, RestoreOptions{Setup: Setup{Address: s.address(1)}})); fmt.Sprint(restored.Unheard) != "[desk1]" {
		t.Errorf("it warns of %v", restored.Unheard)
	}
	late.boot()
	late.awaitUp()
	if got := reinstalled.othersOnTheRoster(); fmt.Sprint(got) != "[desk2]" {
		t.Errorf("the members are %v", got)
	}
}

func TestAServerThatLostConsulsDataLetsNoOneInUntilItIsRestored(t *testing.T) {
	s := newSite(t, 16)
	desk, file := s.add(s.head.token(false), 2, "desk1")[0], filepath.Join(t.TempDir(), "backup")
	must(s.head.backUp(t.Context(), file))
	s.head.powerOff()
	for _, state := range must(filepath.Glob(s.head.path(consulDataDir + "/*"))) {
		check(t, os.RemoveAll(state))
	}
	s.head.boot()
	eventually(t, "the doctor knows what to do", func() bool { return strings.Contains(s.head.finding("consul").Remedy, "lull restore --force") })
	for _, c := range []*computer{s.head, desk} {
		u := upkeep{Member: must(c.load()), rosters: c.catalog().RosterReader()}
		eventually(t, "the token is refused", func() bool {
			_, err := c.catalog().Planner(t.Context())
			return errors.Is(err, catalog.ErrDenied)
		})
		expectError(t, u.tend(t.Context()), "lost its data")
		if found := u.Checks(t.Context(), c.catalog())[0]; !strings.Contains(found.Remedy, "lull restore --force") {
			t.Errorf("the doctor on %s says %+v", u.Name, found)
		}
	}
	must(s.head.restore(t.Context(), file, RestoreOptions{Force: true}))
	desk.awaitUp()
}

func TestARestoreThatWasKilledAtItsEndCanBeRepeated(t *testing.T) {
	s := newSite(t, 17)
	file := filepath.Join(t.TempDir(), "backup")
	must(s.head.backUp(t.Context(), file))
	check(t, writeSecret(s.head.statePath(unfinishedFile), nil))
	_, err := s.head.restore(t.Context(), file, RestoreOptions{})
	check(t, err)
}

func TestARestoreSparesAServerWhoseAgentIsStopped(t *testing.T) {
	s := newSite(t, 18)
	file := filepath.Join(t.TempDir(), "backup")
	must(s.head.backUp(t.Context(), file))
	s.head.stopAgent()
	_, err := s.computer("spare", 2).restore(t.Context(), file, RestoreOptions{Setup: Setup{Address: s.address(2)}})
	expectError(t, err, "head is still a server")
}
