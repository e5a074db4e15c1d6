// Package network looks at this machine's routes and firewall, and at whether another can be reached.
package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// knockTime allows for one lost packet.
const knockTime = 2 * time.Second

// An Answer is what comes of connecting to a TCP port.
type Answer string

// A port is refused if nothing listens there, and by some firewalls.
const (
	Open    Answer = "open"
	Refused Answer = "refused"
	Silent  Answer = "silent"
)

// Knock connects to a TCP port, and sends nothing.
func Knock(ctx context.Context, to netip.AddrPort) Answer {
	conn, err := (&net.Dialer{Timeout: knockTime}).DialContext(ctx, "tcp", to.String())
	switch {
	case err == nil:
		conn.Close()
		return Open
	case errors.Is(err, unix.ECONNREFUSED):
		return Refused
	}
	return Silent
}

// Serves reports whether a program here has bound the UDP port at the address. No firewall sways that.
func Serves(at netip.AddrPort) bool {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return false
	}
	// A machine may lack either family.
	v4, _ := proc.NetUDP()
	v6, _ := proc.NetUDP6()
	for _, socket := range slices.Concat(v4, v6) {
		if socket.LocalPort == uint64(at.Port()) && (socket.LocalAddr.IsUnspecified() || socket.LocalAddr.Equal(at.Addr().AsSlice())) {
			return true
		}
	}
	return false
}
