package checkup

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"lull/migrate"
	"lull/model"
)

func TestARoundIsBoundedAndAllRoundsTogetherReachEveryone(t *testing.T) {
	var hosts []model.Host
	for n := range 99 {
		state := []model.HostState{model.HostFree, model.HostInUse, model.HostDown, model.HostAsleep}[n%4]
		hosts = append(hosts, model.Host{Name: place(n).Name, Address: place(n).Address, State: state})
	}
	server, visitors := place(40), map[string]int{}
	for _, self := range hosts {
		chosen := choose(self.Name, hosts, []model.Place{server})
		if len(chosen) != maxUp+maxDown {
			t.Errorf("%s visits %d", self.Name, len(chosen))
		}
		for _, host := range chosen {
			if visitors[host.Name]++; host.Name == self.Name {
				t.Errorf("%s visits itself", self.Name)
			}
		}
	}
	for _, host := range hosts {
		if (visitors[host.Name] == 0) != (host.State == model.HostAsleep) || host.Name == server.Name && visitors[host.Name] != len(hosts)-1 {
			t.Errorf("%s, which is %s, has %d visitors", host.Name, host.State, visitors[host.Name])
		}
	}
	if alone := choose("desk01", nil, []model.Place{server}); len(alone) != 1 || alone[0].Place() != server {
		t.Errorf("without Consul it visits %v", alone)
	}
}

func TestALoopOfDoctorsIsSlowedDown(t *testing.T) {
	var r ration
	rounds, start := 0, time.Now()
	for now := start; now.Sub(start) < time.Hour && rounds < 1e4; rounds++ {
		now = now.Add(r.take(now))
	}
	if want := int(time.Hour/roundEvery) + roundsAtOnce; rounds != want || r.take(start.Add(2*time.Hour)) != 0 {
		t.Errorf("an hour had %d rounds; want %d, and no wait after a rest", rounds, want)
	}
}

// questionOf has desk01 question a desk02 that answers with the handler.
func questionOf(t *testing.T, handler http.Handler) round {
	peer := httptest.NewTLSServer(handler)
	defer peer.Close()
	transport := peer.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "example.com"
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, peer.Listener.Addr().String())
	}
	c := New(Config{Machine: &migrate.Machine{Place: place(1), Peers: peer.Client()}, Route: "/", Now: time.Now})
	r := soundRound()
	r.self.Gossips, r.self.TakesJobs = false, false
	unheard(&r.visits[0], model.HostFree, true, "open", "open")
	c.question(t.Context(), r.self, r.files, &r.visits[0])
	return r
}

func TestAMembersClockIsRead(t *testing.T) {
	for ahead, want := range map[time.Duration]string{0: "", 3*time.Hour + 30*time.Second: "desk02's is 3h0m", -90 * time.Minute: "behind; on desk02"} {
		peer := New(Config{Machine: &migrate.Machine{Place: place(2)}, Now: func() time.Time { return time.Now().Add(ahead) }})
		routes := http.NewServeMux()
		routes.HandleFunc("/"+profilePath, peer.serveProfile)
		if got := strings.Join(faultsIn(questionOf(t, routes).checks()), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s ahead: got %q; want %q", ahead, got, want)
		}
	}
}

func TestAnOlderMemberIsNoAlarmAndStillTellsTheTime(t *testing.T) {
	r := questionOf(t, http.NotFoundHandler())
	if v := r.visits[0]; faultsIn(r.checks()) != nil || !errors.Is(v.trouble, errOlder) || v.skew == nil {
		t.Errorf("got %+v, and the faults %q", v, faultsIn(r.checks()))
	}
}

func TestAHungMountHoldsOneThreadAndNoDoctor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, mended := New(Config{}), make(chan struct{})
		defer close(mended)
		var stuck atomic.Int32
		c.look = func(path string, _ model.Owner, _ bool) (directory, error) {
			if path == "/home" {
				stuck.Add(1)
				<-mended
			}
			return directory{}, nil
		}
		for range 3 {
			seen := c.lookAtAll(t.Context(), []directory{home(0), {Directory: model.Directory{Path: "/srv"}}}, false)
			faults := faultsIn(round{self: profile{Place: place(1)}, files: files{Directories: seen}}.checkDirectories())
			if len(faults) != 1 || !strings.Contains(faults[0], "/home does not answer on desk01") || stuck.Load() != 1 {
				t.Fatalf("got %q, with %d looks stuck", faults, stuck.Load())
			}
		}
	})
}

func FuzzParseAccounts(f *testing.F) {
	f.Add("root:x:0:0:root:/root:/bin/sh\r\n\nada:x:1000:1000::/home/ada/:\n+::::::\nbob:x:-1:1:::\ncut:x:10")
	f.Fuzz(func(t *testing.T, passwd string) {
		accounts := parseAccounts(passwd + "\nlast:x:7:8::/l:/bin/sh\n")
		if last := accounts[len(accounts)-1]; last.Name != "last" || last.UID != 7 || last.GID != 8 || last.Home != "/l" {
			t.Errorf("the last account is %+v", last)
		}
		for _, account := range accounts {
			if account.Name == "" || strings.ContainsAny(account.Name, ":\n") {
				t.Errorf("got %+v", account)
			}
		}
	})
}
