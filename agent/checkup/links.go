package checkup

import (
	"fmt"
	"slices"

	"lull/model"
)

// ethernetMTU is what the overlay's frames are cut for.
const ethernetMTU = 1500

// checkRoutes has no finding where no interface has the member's address, which the cluster's checks report.
func (r round) checkRoutes() []model.Check {
	const name = "interfaces"
	var faults []model.Check
	if lost := r.namesOf(func(v visit) bool { return v.route == nil && !v.Away() }); len(lost) > 0 {
		faults = append(faults, failure(name, "there is no route to "+list(lost), `check the cable, and see "ip address" and "ip route"`))
	}
	if r.device == "" {
		return faults
	}
	strays := func(v visit) bool {
		return v.route != nil && (v.route.Device != r.device || v.route.Source != r.self.Address)
	}
	if i := slices.IndexFunc(r.visits, strays); i >= 0 {
		v := r.visits[i]
		remedy := fmt.Sprintf(`make %s the preferred way to the lab, as for now with "sudo ip route replace %s dev %[1]s src %[3]s"`, r.device, v.Address, r.self.Address)
		faults = append(faults, warning(name,
			fmt.Sprintf("this member is %s on %s, but its traffic to %s leaves by %s from %s, and may be slow or dropped",
				r.self.Address, r.device, list(r.namesOf(strays)), v.route.Device, v.route.Source),
			remedy+fmt.Sprintf(`, or run "sudo lull leave" and join with "--address %s"`, v.route.Source)))
	}
	return orPassed(faults, len(r.visits), name, "traffic to members leaves by %s, from %s", r.device, r.self.Address)
}

func (r round) checkMTU() []model.Check {
	const name = "mtu"
	var faults []model.Check
	if i := slices.IndexFunc(r.visits, func(v visit) bool { return v.takesJobs() && v.route.MTU < ethernetMTU }); i >= 0 && r.self.TakesJobs {
		route := r.visits[i].route
		faults = append(faults, warning(name,
			fmt.Sprintf("the way by %s has an MTU of %d, and jobs' packets need %d", route.Device, route.MTU, ethernetMTU),
			fmt.Sprintf(`run "sudo ip link set %s mtu %d", and keep that in the network's settings`, route.Device, ethernetMTU)))
	}
	probed := r.namesOf(func(v visit) bool {
		return v.there != nil && r.self.TakesJobs && v.takesJobs() && !v.there.NoOverlay && !v.here.NoOverlay
	})
	if lossy := r.namesOf(func(v visit) bool { return v.there != nil && (v.there.NoFullFrame || v.here.NoFullFrame) }); len(lossy) > 0 {
		faults = append(faults, failure(name,
			fmt.Sprintf("small packets pass between %s and %s, but those of %d bytes are lost, so MPI jobs hang", r.self.Name, list(lossy), ethernetMTU),
			fmt.Sprintf(`see "ip link" on each, and run "sudo ip link set DEVICE mtu %d" where it has less; if none has, raise it on the switch or tunnel between them`, ethernetMTU)))
	}
	return orPassed(faults, len(probed), name, "jobs' largest packets pass to and from %s", model.Count(len(probed), "member"))
}
