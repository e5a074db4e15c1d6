package network

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
)

const neighbourPause = 20 * time.Millisecond

// A Route is the way from this machine to an address.
type Route struct {
	Device string
	Source netip.Addr
	MTU    int
	// Direct is set if no router is between.
	Direct bool

	to    netip.Addr
	index int
}

// RouteTo asks the kernel.
func RouteTo(to netip.Addr) (Route, error) {
	routes, err := netlink.RouteGet(to.AsSlice())
	if err != nil || len(routes) == 0 {
		return Route{}, cmp.Or(err, errors.New("there is no route"))
	}
	route := routes[0]
	device, err := net.InterfaceByIndex(route.LinkIndex)
	if err != nil {
		return Route{}, err
	}
	source, _ := netip.AddrFromSlice(route.Src)
	return Route{
		Device: device.Name, Source: source.Unmap(), MTU: cmp.Or(route.MTU, device.MTU),
		Direct: route.Gw == nil && device.Flags&(net.FlagPointToPoint|net.FlagLoopback) == 0, to: to, index: device.Index,
	}, nil
}

// IsOccupied reports whether a machine answers ARP at the end of a direct route. One behind a
// firewall does, and one that is off does not.
func (r Route) IsOccupied(ctx context.Context) bool {
	if !r.Direct {
		return false
	}
	// The kernel's own memory of it may be half a minute old.
	probe := netlink.Neigh{LinkIndex: r.index, IP: r.to.AsSlice(), Flags: netlink.NTF_USE}
	switch known := r.neighbour(); {
	case known.State&(netlink.NUD_PERMANENT|netlink.NUD_NOARP) != 0:
		return false // an admin's entry says nothing, and must stay
	case known.State&(netlink.NUD_REACHABLE|netlink.NUD_STALE|netlink.NUD_DELAY|netlink.NUD_PROBE) != 0:
		probe.Flags, probe.State, probe.HardwareAddr = 0, netlink.NUD_PROBE, known.HardwareAddr
	}
	if netlink.NeighSet(&probe) != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, knockTime)
	defer cancel()
	for r.neighbour().State != netlink.NUD_REACHABLE {
		if ctx.Err() != nil {
			return false
		}
		time.Sleep(neighbourPause)
	}
	return true
}

func (r Route) neighbour() netlink.Neigh {
	neighbours, _ := netlink.NeighList(r.index, netlink.FAMILY_ALL) // then none is known
	for _, neighbour := range neighbours {
		if neighbour.IP.Equal(r.to.AsSlice()) {
			return neighbour
		}
	}
	return netlink.Neigh{}
}
