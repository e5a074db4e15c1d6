//go:build system

package e2e

import (
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
	"lull/model/lifecycle"
)

// A fault leaves every host up and plugged in, though students may stay. It says where it struck.
type fault struct {
	name string
	// share is how many of each hundred faults are of this kind.
	share  int
	strike func(*soak) (host string)
}

func faultsFor(moves int) []fault {
	faults := []fault{
		{"login", 75, (*soak).logIn},
		{"agent kill", 10, (*soak).killSomeAgent},
		{"planner kill", 3, (*soak).killPlanner},
		{"short cut", 4, (*soak).cutBriefly},
		{"crash", 4, (*soak).crash},
		{"shutdown", 3, (*soak).shutDown},
	}
	// One long cut takes longer than all of a short soak.
	if moves >= 40 {
		faults = append(faults, fault{"long cut", 1, (*soak).cutForLong})
	}
	return faults
}

// dawdle chooses the instant of what follows. Nothing counts on how long it takes.
func (k *soak) dawdle(atMost time.Duration) {
	time.Sleep(time.Duration(k.random.Int64N(int64(atMost))))
}

func (k *soak) shuffledDesks() []string {
	desks := k.lab.Desks()
	k.random.Shuffle(len(desks), func(a, b int) { desks[a], desks[b] = desks[b], desks[a] })
	return desks
}

// busyDesk gives a desk that has a pod, if any has.
func (k *soak) busyDesk() string {
	desks := k.shuffledDesks()
	return desks[max(slices.IndexFunc(desks, func(desk string) bool { return len(k.jobsOn(desk)) > 0 }), 0)]
}

// busiestDesks gives those on which logins make the most moves.
func (k *soak) busiestDesks(n int) []string {
	desks, pods := k.shuffledDesks(), map[string]int{}
	for _, desk := range desks {
		pods[desk] = len(k.jobsOn(desk))
	}
	slices.SortStableFunc(desks, func(a, b string) int { return pods[b] - pods[a] })
	return desks[:n]
}

func (k *soak) jobsOn(desk string) []*soakJob {
	return slices.DeleteFunc(slices.Clone(k.going), func(j *soakJob) bool { return !j.hasPodOn(desk) })
}

// victim mostly sets a move going first. It gives a desk with a pod: the source, the target or a peer.
func (k *soak) victim() string {
	if k.random.IntN(4) > 0 {
		k.occupied = k.busiestDesks(1)
		k.login(k.occupied...)
		k.dawdle(time.Second)
	}
	return k.busyDesk()
}

func (k *soak) logIn() string {
	desks := k.busiestDesks(1 + k.random.IntN(2))
	k.login(desks...)
	k.occupied = desks
	switch others := k.desksBut(desks...); k.random.IntN(20) {
	case 0: // A class fills the room, for about as long as the jobs take to park.
		k.login(others...)
		k.dawdle(4 * time.Second)
		k.logout(others...)
	case 1, 2: // They think better of it.
		k.dawdle(500 * time.Millisecond)
		k.logout(desks...)
		k.occupied = nil
	case 3, 4, 5: // They change places during the move.
		k.dawdle(time.Second)
		k.occupied = []string{others[k.random.IntN(len(others))]}
		k.login(k.occupied...)
		k.logout(desks...)
	}
	return strings.Join(desks, " and ")
}

func (k *soak) killSomeAgent() string {
	desk := k.victim()
	k.killAgent(desk)()
	return desk
}

func (k *soak) killPlanner() string {
	planner, _ := k.planner()
	k.victim()
	k.killAgent(planner)()
	return planner
}

// cut unplugs a desk until the result is called.
func (k *soak) cut(desk string) (heal func()) {
	k.must(k.lab.Cut(desk))
	return func() { k.must(k.lab.Heal(desk)) }
}

// cutBriefly is too short to excuse any loss.
func (k *soak) cutBriefly() string {
	desk := k.victim()
	defer k.cut(desk)()
	k.dawdle(3 * time.Second)
	return desk
}

// cutForLong outlasts a lease and its margin.
func (k *soak) cutForLong() string {
	const lease = 8 * time.Second
	k.settle()
	desk := k.busyDesk()
	defer k.cut(desk)()
	struck := k.jobsOn(desk)
	k.awaitHost(desk, model.HostDown, "")
	outlasted := time.After(lease + lifecycle.LeaseMargin + 2*time.Second)
	for _, j := range struck {
		if j.kind != plainJob {
			j.mayRestart++
		}
		if j.kind == rerunJob {
			j.await("begun again", func(shown api.Job) bool { return shown.Restarts > j.shown.Restarts })
		}
	}
	<-outlasted
	return desk
}

func (k *soak) crash() string {
	desk := k.victim()
	// Once it is cut off, the desk can claim no part that this look would miss.
	k.must(k.lab.Cut(desk))
	for _, j := range k.jobsOn(desk) {
		j.crashed = append(j.crashed, desk)
		if j.kind != plainJob {
			j.mayRestart++
		}
	}
	k.must(k.lab.Crash(desk))
	k.reboot(desk)
	return desk
}

func (k *soak) shutDown() string {
	desk := k.victim()
	k.must(k.lab.Shutdown(k.ctx, desk))
	k.reboot(desk)
	return desk
}

func (k *soak) reboot(desk string) {
	k.must(k.lab.Boot(k.ctx, desk))
	k.occupied = slices.DeleteFunc(k.occupied, func(other string) bool { return other == desk })
}
