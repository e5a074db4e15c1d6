package overlay

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// The uplink is a pod's way out: a tap device, whose frames a relay on the host turns into sockets.
// It has no address, and sends from the overlay's. So a program that looks for a device to reach
// its peers by, as every MPI does, finds only Device.
const (
	uplink = "lull1"
	// UplinkMTU is large because each frame costs the relay a turn, and none reaches a wire.
	UplinkMTU = 65520
	// UplinkNetwork holds the two addresses at which the relay answers.
	UplinkNetwork = "198.19.89.0/24"
	gateway       = "198.19.89.2"
	// Resolver leads to the name server of whichever host the pod is on.
	Resolver = "198.19.89.3"
)

// OpenUplink gives the host's end of the uplink in the calling thread's network namespace. The
// first call makes the device. It stays, since a restore needs its route before there is a relay.
func OpenUplink() (*os.File, error) {
	const path = "/dev/net/tun"
	request, err := unix.NewIfreq(uplink)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf(`cannot open %s: %w; run "modprobe tun"`, path, err)
	}
	if err := errors.Join(unix.IoctlIfreq(fd, unix.TUNSETIFF, request), unix.IoctlSetInt(fd, unix.TUNSETPERSIST, 1)); err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("cannot open the pod's uplink: %w", err)
	}
	return os.NewFile(uintptr(fd), uplink), nil
}

// routeOutside sends all that is not for the job's own pods to the uplink.
func (n Network) routeOutside(h *netlink.Handle, part int) error {
	device, err := h.LinkByName(uplink)
	if err != nil {
		return err
	}
	index := device.Attrs().Index
	return errors.Join(
		h.LinkSetMTU(device, UplinkMTU),
		h.LinkSetUp(device),
		h.RouteAdd(&netlink.Route{LinkIndex: index, Gw: net.ParseIP(gateway), Src: Address(part).AsSlice(), Flags: int(netlink.FLAG_ONLINK)}),
		n.filterUplink(index, connectTime),
	)
}

// IsOutside reports whether a pod reaches an address through its uplink.
func IsOutside(address netip.Addr) bool {
	address = address.Unmap()
	return address.Is4() && !address.IsLoopback() && !address.IsUnspecified() && !netip.PrefixFrom(Address(0), prefixBits).Contains(address)
}
