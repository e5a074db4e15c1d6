package waking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"lull/api"
	"lull/model"
	"lull/schedule"
)

// Status says how each host sleeps, or why it does not.
func (w *Waker) Status(ctx context.Context) ([]api.Power, error) {
	lab, err := w.read(ctx)
	views := make([]api.Power, len(lab.Hosts))
	for i, host := range lab.Hosts {
		views[i] = powerView(lab, host)
	}
	return views, err
}

func powerView(lab schedule.PowerSnapshot, host model.Host) api.Power {
	view := api.Power{Name: host.Name, State: host.State, Reason: host.Reason}
	if !host.Away() {
		view.Reason = lab.ObstacleToSleep(host)
	}
	if host.Power == nil {
		return view
	}
	view.SleepAfterSeconds, view.SleepBy, view.WakeBy = host.Power.After.Seconds(), host.Power.By, host.Power.WakeMethod()
	if purpose := lab.Wakes[host.Name].For; host.Away() && purpose != "" && len(lab.Wakers(host)) > 0 {
		view.Waking, view.Reason = true, "it is being woken for "+purpose
	}
	view.Reason = cmp.Or(view.Reason, host.Power.Trouble, "it sleeps once no job or reservation has wanted it for that long")
	return view
}

// Wake also tries a host that is down, which may be off and listening.
func (w *Waker) Wake(ctx context.Context, name, admin string) error {
	lab, host, err := w.find(ctx, name)
	switch {
	case err != nil || !host.Away():
		return err
	case host.Power == nil:
		return refusal("cannot wake %s: sleep_after is not set there, so Lull knows no way to; switch it on by hand", name)
	case len(lab.Wakers(host)) == 0:
		return refusal("cannot wake %s: no member that could reach it by %s is awake; switch it on by hand", name, host.Power.WakeMethod())
	}
	return w.Catalog.UpdateWakes(ctx, func(wakes model.Wakes) {
		wakes[name] = model.Wake{For: cmp.Or(wakes[name].For, admin), Misses: wakes[name].Misses}
	})
}

// Sleep is an admin's order, which overrides an earlier one to wake.
func (w *Waker) Sleep(ctx context.Context, name string) error {
	return w.putToSleep(ctx, name, true)
}

// putToSleep looks at the lab afresh, so that no two hosts that count on each other both go.
func (w *Waker) putToSleep(ctx context.Context, name string, byAdmin bool) error {
	lab, host, err := w.find(ctx, name)
	if err != nil || host.State == model.HostAsleep {
		return err
	}
	if byAdmin {
		delete(lab.Wakes, name)
	}
	if obstacle := lab.ObstacleToSleep(host); obstacle != "" {
		return refusal("cannot put %s to sleep: %s", name, obstacle)
	}
	if err := w.ask(ctx, orderTime, host.Place(), sleepPath, nil); err != nil {
		if _, after, _ := w.find(ctx, name); errors.Is(err, errNoAnswer) && after.State == model.HostAsleep {
			return nil // it went before its answer did
		}
		return refusal("cannot put %s to sleep: %v", name, err)
	}
	return nil
}

func (w *Waker) find(ctx context.Context, name string) (schedule.PowerSnapshot, model.Host, error) {
	lab, err := w.read(ctx)
	i := slices.IndexFunc(lab.Hosts, func(host model.Host) bool { return host.Name == name })
	if i < 0 {
		return lab, model.Host{}, cmp.Or[error](err, &api.Error{Status: http.StatusNotFound, Message: fmt.Sprintf(`there is no host %q; "lull hosts" lists them`, name)})
	}
	return lab, lab.Hosts[i], nil
}

func refusal(format string, args ...any) error {
	return &api.Error{Status: http.StatusConflict, Message: fmt.Sprintf(format, args...)}
}
