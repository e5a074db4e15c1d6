// Package converge brings this machine to a plan. Package site makes the plan from a directory
// of roles, and package resource knows each kind of thing in it.
package converge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lull/converge/resource"
	"lull/converge/site"
	"lull/model"
)

// Options say how to run.
type Options struct {
	StateDir string
	// DryRun reports the same changes, and makes none.
	DryRun bool
	// Yield is closed to have the run finish the resource in hand and stop.
	Yield <-chan struct{}
	// AptPatience is how long to wait for apt's lock.
	AptPatience time.Duration
	// Gate may be nil, for a run that waits for no one.
	Gate Gate
}

// A Gate decides when changes may be made. Each answer is what to wait for, or empty for "go on".
type Gate interface {
	// Begin is asked before the first change. Any wait ends the run.
	Begin() (wait string)
	// Clear is asked before a change that is disruptive, or that changes packages and replaces the
	// given ones. Any wait leaves that resource and its dependants to a later run.
	Clear(disruptive bool, replaces []string) (wait string)
}

// Run converges. It fails only if it cannot start. When ctx ends, it kills an exec that is under
// way, but never dpkg.
func Run(ctx context.Context, plan *site.Plan, options Options) (model.Convergence, error) {
	var err error
	if options.StateDir, err = filepath.Abs(options.StateDir); err != nil {
		return model.Convergence{}, err
	}
	if !options.DryRun {
		held, err := lock(ctx, options.StateDir, options.Yield)
		if err != nil {
			return model.Convergence{}, err
		}
		defer held.Close()
	}
	r := &run{
		Options: options, results: make(map[*site.Step]model.ResourceResult, len(plan.Steps)),
		host: &resource.Host{Files: plan.Files, StateDir: options.StateDir, DryRun: options.DryRun, Yield: options.Yield, AptPatience: options.AptPatience},
	}
	defer r.host.Close()
	if r.notifications, err = loadNotifications(options.StateDir, options.DryRun); err != nil {
		return model.Convergence{}, err
	}
	for _, step := range plan.Steps {
		r.host.Declare(step.Resource)
	}
	for ahead := plan.Steps; len(ahead) > 0; {
		if batch := leadingPackages(ahead); len(batch) > 0 {
			r.packages(ctx, batch)
			ahead = ahead[len(batch):]
		} else {
			r.step(ctx, ahead[0])
			ahead = ahead[1:]
		}
	}
	if r.hasChanged && !r.DryRun && r.stopped == "" {
		r.recheck(ctx, plan)
	}
	return r.account(plan), nil
}

type run struct {
	Options
	host          *resource.Host
	notifications *notifications
	results       map[*site.Step]model.ResourceResult
	// repair is the step that comes before the first package.
	repair            *site.Step
	begun, hasChanged bool
	// stopped says why no more is done.
	stopped string
}

func (r *run) record(step *site.Step, state model.ResourceState, reason string, changes []resource.Change) {
	result := model.ResourceResult{ID: step.ID, State: state, Reason: reason}
	var diff strings.Builder
	for _, change := range changes {
		result.Changes = append(result.Changes, change.Summary)
		diff.WriteString(change.Diff)
	}
	result.Diff, r.hasChanged = diff.String(), r.hasChanged || state == model.ResourceChanged
	r.results[step] = result
}

func (r *run) fail(step *site.Step, err error, changes []resource.Change) {
	if errors.Is(err, resource.ErrYielded) {
		r.stopped = resource.ErrYielded.Error()
		r.record(step, model.ResourceWaiting, r.stopped, changes)
	} else {
		r.record(step, model.ResourceFailed, err.Error(), changes)
	}
}

// diff gives a step's changes. If it has none to make now, its result is recorded.
func (r *run) diff(ctx context.Context, step *site.Step) []resource.Change {
	if r.isHeldBack(ctx, step) {
		return nil
	}
	compare := step.Resource.Diff
	if refresher, can := step.Resource.(resource.Refresher); can && r.notifications.owed[step.ID] {
		compare = refresher.Refresh
	}
	changes, err := compare(ctx, r.host)
	if err == nil && changes == nil {
		err = r.notifications.settle(step.ID)
	}
	switch {
	case err != nil:
		r.fail(step, err, nil)
	case changes == nil:
		r.record(step, model.ResourceUnchanged, "", nil)
	case !r.mayBegin():
		r.record(step, model.ResourceWaiting, r.stopped, changes)
	default:
		return changes
	}
	return nil
}

func (r *run) isStopped(ctx context.Context) bool {
	select {
	case <-r.Yield:
	case <-ctx.Done():
	default:
		return r.stopped != ""
	}
	if r.stopped == "" {
		r.stopped = resource.ErrYielded.Error()
	}
	return true
}

func (r *run) isHeldBack(ctx context.Context, step *site.Step) bool {
	after := func(states ...model.ResourceState) int {
		return slices.IndexFunc(step.After, func(earlier *site.Step) bool { return slices.Contains(states, r.results[earlier].State) })
	}
	if i := after(model.ResourceFailed, model.ResourceSkipped); i >= 0 {
		r.record(step, model.ResourceSkipped, "it depends on "+step.After[i].ID, nil)
	} else if r.isStopped(ctx) {
		r.record(step, model.ResourceWaiting, r.stopped, nil)
	} else if i := after(model.ResourceWaiting); i >= 0 {
		r.record(step, model.ResourceWaiting, "it depends on "+step.After[i].ID, nil)
	} else {
		return false
	}
	return true
}

func (r *run) mayBegin() bool {
	if !r.begun && r.Gate != nil {
		r.begun, r.stopped = true, r.Gate.Begin()
	}
	return r.stopped == ""
}

func (r *run) clear(disruptive bool, replaces []string) string {
	if r.Gate == nil {
		return ""
	}
	wait := r.Gate.Clear(disruptive, replaces)
	r.host.Forget() // it may have taken long
	return wait
}

func (r *run) step(ctx context.Context, step *site.Step) {
	changes := r.diff(ctx, step)
	disruptive := step.Disruptive || slices.ContainsFunc(changes, func(c resource.Change) bool { return c.Disruptive })
	if changes != nil && r.Gate != nil && (disruptive || step == r.repair) {
		if wait := r.clear(disruptive, nil); wait != "" {
			r.record(step, model.ResourceWaiting, wait, changes)
			return
		}
		changes = r.diff(ctx, step)
	}
	if changes == nil {
		return
	}
	if err := r.doubt(step, changes); err != nil {
		r.fail(step, err, changes)
		return
	}
	err := r.apply(ctx, []*site.Step{step}, changes)
	if err == nil {
		err = r.notifications.settle(step.ID)
	}
	if err != nil {
		r.fail(step, err, changes)
	} else {
		r.record(step, model.ResourceChanged, "", changes)
	}
}

// doubt fails a dry run's step that could only succeed after some change, if there has been none.
func (r *run) doubt(step *site.Step, changes []resource.Change) error {
	i := slices.IndexFunc(changes, func(c resource.Change) bool { return c.Doubt != nil })
	switch {
	case !r.DryRun || i < 0:
		return nil
	case !r.hasChanged:
		return changes[i].Doubt
	}
	r.host.Warnings = append(r.host.Warnings, fmt.Sprintf("%s fails unless an earlier change sees to this: %v", step.ID, changes[i].Doubt))
	return nil
}

// recheck warns of paths that are not as declared once the run is over, which happens when two
// resources undo each other.
func (r *run) recheck(ctx context.Context, plan *site.Plan) {
	for _, step := range plan.Steps {
		state := r.results[step].State
		if !resource.IsPassive(step.Resource) || state != model.ResourceChanged && state != model.ResourceUnchanged {
			continue
		}
		if changes, _ := step.Resource.Diff(ctx, r.host); changes != nil { // the next run reports any error
			r.host.Warnings = append(r.host.Warnings,
				fmt.Sprintf("%s is due to change again (%s); see whether another resource or a program undoes it", step.ID, changes[0].Summary))
		}
	}
}

// apply makes the steps' changes, once what follows from them is on disk.
func (r *run) apply(ctx context.Context, steps []*site.Step, changes []resource.Change) error {
	var notified []string
	for _, step := range steps {
		for _, other := range step.Notifies {
			notified = append(notified, other.ID)
		}
	}
	added, err := r.notifications.add(notified)
	if err != nil || r.DryRun {
		return err
	}
	_, unflagged := os.Stat(resource.RebootFlag)
	flagging := unflagged != nil && slices.ContainsFunc(steps, func(step *site.Step) bool { return step.Reboot })
	if flagging {
		if err := os.WriteFile(resource.RebootFlag, nil, 0o644); err != nil {
			return err
		}
	}
	defer r.host.Forget()
	for i, change := range changes {
		if err := change.Apply(ctx); err != nil {
			if _, untouched := errors.AsType[resource.Untouched](err); untouched && i == 0 {
				err = errors.Join(err, r.notifications.settle(added...))
				if flagging {
					err = errors.Join(err, os.Remove(resource.RebootFlag))
				}
			}
			return err
		}
	}
	return nil
}

func (r *run) account(plan *site.Plan) model.Convergence {
	account := model.Convergence{
		Resources: make([]model.ResourceResult, 0, len(plan.Steps)+1), Warnings: r.host.Warnings, Stopped: r.stopped,
		Roles: map[string]model.ResourceState{}, Labels: plan.Labels,
	}
	if repair, tried := r.results[r.repair]; tried && (repair.Changes != nil || repair.State == model.ResourceFailed) {
		account.Add(repair)
	}
	for _, step := range plan.Steps {
		account.Add(r.results[step])
	}
	worsening := []model.ResourceState{model.ResourceUnchanged, model.ResourceChanged, model.ResourceWaiting, model.ResourceSkipped, model.ResourceFailed}
	for _, role := range plan.Roles {
		worst := 0
		for _, step := range role.Steps {
			worst = max(worst, slices.Index(worsening, r.results[step].State))
		}
		for _, included := range role.Includes {
			worst = max(worst, slices.Index(worsening, account.Roles[included]))
		}
		account.Roles[role.Name] = worsening[worst]
	}
	return account
}
