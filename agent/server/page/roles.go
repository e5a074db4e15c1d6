package page

import (
	"cmp"
	"slices"

	"lull/api"
	"lull/model"
)

type rolesSection struct {
	// The overview has only the hosts that an admin should look at.
	rows[model.Standing]
	answer[api.RolesStatus]
	Tallies []tally
}

func rolesOf(view View, source Source) *rolesSection {
	status := ask[api.RolesStatus](source, "/v1/roles")
	order := []model.RolesState{model.RolesFailed, model.RolesConverging, model.RolesWaiting, model.RolesCurrent}
	hosts := slices.DeleteFunc(slices.Clone(status.Value.Hosts), func(host model.Standing) bool {
		return view.Show == "" && host.State == model.RolesCurrent && !host.RebootNeeded && len(host.Warnings) == 0
	})
	slices.SortFunc(hosts, func(a, b model.Standing) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State), byName(a.Host, b.Host))
	})
	return &rolesSection{first(hosts, view.limit(6, mostRows)), status, tallies(status.Value.Hosts, order, func(host model.Standing) model.RolesState { return host.State })}
}

// Troubles are those of a host's last run, which only an admin is told.
func (*rolesSection) Troubles(host model.Standing) rows[string] {
	var lines []string
	for _, failure := range host.Failures {
		lines = append(lines, failure.ID+": "+failure.Reason)
	}
	for _, warning := range host.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	return first(lines, 3)
}
