package rollout

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"lull/model"
)

// These keep a host's standing well within one Consul value.
const listedResults, longestText = 50, 2000

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), longestText)], "") }

// absorb takes in what a run did.
func (m *memory) absorb(revision model.Revision, run model.Convergence) {
	if !same(m.Ran, revision) {
		m.Ran, m.Inherited = revision, nil
		for _, failure := range m.Standing.Failures {
			m.Inherited = append(m.Inherited, failure.ID)
		}
	}
	if run.Waiting == 0 {
		m.Finished = revision
	}
	changed, failures, warnings := []string{}, []model.ResourceResult{}, []string{}
	earlier := map[string]model.ResourceResult{}
	for _, failure := range m.Standing.Failures {
		earlier[failure.ID] = failure
	}
	for _, result := range run.Resources {
		// What the run did not get to is as broken as before.
		if failure, failed := earlier[result.ID]; failed && result.State == model.ResourceWaiting {
			result = failure
		}
		if result.State == model.ResourceChanged && len(changed) < listedResults {
			changed = append(changed, clip(result.ID))
		} else if result.State == model.ResourceFailed && len(failures) < listedResults {
			failures = append(failures, model.ResourceResult{ID: clip(result.ID), State: result.State, Reason: clip(result.Reason)})
		}
	}
	for _, warning := range run.Warnings[:min(len(run.Warnings), listedResults)] {
		warnings = append(warnings, clip(warning))
	}
	if m.Standing.Failures, m.Standing.Warnings = failures, warnings; len(changed) > 0 {
		m.Standing.Changed, m.Standing.ChangedAt = changed, time.Now().UTC()
	}
	if run.Roles == nil {
		return // there was no plan, and so no change
	}
	// A role whose changes only wait is still there as it was.
	m.Labels, m.Roles = run.Labels, slices.DeleteFunc(slices.Sorted(maps.Keys(run.Roles)), func(role string) bool {
		state := run.Roles[role]
		return state == model.ResourceFailed || state == model.ResourceSkipped || state == model.ResourceWaiting && !slices.Contains(m.Roles, role)
	})
}

// verdictOn names the failure and not its cause, which is for admins.
func verdictOn(failures []model.ResourceResult) (model.RolesState, string) {
	switch len(failures) {
	case 0:
		return model.RolesCurrent, ""
	case 1:
		return model.RolesFailed, failures[0].ID + " failed"
	}
	return model.RolesFailed, fmt.Sprintf("%s and %d more failed", failures[0].ID, len(failures)-1)
}

func whatWaits(run model.Convergence) string {
	first := run.Resources[slices.IndexFunc(run.Resources, func(r model.ResourceResult) bool { return r.State == model.ResourceWaiting })]
	return clip(cmp.Or(run.Stopped, first.ID+": "+first.Reason))
}

// logRun leaves diffs out, since more people can read a journal than the files.
func logRun(revision model.Revision, run model.Convergence) {
	for _, result := range run.Resources {
		switch result.State {
		case model.ResourceChanged:
			slog.Info("changed", "resource", result.ID, "changes", clip(strings.Join(result.Changes, "; ")))
		case model.ResourceFailed:
			slog.Error("failed", "resource", result.ID, "error", result.Reason)
		}
	}
	slog.Info("converged", "revision", revision.Number, "result", run.Summary(), "stopped", run.Stopped)
}
