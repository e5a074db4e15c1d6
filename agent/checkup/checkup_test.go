package checkup

import (
	"context"
	"encoding/json"
	"errors"
	"io"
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

func TestAHostThatIsOffIsNotSoughtAtALeaseThatAnotherHasNow(t *testing.T) {
	hosts := []model.Host{
		{Name: "desk01", Address: place(1).Address, State: model.HostFree},
		{Name: "desk02", Address: place(2).Address, State: model.HostFree},
		{Name: "desk03", Address: place(1).Address, State: model.HostDown},
		{Name: "desk04", Address: place(2).Address, State: model.HostDown},
	}
	if chosen := choose("desk01", hosts, nil); len(chosen) != 1 || chosen[0].Name != "desk02" {
		t.Errorf("it visits %v", chosen)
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
	r := soundRound()
	r.self.Gossips, r.self.TakesJobs = false, false
	unheard(&r.visits[0], model.HostFree, true, "open", "open")
	visitorOf(t, handler).question(t.Context(), r.self, r.files, &r.visits[0])
	return r
}

// visitorOf is a desk01 that finds the handler at every address.
func visitorOf(t *testing.T, handler http.Handler) *Checkup {
	peer := httptest.NewTLSServer(handler)
	t.Cleanup(peer.Close)
	transport := peer.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "example.com"
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, peer.Listener.Addr().String())
	}
	return New(Config{Machine: &migrate.Machine{Place: place(1), Peers: peer.Client()}, Now: time.Now})
}

func TestAMemberIsExaminedOnlyUnderItsOwnName(t *testing.T) {
	desk02 := New(Config{Machine: &migrate.Machine{Place: place(2)}, Examine: func(context.Context) []model.Check { return passed("swap", "enough") }}).Handler()
	for _, story := range []struct {
		name   string
		state  model.HostState
		peer   http.Handler
		result model.CheckResult
		says   string
	}{
		{"desk02", model.HostFree, desk02, model.CheckPassed, "enough"},
		{"desk03", model.HostDown, desk02, model.CheckWarning, "desk02 has its address now"},
		{"desk02", model.HostAsleep, desk02, model.CheckWarning, "it is asleep"},
		{"desk02", model.HostFree, http.NotFoundHandler(), model.CheckWarning, "an older release"},
	} {
		got := visitorOf(t, story.peer).ChecksOf(t.Context(), model.Host{Name: story.name, Address: place(2).Address, State: story.state}, time.Minute)
		if len(got) != 1 || got[0].Result != story.result || !strings.Contains(got[0].Detail, story.says) {
			t.Errorf("%s, which is %s: got %+v; want %q", story.name, story.state, got, story.says)
		}
	}
}

func TestAMembersClockIsRead(t *testing.T) {
	for ahead, want := range map[time.Duration]string{0: "", 3*time.Hour + 30*time.Second: "desk02's is 3h0m", -90 * time.Minute: "behind; on desk02"} {
		peer := New(Config{Machine: &migrate.Machine{Place: place(2)}, Now: func() time.Time { return time.Now().Add(ahead) }})
		routes := http.NewServeMux()
		routes.HandleFunc(Route+profilePath, peer.serveProfile)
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

func TestALossIsBelievedOnlyIfItRepeats(t *testing.T) {
	for losses, want := range []int{0, 0, 1} {
		peer := New(Config{Machine: &migrate.Machine{Place: place(2)}, Now: time.Now})
		routes := http.NewServeMux()
		routes.HandleFunc(Route+profilePath, peer.serveProfile)
		routes.HandleFunc(Route+filesPath, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(files{}) })
		var exchanges atomic.Int32
		routes.HandleFunc(Route+exchangePath, func(w http.ResponseWriter, r *http.Request) {
			control := http.NewResponseController(w)
			_, _ = control.EnableFullDuplex(), control.Flush()
			_, _ = io.Copy(io.Discard, r.Body)
			_ = json.NewEncoder(w).Encode(outcome{Arrivals: arrivals{NoFullFrame: int(exchanges.Add(1)) <= losses}})
		})
		if faults := faultsIn(questionOf(t, routes).checks()); len(faults) != want {
			t.Errorf("after %d losses: got %q", losses, faults)
		}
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
