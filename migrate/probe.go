package migrate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"lull/migrate/overlay"
	"lull/migrate/pod"
	"lull/model"
)

const (
	// ProbeBytes fills a frame of the overlay.
	ProbeBytes = overlay.MaxDatagram
	probePort  = 9
)

// NewProbeNetwork picks one of the last of VXLAN's ids, which a job has only after 15 million others.
func NewProbeNetwork() model.JobID { return 1<<24 - 1 - rand.N[model.JobID](1<<20) }

// A Probe is one end of an overlay between two hosts, with no pod. Its packets meet the very
// firewalls that a job's would.
type Probe struct {
	net.PacketConn
	// Peer is the other end.
	Peer net.Addr

	machine *Machine
	name    pod.Pod
	network overlay.Network
}

// OpenProbe makes the end that is on hosts[end], this one. The caller closes it.
func (m *Machine) OpenProbe(id model.JobID, end int, hosts [2]netip.Addr) (*Probe, error) {
	p := &Probe{
		Peer:    net.UDPAddrFromAddrPort(netip.AddrPortFrom(overlay.Address(1-end), probePort)),
		machine: m, name: pod.Pod(fmt.Sprintf("probe-%d-%d", id, end)),
	}
	if err := pod.OnOwnThread(p.makeNamespace); err != nil {
		return nil, fmt.Errorf("cannot make a network namespace: %w", err)
	}
	err := p.network.Create(id, end, len(hosts), hosts[end])
	if err == nil {
		err = errors.Join(p.network.Route(hosts[:]), m.setRoutes(p.name, hosts[:]))
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Probe) makeNamespace() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	uplink, err := overlay.OpenUplink()
	if err != nil {
		return err
	}
	defer uplink.Close()
	if p.network.Namespace, err = os.Open("/proc/thread-self/ns/net"); err != nil {
		return err
	}
	if p.PacketConn, err = net.ListenUDP("udp4", &net.UDPAddr{Port: probePort}); err != nil {
		p.network.Namespace.Close()
	}
	return err
}

// Close leaves no trace of the probe.
func (p *Probe) Close() error {
	return errors.Join(p.PacketConn.Close(), p.network.Delete(), p.network.Namespace.Close(), p.machine.setRoutes(p.name, nil))
}
