package power

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// discardPort is the customary one for magic packets. A card looks only at their content.
const discardPort = 9

// SendMagicPacket broadcasts on one interface the packet that wakes the card with that address.
func SendMagicPacket(ctx context.Context, device string, card net.HardwareAddr) error {
	// Go lets any UDP socket broadcast.
	dialer := net.Dialer{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		return errors.Join(socket.Control(func(fd uintptr) { err = unix.BindToDevice(int(fd), device) }), err)
	}}
	everyone := netip.AddrPortFrom(netip.AddrFrom4([4]byte{255, 255, 255, 255}), discardPort)
	conn, err := dialer.DialContext(ctx, "udp4", everyone.String())
	if err == nil {
		defer conn.Close()
		_, err = conn.Write(slices.Concat(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(card, 16)))
	}
	if err != nil {
		return fmt.Errorf("cannot send a magic packet on %s: %w", device, err)
	}
	return nil
}

// wakeMagicSecure is the kernel's WAKE_MAGICSECURE.
const wakeMagicSecure = 1 << 6

// wakeOnLAN is the kernel's ethtool_wolinfo.
type wakeOnLAN struct {
	command, supported, enabled uint32
	_                           [6]byte // the SecureOn password
}

// ArmCard has a network card wake the machine at a magic packet, if it does not already.
func ArmCard(device string) error {
	return armCard(device, func(settings *wakeOnLAN) error { return ethtool(device, settings) })
}

func armCard(device string, ask func(*wakeOnLAN) error) error {
	settings := wakeOnLAN{command: unix.ETHTOOL_GWOL}
	err := ask(&settings)
	switch {
	case errors.Is(err, unix.EOPNOTSUPP), err == nil && settings.supported&unix.WAKE_MAGIC == 0:
		return fmt.Errorf("the driver of %s offers no Wake-on-LAN", device)
	case err == nil && settings.enabled&(unix.WAKE_MAGIC|wakeMagicSecure) != unix.WAKE_MAGIC:
		// With a SecureOn password, the card would ignore Lull's packets.
		if settings.enabled&wakeMagicSecure != 0 {
			return fmt.Errorf("%s wants a SecureOn password with its magic packets", device)
		}
		settings.command, settings.enabled = unix.ETHTOOL_SWOL, settings.enabled|unix.WAKE_MAGIC
		err = ask(&settings)
	}
	if err != nil {
		return fmt.Errorf("cannot turn on Wake-on-LAN for %s: %w", device, err)
	}
	return nil
}

func ethtool(device string, settings *wakeOnLAN) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	// This is an ifreq, whose union is longer than the pointer.
	request := struct {
		name [unix.IFNAMSIZ]byte
		data *wakeOnLAN
		_    [16]byte
	}{data: settings}
	copy(request.name[:unix.IFNAMSIZ-1], device)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return errno
	}
	return nil
}
