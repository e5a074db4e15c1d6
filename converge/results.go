package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lull/converge/resource"
	"lull/converge/site"
	"lull/model"
)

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
