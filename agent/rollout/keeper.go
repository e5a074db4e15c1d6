package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"time"

	"lull/converge"
	"lull/converge/resource"
	"lull/model"
)

const (
	// lookEvery is how late the night window, a reboot flag or the end of a job may be noticed.
	lookEvery  = 30 * time.Second
	fetchPause = 5 * time.Second
)

// A keeper decides when this host converges, and to which revision. It has one goroutine.
type keeper struct {
	*Rollout
	memory
	// last is nil until this agent has made a run.
	last    *outcome
	setback setback
	// stored and announced are what the disk and Consul have.
	stored    *memory
	announced *model.Standing
}

// An outcome is what the next run depends on.
type outcome struct {
	revision model.Revision
	// state and reason are for the standing.
	state  model.RolesState
	reason string
	// The next run is at the time, or sooner if again says so.
	next  time.Time
	again func(view) bool
}

// same goes by more than the number, which starts anew in another cluster.
func same(a, b model.Revision) bool { return a.Number == b.Number && a.Hash == b.Hash }

func (k *keeper) keep(ctx context.Context) {
	if k.Vacated {
		converge.AwaitEnd(ctx, converge.StateDir)
	}
	k.reopen(ctx)
	for ctx.Err() == nil {
		now := k.view()
		target, halt := k.target(now.record)
		due := target.Number > 0 && (k.last == nil || !same(k.last.revision, target) || time.Now().After(k.last.next) || k.last.again(now))
		if due && now.desk.InUse == "" {
			holding(ctx, k.busy, func() { k.converge(ctx, target) })
			continue
		}
		pause := lookEvery
		if now.record.Latest().Number > 0 {
			k.rest(ctx, now, target, halt)
			if !reflect.DeepEqual(k.announced, &k.Standing) {
				pause = fetchPause
			}
		}
		if k.last != nil && !due {
			pause = min(pause, max(time.Until(k.last.next), retryPause))
		}
		await(ctx, now.news, pause)
	}
}

// target is the latest revision, unless that is halted: then a host stays with the one that it has.
func (k *keeper) target(record model.Rollout) (target model.Revision, halt string) {
	latest := record.Latest()
	switch halt = record.Halt(); {
	case halt == "" || record.Tries(k.Host.Name) || same(k.Finished, latest):
		return latest, ""
	case k.Begun.Number > k.Finished.Number:
		return model.Revision{}, halt // a run would undo part of a later revision
	}
	return k.Finished, halt
}

// rest tells the cluster how the host stands while it does nothing.
func (k *keeper) rest(ctx context.Context, now view, target model.Revision, halt string) {
	k.Standing.Aim = now.record.Latest().Number
	switch ran := k.last != nil && same(k.last.revision, target); {
	case halt != "":
		k.stand(ctx, model.RolesWaiting, halt)
	case ran && (k.last.state != model.RolesWaiting || now.desk.InUse == ""):
		k.stand(ctx, k.last.state, k.last.reason)
	case !ran && same(k.Finished, target) && same(k.Ran, target):
		state, reason := verdictOn(k.Standing.Failures)
		k.stand(ctx, state, reason)
	default:
		k.stand(ctx, model.RolesWaiting, now.desk.InUse)
	}
	if now.record.Awaits(k.Host.Name) {
		// An agent that was killed in mid-trial must not hold the others up while its desk is in use.
		k.judge(ctx, now.record.Latest(), func(record *model.Rollout) { record.Withdraw(k.Host.Name) })
	}
	k.prune(now.record, k.Finished)
}

// stand stores and announces the host's standing, if it has changed.
func (k *keeper) stand(ctx context.Context, state model.RolesState, reason string) {
	_, err := os.Stat(resource.RebootFlag)
	k.Standing.Host, k.Standing.Revision = k.Host.Name, k.Finished.Number
	k.Standing.State, k.Standing.Reason, k.Standing.RebootNeeded = state, reason, err == nil
	k.remember()
	if standing := k.Standing; !reflect.DeepEqual(k.announced, &standing) && k.Catalog.SetStanding(ctx, standing) == nil {
		k.announced = &standing
	}
}

func (k *keeper) remember() {
	if current := k.memory; !reflect.DeepEqual(k.stored, &current) {
		if err := current.store(); err != nil {
			slog.Error("cannot store the state of the roles", "error", err)
		} else {
			k.stored = &current
		}
	}
}

func (k *keeper) show(converging string) {
	if k.Vacated {
		converging = cmp.Or(converging, "it is finishing a change of packages")
	}
	k.Changed(Effect{Roles: k.Roles, Labels: k.Labels, Converging: converging, Vacate: k.Vacated})
}

// reopen lets jobs back in, and the next host have its turn.
func (k *keeper) reopen(ctx context.Context) {
	if ctx.Err() != nil {
		return // the worker may still be at it
	}
	if k.Vacated {
		k.Vacated = false
		k.remember()
	}
	k.show("")
	insist(ctx, "give up this host's turn", func() error {
		_, err := k.Catalog.UpdateTurns(ctx, func(turns *model.Turns) { turns.Leave(k.Host.Name) })
		return err
	})
}

// judge changes the rollout, unless another revision has been published since.
func (k *keeper) judge(ctx context.Context, revision model.Revision, verdict func(*model.Rollout)) {
	insist(ctx, "report on the revision", func() error {
		_, err := k.Catalog.UpdateRollout(ctx, func(record *model.Rollout) error {
			if same(record.Latest(), revision) {
				verdict(record)
			}
			return nil
		})
		return err
	})
}

// converge makes one run. It yields to a person, and to a newer revision.
func (k *keeper) converge(ctx context.Context, target model.Revision) {
	wanted, unwant := context.WithCancelCause(ctx)
	defer unwant(nil)
	latest := k.view().record.Latest()
	go func() {
		for now := k.view(); wanted.Err() == nil; now = k.view() {
			if now.desk.InUse != "" || !same(now.record.Latest(), latest) {
				unwant(errors.New(cmp.Or(now.desk.InUse, "a newer revision has come")))
			}
			await(wanted, now.news, time.Hour)
		}
	}()
	k.last = &outcome{revision: target, state: model.RolesWaiting, next: time.Now().Add(fetchPause), again: func(view) bool { return false }}
	if same(latest, target) {
		k.Standing.Aim = target.Number
	}
	archive, err := k.obtain(wanted, target.Hash)
	if err != nil {
		k.last.reason = fmt.Sprintf("%s%d: %v", model.CannotFetch, target.Number, err)
		return
	}
	g := &gate{keeper: k, ctx: wanted, revision: target, mayRetry: k.last.again}
	report := work(ctx, wanted, assignment{Archive: archive, Host: k.Host}, g)
	if ctx.Err() != nil {
		return
	}
	if report.Problem != "" {
		report.Add(model.ResourceResult{ID: "roles", State: model.ResourceFailed, Reason: report.Problem})
	}
	logRun(target, report.Convergence)
	isDrift := same(k.Finished, target)
	k.absorb(target, report.Convergence)
	k.judge(ctx, target, func(record *model.Rollout) { k.giveVerdict(record, report, isDrift) })
	if k.Vacated && report.Failed > 0 {
		k.setback = setback{target, "it waits until no job is here, since the last try failed", func() bool { return len(k.Working()) > 0 }}
	}
	k.reopen(ctx)

	k.last.next, k.last.again = time.Now().Add(k.Every-rand.N(k.Every/10+1)), g.mayRetry
	if k.last.state, k.last.reason = verdictOn(k.Standing.Failures); len(k.Standing.Failures) == 0 && report.Waiting > 0 {
		k.last.state, k.last.reason = model.RolesWaiting, whatWaits(report.Convergence)
	}
	if k.last.state != model.RolesWaiting && report.Stopped == "" {
		k.learn(func(now *view) { now.settled = target })
	}
	if report.Stopped != "" && !g.turnedAway {
		k.last.next = time.Now().Add(retryPause)
	}
}

// giveVerdict does not blame a revision for what already failed on this host before it, nor
// for what fails later.
func (k *keeper) giveVerdict(record *model.Rollout, report report, isDrift bool) {
	isNew := func(r model.ResourceResult) bool { return !slices.Contains(k.Inherited, r.ID) }
	switch i := slices.IndexFunc(k.Standing.Failures, isNew); {
	case report.Failed > 0 && i >= 0 && !isDrift:
		record.Fail(k.Host.Name, report.Group, k.Standing.Failures[i].ID)
	case report.Failed == 0 && report.Waiting == 0:
		record.Pass(k.Host.Name)
	default:
		record.Withdraw(k.Host.Name)
	}
}
