package migrate

import (
	"maps"
	"net/netip"
	"slices"

	"lull/migrate/overlay"
	"lull/migrate/pod"
)

// Connect tells a pod which host has each of its job's parts, and then lets its traffic flow.
func (m *Machine) Connect(p pod.Pod, hosts []netip.Addr) error {
	network, err := p.Network()
	if err != nil {
		return err
	}
	defer network.Namespace.Close()
	if err := m.setRoutes(p, hosts); err != nil {
		return err
	}
	if err := network.Route(hosts); err != nil {
		return err
	}
	return network.Unblock()
}

// setRoutes records the hosts that a pod talks to, and has the host's filter admit just those.
func (m *Machine) setRoutes(p pod.Pod, hosts []netip.Addr) error {
	m.mu.Lock()
	if m.routes == nil {
		m.routes = map[pod.Pod][]netip.Addr{}
	}
	if m.routes[p] = hosts; hosts == nil {
		delete(m.routes, p)
	}
	m.mu.Unlock()
	return m.Guard()
}

// Guard puts the host's filter in place, while there are pods. Reloading a firewall removes it.
func (m *Machine) Guard() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.routes) == 0 && len(pod.All()) == 0 {
		return overlay.Unguard()
	}
	peers := slices.Concat(slices.Collect(maps.Values(m.routes))...)
	slices.SortFunc(peers, netip.Addr.Compare)
	return overlay.Guard(slices.DeleteFunc(slices.Compact(peers), func(a netip.Addr) bool { return !a.IsValid() }))
}
