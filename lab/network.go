package lab

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const (
	bridgeName = "switch"
	cardName   = "eth0"

	// The last bytes of addresses. Desk N has N.
	headByte     = 100
	strangerByte = 200
	gatewayByte  = 254
)

func lanAddress(last int) netip.Addr { return netip.AddrFrom4([4]byte{10, 77, 0, byte(last)}) }

// Address is the host's address on the lab's network, or the zero value if there is no such host.
func (l *Lab) Address(host string) netip.Addr {
	if host == Head {
		return lanAddress(headByte)
	}
	if i := slices.Index(l.Desks(), host); i >= 0 {
		return lanAddress(i + 1)
	}
	return netip.Addr{}
}

// InNetwork runs f in the host's network namespace, where any socket that it opens then stays.
func (l *Lab) InNetwork(host string, f func() error) error {
	pid, err := l.initPID(host)
	if err != nil {
		return err
	}
	return inNetworkOf(pid, f)
}

// AsStranger runs f on a machine that is on the lab's switch for that long, and is none of its
// hosts. Sockets that f opens on other goroutines are not that machine's.
func (l *Lab) AsStranger(f func() error) error {
	const port = "stranger"
	return onSpareThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("cannot make a stranger's network: %w", err)
		}
		err := l.plugInAt(port, lanAddress(strangerByte).AsSlice())
		if err == nil {
			err = f()
		}
		return errors.Join(err, l.removePort(port))
	})
}

// Cut unplugs the host's network cable. Its /home stays writable.
func (l *Lab) Cut(host string) error { return l.setPort(host, "cut", netlink.LinkSetDown) }

// Heal plugs the host's network cable in again.
func (l *Lab) Heal(host string) error { return l.setPort(host, "heal", netlink.LinkSetUp) }

func (l *Lab) setPort(host, verb string, set func(netlink.Link) error) error {
	if _, err := l.initPID(host); err != nil {
		return err
	}
	err := l.inSwitch(func() error {
		port, err := netlink.LinkByName(host)
		if err != nil {
			return err
		}
		return set(port)
	})
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", verb, host, err)
	}
	return nil
}

// startSwitch makes a bridge in a new network namespace, with an idle process to hold it.
func (l *Lab) startSwitch() error {
	return l.switchCgroup().startDaemon(exec.Command("sleep", "infinity"), func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs()}
		bridge.Name, bridge.Flags = bridgeName, net.FlagUp
		return netlink.LinkAdd(bridge)
	})
}

func (l *Lab) inSwitch(f func() error) error {
	pids := l.switchCgroup().pids()
	if len(pids) == 0 {
		return ErrNoLab
	}
	return inNetworkOf(pids[0], f)
}

// removePort takes the host's cable and card away at once. Left alone, they would go only when
// the kernel got round to freeing its namespace.
func (l *Lab) removePort(host string) error {
	return l.inSwitch(func() error {
		port, err := netlink.LinkByName(host)
		if err == nil {
			err = netlink.LinkDel(port)
		}
		if errors.As(err, new(netlink.LinkNotFoundError)) || errors.Is(err, unix.ENODEV) {
			return nil
		}
		return err
	})
}

// plugIn connects the calling thread's network namespace to the switch, as the host's.
func (l *Lab) plugIn(host string) error { return l.plugInAt(host, l.Address(host).AsSlice()) }

func (l *Lab) plugInAt(port string, address net.IP) error {
	namespace, err := netns.Get()
	if err != nil {
		return err
	}
	defer namespace.Close()
	err = l.inSwitch(func() error {
		bridge, err := netlink.LinkByName(bridgeName)
		if err != nil {
			return err
		}
		cable := netlink.NewVeth(netlink.NewLinkAttrs())
		cable.Name, cable.Flags, cable.MasterIndex = port, net.FlagUp, bridge.Attrs().Index
		cable.PeerName, cable.PeerNamespace = cardName, netlink.NsFd(namespace)
		// A card keeps its hardware address across boots, or its neighbours' ARP caches go stale.
		cable.PeerHardwareAddr = append([]byte{2, 0}, address...)
		return netlink.LinkAdd(cable)
	})
	if err != nil {
		return err
	}
	return configureCard(address)
}

func configureCard(address net.IP) error {
	card, err := netlink.LinkByName(cardName)
	if err != nil {
		return err
	}
	if err := netlink.AddrAdd(card, &netlink.Addr{IPNet: &net.IPNet{IP: address, Mask: net.CIDRMask(24, 32)}}); err != nil {
		return err
	}
	if err := netlink.LinkSetUp(card); err != nil {
		return err
	}
	// Programs find their own address by the default route. No one answers at its gateway.
	return netlink.RouteAdd(&netlink.Route{LinkIndex: card.Attrs().Index, Gw: lanAddress(gatewayByte).AsSlice()})
}
