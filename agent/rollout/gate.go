package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"lull/converge/resource"
	"lull/model"
)

const (
	turnPause, vacatePause = 500 * time.Millisecond, 200 * time.Millisecond
	// restartTime lets a host keep its turn while it upgrades Lull.
	restartTime = 20 * time.Second
	// vacateLimit leaves time to save the largest part on the slowest disk.
	vacateLimit = 30 * time.Minute
)

// A gate answers one run's worker. It notes what a wait depends on, for the next run.
type gate struct {
	*keeper
	// ctx ends when the run is no longer wanted.
	ctx      context.Context
	revision model.Revision
	// turnedAway is set if the run may not begin yet.
	turnedAway bool
	mayRetry   func(view) bool
}

func (g *gate) retryWhen(condition func(view) bool) {
	earlier := g.mayRetry
	g.mayRetry = func(now view) bool { return earlier(now) || condition(now) }
}

func (g *gate) announceRun() { g.announce(fmt.Sprint("it is applying revision ", g.revision.Number)) }

func (g *gate) announce(doing string) {
	g.remember()
	g.show(doing)
	if g.Standing.Aim == g.revision.Number {
		g.stand(g.ctx, model.RolesConverging, doing)
	}
}

// begin lets the host make the changes of a new revision only as a trial, or once it is proved.
func (g *gate) begin(group string) (wait string) {
	if !same(g.Finished, g.revision) {
		var hosts []model.Host
		insist(g.ctx, "list the hosts", func() (err error) {
			hosts, err = g.Catalog.Hosts(g.ctx)
			return err
		})
		wait = "a newer revision has come"
		g.judge(g.ctx, g.revision, func(record *model.Rollout) { wait = record.Admit(g.Host.Name, group, len(hosts)) })
		if g.ctx.Err() != nil {
			return context.Cause(g.ctx).Error()
		}
		if g.turnedAway = wait != ""; g.turnedAway {
			g.retryWhen(func(now view) bool {
				now.record.Trials = slices.Clone(now.record.Trials)
				return now.record.Admit(g.Host.Name, group, len(hosts)) == ""
			})
			return wait
		}
	}
	g.Begun = g.revision
	g.announceRun()
	return ""
}

// clear spares those who are logged in, and has the jobs leave.
func (g *gate) clear(disruptive bool, replaces []string) (wait string) {
	wait = g.spareUsers(disruptive, replaces)
	if wait == "" && !g.Vacated && g.Host.Offer.Cores > 0 {
		if wait = g.spareJobs(); wait == "" {
			g.takeTurn()
			g.vacate()
			// That may have found a part stuck, or outlasted the night window.
			wait = cmp.Or(g.spareJobs(), g.spareUsers(disruptive, replaces))
		}
	}
	if g.ctx.Err() != nil {
		return context.Cause(g.ctx).Error()
	}
	return wait
}

func (g *gate) spareUsers(disruptive bool, replaces []string) string {
	users := g.view().desk.LoggedIn
	if len(users) == 0 || g.Night.contains(time.Now()) {
		return ""
	}
	cause := "it is disruptive, and a user is logged in"
	if !disruptive {
		var err error
		if cause, err = resource.OpenBy(users, replaces); err != nil {
			cause = err.Error()
		} else if cause == "" {
			return ""
		}
	}
	g.retryWhen(func(now view) bool { return !slices.Equal(now.desk.LoggedIn, users) || g.Night.contains(time.Now()) })
	return cause + "; " + g.Night.waitsFor()
}

// A setback is why clearing the host for a revision was in vain. While it lasts, that is not tried
// again, or every run against drift would evict the jobs.
type setback struct {
	revision model.Revision
	reason   string
	lasts    func() bool
}

func (g *gate) spareJobs() string {
	known := g.setback
	if !same(known.revision, g.revision) || !known.lasts() {
		return ""
	}
	g.retryWhen(func(view) bool { return !known.lasts() })
	return known.reason
}

func (g *gate) takeTurn() {
	for granted := false; g.ctx.Err() == nil; await(g.ctx, nil, turnPause) {
		hosts, err := g.Catalog.Hosts(g.ctx)
		if err != nil {
			continue
		}
		var up []string
		for _, host := range hosts {
			gone := host.State == model.HostAsleep || host.State == model.HostDown && !host.Since.IsZero() && time.Since(host.Since) > restartTime
			if !gone && host.Offer.Cores > 0 {
				up = append(up, host.Name)
			}
		}
		turns, err := g.Catalog.UpdateTurns(g.ctx, func(turns *model.Turns) { granted = turns.Take(g.Host.Name, len(g.Working()) > 0, up) })
		if err != nil {
			continue
		} else if granted {
			return
		}
		// Meanwhile it can take the parts of the host whose turn it is.
		g.show("")
		if len(turns.Holding) > 0 {
			g.stand(g.ctx, model.RolesWaiting, model.AwaitsTurn+strings.Join(turns.Holding, ", "))
		}
	}
}

// vacate returns when no part is left here, or one turns out to be stuck.
func (g *gate) vacate() {
	if g.ctx.Err() != nil {
		return
	}
	g.Vacated = true
	g.announce(fmt.Sprintf("it is closed to jobs while it applies revision %d", g.revision.Number))
	for deadline := time.Now().Add(vacateLimit); len(g.Working()) > 0 && await(g.ctx, nil, vacatePause); {
		for _, id := range g.Working() {
			job, _ := g.Catalog.Job(g.ctx, id) // in an outage, the deadline decides
			cannotLeave := func(p model.Part) bool { return p.Host.Name == g.Host.Name && p.State == model.PartSuspended }
			if slices.ContainsFunc(job.Parts, cannotLeave) || time.Now().After(deadline) {
				reason := fmt.Sprintf("job %d cannot be moved away; it waits for that job to end", id)
				g.setback = setback{g.revision, reason, func() bool { return slices.Contains(g.Working(), id) }}
				g.reopen(g.ctx)
				g.announceRun()
				return
			}
		}
	}
}
