package schedule

import (
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lull/model"
)

// A dormitory is a server and desks that may sleep, with a clock of its own.
type dormitory struct {
	PowerSnapshot
	now time.Time
}

// newDormitory has the server in subnet 0, and a desk in each of the given subnets, just become free.
func newDormitory(subnets ...int) *dormitory {
	d := &dormitory{now: time.Date(2027, 3, 1, 20, 0, 0, 0, time.UTC)}
	d.Servers, d.Wakes = []string{"head"}, model.Wakes{}
	for i, subnet := range subnets {
		address := netip.AddrFrom4([4]byte{10, 0, byte(subnet), byte(i + 1)})
		d.Hosts = append(d.Hosts, model.Host{
			Name: fmt.Sprint("desk", i+1), Address: address, State: model.HostFree, Since: d.now,
			Power: &model.Power{After: time.Hour, WakeWithin: time.Minute, Subnet: netip.PrefixFrom(address, 24).Masked()},
		})
	}
	d.Hosts = append(d.Hosts, model.Host{Name: "head", Address: netip.MustParseAddr("10.0.0.100"), State: model.HostDrained})
	return d
}

func (d *dormitory) host(name string) *model.Host {
	return &d.Hosts[slices.IndexFunc(d.Hosts, func(host model.Host) bool { return host.Name == name })]
}

// after plans once the time has passed, and carries the plan out. No host wakes by itself.
func (d *dormitory) after(length time.Duration) PowerPlan {
	d.now = d.now.Add(length)
	plan := PlanPower(d.PowerSnapshot, d.now)
	for _, name := range plan.Sleep {
		d.become(name, model.HostAsleep)
	}
	for _, record := range plan.Records {
		*d.host(record.Name) = record
	}
	maps.Copy(d.Wakes, plan.Wakes)
	maps.DeleteFunc(d.Wakes, func(_ string, wake model.Wake) bool { return wake == model.Wake{} })
	d.Clocks = plan.Clocks
	return plan
}

func (d *dormitory) become(name string, state model.HostState) {
	host := d.host(name)
	host.State, host.Reason, host.Since = state, "", d.now
}

func expectPower(t *testing.T, plan PowerPlan, sleep, signal string) {
	t.Helper()
	var signalled []string
	for _, host := range plan.Signal {
		signalled = append(signalled, host.Name)
	}
	if strings.Join(plan.Sleep, " ") != sleep || strings.Join(signalled, " ") != signal {
		t.Fatalf("%v sleep and %v are signalled; want [%s] and [%s]", plan.Sleep, signalled, sleep, signal)
	}
}

func TestAHostSleepsOnceFreeAndUnwantedForLongEnough(t *testing.T) {
	d := newDormitory(0, 0)
	d.Wanted = []string{"desk2"}
	expectPower(t, d.after(59*time.Minute), "", "")
	d.Wanted = nil
	expectPower(t, d.after(time.Minute), "desk1", "")
	expectPower(t, d.after(58*time.Minute), "", "")
	expectPower(t, d.after(time.Minute), "desk2", "")
	if plan := d.after(time.Hour); !plan.IsEmpty() {
		t.Errorf("a lab at rest has the plan %+v", plan)
	}
}

func TestWhatKeepsAHostAwake(t *testing.T) {
	for want, change := range map[string]func(*dormitory, *model.Host){
		"sleep_after is not set":                  func(_ *dormitory, h *model.Host) { h.Power = nil },
		"someone is logged in":                    func(_ *dormitory, h *model.Host) { h.LoggedIn = true },
		"it is converging":                        func(_ *dormitory, h *model.Host) { h.State = model.HostConverging },
		"it is working":                           func(_ *dormitory, h *model.Host) { h.State = model.HostWorking },
		"it is in-use":                            func(_ *dormitory, h *model.Host) { h.State = model.HostInUse },
		"it is drained":                           func(_ *dormitory, h *model.Host) { h.State = model.HostDrained },
		"it has an image":                         func(_ *dormitory, h *model.Host) { h.Power.KeptAwake = "it has an image" },
		"it is a server":                          func(d *dormitory, h *model.Host) { d.Servers = append(d.Servers, h.Name) },
		"failed to wake 2 times":                  func(d *dormitory, h *model.Host) { d.Wakes[h.Name] = model.Wake{Misses: 2} },
		"no other member is awake in 10.0.0.0/24": func(d *dormitory, _ *model.Host) { d.become("head", model.HostDown) },
		"no server's agent is running": func(d *dormitory, h *model.Host) {
			h.Power.BMC.Host = "bmc1"
			d.become("head", model.HostDown)
		},
	} {
		d := newDormitory(0)
		change(d, d.host("desk1"))
		if got := d.ObstacleToSleep(*d.host("desk1")); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		expectPower(t, d.after(24*time.Hour), "", "")
	}
}

func TestTheLastHostOfASubnetStaysAwakeToWakeTheOthers(t *testing.T) {
	d := newDormitory(0, 1, 1, 1, 2)
	// A server could wake these two, but the first is needed where it is.
	d.host("desk4").Power.BMC.Host, d.host("desk5").Power.BMC.Host = "bmc4", "bmc5"
	expectPower(t, d.after(time.Hour), "desk1 desk2 desk3 desk5", "")
	for name, want := range map[string]string{"desk1": "head", "desk2": "desk4", "desk5": "head"} {
		if got := d.Wakers(*d.host(name)); len(got) != 1 || got[0].Name != want {
			t.Errorf("%s is woken by %v, not %s", name, got, want)
		}
	}
}

func TestWhatWakesAHost(t *testing.T) {
	revisions := []model.Revision{{Number: 4}, {Number: 5}}
	for _, c := range []struct {
		change func(*dormitory)
		want   string
	}{
		{func(d *dormitory) { d.Wanted = []string{"desk1"} }, "jobs"},
		{func(d *dormitory) { d.Wakes["desk1"] = model.Wake{For: "ada"} }, "for ada"},
		{func(d *dormitory) { d.Rollout.Revisions = revisions }, "revision 5"},
		{func(d *dormitory) { d.Rollout.Revisions = revisions[:1] }, ""},
		{func(d *dormitory) {
			d.Rollout = model.Rollout{Revisions: revisions, Trials: []model.Trial{{Failed: "file:/a"}}}
		}, ""},
		{func(d *dormitory) { d.Errands = []model.Errand{{ID: 8, Hosts: []string{"desk1"}}} }, "command 8"},
		{func(d *dormitory) { d.Errands = []model.Errand{{ID: 7, Hosts: []string{"desk1"}}} }, ""},
		{func(d *dormitory) { d.Errands = []model.Errand{{ID: 8, Hosts: []string{"head"}}} }, ""},
		{func(d *dormitory) { d.Errands = []model.Errand{{ID: 8, Hosts: []string{"desk1"}, Cancelled: true}} }, ""},
		{func(d *dormitory) { d.Wanted, d.host("desk1").State = []string{"desk1"}, model.HostDown }, ""},
	} {
		d := newDormitory(0)
		d.host("desk1").Power.Revision, d.host("desk1").Power.Errand = 4, 7
		expectPower(t, d.after(time.Hour), "desk1", "")
		c.change(d)
		if woken := len(d.after(time.Second).Signal) > 0; woken != (c.want != "") || !strings.Contains(d.host("desk1").Reason, c.want) {
			t.Errorf("woken is %t, with the reason %q; want %q", woken, d.host("desk1").Reason, c.want)
		}
	}
}

func TestAHostThatDoesNotWakeIsDownAndTheSecondTimeStaysAwake(t *testing.T) {
	d := newDormitory(0)
	for range 2 {
		expectPower(t, d.after(time.Hour), "desk1", "")
		d.Wanted = []string{"desk1"}
		expectPower(t, d.after(time.Second), "", "desk1")
		expectPower(t, d.after(time.Second), "", "")
		expectPower(t, d.after(signalEvery), "", "desk1")
		expectPower(t, d.after(time.Minute), "", "")
		if host := d.host("desk1"); host.State != model.HostDown || !strings.Contains(host.Reason, "did not wake by Wake-on-LAN") {
			t.Fatalf("got %+v", host)
		}
		expectPower(t, d.after(time.Minute), "", "")
		d.Wanted = nil
		d.become("desk1", model.HostFree)
	}
	expectPower(t, d.after(24*time.Hour), "", "")
}

func TestAWakingThatWorksIsForgottenWithEarlierMisses(t *testing.T) {
	d := newDormitory(0)
	d.Wakes = model.Wakes{"desk1": {For: "ada", Misses: 1}, "removed": {For: "ada"}}
	if d.after(time.Second); len(d.Wakes) > 0 {
		t.Errorf("there remain %v", d.Wakes)
	}
}

func TestAHostThatCouldNotSleepIsNotAskedAllTheTime(t *testing.T) {
	d := newDormitory(0)
	d.host("desk1").Power.After, d.host("desk1").Power.Trouble = time.Second, "the BMC refuses the password"
	expectPower(t, d.after(time.Second), "desk1", "")
	d.become("desk1", model.HostFree)
	expectPower(t, d.after(retrySleepAfter-time.Second), "", "")
	expectPower(t, d.after(time.Second), "desk1", "")
}

func TestNoPlanStrandsASleeperOrDisturbsAnyone(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1") // it is a number
	}
	rapid.Check(t, func(t *rapid.T) {
		d := newDormitory(rapid.SliceOfN(rapid.IntRange(0, 2), 1, 8).Draw(t, "subnets")...)
		desks := d.Hosts[:len(d.Hosts)-1]
		for i := range desks {
			desks[i].Power.BMC.Host = rapid.SampledFrom([]string{"", "", "bmc"}).Draw(t, "bmc")
		}
		for range 20 {
			desk := &desks[rapid.IntRange(0, len(desks)-1).Draw(t, "desk")]
			d.become(desk.Name, rapid.SampledFrom([]model.HostState{model.HostFree, model.HostFree, model.HostWorking, model.HostInUse}).Draw(t, "state"))
			desk.LoggedIn = rapid.Bool().Draw(t, "logged in")
			wanted := rapid.SampledFrom(desks).Draw(t, "wanted").Name
			d.Wanted = []string{wanted}
			before := slices.Clone(desks)
			d.after(rapid.SampledFrom([]time.Duration{time.Second, time.Hour}).Draw(t, "wait"))
			for i, host := range desks {
				if host.State != model.HostAsleep {
					continue
				}
				if was := before[i]; was.State != model.HostAsleep && (was.State != model.HostFree || was.LoggedIn || was.Name == wanted) {
					t.Fatalf("%+v was put to sleep", was)
				}
				if len(d.Wakers(host)) == 0 {
					t.Fatalf("nothing can wake %s among %+v", host.Name, desks)
				}
				if host.Name == wanted && d.Wakes[wanted].For == "" {
					t.Fatalf("%s is wanted, and left asleep", wanted)
				}
			}
		}
	})
}

func BenchmarkPlanPowerAsAThousandHostsFallAsleep(b *testing.B) {
	subnets := make([]int, 1000)
	for i := range subnets {
		subnets[i] = i / 250
	}
	d := newDormitory(subnets...)
	for b.Loop() {
		PlanPower(d.PowerSnapshot, d.now.Add(time.Hour))
	}
}

func TestASleeperIsWokenOnceAMemberThatCanReachItIsBack(t *testing.T) {
	d := newDormitory(1, 1)
	expectPower(t, d.after(time.Hour), "desk1", "")
	d.become("desk2", model.HostDown)
	d.Wanted = []string{"desk1"}
	d.after(time.Second)
	d.after(time.Minute)
	if host := d.host("desk1"); host.State != model.HostDown || !strings.Contains(host.Reason, "no other member is awake") {
		t.Fatalf("its work cannot go to another: %+v", host)
	}
	d.Wanted = nil
	if plan := d.after(24 * time.Hour); !plan.IsEmpty() {
		t.Errorf("with nothing to be done, the plan is %+v", plan)
	}
	d.become("desk2", model.HostInUse)
	expectPower(t, d.after(time.Hour), "", "desk1")
	if d.after(time.Minute); d.Wakes["desk1"] != (model.Wake{Misses: 1}) {
		t.Errorf("after one waking that could have worked: %+v", d.Wakes)
	}
}
