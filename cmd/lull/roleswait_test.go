//go:build linux

package main

import (
	"encoding/json"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

func standingOf(host string, state model.RolesState, reason string) model.Standing {
	return model.Standing{Host: host, Aim: 2, State: state, Reason: reason}
}

// behindATrial is the reason of a host that waits for desk1's trial.
func behindATrial() string {
	record := model.Rollout{Revisions: []model.Revision{{Number: 2}}, Trials: []model.Trial{{Host: "desk1"}}}
	return record.Admit("desk2", "", 2)
}

func TestWhichHostsAPushAwaits(t *testing.T) {
	const never, briefly, untilDone = "never", "briefly", "until it is done"
	unaware := model.Standing{Host: "desk2", Aim: 1, State: model.RolesWaiting}
	for name, test := range map[string]struct {
		standing     model.Standing
		before, host model.HostState
		halted, want string
	}{
		"current":              {standing: standingOf("desk2", model.RolesCurrent, ""), host: model.HostFree, want: never},
		"failed":               {standing: standingOf("desk2", model.RolesFailed, "file:/a failed"), host: model.HostFree, want: never},
		"in use":               {standing: standingOf("desk2", model.RolesWaiting, deskTaken), host: model.HostInUse, want: never},
		"waiting for a logout": {standing: standingOf("desk2", model.RolesWaiting, "exec:a: it is disruptive"), host: model.HostFree, want: never},
		"down all along":       {standing: unaware, host: model.HostDown, want: never},
		"asleep, and halted":   {standing: unaware, host: model.HostAsleep, halted: "it is halted", want: never},
		"behind a failure":     {standing: standingOf("desk2", model.RolesWaiting, behindATrial()), host: model.HostFree, halted: "it is halted", want: never},
		"behind a trial":       {standing: standingOf("desk2", model.RolesWaiting, behindATrial()), host: model.HostFree, want: briefly},
		"restarting":           {standing: standingOf("desk2", model.RolesWaiting, "it is down"), before: model.HostFree, host: model.HostDown, want: briefly},
		"yet to look":          {standing: unaware, host: model.HostFree, want: untilDone},
		"asleep":               {standing: unaware, host: model.HostAsleep, want: untilDone},
		"converging, drained":  {standing: standingOf("desk2", model.RolesConverging, "it is applying"), host: model.HostDrained, want: untilDone},
		"yet to open to jobs":  {standing: standingOf("desk2", model.RolesCurrent, ""), host: model.HostConverging, want: untilDone},
	} {
		status := api.RolesStatus{Revision: 2, Halted: test.halted, Hosts: []model.Standing{test.standing}}
		progress, start := spread{seenUp: map[string]bool{}}, time.Now()
		awaits := func(state model.HostState, after time.Duration) bool {
			return slices.Contains(progress.awaited(status, []api.Host{{Name: "desk2", State: state}}, start.Add(after)), "desk2")
		}
		if test.before != "" {
			awaits(test.before, 0)
		}
		got := never
		if awaits(test.host, time.Second) {
			got = briefly
		}
		if awaits(test.host, time.Hour) {
			got = untilDone
		}
		if got != test.want {
			t.Errorf("a host that is %s is awaited %s, want %s", name, got, test.want)
		}
	}
}

// A changingAnswer goes on to its next with each request, and then stays as its last.
type changingAnswer struct {
	answers []api.RolesStatus
	asked   atomic.Int64
}

func (a *changingAnswer) MarshalJSON() ([]byte, error) {
	return json.Marshal(a.answers[min(int(a.asked.Add(1)), len(a.answers))-1])
}

func TestAPushWaitsUntilTheRevisionHasGotAsFarAsItCan(t *testing.T) {
	t.Parallel()
	push := func(answers ...api.RolesStatus) *process {
		sh := newShell(t)
		sh.write("site.yaml", "[]")
		sh.answer(map[string]any{
			"roles/revisions": model.Revision{Number: 2},
			"roles":           &changingAnswer{answers: answers},
			"hosts":           pageOf(api.Host{Name: "desk1", State: model.HostFree}, api.Host{Name: "desk2", State: model.HostFree}),
		})
		return sh.start("roles", "push", "--wait", ".")
	}
	stage := func(first model.RolesState, second string) api.RolesStatus {
		return api.RolesStatus{Revision: 2, Hosts: []model.Standing{standingOf("desk1", first, ""), standingOf("desk2", model.RolesWaiting, second)}}
	}
	trial, halted := stage(model.RolesConverging, behindATrial()), stage(model.RolesCurrent, behindATrial())
	halted.Halted = "revision 2 is halted"

	taken := push(trial, trial, stage(model.RolesCurrent, behindATrial()), stage(model.RolesCurrent, "ada is active")).exits(0).prints("desk1  current", "ada is active")
	if want := `lull: published revision 2; Ctrl-C ends only this wait
lull: 1 converging, 1 waiting; awaiting desk1,desk2
lull: 1 current, 1 waiting; awaiting desk2
lull: hosts that wait will catch up by themselves; see "lull roles status"
`; taken.stderr.String() != want {
		t.Errorf("want the progress %q from %s", want, taken)
	}
	push(stage(model.RolesFailed, "ada is active")).exits(1).prints("desk1  failed")
	push(halted).exits(1).prints(halted.Halted)
	push(api.RolesStatus{Revision: 3}).exits(1).printsOnly("")
}
