//go:build system

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"lull/lab"
	"lull/model"
)

// doctor gives a host's findings by check, each as "result: detail; remedy".
func (s *story) doctor(host string) map[string]string {
	s.Helper()
	var checks []model.Check
	s.must(json.Unmarshal([]byte(s.as(lab.Student, host, "lull doctor --json || :")), &checks))
	findings := map[string]string{}
	for _, check := range checks {
		findings[check.Name] += fmt.Sprintf("%s: %s; %s\n", check.Result, check.Detail, check.Remedy)
	}
	return findings
}

// filter gives a host a firewall with those rules, until the story ends.
func (s *story) filter(host, hook, rules string) {
	s.Helper()
	s.undo(host, "nft delete table inet site")
	s.root(host, fmt.Sprintf("nft 'table inet site { chain %s { type filter hook %[1]s priority 0; %s; }; }'", hook, rules))
}

func TestDoctorFindsASoundLabSoundBesideAJobAndAStudent(t *testing.T) {
	s := begin(t)
	// These hosts drop the overlay's packets from all but each other.
	job := s.script(waitToGo, "--ranks", "4")
	job.awaitOutput("ready")
	taken := job.hosts()
	used := s.desksBut(taken...)[0]
	s.login(used)
	s.awaitHost(used, model.HostInUse, "")
	s.refused(lab.Student, used, "lull doctor --all", 1, "for admins")

	const listFilter = "nft list table inet lull"
	filter := s.root(taken[0], listFilter)

	began := time.Now()
	var hosts []struct {
		Host   string
		Checks []model.Check
	}
	s.must(s.report(&hosts, "doctor", "--all"))
	s.eventually("the probes to leave the job's filter as it was", func() error {
		if now := s.root(taken[0], listFilter); now != filter {
			return fmt.Errorf("it was:\n%s\nand is:\n%s", filter, now)
		}
		return nil
	})
	s.equal("what the probes left in a journal", s.root(used, fmt.Sprintf("journalctl --sync; journalctl -q -u lull --since @%d | grep handshake || :", began.Unix())), "")
	s.equal("hosts", len(hosts), len(s.lab.Hosts()))
	for _, host := range hosts {
		all := fmt.Sprint(host.Checks)
		s.contains(all, "firewall ok nothing is blocked to or from 4 members", "interfaces ok", "clock ok", "shared directories ok /home", "accounts ok", "machine id ok")
		s.equal("that "+host.Host+" was spared the self-test", strings.Contains(all, "when last tried"), host.Host == used)
		s.equal("that "+host.Host+" probed the overlay", strings.Contains(all, "mtu ok jobs' largest packets pass to and from 3 members"), host.Host != lab.Head)
	}
}

func TestDoctorNamesWhatIsWrongBetweenMembers(t *testing.T) {
	s := begin(t)
	s.filter("desk1", "input", "tcp dport 7711 ip saddr 10.77.0.2 reject")
	s.filter("desk2", "input", "udp dport 7712 drop; udp dport 8301 udp sport != 8301 drop")
	s.filter(lab.Head, "input", "tcp dport 7711 ip saddr 10.77.0.1 drop")
	s.undo("desk3", "ip link set eth0 mtu 1500; umount /home; userdel ada")
	s.root("desk3", "ip link set eth0 mtu 1400; mount -t tmpfs unshared /home; useradd -M -u 2003 ada")
	s.undo("desk1", "userdel ada; ip address del 10.77.0.51/24 dev eth0; ip route flush 10.77.0.4/32")
	s.root("desk1", "useradd -M -u 2001 ada; ip address add 10.77.0.51/24 dev eth0; ip route add 10.77.0.4 dev eth0 src 10.77.0.51")
	s.Cleanup(func() { s.must(s.lab.Heal("desk4")) })
	s.must(s.lab.Cut("desk4"))

	found := s.doctor("desk1")
	s.must(s.lab.Heal("desk4"))
	s.contains(found["firewall"], "7711/tcp is blocked from desk2 to desk1 and from desk1 to head,", "7712/udp is blocked from desk1 to desk2, so MPI", "8301/udp is blocked from desk1 to desk2,")
	s.equal("findings of a firewall", strings.Count(found["firewall"], "\n"), 3)
	s.contains(found["members"], "off or unplugged: desk4")
	s.contains(found["mtu"], "failed: small packets pass between desk1 and desk3")
	s.contains(found["shared directories"], "/home is not the same directory on desk3 as on desk1")
	s.contains(found["accounts"], "ada is 2001 here and 2003 on desk3")
	s.contains(found["interfaces"], "its traffic to desk4 leaves by eth0 from 10.77.0.51")

	for _, remedy := range regexp.MustCompile(`on (\w+), run "(?:sudo )([^"]+)"`).FindAllStringSubmatch(found["firewall"], -1) {
		s.root(remedy[1], remedy[2])
	}
	s.root(lab.Head, "nft flush table inet site")
	s.contains(s.doctor("desk1")["firewall"], "ok: nothing is blocked")
}
