//go:build system

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/catalog"
)

func board(name string) hardware { return hardware{Board: name, Cards: []string{"card of " + name}} }

// cloneOf gives a new computer the disk of another, as it is, with Consul's node id and all.
func (s *site) cloneOf(original *computer, name string, host int) *computer {
	c := s.computer(name, host)
	// Files come and go in the directory of a Consul that runs.
	check(s.t, persist(func() error {
		return runCommand(s.t.Context(), "cp", "--archive", "--link", "--force", original.path("/var"), c.root)
	}))
	if token, err := os.ReadFile(original.path(TokenFile)); err == nil {
		c.write(s.t, TokenFile, string(token))
	}
	c.build(s.t, board(name+s.address(host)))
	return c
}

func (c *computer) expectSuspected(want string) {
	c.t.Helper()
	member := must(c.loadVetted(c.t.Context()))
	cat := must(catalog.Open(member.Catalog()))
	finding := member.Checks(c.t.Context(), cat)[0]
	_, consulErr := cat.Hosts(c.t.Context())
	_, peerErr := askServers[struct{}](c.t.Context(), member, member.roster.get().Servers(), leavePath, struct{}{})
	for _, err := range []error{errors.New(finding.Detail), consulErr, peerErr, c.checkNotRemoved(c.t.Context()), member.Remove(c.t.Context(), "head")} {
		expectError(c.t, err, want)
	}
}

func TestACopyOfAMemberNeverActsAsIt(t *testing.T) {
	s := newSite(t, 21)
	token := s.head.token(false)
	desk := s.computer("desk1", 2)
	desk.build(t, board("first"))
	check(t, desk.joinWith(token, s.address(2)))
	desk.write(t, imagesDir+"/lull-part-1-0/image", "a week's work")
	key := must(desk.load()).enrolment().Key

	beside := s.cloneOf(desk, "desk1", 3)
	beside.expectSuspected("is a copy of desk1")
	_, err := beside.reclaim(t.Context())
	expectError(t, err, "desk1 is running at "+s.address(2))
	expectError(t, beside.joinWith(token, s.address(3)), "a host name of its own")
	leaver := s.cloneOf(desk, "desk1", 4)
	if warning := must(leaver.leave(t.Context(), Parting{})); !strings.Contains(warning, "desk1 stays a member") || leaver.has(keyFile) || leaver.holdsWork() {
		t.Errorf("a copy that left was told %q, or has kept something", warning)
	}

	// A copy of a member that an earlier release stored has no record of the hardware.
	old := s.cloneOf(desk, "desk5", 5)
	check(t, os.Remove(old.statePath(originFile)))
	old.expectSuspected("is a copy of desk1")

	// This one has taken itself for the original, and has seen the roster give its name another address.
	missed := s.cloneOf(desk, "desk1", 6)
	check(t, missed.writeOrigin(originFile, missed.asOrigin()))
	posing, listed := must(missed.loadVetted(t.Context())), netip.MustParseAddr(s.address(2))
	posing.rival.Store(&listed)
	if checks := posing.Checks(t.Context(), desk.catalog()); !strings.Contains(fmt.Sprint(checks), "lull leave --copy") {
		t.Errorf("the doctor says %+v", checks)
	}
	must(missed.leave(t.Context(), Parting{Copy: true}))

	desk.powerOff()
	old.expectSuspected("is a copy of desk1")
	beside.expectSuspected("is a copy of desk1")
	beside.host = "desk3"
	check(t, beside.joinWith(token, s.address(3)))
	if beside.holdsWork() {
		t.Error("the copy has kept the original's image")
	}

	// Nothing tells a disk that has been moved from a copy whose original is off.
	desk.build(t, board("second"))
	desk.expectSuspected("has the disk of desk1")
	expectError(t, desk.leaveGently(), "lull reclaim")
	desk.host = "desk9"
	expectError(t, desk.joinWith(token, s.address(2)), "lull reclaim")
	must(desk.reclaim(t.Context()))
	check(t, desk.checkNotRemoved(t.Context()))
	check(t, desk.startConsul())
	desk.awaitSeenBy(s.head, s.address(2))
	if roster := must(s.head.catalog().Roster(t.Context())); len(roster.Revoked) > 0 || roster.Members[0].Key != key || !desk.holdsWork() {
		t.Errorf("the original has lost its image, or the roster is %+v", roster)
	}

	s.head.build(t, board("server"))
	check(t, s.head.checkNotRemoved(t.Context()))
	_, err = s.cloneOf(s.head, "spare", 6).invite(time.Hour, false)
	expectError(t, err, "is a copy of head")
}

func TestCopiesOfAnImageJoinByThemselvesAndItsMasterDoesNot(t *testing.T) {
	s := newSite(t, 26)
	head, token := s.head, s.head.token(false)
	ip(t, "route replace local "+s.address(1)+" dev site26 src "+s.address(3)+" table local")
	master := s.computer("master", 2)
	_, err := master.prepareImage(token)
	expectError(t, err, "no hardware")
	master.build(t, board("master"))
	must(master.prepareImage(token))
	check(t, master.joinUnattended(t.Context(), func(string) {}))
	_, err = head.prepareImage(token)
	expectError(t, err, "is a server")

	desk := s.cloneOf(master, "master", 3)
	attempts := unattended{machine: desk.machine}
	expectWaiting := func(want string) {
		t.Helper()
		_, err := attempts.try(t.Context())
		expectError(t, err, want)
	}
	expectWaiting("the host name is still master")
	desk.host = "head"
	expectWaiting("another member is named head")
	desk.host = "desk1"
	desk.write(t, TokenFile, must(head.load()).invitation(time.Now().Add(-time.Minute), false).token())
	expectWaiting("the token expired")
	head.stopAgent()
	expectWaiting("the token expired")
	desk.write(t, TokenFile, token)

	ctx, stop := context.WithCancel(t.Context())
	var joining sync.WaitGroup
	defer joining.Wait()
	defer stop()
	said := make(chan string, 100)
	joining.Go(func() { _ = desk.joinUnattended(ctx, func(line string) { said <- line }) })
	eventually(t, "the doctor says why", func() bool { return strings.Contains(desk.checkToken()[0].Detail, "does not answer") })
	check(t, head.startAgent())
	eventually(t, "the desk joins", func() bool { return len(said) > 0 && strings.Contains(<-said, "has joined") })
	joining.Wait()
	if got := head.hostNames(); got != "desk1 head" || len(desk.checkToken()) > 0 || len(master.checkToken()) == 0 {
		t.Errorf("the hosts are %s, the desk's token is %v, and the master's %v", got, desk.checkToken(), master.checkToken())
	}
}

func TestADeskKeepsToTheLabsNetwork(t *testing.T) {
	addLink(t, "wire", "10.30.0.7/24")
	addLink(t, "docker0", "172.17.0.1/16")
	addLink(t, "br-0123456789ab", "172.18.0.1/16")
	ip(t, "tuntap add tun0 mode tun")
	t.Cleanup(func() { ip(t, "link del tun0") })
	ip(t, "address add 10.31.0.7/24 dev tun0")
	ip(t, "link set tun0 up")
	ip(t, "route add default via 10.31.0.1")
	if got := must(mainAddress()); got.String() != "10.30.0.7" {
		t.Errorf("a server would take %s", got)
	}
	server := newServer(t)
	desk := certify(t, server, false, 0)
	desk.stored.FixedAddress, desk.Address = false, must(mainAddress())
	expect := func(address, finding string) {
		t.Helper()
		desk.Address = desk.currentAddress(desk.Address)
		if check := desk.checkAddress(); desk.Address.String() != address || !strings.Contains(check.Detail, finding) {
			t.Errorf("it is at %s, with %+v", desk.Address, check)
		}
	}
	expect("10.30.0.7", "10.30.0.7 on wire")
	ip(t, "address del 10.30.0.7/24 dev wire")
	expect("10.31.0.7", "a VPN")
	ip(t, "link set tun0 down")
	ip(t, "address flush dev tun0")
	expect("10.31.0.7", "no longer has 10.31.0.7")
	addLink(t, "wifi", "192.168.1.77/24")
	desk.machine.write(t, "/sys/class/net/wifi/wireless/x", "")
	expect("192.168.1.77", "wireless")
	if check := server.checkAddress(); !strings.Contains(check.Detail, "this server no longer has 192.168.1.10") {
		t.Errorf("a server that has lost its address: %+v", check)
	}
}

func TestACheckInBringsAnEarlierReleasesPolicyUpToDate(t *testing.T) {
	head := newSite(t, 25).head
	server := must(head.load())
	admin := server.stored.Authority.ManagementToken
	_, list := head.browse("GET", "/v1/acl/policies", admin, "")
	var policies []struct{ ID, Name string }
	check(t, json.Unmarshal([]byte(list), &policies))
	own := policies[slices.IndexFunc(policies, func(p struct{ ID, Name string }) bool { return strings.HasPrefix(p.Name, "lull-member-") })]
	_, current := head.browse("GET", "/v1/acl/policy/"+own.ID, admin, "")
	const added = `service_prefix \"lull-\" { policy = \"write\" }`
	if _, earlier := head.browse("PUT", "/v1/acl/policy/"+own.ID, admin, strings.Replace(current, added, "", 1)); !strings.Contains(earlier, "key_prefix") || strings.Contains(earlier, added) {
		t.Fatalf("the earlier policy is %s", earlier)
	}
	check(t, server.checkInNow(t.Context()))
	if _, policy := head.browse("GET", "/v1/acl/policy/"+own.ID, admin, ""); !strings.Contains(policy, added) {
		t.Errorf("the policy is %s", policy)
	}
}

func TestADeskThatAnEarlierReleaseJoinedGoesOnAndMovesToAnotherSubnet(t *testing.T) {
	s := newSite(t, 27)
	addLink(t, "leases", "10.28.0.7/24", "10.29.0.7/24")
	lease := func(address string) {
		ip(t, "route replace local "+s.address(1)+" dev site27 src "+address+" table local")
	}
	lease("10.28.0.7")
	desk := s.computer("desk1", 2)
	desk.build(t, board("desk"))
	check(t, desk.joinWith(s.head.token(false), ""))
	desk.powerOff()
	check(t, removeAll(desk.statePath(originFile), desk.path(consulAddressFile)))
	var config settings
	check(t, json.Unmarshal(must(os.ReadFile(desk.path(consulConfigFile))), &config))
	config["bind_addr"] = `{{ GetAllInterfaces | include "network" "10.28.0.0/24" | limit 1 | attr "address" }}`
	check(t, desk.writeConsulFile(consulConfigFile, must(json.Marshal(config))))

	desk.before = func(command string) error {
		t.Errorf("the upgraded agent ran %q", command)
		return nil
	}
	desk.boot()
	eventually(t, "the agent has taken Consul's address in hand", func() bool { return holds(desk.path(consulAddressFile), must(desk.load()).consulAddress()) })
	desk.awaitSeenBy(s.head, "10.28.0.7")
	desk.powerOff()

	desk.before = func(string) error { return nil }
	lease("10.29.0.7")
	ip(t, "address del 10.28.0.7/24 dev leases")
	desk.boot()
	desk.awaitSeenBy(s.head, "10.29.0.7")
}

func TestConsulRemembersADeskThatIsOffForTheHolidays(t *testing.T) {
	s := newSite(t, 32)
	_, self := s.head.browse("GET", "/v1/agent/self", must(s.head.load()).stored.Authority.ManagementToken, "")
	var agent struct {
		DebugConfig struct{ ReconnectTimeoutLAN string }
	}
	check(t, json.Unmarshal([]byte(self), &agent))
	if got, _ := time.ParseDuration(agent.DebugConfig.ReconnectTimeoutLAN); got < 90*24*time.Hour {
		t.Errorf("Consul forgets it after %s", got)
	}
}
