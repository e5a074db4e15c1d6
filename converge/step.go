package converge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"lull/converge/resource"
	"lull/converge/site"
	"lull/model"
)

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
