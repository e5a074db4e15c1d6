package checkup

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"lull/host/network"
	"lull/model"
)

func place(n int) model.Place {
	return model.Place{Name: fmt.Sprintf("desk%02d", n), Address: netip.AddrFrom4([4]byte{192, 0, 2, byte(n)})}
}

func home(inode uint64) directory {
	return directory{Directory: model.Directory{Path: "/home", Inode: inode}}
}

// soundRound is desk01's, of desk02 to desk04.
func soundRound() round {
	r := round{self: profile{Place: place(1), TakesJobs: true, Gossips: true}, device: "eth0", machineKey: "1"}
	r.files = files{Directories: []directory{home(2)}, UIDs: map[string]uint32{"ada": 1000, "admin": 1001}, atHomeEverywhere: []string{"ada"}}
	for n := 2; n <= 4; n++ {
		host := model.Host{Name: place(n).Name, Address: place(n).Address, State: model.HostFree, MachineKey: fmt.Sprint(n)}
		open := knocks{Agent: network.Open, Gossip: network.Open}
		r.hosts, r.visits = append(r.hosts, host), append(r.visits, visit{
			Host: host, route: &network.Route{Device: "eth0", Source: r.self.Address, MTU: 1500, Direct: true}, occupied: true, knocks: open, knocksBack: open,
			skew: &skew{-time.Second, time.Second}, profile: &profile{Place: place(n), TakesJobs: true, Gossips: true}, there: &arrivals{}, here: &arrivals{},
			files: &files{Directories: []directory{home(2)}, UIDs: map[string]uint32{"ada": 1000}},
		})
	}
	return r
}

// unheard leaves of a visit what is known without the member's agent.
func unheard(v *visit, state model.HostState, occupied bool, agent, gossip network.Answer) {
	*v = visit{Host: v.Host, route: v.route, occupied: occupied, knocks: knocks{Agent: agent, Gossip: gossip}}
	v.State = state
}

func faultsIn(checks []model.Check) (faults []string) {
	for _, check := range checks {
		if check.Result != model.CheckPassed {
			faults = append(faults, fmt.Sprintf("%s %s: %s; %s", check.Result, check.Name, check.Detail, check.Remedy))
		}
	}
	return faults
}

func TestWhatARoundMeans(t *testing.T) {
	const open, refused, silent = network.Open, network.Refused, network.Silent
	filters := network.Firewall{In: []string{"inet f in"}, Out: []string{"inet f out"}}
	adasHome := directory{Directory: model.Directory{Path: "/home/ada", Inode: 9}, Owner: model.Owner{Name: "ada"}, Device: 7}
	onTheSameDisk := directory{Directory: adasHome.Directory, Owner: adasHome.Owner, isWithin: true}
	for name, story := range map[string]struct {
		change func(r *round, v *visit)
		// want has the phrases of the one fault, if there is to be one.
		want []string
	}{
		"all is well":                {func(*round, *visit) {}, nil},
		"a host is off":              {func(_ *round, v *visit) { unheard(v, model.HostDown, false, silent, silent) }, nil},
		"Consul has yet to miss one": {func(_ *round, v *visit) { unheard(v, model.HostFree, false, silent, silent) }, nil},
		"Lull is stopped there":      {func(_ *round, v *visit) { unheard(v, model.HostDown, true, refused, refused) }, nil},
		"it shut down for Windows":   {func(_ *round, v *visit) { unheard(v, model.HostDown, true, silent, silent) }, nil},
		"an older release": {func(r *round, v *visit) {
			unheard(v, model.HostFree, true, open, open)
			v.trouble, r.hosts[0].MachineKey = errOlder, ""
		}, nil},
		"Consul gossips on another port": {func(_ *round, v *visit) { v.profile.Gossips, v.knocks.Gossip = false, silent }, nil},
		"it vanished, and is on": {func(_ *round, v *visit) {
			unheard(v, model.HostDown, true, silent, silent)
			v.Reason = "vanished without shutting down"
		}, []string{"warning members", "another system, or a firewall"}},
		"silence beyond a router": {func(_ *round, v *visit) {
			unheard(v, model.HostFree, false, silent, silent)
			v.route.Direct = false
		}, []string{"warning members", "beyond a router"}},
		"its agent's port is shut": {func(_ *round, v *visit) { unheard(v, model.HostFree, true, refused, open) },
			[]string{"failed firewall: 7711/tcp is blocked from desk01 to desk02", "on desk02, open 7711/tcp"}},
		"it is down for its gossip alone": {func(_ *round, v *visit) {
			unheard(v, model.HostDown, true, open, silent)
		}, []string{"8301/tcp is blocked from desk01 to desk02"}},
		"a server's Consul is shut off": {func(_ *round, v *visit) { v.State, v.knocks.Consul = "", silent }, []string{"8300/tcp is blocked"}},
		"one peer drops the overlay": {func(r *round, v *visit) {
			r.self.Firewall, v.profile.Firewall, v.there.NoOverlay = filters, filters, true
		},
			[]string{`hang; on desk02, run "sudo nft insert rule inet f in udp dport 7712 accept"`}},
		"one peer keeps it in": {func(r *round, v *visit) {
			r.self.Firewall, v.profile.Firewall, v.here.NoOverlay = filters, filters, true
		},
			[]string{`from desk02 to desk01, so MPI jobs that span them hang; on desk02, run "sudo nft insert rule inet f out`}},
		"this machine drops it": {func(r *round, _ *visit) {
			r.self.Firewall = filters
			for _, v := range r.visits {
				v.profile.Firewall, v.here.NoOverlay = filters, true
			}
		}, []string{"from desk02, desk03, desk04 to desk01", `hang; on desk01, run "sudo nft insert rule inet f in`}},
		"a switch drops it":  {func(_ *round, v *visit) { v.there.NoGossip = true }, []string{"8301/udp", "switch or router"}},
		"a small MTU here":   {func(_ *round, v *visit) { v.route.MTU = 1400 }, []string{"warning mtu", "sudo ip link set eth0 mtu 1500"}},
		"a small MTU there":  {func(_ *round, v *visit) { v.there.NoFullFrame = true }, []string{"failed mtu", "desk01 and desk02"}},
		"another interface":  {func(_ *round, v *visit) { v.route.Device = "wlan0" }, []string{"to desk02 leaves by wlan0", "ip route replace 192.0.2.2 dev eth0 src 192.0.2.1"}},
		"no route":           {func(_ *round, v *visit) { *v = visit{Host: v.Host} }, []string{"no route to desk02"}},
		"a slow answer":      {func(_ *round, v *visit) { v.skew = &skew{-time.Minute, time.Minute} }, nil},
		"its clock is wrong": {func(_ *round, v *visit) { v.skew = &skew{time.Hour, time.Hour} }, []string{"desk02's is 1h ahead; on desk02, run"}},
		"this clock is wrong": {func(r *round, _ *visit) {
			for _, v := range r.visits {
				*v.skew = skew{-time.Hour, -time.Hour}
			}
		}, []string{"desk04's is 1h behind; on desk01, run"}},
		"a clock is years out": {func(_ *round, v *visit) {
			unheard(v, model.HostFree, true, open, open)
			v.trouble = errors.New("its certificate is not valid by this machine's clock")
		}, []string{"warning clock", "a certificate is refused"}},
		"a twin":             {func(r *round, _ *visit) { r.hosts[2].MachineKey = "1" }, []string{"the same on desk04", "systemd-machine-id-setup"}},
		"another uid":        {func(_ *round, v *visit) { v.files.UIDs["ada"] = 1002 }, []string{"ada is 1000 here and 1002 on desk02", "usermod -u 1000 ada"}},
		"no such account":    {func(_ *round, v *visit) { clear(v.files.UIDs) }, []string{"missing", "ada (uid 1000) on desk02"}},
		"no directory data":  {func(_ *round, v *visit) { v.files.UIDs = nil }, nil},
		"a /home of its own": {func(_ *round, v *visit) { v.files.Directories[0] = home(3) }, []string{"/home is not the same directory on desk02"}},
		"a copy from the same image": {func(r *round, v *visit) {
			r.files.Directories[0].Changed = time.Unix(2, 0)
			r.visits[1].files.Directories, r.visits[2].files.Directories = r.files.Directories, r.files.Directories
		}, []string{"/home is not the same directory on desk02 as"}},
		"homes mounted one by one": {func(r *round, v *visit) {
			r.files.Directories, v.files.Directories = []directory{home(2), adasHome}, []directory{home(3), adasHome}
		}, nil},
		"seen from the server of such homes": {func(r *round, v *visit) {
			r.files.Directories, v.files.Directories = []directory{home(2), onTheSameDisk}, []directory{home(3), adasHome}
		}, nil},
		"an automounter there": {func(_ *round, v *visit) {
			v.files.Directories[0].Inode, v.files.Directories[0].Unknown = 3, true
		}, nil},
		"an untouched home from the same image": {func(r *round, v *visit) {
			r.files.Directories, v.files.Directories = []directory{home(2), onTheSameDisk}, []directory{home(3), onTheSameDisk}
		}, []string{"/home is not the same"}},
		"a head with a /home, uids and a tunnel of its own": {func(_ *round, v *visit) {
			v.profile.TakesJobs, v.files.Directories[0], v.files.UIDs["ada"], v.route.MTU = false, home(3), 1002, 1420
		}, nil},
		"one home is covered there": {func(r *round, v *visit) {
			covered := adasHome
			covered.Inode++
			r.files.Directories, v.files.Directories = []directory{home(2), onTheSameDisk}, []directory{home(2), covered}
		}, []string{"/home/ada is not the same directory on desk02"}},
		"a host whose name has a clock in it": {func(_ *round, v *visit) {
			v.trouble = errors.New("clockroom2 cannot learn from Consul who is a member")
		}, []string{"cannot finish probing desk02"}},
		"a hung mount there": {func(_ *round, v *visit) { v.files.Directories[0].Hung = true }, []string{"warning", "/home does not answer on desk02"}},
	} {
		r := soundRound()
		story.change(&r, &r.visits[0])
		faults := faultsIn(r.checks())
		if len(faults) != min(len(story.want), 1) {
			t.Errorf("%s: got %q; want %q", name, faults, story.want)
			continue
		}
		for _, phrase := range story.want {
			if !strings.Contains(faults[0], phrase) {
				t.Errorf("%s: want %q in %q", name, phrase, faults[0])
			}
		}
	}
}
