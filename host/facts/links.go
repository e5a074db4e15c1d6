package facts

import (
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// A Link is a network interface, with one of its addresses.
type Link struct {
	net.Interface
	Prefix netip.Prefix
}

// FindLink gives the first interface that has an address of which wanted approves.
func FindLink(wanted func(netip.Prefix) bool) (Link, bool) {
	interfaces, _ := net.Interfaces() // then there is none to find
	for _, candidate := range interfaces {
		addresses, _ := candidate.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && wanted(prefix) {
				return Link{candidate, prefix}, true
			}
		}
	}
	return Link{}, false
}

// LinkAt gives the interface that has the address.
func LinkAt(address netip.Addr) (Link, bool) {
	return FindLink(func(own netip.Prefix) bool { return own.Addr() == address })
}

// Mbit is the link's speed. It is 0 for one that has none, such as a wireless one or one that is down.
func (l Link) Mbit() int {
	text, _ := os.ReadFile("/sys/class/net/" + l.Name + "/speed")
	speed, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(speed, 0)
}
