package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"

	"github.com/vishvananda/netlink"
)

// givenAddress reads the --address flag. The result is not valid if the flag is empty.
func givenAddress(text string) (netip.Addr, error) {
	if text == "" {
		return netip.Addr{}, nil
	}
	address, err := netip.ParseAddr(text)
	if address = address.Unmap(); err != nil || !address.IsGlobalUnicast() {
		return netip.Addr{}, badInput("--address %q is not an IP address that other machines could reach; give one like 192.168.1.10", text)
	}
	if !isLocal(address) {
		return netip.Addr{}, badInput(`%s is not an address of this machine; "ip address" lists them`, address)
	}
	return address, nil
}

// addressTowards is the address from which this machine would send to the given one.
func addressTowards(peer netip.Addr) (netip.Addr, error) {
	routes, err := netlink.RouteGet(peer.AsSlice())
	if err == nil && len(routes) > 0 {
		if source, ok := netip.AddrFromSlice(routes[0].Src); ok && source.Unmap().IsGlobalUnicast() {
			return source.Unmap(), nil
		}
	}
	return netip.Addr{}, fmt.Errorf("this machine has no route to %s; check its network", peer)
}

// mainAddress is that of the default route, or else the machine's only one. It is never a side door's.
func mainAddress() (netip.Addr, error) {
	routes, err := netlink.RouteList(nil, netlink.FAMILY_V4)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("cannot list the routes: %w; give --address", err)
	}
	slices.SortStableFunc(routes, func(a, b netlink.Route) int { return cmp.Compare(a.Priority, b.Priority) })
	for _, route := range routes {
		if gateway, ok := netip.AddrFromSlice(route.Gw); ok && (route.Dst == nil || route.Dst.IP.IsUnspecified()) {
			if address, err := addressTowards(gateway.Unmap()); err != nil || !isSideDoor(address) {
				return address, err
			}
		}
	}
	all, _ := netlink.AddrList(nil, netlink.FAMILY_V4) // as in deviceOf
	var usable []netip.Addr
	for _, local := range all {
		if address, _ := netip.AddrFromSlice(local.IP.To4()); address.IsGlobalUnicast() && !isSideDoor(address) {
			usable = append(usable, address)
		}
	}
	switch {
	case len(usable) == 0:
		return netip.Addr{}, errors.New("this machine has no IPv4 address; connect it to the network, or give --address")
	case len(usable) > 1:
		return netip.Addr{}, fmt.Errorf("this machine has the addresses %v and no default route; choose one with --address", usable)
	}
	return usable[0], nil
}

func isLocal(address netip.Addr) bool { return deviceOf(address) != nil }

// deviceOf is the interface that has the address, or nil.
func deviceOf(address netip.Addr) netlink.Link {
	// A list that changed while it was read comes with an error, and is good enough.
	all, _ := netlink.AddrList(nil, netlink.FAMILY_ALL)
	for _, local := range all {
		if local.IP.Equal(address.AsSlice()) {
			if device, err := netlink.LinkByIndex(local.LinkIndex); err == nil {
				return device
			}
		}
	}
	return nil
}

// isSideDoor reports whether the address is that of a VPN, or of a network for this machine's own containers and guests.
func isSideDoor(address netip.Addr) bool {
	device := deviceOf(address)
	if device == nil {
		return false
	}
	// Docker names the bridge of each further network by its id.
	names := regexp.MustCompile(`^(docker|podman|virbr|lxcbr|lxdbr|incusbr|vboxnet|vmnet|tap|zt|br-[0-9a-f]{12}$)`)
	return device.Attrs().Flags&net.FlagPointToPoint != 0 || names.MatchString(device.Attrs().Name)
}
