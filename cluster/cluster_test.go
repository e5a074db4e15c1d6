//go:build system

package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/catalog"
	"lull/model"
)

// lan lets the users of newCluster, who share its addresses, run in turn beside the other tests.
var lan sync.Mutex

// newCluster makes a cluster on head, at 10.1.0.1. Machines that join are given 10.1.0.2 or .3,
// or else find that they reach head from 10.2.0.7.
func newCluster(t *testing.T) (head *computer, token string) {
	t.Parallel()
	lan.Lock()
	t.Cleanup(lan.Unlock)
	addLink(t, "lan", "10.1.0.1/24", "10.1.0.2/24", "10.1.0.3/24")
	addLink(t, "dhcp", "10.2.0.7/24")
	ip(t, "route replace local 10.1.0.1 dev lan src 10.2.0.7 table local")
	head = newComputer(t, "head.lab.example", consulUIPort)
	_, err := head.init(t.Context(), Setup{Address: "10.1.0.1"}, false)
	check(t, err)
	return head, must(head.invite(time.Hour, false))
}

func (c *computer) joinWith(token, address string) error {
	_, err := c.join(c.t.Context(), token, Setup{Address: address}, false)
	return err
}

func (c *computer) leaveGently() error {
	_, err := c.leave(c.t.Context(), Parting{})
	return err
}

// browse asks this machine's Consul over TCP, as its UI does.
func (c *computer) browse(method, path, token, body string) (status int, text string) {
	request := must(http.NewRequest(method, fmt.Sprintf("http://127.0.0.1:%d%s", c.uiPort, path), strings.NewReader(body)))
	request.Header.Set("X-Consul-Token", token)
	request.Close = true
	response, err := http.DefaultTransport.RoundTrip(request)
	check(c.t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (c *computer) awaitSeenBy(other *computer, address string) {
	c.t.Helper()
	name := must(c.load()).Name
	eventually(c.t, name+" is up at "+address, func() bool {
		hosts, _ := other.catalog().Hosts(c.t.Context())
		return slices.ContainsFunc(hosts, func(h model.Host) bool {
			return h.Name == name && h.State != model.HostDown && h.Address.String() == address
		})
	})
}

func (c *computer) othersOnTheRoster() []string {
	return namesOf(without(must(c.catalog().Roster(c.t.Context())).Members, must(c.load()).Name))
}

func (c *computer) expectNoSecrets() {
	c.t.Helper()
	for _, path := range []string{c.statePath(membershipFile), c.path(consulConfigDir), c.path(consulDataDir)} {
		if _, err := os.Stat(path); err == nil {
			c.t.Errorf("%s is left", path)
		}
	}
}

func TestClusterFromInitToLastLeave(t *testing.T) {
	head, token := newCluster(t)
	desk1, desk2 := newComputer(t, "desk1", 8501), newComputer(t, "Desk2", 8502)
	check(t, desk1.joinWith(token, ""))
	check(t, desk2.joinWith(token, "10.1.0.2"))
	if got := head.hostNames(); got != "Desk2 desk1 head" || must(desk1.load()).Address.String() != "10.2.0.7" {
		t.Fatalf("the hosts are %s, with desk1 at %s", got, must(desk1.load()).Address)
	}
	eventually(t, "every check passes", func() bool {
		checks := must(desk1.load()).Checks(t.Context(), desk1.catalog())
		return !slices.ContainsFunc(checks, func(c model.Check) bool { return c.Result != model.CheckPassed })
	})
	job := must(desk1.catalog().CreateJob(t.Context(), func(model.JobID) model.Job {
		return model.Job{Parts: []model.Part{{State: model.PartWaiting, Host: model.Place{Name: "desk1"}, Image: &model.Image{
			Holders: []model.Holder{{Place: model.Place{Name: "desk1"}, Ready: true}},
		}}}}
	}, model.Launch{Script: []byte("private")}))

	expectAccessRules(t, desk1)
	expectError(t, desk1.joinWith(token, ""), "already a member")
	_, err := desk1.invite(time.Hour, false)
	expectError(t, err, "on head")
	expectError(t, head.leaveGently(), "other members remain (Desk2, desk1)")
	expectError(t, desk1.leaveGently(), `"lull drain desk1"`)

	must(head.catalog().UpdateJob(t.Context(), job.ID, func(job *model.Job) error { job.Parts = nil; return nil }))
	revoked := must(desk1.load()).Catalog()
	check(t, desk1.leaveGently())
	desk1.expectNoSecrets()
	if got := head.hostNames(); got != "Desk2 head" || desk1.evacuated != 1 || desk1.has(keyFile) {
		t.Errorf("after desk1 left, the hosts are %s, and it was evacuated %d times", got, desk1.evacuated)
	}
	revoked.Socket = head.path(consulSocket)
	if _, err := must(catalog.Open(revoked)).Jobs(t.Context()); !errors.Is(err, catalog.ErrDenied) {
		t.Errorf("its old token gave %v", err)
	}
	eventually(t, "Consul forgets desk1", func() bool {
		_, nodes := head.browse("GET", "/v1/catalog/nodes", "", "")
		return !strings.Contains(nodes, "desk1")
	})
	expectError(t, desk1.leaveGently(), "not a member")
	check(t, desk1.joinWith(token, ""))

	head.stopAgent()
	expectError(t, desk2.leaveGently(), "--force")
	desk2.awaitSeenBy(head, "10.1.0.2")
	if warning := must(desk2.leave(t.Context(), Parting{Force: true})); !strings.Contains(warning, "lull remove Desk2") {
		t.Errorf("a forced leave warned %q", warning)
	}
	must(head.leave(t.Context(), Parting{Force: true}))
	head.expectNoSecrets()
}

func expectAccessRules(t *testing.T, desk *computer) {
	eventually(t, "anyone sees every host's reason", func() bool {
		_, checks := desk.browse("GET", "/v1/health/checks/lull", "", "")
		return strings.Count(checks, "in-use: someone is typing") == 3
	})
	token := must(desk.load()).stored.ConsulToken
	for _, c := range []struct {
		method, path, token, body string
		want                      int
	}{
		{"GET", "/ui/", "", "", http.StatusOK},
		{"GET", "/v1/kv/?recurse", "", "", http.StatusNotFound},
		{"GET", "/v1/kv/lull/launches/000000000001", "", "", http.StatusForbidden},
		{"PUT", "/v1/kv/lull/drains/head", "", "x", http.StatusForbidden},
		{"GET", "/v1/agent/self", "", "", http.StatusForbidden},
		{"GET", "/v1/kv/lull/launches/000000000001", token, "", http.StatusOK},
		{"PUT", "/v1/kv/other", token, "x", http.StatusForbidden},
		{"PUT", "/v1/kv/lull-roster", token, "{}", http.StatusForbidden},
		{"GET", "/v1/acl/tokens", token, "", http.StatusForbidden},
		{"PUT", "/v1/session/create", token, `{"Node": "head"}`, http.StatusForbidden},
	} {
		if got, text := desk.browse(c.method, c.path, c.token, c.body); got != c.want {
			t.Errorf("%s %s (with a token: %t) gave %d, want %d: %.200s", c.method, c.path, c.token != "", got, c.want, text)
		}
	}
	anonymous := must(catalog.Open(catalog.Config{Socket: desk.path(consulSocket)}))
	if err := anonymous.SetDrain(t.Context(), "head", "x"); !errors.Is(err, catalog.ErrDenied) {
		t.Errorf("a denied transaction gave %v", err)
	}
	for _, path := range []string{consulKeyFile, consulConfigFile, consulSocket, stateDir} {
		if mode := must(os.Stat(desk.path(path))).Mode(); mode&0o027 != 0 {
			t.Errorf("%s has the mode %s", path, mode)
		}
	}
}

func TestJoinIsRefusedOrRepeated(t *testing.T) {
	head, token := newCluster(t)
	desk := newComputer(t, "desk1", 8501)
	expectError(t, desk.joinWith(must(head.load()).invitation(time.Now().Add(-time.Minute), false).token(), ""), "expired")
	foreign := must(parseToken(token))
	foreign.CA[0]++
	expectError(t, desk.joinWith(foreign.token(), ""), "does not belong to the cluster")
	expectError(t, newComputer(t, "HEAD", 8502).joinWith(token, ""), "another member is named HEAD")
	expectError(t, newComputer(t, "desk9", consulUIPort).joinWith(token, ""), "127.0.0.1:8500 is in use")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	desk.before = func(command string) error {
		if command == "systemctl restart lull.service" {
			interrupt()
		}
		return nil
	}
	_, err := desk.join(ctx, token, Setup{}, false)
	expectError(t, err, "interrupted")
	desk.expectNoSecrets()
	if others := head.othersOnTheRoster(); len(others) > 0 {
		t.Errorf("failed joins still hold the names %v", others)
	}

	// Killed at the last moment, a join leaves all that a finished one does, and the mark.
	check(t, desk.joinWith(token, ""))
	check(t, writeSecret(desk.statePath(unfinishedFile), nil))
	check(t, desk.joinWith(token, ""))

	reinstalled := newComputer(t, "desk1", 8503)
	expectError(t, reinstalled.joinWith(token, "10.1.0.3"), "lull remove desk1")
	old := must(desk.load())
	desk.stopAgent()
	desk.stopConsul()
	check(t, must(head.load()).Remove(t.Context(), "desk1"))
	check(t, reinstalled.joinWith(token, "10.1.0.3"))
	check(t, old.sayGoodbye(t.Context()))
	if got := reinstalled.hostNames(); got != "desk1 head" {
		t.Errorf("after the name's former holder left, the hosts are %s", got)
	}
}

func TestDeskComesBackWithAnotherAddressAfterAPowerCut(t *testing.T) {
	head, token := newCluster(t)
	desk := newComputer(t, "desk1", 8501)
	check(t, desk.joinWith(token, ""))
	for _, c := range []*computer{desk, head} {
		c.powerOff()
	}
	ip(t, "address del 10.2.0.7/24 dev dhcp")
	ip(t, "address add 10.2.0.8/24 dev dhcp")
	ip(t, "route replace local 10.1.0.1 dev lan src 10.2.0.8 table local")
	for _, c := range []*computer{desk, head} {
		c.boot()
	}
	desk.awaitSeenBy(head, "10.2.0.8")
}

func TestOneTokenServesARoomAtOnce(t *testing.T) {
	head := newSite(t, 10).head
	token := head.token(false)
	var room sync.WaitGroup
	failures := make([]error, 30)
	for i := range failures {
		room.Go(func() {
			_, failures[i] = apply(t.Context(), must(parseToken(token)), fmt.Sprint("desk", i%20), netip.MustParseAddr("10.1.0.2"), must(newKey()))
		})
	}
	room.Wait()
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	for _, err := range failures {
		expectError(t, err, "another member is named")
	}
	if admitted := head.othersOnTheRoster(); len(admitted) != 20 || len(failures) != 10 {
		t.Errorf("of 30 machines with 20 names, %d were admitted and %d refused", len(admitted), len(failures))
	}
}

func TestInitChoosesItsAddressAndCanBeRepeated(t *testing.T) {
	head := newComputer(t, "head", consulUIPort)
	tryInit := func() error {
		_, err := head.init(t.Context(), Setup{}, false)
		return err
	}
	expectError(t, tryInit(), "no IPv4 address")
	addLink(t, "lan", "10.1.0.1/24")
	if got := must(mainAddress()); got.String() != "10.1.0.1" {
		t.Errorf("the only address is taken to be %s", got)
	}
	addLink(t, "uplink", "10.3.0.5/24")
	expectError(t, tryInit(), "choose one with --address")
	ip(t, "route add default via 10.3.0.254")

	head.before = func(command string) error {
		if command == "systemctl restart lull.service" {
			return errors.New("the unit failed")
		}
		return nil
	}
	expectError(t, tryInit(), "the unit failed")
	head.expectNoSecrets()
	head.before = func(string) error { return nil }
	check(t, tryInit())
	if got := must(head.load()).Address; got.String() != "10.3.0.5" {
		t.Errorf("the server's address is %s", got)
	}
	expectError(t, tryInit(), "already a member")
	check(t, head.leaveGently())
	head.expectNoSecrets()
}
