//go:build system

package e2e

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"lull/lab"
	"lull/migrate/overlay"
	"lull/model"
)

// onlyMembersFetchImage asks for a pod's image from a machine outside the cluster, with no
// certificate and then with that of one of the lab's desks.
func (s *story) onlyMembersFetchImage(desk, pod string) {
	s.Helper()
	certificate, err := tls.X509KeyPair([]byte(s.root("desk4", "cat "+clusterDir+"/cert.pem")), []byte(s.root("desk4", "cat "+clusterDir+"/key.pem")))
	s.must(err)
	hash := s.root(desk, "basename $(dirname /var/lib/lull/images/"+pod+"/*/lull.json)")
	fetch := func(certificates ...tls.Certificate) string {
		var answer []byte
		s.must(s.lab.AsStranger(func() error {
			conn, err := net.DialTimeout("tcp4", netip.AddrPortFrom(s.lab.Address(desk), model.AgentPort).String(), patience)
			if err != nil {
				return err
			}
			defer conn.Close()
			secure := tls.Client(conn, &tls.Config{InsecureSkipVerify: true, Certificates: certificates})
			fmt.Fprintf(secure, "GET /v1/images/%s/%s HTTP/1.0\r\n\r\n", pod, hash)
			answer, _ = io.ReadAll(secure) // a refusal may be an alert or a reset
			return nil
		}))
		status, _, _ := strings.Cut(string(answer), "\r")
		return status
	}
	s.equal("the answer to a stranger", fetch(), "")
	s.equal("the answer to a member's key", fetch(certificate), "HTTP/1.0 200 OK")
}

const listenerPort = 4000

// overlayPacket is what a job's second pod would send to listenerPort in its first.
func overlayPacket(job job, text string) []byte {
	id, err := strconv.Atoi(job.id)
	job.must(err)
	be := binary.BigEndian
	udp := append(be.AppendUint16(be.AppendUint16(be.AppendUint16(nil, listenerPort), listenerPort), uint16(8+len(text))), 0, 0)
	ip := slices.Concat(be.AppendUint16([]byte{0x45, 0}, uint16(28+len(text))), []byte{0, 0, 0, 0, 64, syscall.IPPROTO_UDP, 0, 0},
		overlay.Address(1).AsSlice(), overlay.Address(0).AsSlice())
	var sum uint32
	for word := range slices.Chunk(ip, 2) {
		sum += uint32(be.Uint16(word))
	}
	be.PutUint16(ip[10:], ^uint16(sum+sum>>16))
	vxlan, ethernet := be.AppendUint32([]byte{8, 0, 0, 0}, uint32(id)<<8), "\x02lull\x01\x02lull\x02\x08\x00"
	return slices.Concat(vxlan, []byte(ethernet), ip, udp, []byte(text))
}

func TestNoOneElseSendsPacketsIntoAJob(t *testing.T) {
	s := begin(t)
	server, bystander := s.listenUDP(lab.Head, s.lab.Address(lab.Head), 0), s.listenUDP(lab.Head, s.lab.Address(lab.Head), 0)
	listener := s.script(perlSockets+fmt.Sprintf(`
		$s = udp(LocalPort => %d); $s->send("hello", 0, pack_sockaddr_in(%d, inet_aton("head")));
		print "$text\n" while defined recv $s, $text, 99, 0`, listenerPort, server.LocalAddr().(*net.UDPAddr).Port), "--ranks", "2", "--hosts", "2")
	_, relay := s.receive(server)
	hosts := listener.hosts()
	desk, peer, overlayPort := hosts[0], hosts[1], netip.AddrPortFrom(s.lab.Address(hosts[0]), model.OverlayPort)
	const rootsPort = 1000
	send := func(to any, fromPort int, datagram []byte) string {
		return fmt.Sprintf(`perl -MIO::Socket::INET -e 'IO::Socket::INET->new(Proto => "udp", PeerAddr => "%s", LocalPort => %d)->send(pack "H*", "%x") or die $!'`, to, fromPort, datagram)
	}

	s.sendTo(bystander, relay, "from someone whom the job has not asked")
	s.sendTo(server, relay, "from its server")
	listener.awaitOutput("from its server")

	for _, host := range hosts {
		s.contains(s.as(lab.Student, host, send(overlayPort, 0, overlayPacket(listener, "from a user on "+host))+" 2>&1 || :"), "not permitted")
	}

	// The student's job has the same hosts and addresses, and is to hear its own packet. It ends when a
	// server has answered it, by when its relay has dealt with what went before.
	s.must(s.lab.WriteFile(s.ctx, lab.Head, lab.Student, "probe.pl", strings.NewReader(perlSockets+fmt.Sprintf(`
		$s = udp(LocalPort => %d); system "/lull/bin/rsh", "pod1", q{%s}; $s->recv($text, 99); print "$text\n";
		system q{%s}; system "curl -s http://head:%d"`, listenerPort,
		send(netip.AddrPortFrom(overlay.Address(0), listenerPort), 0, []byte("from a job, by its own overlay")),
		send(overlayPort, 0, overlayPacket(listener, "from a job, by its way out")), model.AgentPort)), 0o644))
	s.undo(lab.Head, "rm /home/student/probe.*")
	s.contains(s.as(lab.Student, lab.Head, fmt.Sprintf(`lull run --ranks 2 --hosts 2 --needs 'name in [%q, %q]' --output probe.out probe.pl`, desk, peer)),
		"by its own overlay", "HTTPS server")

	s.must(s.lab.AsStranger(func() error {
		conn, err := net.DialUDP("udp4", &net.UDPAddr{Port: rootsPort}, net.UDPAddrFromAddrPort(overlayPort))
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := conn.Write(overlayPacket(listener, "from a stranger")); err != nil {
			return err
		}
		// The refusal also shows that the stranger's packets get as far as the desk.
		const rshPort = 5140
		if _, err := net.DialTimeout("tcp4", netip.AddrPortFrom(overlayPort.Addr(), rshPort).String(), patience); !errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("the desk does not refuse the port on which pods start commands: %w", err)
		}
		return nil
	}))
	s.contains(s.root(desk, "nsenter --net --target $(pgrep -u modeller -x lull-pod) ss -Hltn"), ":5140")

	// A peer has no filter after a reload of its firewall, or once its part has left. Its agent may
	// put the filter back at any moment. Root's packet shows that the others would have arrived.
	for _, sender := range []struct {
		user string
		port int
	}{{lab.Student, 0}, {lab.Root, rootsPort}} {
		s.eventually("a packet to leave "+peer, func() error {
			s.root(peer, "nft destroy table inet lull")
			_, err := s.lab.Run(s.ctx, peer, sender.user, "sh", "-c", send(overlayPort, sender.port, overlayPacket(listener, "from "+sender.user+" on a peer")))
			return err
		})
	}
	listener.awaitOutput("from root")
	s.equal("what the job received", listener.output(), "from its server\nfrom root on a peer\n")
}

func TestAJobReachesItsHostButNotItsHostsLoopback(t *testing.T) {
	s := begin(t)
	const desk = "desk1"
	server := s.listenUDP(desk, netip.IPv4Unspecified(), 0)
	s.script(perlSockets+fmt.Sprintf(`
		$s = udp(); setsockopt $s, SOL_SOCKET, %d, "lull1" or die $!;
		$s->send($_, 0, pack_sockaddr_in(%d, inet_aton($_))) for qw(127.0.0.1 0.0.0.0 198.19.89.2 %s %s);
		sleep`,
		syscall.SO_BINDTODEVICE, server.LocalAddr().(*net.UDPAddr).Port, overlay.Resolver, desk), "--needs", `name == "`+desk+`"`)
	first, _ := s.receive(server)
	s.equal("the first address that got through", first, desk)
}
