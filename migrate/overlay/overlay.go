// Package overlay is a job's private network: one VXLAN device in each of its pods, with names
// and addresses that never change. A move changes only where an address's frames are sent.
// A second device, the uplink, leads to everything else.
package overlay

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"lull/model"
)

const (
	// Device is the pod's interface.
	Device = "lull0"
	// Open MPI remembers the interface's index, and crashes after a move if it has changed.
	deviceIndex, loopbackIndex = 88, 1
	// mtu leaves room for VXLAN's 50 bytes in an Ethernet frame.
	mtu, loopbackMTU = 1450, 1 << 16
	// A restored connection sends segments of 524 bytes until its device's MTU changes. So each
	// device begins with another one.
	firstMTU, firstLoopbackMTU = mtu - 2, loopbackMTU - 4
	// The device sends from ports that only root can bind, which tells its packets from a user's.
	firstSourcePort, firstUserPort = 512, 1024

	prefixBits = 24
)

// HostName is the name of a part's pod.
func HostName(part int) string { return fmt.Sprintf("pod%d", part) }

// Address is a part's address, from a range set aside for tests, which no site routes.
func Address(part int) netip.Addr { return netip.AddrFrom4([4]byte{198, 19, 88, byte(part + 1)}) }

func hardwareAddress(part int) net.HardwareAddr {
	return net.HardwareAddr{0x02, 'l', 'u', 'l', 'l', byte(part + 1)}
}

// A Network is one pod's network namespace.
type Network struct{ Namespace *os.File }

// Create sets up the devices of a namespace that has only its uplink. Call it from the host's
// network namespace, since that is where a VXLAN device keeps sending from. The address local may
// be unset.
func (n Network) Create(job model.JobID, part, parts int, local netip.Addr) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.Index, attrs.MTU = Device, deviceIndex, firstMTU
	attrs.HardwareAddr, attrs.Namespace = hardwareAddress(part), netlink.NsFd(n.Namespace.Fd())
	device := &netlink.Vxlan{
		LinkAttrs: attrs, VxlanId: int(job % (1 << 24)), Port: model.OverlayPort,
		SrcAddr: local.AsSlice(), UDPCSum: true, PortLow: firstSourcePort, PortHigh: firstUserPort - 1,
	}
	if err := netlink.LinkAdd(device); err != nil {
		return fmt.Errorf("cannot make a VXLAN device: %w", err)
	}
	return n.with(func(h *netlink.Handle) error {
		own := &net.IPNet{IP: Address(part).AsSlice(), Mask: net.CIDRMask(prefixBits, 32)}
		err := errors.Join(
			h.AddrAdd(device, &netlink.Addr{IPNet: own}),
			h.LinkSetUp(device),
			h.LinkSetMTU(deviceAt(loopbackIndex), firstLoopbackMTU),
			h.LinkSetUp(deviceAt(loopbackIndex)),
			n.routeOutside(h, part),
		)
		// With permanent neighbours, a pod that is away looks slow rather than unreachable.
		for peer := 0; peer < parts && err == nil; peer++ {
			err = h.NeighSet(&netlink.Neigh{
				LinkIndex: deviceIndex, State: netlink.NUD_PERMANENT,
				IP: Address(peer).AsSlice(), HardwareAddr: hardwareAddress(peer),
			})
		}
		return err
	})
}

// Route sends each part's frames to the host at the same index. Unset addresses are left alone.
func (n Network) Route(hosts []netip.Addr) error {
	return n.with(func(h *netlink.Handle) error {
		for part, host := range hosts {
			if !host.IsValid() {
				continue
			}
			err := h.NeighSet(&netlink.Neigh{
				LinkIndex: deviceIndex, Family: unix.AF_BRIDGE, Flags: netlink.NTF_SELF, State: netlink.NUD_PERMANENT,
				IP: host.AsSlice(), HardwareAddr: hardwareAddress(part),
			})
			if err != nil {
				return fmt.Errorf("cannot route to part %d at %s: %w", part, host, err)
			}
		}
		return errors.Join(h.LinkSetMTU(deviceAt(deviceIndex), mtu), h.LinkSetMTU(deviceAt(loopbackIndex), loopbackMTU))
	})
}

// Delete removes the device now. The kernel would get to it too, but some time after the
// namespace's last user, and until then the job could not return to this host.
func (n Network) Delete() error {
	return n.with(func(h *netlink.Handle) error {
		err := h.LinkDel(deviceAt(deviceIndex))
		if errors.Is(err, unix.ENODEV) {
			return nil
		}
		return err
	})
}

func deviceAt(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}

func (n Network) with(use func(*netlink.Handle) error) error {
	handle, err := netlink.NewHandleAt(netns.NsHandle(n.Namespace.Fd()), unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer handle.Close()
	return use(handle)
}

// Tune sets the calling thread's network namespace up for peers that stay away for long.
// It needs a writable /proc/sys, and must come before the devices.
func Tune() error {
	for _, setting := range []struct{ name, value string }{
		// Peers are frozen while a part is away, so these limits matter only if one was not told.
		// They are the kernel's highest, and give a connection some eight hours.
		{"ipv4/tcp_retries2", "255"},
		{"ipv4/tcp_syn_retries", "127"},
		// Without link-local addresses, MPI has one way to each peer.
		{"ipv6/conf/default/disable_ipv6", "1"},
	} {
		err := os.WriteFile("/proc/sys/net/"+setting.name, []byte(setting.value), 0)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
