//go:build system

package e2e

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/model"
)

const joinToken = "/etc/lull/join-token"

// otherSubnet is on the lab's switch too, once openOtherSubnet has been called.
const otherSubnet = "10.78.0.0/24"

func (s *story) openOtherSubnet() {
	s.Helper()
	s.onEach("ip route add "+otherSubnet+" dev eth0", s.lab.Hosts()...)
	// A host that has booted or changed its address has lost the route.
	s.Cleanup(func() { s.onEach("ip route del "+otherSubnet+" dev eth0 || :", s.lab.Hosts()...) })
}

// lease does to a desk what a DHCP client would, and waits until the cluster has it there.
func (s *story) lease(desk string, address netip.Addr) {
	s.Helper()
	s.root(desk, fmt.Sprintf(`ip -4 address flush dev eth0; ip address add %s/24 dev eth0
		ip route replace 10.77.0.0/24 dev eth0; ip route replace default via 10.77.0.254`, address))
	s.awaitAddress(desk, address)
}

func (s *story) awaitAddress(desk string, address netip.Addr) {
	s.Helper()
	s.eventually(fmt.Sprint(desk, " to be up at ", address), func() error {
		var hosts []api.Host
		err := s.report(&hosts, "hosts")
		for _, host := range hosts {
			if host.Name == desk && host.Facts["address"] == address.String() && host.State != model.HostDown {
				return nil
			}
		}
		return fmt.Errorf("the hosts are %v (%w)", hosts, err)
	})
}

// findings gives what "lull doctor" says on a host, whether or not it is content.
func (s *story) findings(host string) string {
	s.Helper()
	return strings.Join(strings.Fields(s.root(host, "lull doctor || :")), " ")
}

func TestADeskTakesUpAnAddressInAnotherSubnetUnderAnMPIJob(t *testing.T) {
	s := begin(t)
	wave := s.solveWave()
	desk := wave.hosts()[1]
	ranks := s.root(desk, "pgrep -x wave")
	s.openOtherSubnet()
	s.Cleanup(func() { s.lease(desk, s.lab.Address(desk)) })

	s.lease(desk, netip.MustParseAddr("10.78.0.5"))
	wave.awaitProgress()
	s.equal("its ranks", s.root(desk, "pgrep -x wave"), ranks)
	// The next host fetches the image from the new address.
	wave.evict(1)
	wave.finish()
}

// copyDisk gives a desk, which has left the cluster, all that Lull keeps on another.
func (s *story) copyDisk(from, to string) {
	s.Helper()
	archive := s.Path() + "/disk.tar"
	// The status 1 is for a file that changed meanwhile. A machine that has never joined has nothing of Consul.
	s.root(from, "tar -C / -cf "+archive+" --ignore-failed-read etc/lull var/lib/lull var/lib/lull-consul || [ $? = 1 ]")
	s.root(to, "systemctl stop lull; tar -C / -xf "+archive+"; rm "+archive)
}

// awaitUnattendedJoin also sees the token go.
func (s *story) awaitUnattendedJoin(desks ...string) {
	s.Helper()
	for _, desk := range desks {
		s.awaitSuccess(desk, "test ! -e "+joinToken+"; ! systemctl -q is-active lull-join")
		s.awaitHost(desk, model.HostFree, "")
	}
}

func TestACopyOfAMembersDiskStaysOutUntilItJoinsByItself(t *testing.T) {
	s := begin(t)
	const original, copied = "desk1", "desk4"
	counter := s.script(counting, prefer(original))
	s.equal("the job's host", counter.hosts()[0], original)
	s.root(copied, "lull leave")
	s.copyDisk(original, copied)
	s.root(copied, "systemctl start lull")

	s.refused(lab.Modeller, copied, "lull jobs", 1, "is a copy of desk1")
	s.equal("its Consul and its ports", s.root(copied, "systemctl is-active lull-consul || :; ss -Hltn sport 7711"), "inactive")
	s.contains(s.findings(copied), "identity this machine is a copy of desk1", "sudo lull join")

	s.must(s.lab.WriteFile(s.ctx, copied, lab.Root, joinToken, strings.NewReader("\ufeff"+s.root(lab.Head, "lull invite")+"\r\n"), 0o644))
	s.root(copied, "systemctl restart lull")
	s.awaitSuccess(copied, "journalctl -u lull-join | grep -q 'chmod 600'")
	s.root(copied, "chmod 600 "+joinToken)
	s.awaitUnattendedJoin(copied)
	counter.awaitCounting()
	s.equal("the job's host", counter.hosts()[0], original)
}
