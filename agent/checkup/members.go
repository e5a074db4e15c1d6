package checkup

import (
	"errors"
	"fmt"
	"strings"

	"lull/host/network"
	"lull/model"
)

// checkMembers says who was visited, and what is known of each that did not take part.
func (r round) checkMembers() []model.Check {
	const name = "members"
	var faults []model.Check
	var notes []string
	note := func(label string, is func(visit) bool) {
		if names := r.namesOf(is); len(names) > 0 {
			notes = append(notes, label+": "+list(names))
		}
	}
	note("probed", func(v visit) bool { return v.there != nil })
	note("of an older release, so probed only in part", func(v visit) bool { return errors.Is(v.trouble, errOlder) })
	note("off or unplugged", visit.isOff)
	note("on, but not running Lull", func(v visit) bool {
		return v.occupied && v.knocks.Agent != network.Open && !v.blocksAgent() && !v.fellSilent()
	})
	for _, v := range r.visits {
		switch {
		case v.trouble != nil && !errors.Is(v.trouble, errOlder) && !v.blamesClock():
			faults = append(faults, warning(name, fmt.Sprintf("cannot finish probing %s: %v", v.Name, v.trouble), fmt.Sprintf(`run "lull doctor" on %s`, v.Name)))
		case v.fellSilent():
			faults = append(faults, warning(name,
				v.Name+" has vanished, yet a machine is on at its address: it runs another system, or a firewall blocks every port",
				`if it runs Debian, run "lull doctor" there`))
		case v.route != nil && !v.occupied && !v.isOff():
			faults = append(faults, warning(name,
				v.Name+", beyond a router, answers on no port: it has just gone off, or a firewall blocks them all",
				fmt.Sprintf(`if "lull hosts" still shows it as up in a minute, run "lull doctor" on %s`, v.Name)))
		}
	}
	if unvisited := len(r.hosts) - 1 - len(r.visits); unvisited > 0 {
		notes = append(notes, "not visited: "+model.Count(unvisited, "member"))
	}
	if len(notes) == 0 {
		return faults
	}
	return append(passed(name, "%s", strings.Join(notes, "; ")), faults...)
}

// isOff believes ARP over Consul, which takes some seconds to miss a machine.
func (v visit) isOff() bool { return v.route != nil && !v.occupied && (v.route.Direct || !v.isUp()) }

// fellSilent leaves out a host that shut down in good order, as one does on its way to Windows.
func (v visit) fellSilent() bool {
	return v.State == model.HostDown && strings.Contains(v.Reason, "vanished") && v.occupied && v.knocks.Agent == network.Silent && v.knocks.Gossip != network.Open
}

// blocksAgent reports whether the member's agent must be running, and cannot be reached.
func (v visit) blocksAgent() bool {
	if !v.occupied || v.knocks.Agent == network.Open {
		return false
	}
	return v.isUp() || v.knocks.Agent == network.Silent && (v.State == "" || v.knocks.Gossip == network.Open)
}
