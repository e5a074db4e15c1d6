package network

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// Tap gets copies of the datagrams for a UDP port that another program has, once they have passed
// the firewall. ReadFrom gives each with its UDP header. It needs root.
func Tap(at netip.AddrPort) (net.PacketConn, error) {
	// Unlike one for IPv6, a raw socket for IPv4 sees the IP header.
	family, findUDP := "ip6:udp", unix.SockFilter{Code: unix.BPF_LDX | unix.BPF_IMM}
	if at.Addr().Is4() {
		family, findUDP = "ip4:udp", unix.SockFilter{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH}
	}
	// Without a filter, the jobs' traffic would fill the socket.
	const destinationPort, whole = 2, 1 << 16
	filter := []unix.SockFilter{
		findUDP,
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_IND, K: destinationPort},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(at.Port()), Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: whole},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	listening := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		controlErr := socket.Control(func(fd uintptr) {
			err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
		})
		return cmp.Or(controlErr, err)
	}}
	return listening.ListenPacket(context.Background(), family, at.Addr().String())
}
