package pod

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"lull/migrate/overlay"
)

// answerTime lets a request that is under way end: a frozen pod's kernel still takes the answer in.
const answerTime = 250 * time.Millisecond

// ErrConnected means that a pod is talking to the outside. The other end knows the connection by
// this host's address, so it cannot move.
var ErrConnected = errors.New("it has a TCP connection that leads outside the job")

// A connection is a TCP socket that a move would break.
type connection struct {
	peer netip.AddrPort
	// unanswered is set while it is only an attempt, which the next host can carry on.
	unanswered bool
}

// checkUnconnected gives ErrConnected unless a frozen pod is done with the outside.
func (p Pod) checkUnconnected(network overlay.Network) error {
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	var live []connection
	var err error
	_ = Await(ctx, "its connections to end", func() (bool, error) {
		live, err = p.connections(network)
		return len(live) == 0, err
	})
	answered := func(c connection) bool { return !c.unanswered }
	if err == nil && len(live) > 0 && !slices.ContainsFunc(live, answered) {
		// An answer could come at any instant, until the traffic is blocked.
		p.Drain(context.Background())
		if err = network.Block(); err == nil {
			live, err = p.connections(network)
		}
	}
	if i := slices.IndexFunc(live, answered); err == nil && i >= 0 {
		return fmt.Errorf("%w, to %s, and can move once that is closed", ErrConnected, live[i].peer)
	}
	return err
}

// connections looks on both sides of the relay, which may still hold what a closed socket sent.
func (p Pod) connections(network overlay.Network) (live []connection, err error) {
	inside, err := tcpSockets(netns.NsHandle(network.Namespace.Fd()))
	if err != nil {
		return nil, err
	}
	for _, socket := range inside {
		if overlay.IsOutside(peerOf(socket).Addr()) && inUse(socket) {
			live = append(live, connection{peerOf(socket), socket.State == netlink.TCP_SYN_SENT})
		}
	}
	relayed := p.relayDescriptors()
	outside, err := tcpSockets(netns.None())
	for _, socket := range outside {
		// Once the relay has closed its side, the host's kernel sees to the rest.
		sending := socket.State == netlink.TCP_ESTABLISHED || socket.State == netlink.TCP_CLOSE_WAIT && socket.WQueue > 0
		if sending && slices.Contains(relayed, fmt.Sprintf("socket:[%d]", socket.INode)) {
			live = append(live, connection{peer: peerOf(socket)})
		}
	}
	return live, err
}

// inUse reports whether a job has something still to send through a socket, or to hear from it.
func inUse(socket *netlink.Socket) bool {
	switch socket.State {
	case netlink.TCP_ESTABLISHED, netlink.TCP_SYN_SENT:
		return true
	case netlink.TCP_FIN_WAIT1, netlink.TCP_FIN_WAIT2:
		// A socket that was shut down, and not closed, waits for an answer.
		return socket.INode != 0 || socket.WQueue > 0
	default:
		return socket.WQueue > 0
	}
}

// relayDescriptors names what the relay's processes have open, as /proc does.
func (p Pod) relayDescriptors() (targets []string) {
	// These fail only for what has ended, which has nothing open.
	pids, _ := readIDs(filepath.Join(p.helperCgroup(), "cgroup.procs"))
	for _, pid := range pids {
		proc, _ := procfs.NewProc(pid)
		own, _ := proc.FileDescriptorTargets()
		targets = append(targets, own...)
	}
	return targets
}

// tcpSockets includes IPv6's, through which some programs reach IPv4 addresses too.
func tcpSockets(namespace netns.NsHandle) ([]*netlink.Socket, error) {
	handle, err := netlink.NewHandleAt(namespace, unix.NETLINK_INET_DIAG)
	if err != nil {
		return nil, fmt.Errorf("cannot list connections: %w", err)
	}
	defer handle.Close()
	four, fourErr := handle.SocketDiagTCP(unix.AF_INET)
	six, sixErr := handle.SocketDiagTCP(unix.AF_INET6)
	if err := errors.Join(fourErr, sixErr); err != nil {
		return nil, fmt.Errorf("cannot list connections: %w", err)
	}
	return append(four, six...), nil
}

func peerOf(socket *netlink.Socket) netip.AddrPort {
	address, _ := netip.AddrFromSlice(socket.ID.Destination)
	return netip.AddrPortFrom(address.Unmap(), socket.ID.DestinationPort)
}
