package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"lull/agent/planner"
	"lull/agent/rollout"
	"lull/agent/runner"
	"lull/agent/waking"
	"lull/host/power"
	"lull/migrate/pod"
	"lull/model"
	"lull/model/clock"
)

const (
	// announceTime is how long Consul gets to show the host as asleep.
	announceTime = 10 * time.Second
	// fallAsleepTime is how long the machine gets to go. The clock stops while it is suspended.
	fallAsleepTime = 3 * time.Minute
	sleepPause     = 100 * time.Millisecond
)

// A slumber lasts from when Lull has decided that this host will sleep until it is awake again.
type slumber struct{ revision, errand int }

// powerOf gives what the host's record says of its sleep, or nil.
func (a *agent) powerOf(s conditions) *model.Power {
	if a.config.Power.After == 0 {
		return nil
	}
	settings := a.config.Power
	settings.MAC, settings.Subnet, settings.Trouble = s.card.HardwareAddr.String(), s.card.Prefix.Masked(), s.sleepTrouble
	if s.slumber != nil {
		settings.Revision, settings.Errand = s.slumber.revision, s.slumber.errand
	} else {
		settings.KeptAwake = a.keptAwake(s)
	}
	return &settings
}

func (a *agent) keptAwake(s conditions) string {
	switch {
	case s.assigned || a.runner.Load() != runner.Load{}:
		return "it has a job's part or image"
	case s.desk != nil && s.desk.LeftRunning && a.config.Power.By == model.SleepPowerOff:
		return "a user who has logged out has left programs running"
	case !a.config.Power.ByIPMI() && (len(s.card.HardwareAddr) != 6 || !s.card.Prefix.Addr().Is4()):
		return "a magic packet cannot wake it, since its address is not an IPv4 one on Ethernet"
	}
	return a.rollout.Owed()
}

// checkWaking makes sure that the host can sleep, and that something will wake it.
func (a *agent) checkWaking(ctx context.Context) error {
	now := a.status.known()
	host := model.Host{Name: a.member.Name, Power: a.powerOf(now)}
	if !host.Power.ByIPMI() {
		// A driver may turn it off at each boot or resume.
		if err := power.ArmCard(now.card.Name); err != nil && !a.config.TrustWakeOnLAN {
			return fmt.Errorf(`%w; turn it on in the firmware, or set "bmc", or set "trust_wake_on_lan" if you have seen it work`, err)
		}
	}
	if err := power.CheckSleep(ctx, host.Power.By); err != nil {
		return fmt.Errorf(`%w; set "sleep_by" to another way`, err)
	}
	return a.waker.Try(ctx, host)
}

// askToSleep returns once the machine is on its way, or with the reason that it stays awake.
func (a *agent) askToSleep(ctx context.Context) error {
	if a.config.Power.After == 0 {
		return errors.New("sleep_after is not set there")
	}
	answer := make(chan error, 1)
	select {
	case a.sleepOrders <- answer:
		return <-answer
	case <-ctx.Done():
		return ctx.Err()
	}
}

// planAndSleep competes for the planner's lock, and obeys orders to sleep, until ctx ends. It hands
// the lock on before the host sleeps, or no job would start until that had lapsed.
func (a *agent) planAndSleep(ctx context.Context) {
	mindPower := func(term context.Context, demands <-chan planner.Demand) { waking.Mind(term, a.waker, demands) }
	for ctx.Err() == nil {
		awake, stop := context.WithCancel(ctx)
		var planning sync.WaitGroup
		planning.Go(func() { planner.Run(awake, a.catalog, a.plannerSettings(), mindPower) })
		answer, rest := a.awaitSleepOrder(ctx)
		stop()
		if planning.Wait(); answer != nil {
			a.sleep(ctx, answer, rest)
		}
	}
}

// awaitSleepOrder refuses orders until one can be obeyed. It gives no answer if ctx ends.
func (a *agent) awaitSleepOrder(ctx context.Context) (answer chan<- error, rest rollout.Pause) {
	for {
		select {
		case answer = <-a.sleepOrders:
		case <-ctx.Done():
			return nil, rest
		}
		err := a.noteSleepTrouble(a.checkWaking(ctx))
		if err == nil {
			err = a.obstacleToSleep()
		}
		if err == nil {
			rest, err = a.rollout.Pause()
		}
		if err == nil {
			return answer, rest
		}
		answer <- err
	}
}

func (a *agent) noteSleepTrouble(err error) error {
	var trouble string
	if err != nil {
		trouble = err.Error()
	}
	a.status.change(func(s *conditions) { s.sleepTrouble = trouble })
	return err
}

// sleep answers the order, and returns when the host is awake again.
func (a *agent) sleep(ctx context.Context, answer chan<- error, rest rollout.Pause) {
	defer rest.End()
	err := a.fallAsleep(ctx, slumber{rest.Revision, rest.Errand})
	if answer <- err; err == nil {
		slog.Info("going to sleep", "by", a.config.Power.By)
		a.awaitWaking(ctx)
	}
	// At a power-off the agent's last word must be that the host is asleep.
	if ctx.Err() == nil {
		a.status.change(func(s *conditions) { s.slumber = nil })
	}
}

// fallAsleep tells the cluster first: a host that went silent unannounced would count as down, and never be woken.
func (a *agent) fallAsleep(ctx context.Context, planned slumber) error {
	a.status.change(func(s *conditions) { s.slumber = &planned })
	announcing, cancel := context.WithTimeout(ctx, announceTime)
	defer cancel()
	err := pod.Await(announcing, "Consul to show that it sleeps", func() (bool, error) {
		hosts, err := a.catalog.Hosts(announcing)
		return slices.ContainsFunc(hosts, func(h model.Host) bool { return h.Name == a.member.Name && h.State == model.HostAsleep }), err
	})
	if err = cmp.Or(err, a.obstacleToSleep()); err != nil {
		return err
	}
	return a.noteSleepTrouble(power.GoToSleep(ctx, a.config.Power.By))
}

// obstacleToSleep goes by what the host knows now, which may be later than what the planner saw.
func (a *agent) obstacleToSleep() error {
	now := a.status.known()
	switch obstacle := cmp.Or(now.leaving, a.keptAwake(now)); {
	case now.desk == nil:
		return errors.New("its agent is starting")
	case now.wanted() != "":
		return errors.New(now.wanted())
	case now.desk.LoggedIn != "":
		return errors.New("someone is logged in")
	case obstacle != "":
		return errors.New(obstacle)
	}
	return nil
}

// awaitWaking returns when mindSleep has heard that the machine is back, or it turns out never to have gone.
func (a *agent) awaitWaking(ctx context.Context) {
	for deadline := time.Now().Add(fallAsleepTime); a.status.known().slumber != nil && clock.Sleep(ctx, sleepPause); {
		if time.Now().After(deadline) && a.status.known().leaving == "" {
			_ = a.noteSleepTrouble(errors.New(`logind agreed, but the machine stayed awake; "journalctl -u systemd-logind" there may say why`))
			return
		}
	}
}
