//go:build system && slow

package e2e

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"lull/lab"
	"lull/model"
)

func (s *story) reboot(hosts ...string) {
	s.Helper()
	for _, host := range hosts {
		s.must(s.lab.Shutdown(s.ctx, host))
		s.must(s.lab.Boot(s.ctx, host))
	}
}

// startAfresh takes the cluster apart, and makes the usual one again when the story ends.
func (s *story) startAfresh() {
	s.Helper()
	dissolve := func() {
		s.onEach("lull leave --force", s.lab.Desks()...)
		s.root(lab.Head, "lull leave --force")
	}
	s.Cleanup(func() {
		dissolve()
		s.onEach("systemctl stop site-consul || :; rm -f /etc/lull/consul.env", s.lab.Hosts()...)
		s.root(lab.Head, "lull init --consul /usr/local/bin/consul")
		s.onEach("lull join "+s.root(lab.Head, "lull invite"), s.lab.Desks()...)
	})
	dissolve()
}

func TestSlowSetupInTwoCommandsAndFromAnImage(t *testing.T) {
	s := begin(t)
	s.startAfresh()
	const initialise = "lull init --consul /usr/local/bin/consul"
	if logged := s.root(lab.Head, initialise+" 2>&1; lull leave"); strings.Contains(logged, "lull1_") {
		t.Errorf("a token went to a pipe:\n%s", logged)
	}
	shown := s.root(lab.Head, "script -qec '"+initialise+"' /dev/null")
	s.contains(shown, "sudo lull join", "lull hosts")
	token := regexp.MustCompile(`lull1_\S+`).FindString(shown)
	s.contains(s.root("desk1", "echo "+token+" | script -qec 'lull join' /dev/null"), "Paste the token", "has joined")

	// desk2 is the master, and its copies have its machine id and at first its name.
	s.root("desk2", "echo "+token+" | lull join --image")
	s.reboot("desk2")
	for _, desk := range []string{"desk3", "desk4"} {
		s.copyDisk("desk2", desk)
		s.root(desk, "echo desk2 >/etc/hostname")
		s.setMachineID(desk, s.root("desk2", "cat /etc/machine-id"))
		s.undo(desk, "echo "+desk+" >/etc/hostname; hostname "+desk)
		s.reboot(desk)
		s.awaitSuccess(desk, "journalctl -b -u lull-join | grep -q 'the host name is still desk2'")
	}
	s.must(s.lab.Cut("desk4"))
	s.root("desk3", "hostname desk3")
	s.root("desk4", "hostname desk4")
	s.awaitSuccess("desk4", "journalctl -b -u lull-join | grep -qE 'does not answer|no route'")
	s.must(s.lab.Heal("desk4"))
	s.awaitUnattendedJoin("desk3", "desk4")
	s.root("desk2", "test -e "+joinToken+" -a ! -e "+clusterDir+"/member.json; rm "+joinToken)
	s.equal("machine ids", s.root("desk3", "cat /etc/machine-id"), s.root("desk4", "cat /etc/machine-id"))

	wave := s.solveWave()
	wave.evict(0)
	wave.finish()
}

// setMachineID lasts until the story ends.
func (s *story) setMachineID(host, id string) {
	s.Helper()
	s.undo(host, "echo "+s.root(host, "cat /etc/machine-id")+" >/etc/machine-id")
	s.root(host, "echo "+id+" >/etc/machine-id")
}

func TestSlowSetupWithAddressesThatChange(t *testing.T) {
	s := begin(t)
	const desk = "desk1"
	awaitGossip := func(address netip.Addr) {
		s.awaitSuccess(lab.Head, fmt.Sprintf(`curl -s 127.0.0.1:8500/v1/catalog/node/%s | grep -q '"Address":"%s"'
			curl -s 127.0.0.1:8500/v1/health/node/%[1]s | grep -q 'Agent alive'`, desk, address))
	}
	s.openOtherSubnet()
	for _, other := range s.desksBut(desk) {
		s.root(lab.Head, "lull drain "+other)
		s.undo(lab.Head, "lull undrain "+other)
	}
	counter := s.script(counting)
	counter.awaitCounting()
	elsewhere := netip.MustParseAddr("10.78.0.9")
	s.lease(desk, elsewhere)
	awaitGossip(elsewhere)
	counter.awaitCounting()

	// The lab gives a desk its usual address at a boot.
	s.reboot(desk)
	s.awaitAddress(desk, s.lab.Address(desk))
	counter.awaitState(model.JobRunning)
	counter.awaitCounting()

	const moveServer = "ip -4 address flush dev eth0; ip address add %s/24 dev eth0; ip route replace default via 10.77.0.254"
	s.undo(lab.Head, fmt.Sprintf(moveServer, s.lab.Address(lab.Head)))
	s.root(lab.Head, fmt.Sprintf(moveServer, "10.77.0.101"))
	s.contains(s.findings(lab.Head), "this server no longer has 10.77.0.100")
	s.contains(s.findings(desk), "still have their addresses (head at 10.77.0.100)")
}

func TestSlowSetupOnTheSitesConsul(t *testing.T) {
	s := begin(t)
	s.startAfresh()
	const admin = "5173ad31-0000-4000-8000-000000000001"
	consul := "CONSUL_HTTP_TOKEN=" + admin + " " + s.Path() + "/consul "
	s.root(lab.Head, "cp /usr/local/bin/consul "+s.Path())
	for _, host := range s.lab.Hosts() {
		role := "-retry-join head -retry-interval 1s"
		if host == lab.Head {
			role = "-server -bootstrap"
		}
		s.root(host, fmt.Sprintf(`systemd-run --collect --unit site-consul -p RuntimeDirectory=site-consul %s/consul agent -data-dir /run/site-consul -bind %s %s \
			-hcl 'acl { enabled = true, default_policy = "deny", tokens { master = "%s", agent = "%[4]s" } }'`, s.Path(), s.lab.Address(host), role, admin))
	}
	s.awaitSuccess(lab.Head, consul+"acl policy list; test $("+consul+"catalog nodes | grep -c desk) = 4")
	tokenFor := func(name, options string) string {
		return s.root(lab.Head, fmt.Sprintf(`lull consul-policy %s | %sacl policy create -name %s -rules - >/dev/null
			%[2]sacl token create -policy-name %[3]s | awk '/SecretID/ { print $2 }'`, options, consul, name))
	}
	server, desks := tokenFor("lull-server", "--server"), tokenFor("lull", "")

	s.refused(lab.Root, lab.Head, "CONSUL_HTTP_TOKEN="+desks+" lull init --site-consul", 1, "lull consul-policy --server")
	s.root(lab.Head, "umask 077; echo "+server+" >/run/lull.token; lull init --site-consul --consul-token-file /run/lull.token")
	token := s.root(lab.Head, "lull invite")
	s.onEach("CONSUL_HTTP_TOKEN="+desks+" lull join "+token, s.desksBut("desk4")...)
	s.root("desk4", "umask 077; echo CONSUL_HTTP_TOKEN="+desks+" >/etc/lull/consul.env; echo "+token+" >"+joinToken+"; systemctl start lull-join")
	s.awaitUnattendedJoin("desk4")
	s.onEach("! systemctl -q is-active lull-consul; test ! -e /var/lib/lull-consul/bin/consul", s.lab.Hosts()...)
	s.contains(s.findings("desk1"), "the site's, at http://127.0.0.1:8500")

	wave := s.solveWave()
	wave.evict(0)
	wave.finish()

	s.root("desk3", "lull leave")
	s.contains(s.root(lab.Head, "lull remove --force desk4 2>&1"), "its token for the site's Consul still works")
	s.awaitSuccess("desk4", "test ! -e "+clusterDir+"/key.pem; ! systemctl -q is-active lull-leave")
	s.equal("the site's nodes that are alive", s.root(lab.Head, consul+"members | grep -c alive"), 5)
	s.equal("hosts", s.root(lab.Head, consul+"kv get -keys lull/hosts/ | xargs"), "lull/hosts/desk1 lull/hosts/desk2 lull/hosts/head")
}

func TestSlowSetupCanBeStoppedWhileAFirewallHoldsItUp(t *testing.T) {
	s := begin(t)
	const desk = "desk4"
	s.root(desk, "lull leave")
	token := s.root(lab.Head, "lull invite")
	s.undo(desk, "nft delete table inet walled; systemctl stop lull-join; rm -f "+joinToken+"; lull join "+token)
	s.root(desk, `nft 'add table inet walled; add chain inet walled out { type filter hook output priority 0; }; add rule inet walled out th dport { 8300, 8301 } drop'
		umask 077; echo `+token+" >"+joinToken+"; systemctl start lull-join")
	s.awaitSuccess(desk, "test -e "+clusterDir+"/member.json; lull jobs 2>&1 | grep -qv 'not a member'")
	s.root(desk, "systemctl stop lull-join")
	s.equal("the join and the agent", s.root(desk, "systemctl is-active lull-join lull | xargs"), "inactive active")
	s.root(desk, "test ! -e "+clusterDir+"/member.json")
}
