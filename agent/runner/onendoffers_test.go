package runner

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"lull/migrate"
	"lull/migrate/pod"
	"lull/model"
)

func TestWhereAnEndCommandGoes(t *testing.T) {
	ended := time.Unix(1000, 0)
	busy, unfit := verdict{Refusal: "busy"}, verdict{Refusal: "no account", Unfit: true}
	for story, c := range map[string]struct {
		desk2            model.HostState
		answers          map[string]verdict
		onlyHost, runsOn string
		after            time.Duration
		// offers are those of two rounds.
		offers, want string
	}{
		"the server comes first":         {desk2: model.HostFree, offers: "head head", want: "queued "},
		"a busy server is asked again":   {desk2: model.HostFree, answers: map[string]verdict{"head": busy}, offers: "head desk1 head desk1", want: "queued "},
		"a desk in use is left alone":    {desk2: model.HostInUse, answers: map[string]verdict{"head": unfit, "desk1": unfit}, offers: "head desk1", want: "queued it waits for a server, or a free desk (head: no account; desk1: no account; and 1 more)"},
		"no host is fit":                 {desk2: model.HostFree, answers: map[string]verdict{"head": unfit, "desk1": unfit, "desk2": unfit}, offers: "head desk1 desk2", want: "failed no host can run it"},
		"its one host is asleep":         {desk2: model.HostAsleep, onlyHost: "desk2", want: "queued it waits for the one host that has its directory (desk2: it is asleep)"},
		"its one host stays down":        {desk2: model.HostDown, onlyHost: "desk2", after: 8 * 24 * time.Hour, want: "failed no host took it in a week"},
		"its one host is removed":        {onlyHost: "desk9", want: "failed no member"},
		"its host is reminded":           {desk2: model.HostInUse, runsOn: "desk2", offers: "desk2 desk2", want: "running "},
		"its host's agent restarts":      {desk2: model.HostDown, runsOn: "desk2", after: time.Minute, want: "running "},
		"its host stays down as it runs": {desk2: model.HostDown, runsOn: "desk2", after: 2 * time.Hour, want: "failed desk2 went down"},
		"its host is removed as it runs": {runsOn: "desk9", want: "failed desk9 was removed"},
	} {
		job := model.Job{ID: 41, OnlyHost: c.onlyHost, Ended: ended, Outcome: &model.Outcome{}, OnEnd: &model.EndCommand{State: model.JobQueued}}
		if c.runsOn != "" {
			job.ClaimCommand(c.runsOn, ended)
		}
		var offers []string
		cores := model.Room{Cores: 2}
		b := broker{
			hosts: func(context.Context) ([]model.Host, error) {
				return []model.Host{
					{Name: "desk1", State: model.HostWorking, Offer: cores}, {Name: "desk2", State: c.desk2, Offer: cores},
					{Name: "head", State: model.HostDrained}, {Name: "printer", State: model.HostDrained},
				}, nil
			},
			servers: func() []model.Place { return []model.Place{{Name: "head"}} },
			offer: func(_ context.Context, host model.Place, _ model.DueCommand) verdict {
				offers = append(offers, host.Name)
				return c.answers[host.Name]
			},
			update: func(_ context.Context, _ model.JobID, change func(*model.Job)) error { change(&job); return nil },
		}
		for round := 0; round < 2 && job.DueCommand() != nil; round++ {
			if err := b.round(t.Context(), []model.DueCommand{*job.DueCommand()}, ended.Add(c.after)); err != nil {
				t.Fatal(err)
			}
		}
		if got := string(job.OnEnd.State) + " " + job.OnEnd.Reason; strings.Join(offers, " ") != c.offers || !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: offered it to %s, and it is %s", story, offers, got)
		}
	}
}

func TestAHostTakesOnlyAFewEndCommands(t *testing.T) {
	r := New(nil, nil, Memory{}, 0, func() {})
	if _, refusal := r.bookCommand(model.DueCommand{Job: 1}); refusal == "" {
		t.Error("it took one before it knew who is at the desk")
	}
	r.BarEndCommands("")
	r.setLoad(99, Load{Working: true})
	if _, refusal := r.bookCommand(model.DueCommand{Job: 99}); refusal == "" {
		t.Fatal("it took one beside its job's pod")
	}
	r.setLoad(99, Load{})
	taken := map[uint32]int{}
	for id := range model.JobID(30) {
		due := model.DueCommand{Job: id, UID: uint32(id / 5)}
		if isNew, _ := r.bookCommand(due); isNew {
			taken[due.UID]++
		}
	}
	if isNew, refusal := r.bookCommand(model.DueCommand{Job: 0}); len(taken) != 4 || taken[0] != 2 || isNew || refusal != "" || !r.Load().Working {
		t.Errorf("it took %v, and a repeated offer gave %v, %q", taken, isNew, refusal)
	}
}

func TestASlowFileServerIsNoReasonToGiveAnEndCommandUp(t *testing.T) {
	ctx, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	_, slow := pod.Bounded(ctx, func() (any, error) { <-t.Context().Done(); return nil, nil })
	missing := migrate.CheckFit(t.Context(), model.Job{Owner: model.Owner{Name: "no one", UID: 4_000_000}})
	if misfit(slow).Unfit || !misfit(missing).Unfit {
		t.Errorf("%q or %q was misjudged", slow, missing)
	}
}

// As when someone cancels a thousand jobs, and deletes their directory.
func TestOneOwnersHopelessEndCommandsHoldNoOneElsesUp(t *testing.T) {
	now := time.Unix(1000, 0)
	hosts := []model.Host{{Name: "busy", State: model.HostInUse, Offer: model.Room{Cores: 2}}}
	for i := range 20 {
		hosts = append(hosts, model.Host{Name: fmt.Sprint("desk", i), State: model.HostFree, Offer: model.Room{Cores: 2}})
	}
	var due []model.DueCommand
	for id := range model.JobID(1000) {
		due = append(due, model.DueCommand{Job: id + 1, UID: 1, Since: now})
	}
	due = append(due, model.DueCommand{Job: 1001, UID: 2, Since: now})
	calls, offered := 0, map[model.JobID]bool{}
	b := broker{
		hosts:   func(context.Context) ([]model.Host, error) { return hosts, nil },
		servers: func() []model.Place { return nil },
		offer: func(_ context.Context, _ model.Place, command model.DueCommand) verdict {
			if calls, offered[command.Job] = calls+1, true; command.UID == 1 {
				return verdict{Refusal: "no such directory", Unfit: true}
			}
			return verdict{}
		},
		update: func(context.Context, model.JobID, func(*model.Job)) error { calls++; return nil },
	}
	if err := b.round(t.Context(), due, now); err != nil || calls > 200 || !offered[1001] {
		t.Fatalf("a round made %d calls and gave %v; the other owner's command was offered: %t", calls, err, offered[1001])
	}
	for round := 0; !offered[1000]; round++ {
		if now = now.Add(rarestRound); b.round(t.Context(), due, now) != nil || now.Sub(due[0].Since) > 24*time.Hour {
			t.Fatalf("after %d rounds, only %d commands were offered", round, len(offered))
		}
	}
}
