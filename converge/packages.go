package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"lull/converge/resource"
	"lull/converge/site"
	"lull/model"
)

// leadingPackages gives the packages at the start of the steps that can share one run of apt:
// those that do not have to wait for each other's success.
func leadingPackages(steps []*site.Step) []*site.Step {
	batch := map[*site.Step]bool{}
	for _, step := range steps {
		if _, isPackage := step.Resource.(*resource.Package); !isPackage || slices.ContainsFunc(step.After, func(s *site.Step) bool { return batch[s] }) {
			break
		}
		batch[step] = true
	}
	return steps[:len(batch)]
}

// A duePackage is one that differs.
type duePackage struct {
	step    *site.Step
	changes []resource.Change
}

func (r *run) packages(ctx context.Context, batch []*site.Step) {
	if r.repair == nil {
		r.repair = &site.Step{ID: "dpkg", Resource: resource.Repair{}}
		r.step(ctx, r.repair)
	}
	var due []duePackage
	for _, step := range batch {
		if changes := r.diff(ctx, step); changes != nil {
			due = append(due, duePackage{step, changes})
		}
	}
	if due != nil {
		r.transact(ctx, due)
	}
}

// transact changes packages together. If that cannot be done it tries each half, so that one
// package's trouble is not another's.
func (r *run) transact(ctx context.Context, due []duePackage) {
	left, wait, err := r.attempt(ctx, due)
	if len(due) > 1 && len(left) > 0 && !r.isStopped(ctx) && !errors.Is(err, resource.ErrYielded) && !errors.Is(err, resource.ErrLocked) {
		for half := range slices.Chunk(left, (len(left)+1)/2) {
			r.transact(ctx, half)
		}
		return
	}
	for _, p := range left {
		if wait != "" {
			r.record(p.step, model.ResourceWaiting, wait, p.changes)
		} else {
			r.fail(p.step, err, p.changes)
		}
	}
}

// attempt records the packages that it brings about, and returns the others with the cause.
func (r *run) attempt(ctx context.Context, due []duePackage) (left []duePackage, wait string, err error) {
	var steps []*site.Step
	var packages []*resource.Package
	for _, p := range due {
		steps, packages = append(steps, p.step), append(packages, p.step.Resource.(*resource.Package))
	}
	change, err := r.host.Together(ctx, packages)
	if err != nil {
		return due, "", err
	}
	if wait := r.clear(slices.ContainsFunc(steps, func(step *site.Step) bool { return step.Disruptive }), change.Replaces); wait != "" {
		return due, wait, nil
	}
	if r.isStopped(ctx) {
		return due, r.stopped, nil
	}
	err = r.apply(ctx, steps, []resource.Change{change})
	// dpkg's own record decides: apt also fails for other packages, and can succeed without these.
	for _, p := range due {
		var remaining []resource.Change
		var diffErr error
		if !r.DryRun {
			remaining, diffErr = p.step.Resource.Diff(ctx, r.host)
		}
		if remaining == nil && diffErr == nil {
			r.record(p.step, model.ResourceChanged, "", p.changes)
			continue
		}
		if left = append(left, p); err == nil {
			err = diffErr
		}
		if err == nil {
			err = fmt.Errorf("apt succeeded, yet it did not %s; see %s/apt.log", remaining[0].Summary, r.StateDir)
		}
	}
	if left == nil && err != nil {
		r.host.Warnings = append(r.host.Warnings, err.Error())
	}
	return left, "", err
}
