// Package converge brings this machine to a plan. Package site makes the plan from a directory
// of roles, and package resource knows each kind of thing in it.
package converge

import (
	"context"
	"path/filepath"
	"time"

	"lull/converge/resource"
	"lull/converge/site"
	"lull/model"
)

// StateDir is where runs keep notifications, old content and apt's output, unless told otherwise.
const StateDir = "/var/lib/lull/converge"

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
