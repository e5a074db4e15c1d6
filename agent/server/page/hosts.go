package page

import (
	"fmt"
	"net/url"
	"slices"

	"lull/api"
	"lull/model"
)

type hostsSection struct {
	rows[api.Host]
	Failure string
	// Total and the rest count every host, whichever state the view has chosen.
	Total, Cores, OpenCores int
	Tallies                 []tally
}

func hostsOf(view View, source Source) *hostsSection {
	var hosts []api.Host
	for cursor, more := "", true; more; more = cursor != "" {
		listed := ask[api.Page[api.Host]](source, fmt.Sprintf("/v1/hosts?limit=%d&cursor=%s", api.MaxPageSize, url.QueryEscape(cursor)))
		if listed.Failure != "" {
			return &hostsSection{Failure: listed.Failure}
		}
		hosts, cursor = append(hosts, listed.Value.Items...), listed.Value.Next
	}
	order := []model.HostState{model.HostFree, model.HostWorking, model.HostInUse, model.HostConverging, model.HostDrained, model.HostAsleep, model.HostDown}
	section := &hostsSection{Total: len(hosts), Tallies: tallies(hosts, order, func(host api.Host) model.HostState { return host.State })}
	for _, host := range hosts {
		if section.Cores += host.Cores; host.State == model.HostFree || host.State == model.HostWorking {
			section.OpenCores += host.Cores
		}
	}
	hosts = slices.DeleteFunc(hosts, func(host api.Host) bool { return view.State != "" && string(host.State) != view.State })
	slices.SortStableFunc(hosts, func(a, b api.Host) int { return byName(a.Name, b.Name) })
	section.rows = first(hosts, view.limit(30, mostRows))
	return section
}
