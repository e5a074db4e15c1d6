//go:build linux

package main

import (
	"strings"
	"testing"
	"time"

	"lull/api"
	"lull/model"
)

const deskTaken = "student is active on seat0; free after 15m without input"

// ordinaryAnswers are an agent's on a weekday in a small lab.
func ordinaryAnswers() map[string]any {
	now := time.Now()
	desk := func(name string, state model.HostState, reason string, lastSeen time.Time) api.Host {
		return api.Host{Name: name, State: state, Reason: reason, LastSeen: lastSeen, Cores: 4, MemBytes: 15800 << 20, Roles: []string{"base", "ocean", "chemistry"}}
	}
	parts := []api.Part{{Host: "desk10", State: model.PartRunning}, {Host: "desk11", State: model.PartRunning}, {Host: "desk12", State: model.PartRunning}}
	ocean := api.Job{ID: 1041, Name: "north-atlantic-spinup", Owner: "modeller", State: model.JobRunning, Request: api.Request{Ranks: 12}, Parts: parts, RunSeconds: 2e5}
	ocean.Stays = []model.Stay{{Host: "desk1", From: now, Until: now, Left: deskTaken}, {Host: "desk10", From: now}}
	farm := api.Job{ID: 1042, Name: "sweep", Owner: "student", State: model.JobRunning, Parts: parts, Farm: &api.Farm{}, Tasks: &api.Tasks{Total: 90, Done: 40, Failed: 1, Running: new(3)}}
	use := api.UsageRow{Period: "2027-01-04", User: "modeller", CoreHours: 11520, Jobs: 120, Moves: 140, MeanWaitSeconds: 250, LongestWaitSeconds: 4e4}
	return map[string]any{
		"hosts": pageOf(
			desk("desk1", model.HostInUse, deskTaken, time.Time{}),
			desk("desk2", model.HostDown, "vanished without shutting down", now.AddDate(0, 0, -3)),
			desk("desk3", model.HostDown, "its agent was stopped or the machine shut down", now),
			desk("desk10", model.HostConverging, "it is closed to jobs while it applies revision 3", time.Time{})),
		"jobs": pageOf(ocean, farm),
		"roles": api.RolesStatus{Revision: 3, Hosts: []model.Standing{
			{Host: "desk1", State: "waiting", Revision: 2, Reason: "it waits until the host is free: " + deskTaken, RebootNeeded: true},
		}},
		"usage/report": api.UsageReport{From: now, Until: now, Rows: []api.UsageRow{use}, Total: use, IdleCoreHours: 82560},
	}
}

func TestAnOrdinaryLabsListsFitEightyColumnsInAPipe(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.answer(ordinaryAnswers())
	for line, want := range map[string]struct {
		lines   int
		phrases []string
	}{
		"hosts":          {5, []string{"student is active on", "vanished; last seen 2", "shut down; last seen ", "base,+2"}},
		"jobs":           {3, []string{"desk10,desk11,+1", "1 failed, 40 done"}},
		"roles status":   {4, []string{"it needs a reboot; it waits until"}},
		"usage --by day": {6, []string{"11520.00", "14% of the 82560.00"}},
		"top --once":     {18, []string{"desk1  desk10  moved"}},
	} {
		piped := sh.succeeds(strings.Fields(line)...).prints(want.phrases...).stdout.String()
		if checkFits(t, line, piped, usualWidth); strings.Count(piped, "\n") != want.lines {
			t.Errorf("lull %s should take %d lines:\n%s", line, want.lines, piped)
		}
	}
	sh.succeeds("hosts", "desk1", "desk3").prints(deskTaken, "its agent was stopped", "base,ocean,chemistry")
}
